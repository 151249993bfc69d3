"""The innermost integral: over a velocity's direction and speed, or over each of its components."""

import math

from bard.compiled import helper, inlined
from bard.compiled.lanes import (
    WIDTH,
    Lanes,
    at_least,
    at_most,
    clip,
    exp,
    if_less,
    largest,
    load,
    log,
    spread,
    sqrt,
    store,
)
from bard.compiled.special import log_direction_average, log_normal_tail
from bard.evidence import inner, rule
from bard.evidence import job as at
from bard.evidence.integrand import emit, log_density
from bard.evidence.job import SPEED_LEVEL, Job, Work
from bard.evidence.rule import Standard
from bard.likelihood import msd_curve

_REACH_SQUARED = 18.0  # In SDs: how far the first window reaches.
_SADDLE_STEPS = 5
_NODES, _BEND = 14, 1.5
_NESTED_NODES, _NESTED_IN_BULK, _NESTED_BEND = 10, 6, 2.5
_SCALE_NODES = 2.5  # The log of about how many share a ratio's weight.


@helper
def over_speed(
    job: Job, work: Work, scale: Lanes, scale_gap: Lanes, rate: Lanes, outside: Lanes
) -> Lanes:
    """The log of the drift's factor, averaged over a prior on speed and all directions.

    `outside` is the log weight that particles have from the outer levels. In the conjugate case
    the scale is integrated here too: its factor is exp(-gamma_shape scale - rate / e^scale).
    """
    node, prior = work.node, job.speed
    reference = spread(0.0)
    if job.speed_reference == at.PER_DIFFUSION:
        share = load(node, at.LOG_SIGNAL_SHARE)
        reference = 0.5 * (scale + share + (job.log_diffusion - job.log_unit))
    elif job.speed_reference == at.PER_SIGMA:
        reference = 0.5 * (scale + load(node, at.LOG_NOISE_SHARE))

    # The likelihood is near a unit Gaussian around `estimate`, in exp(power * variable + offset).
    power, blur = 1.0, spread(1.0)
    if job.uses_msd:
        power, norm = 2.0, math.sqrt(work.row[0, msd_curve.DRIFT_SQUARED])
        left = work.row[0, msd_curve.DRIFT_BY_DATA] - exp(scale) * load(node, at.CURVE_BY_DRIFT)
        estimate, offset = left / norm, 2.0 * reference + math.log(norm / job.dim)
    else:
        estimate = sqrt(load(node, at.SIGNIFICANCE) * exp(-scale))
        offset = reference - 0.5 * scale
        offset += 0.5 * _one_information(job, work, estimate, offset)
        if job.conjugate:
            blur = 1.0 + estimate * estimate / (4 * job.gamma_shape)
    least, most = exp(offset + power * prior.low), exp(offset + power * prior.high)
    excess = estimate - clip(estimate, least, most)
    reach = sqrt(excess * excess + _REACH_SQUARED * blur)
    low = (log(at_least(estimate - reach, least)) - offset) / power
    high = (log(clip(estimate + reach, least, most)) - offset) / power
    # Where the likelihood is far below its peak, rounding can close the window.
    high = if_less(estimate + reach, most, at_least(high, low + 1e-9), prior.high)
    low = if_less(least, estimate - reach, at_most(low, high - 1e-9), prior.low)
    if job.conjugate:  # Against its upper limit the speed pushes the scale, as a power law.
        steepest = prior.high - 4.5 / job.gamma_shape - 4.5 / math.sqrt(job.gamma_shape)
        low = if_less(most, estimate, at_least(low, steepest), low)
    begin, peak, end = job.speed_bulk[0], job.speed_bulk[1], job.speed_bulk[2]
    if begin < end:
        low, high = (
            at_least(low, at_most(high, peak) + (begin - peak)),
            at_most(high, at_least(low, peak) + (end - peak)),
        )
    inner.open_windows(work, SPEED_LEVEL, low, high, prior.low, prior.high)
    n, crowding, standard = _NODES, 0.0, Standard(_NODES, rule.IN_BULK, _BEND / job.effort**2)
    if largest(scale_gap) > 0:  # Each of the scale's nodes has a rule, and their errors average.
        n, crowding = _NESTED_NODES, _SCALE_NODES
        standard = Standard(n, _NESTED_IN_BULK, _NESTED_BEND / job.effort**2)
    fixed = prior.low == prior.high

    first_particle, zero, result = job.n_particles, spread(0.0), spread(0.0)
    rate = rate * exp(-scale)
    log_rate, inverse_root = log(rate), 1.0 / sqrt(rate)
    for _ in range(rule.MOST_PASSES):
        job.n_particles = first_particle
        low = spread(prior.low) if fixed else load(work.windows, (SPEED_LEVEL, inner.LOW))
        cell = zero if fixed else (load(work.windows, (SPEED_LEVEL, inner.HIGH)) - low) / n
        log_cell = zero if fixed else log(cell)
        for i in range(1 if fixed else n):
            variable = low + (i + 0.5) * cell
            drift = exp(offset + power * variable)
            scale_part, speed_part = (scale, zero, zero, scale_gap), (zero, zero, zero, cell)
            if job.uses_msd:
                value = drift * (estimate - 0.5 * drift)
            elif job.conjugate:
                value, shift, sd, pull = _over_scale(job, drift, estimate * inverse_root)
                value -= job.gamma_shape * (scale + log_rate)
                if not job.isotropic:  # Averaged over the scale, by a rule of two nodes.
                    x = drift * estimate * inverse_root * exp(-0.5 * shift - 0.25 * sd * sd)
                    one = _anisotropy(job, work, drift, x * exp(0.5 * sd))
                    other = _anisotropy(job, work, drift, x * exp(-0.5 * sd))
                    value += at_least(one, other) + log(0.5 + 0.5 * exp(-abs(one - other)))
                scale_part = (scale + log_rate + shift, sd, -sd / 3, pull * cell)
                speed_part = (0.5 * (log_rate + shift), 0.5 * sd, -sd / 3, (1 - pull / 2) * cell)
            else:
                value = log_direction_average(drift * estimate, job.dim)
                value -= 0.5 * (drift - estimate) * (drift - estimate)
                if not job.isotropic:
                    value += _anisotropy(job, work, drift, drift * estimate)
            value += log_density(prior, variable)
            store(work.values, inner.level_start(SPEED_LEVEL) + i * WIDTH, value)
            log_speed = speed_part[0] + variable + reference
            speed_part = (log_speed, speed_part[1], speed_part[2], speed_part[3])
            emit(job, work, outside + log_cell + value, scale_part, speed_part)
            result = value
        if fixed:
            break
        n = inner.review(job, work, SPEED_LEVEL, n, outside + log_cell + crowding, standard)
        result = load(work.windows, (SPEED_LEVEL, inner.SUM)) + log_cell
        if n == 0:
            break
    return result


@inlined
def _one_information(job: Job, work: Work, estimate: Lanes, offset: Lanes) -> Lanes:
    """One log information for all axes, which leaves `_anisotropy` little to correct.

    It goes from the axes' geometric mean to that along the estimate as the direction becomes clear.
    """
    node = work.node
    if job.isotropic:
        return load(node, at.LOG_INFORMATION)
    mean, squared_speed = spread(0.0), spread(1e-280)
    for axis in range(job.dim):
        mean += load(node, at.LOG_INFORMATION + axis) / job.dim
        squared_speed += load(node, at.ESTIMATE + axis) * load(node, at.ESTIMATE + axis)
    along = log(load(node, at.SIGNIFICANCE) / squared_speed)
    offset += 0.5 * mean
    x = estimate * clip(estimate, exp(offset + job.speed.low), exp(offset + job.speed.high))
    order = x * x / (x * (x + job.dim) + job.dim * (job.dim + 2))
    common = mean + order * (along - mean)
    for axis in range(job.dim):
        own = load(node, at.LOG_INFORMATION + axis)
        relative, velocity = exp(own - common), load(node, at.ESTIMATE + axis)
        share = exp(own) * velocity * velocity / load(node, at.SIGNIFICANCE)
        store(node, at.AXIS_INFORMATION + axis, relative)
        store(node, at.AXIS_PULL + axis, relative * share)
    return common


@helper
def _anisotropy(job: Job, work: Work, drift: Lanes, x: Lanes) -> Lanes:
    """The log of the mean over directions with each axis's own information, less that with one.

    That mean is the normaliser of a Fisher-Bingham distribution. Its saddlepoint approximation
    (Kume and Wood 2005, Biometrika 92, 465) is good to about 0.015.
    """
    node, squared, x_squared = work.node, drift * drift, x * x
    least = load(node, at.AXIS_INFORMATION)
    for axis in range(1, job.dim):
        least = at_most(least, load(node, at.AXIS_INFORMATION + axis))
    saddle = spread(1.0)
    for axis in range(job.dim):
        stiffness = squared * (load(node, at.AXIS_INFORMATION + axis) - least)
        pull = x_squared * load(node, at.AXIS_PULL + axis)
        saddle = at_least(saddle, 0.5 + sqrt(0.25 + pull) - stiffness)

    # Newton's method from below, for the Gaussian whose mean squared length is one.
    exponent = product = second = third = fourth = spread(0.0)
    for _ in range(_SADDLE_STEPS):
        exponent, product = saddle + squared * (1.0 - least), spread(1.0)
        first = second = third = fourth = spread(0.0)
        for axis in range(job.dim):
            variance = 1.0 / (saddle + squared * (load(node, at.AXIS_INFORMATION + axis) - least))
            pull = x_squared * load(node, at.AXIS_PULL + axis) * variance
            exponent += pull
            product *= variance
            first += variance * (1.0 + pull)
            power = variance * variance
            second += power * (1.0 + 2.0 * pull)
            third += power * variance * (1.0 + 3.0 * pull)
            fourth += power * power * (1.0 + 4.0 * pull)
        saddle += 2.0 * first * (sqrt(first) - 1.0) / second
    value = 0.5 * (exponent + log(product * (2.0**job.dim / (4 * math.pi)) / second))
    value += (1.5 * fourth - (5 / 3) * third * third / second) / (second * second)
    return value + math.lgamma(0.5 * job.dim) - x - log_direction_average(x, job.dim)


@inlined
def _over_scale(job: Job, drift: Lanes, alignment: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Integrate the scale by Laplace's method, with Stirling's correction, at a relative speed.

    In r = sqrt(rate / e^scale) the integrand is r^(2 m) exp(-r^2) times the mean over directions
    of exp(drift alignment r cos - drift^2 / 2). Returns the log integral, the scale's mode over
    ln(rate), its SD, and how fast that mode falls with ln(speed).
    """
    m, c = job.gamma_shape, drift * alignment
    bias, knee = 0.5 * (job.dim - 1), 0.5 * (job.dim + 1)
    r = 0.25 * (c + sqrt(c * c + 16 * m))
    x = c * r
    # Amos's bound on the mean cosine is close enough to place the mode and to give its width.
    root = sqrt(x * x + knee * knee)
    inverse = 1.0 / (bias + root)
    cosine = x * inverse
    slope = x * cosine * (2.0 - cosine * x / root)
    curvature = 4.0 * r * r - slope
    step = (2 * m - 2.0 * r * r + x * cosine) / curvature
    r *= 1.0 + step * (1.0 + 1.5 * step)
    x = c * r
    curvature = 4.0 * r * r - slope * (1.0 + step * (1.0 + knee / root))
    log_r, variance = log(r), 4.0 / curvature
    value = 2 * m * log_r - r * r + x - 0.5 * drift * drift + log_direction_average(x, job.dim)
    value += 0.5 * log((2 * math.pi) * variance) + variance / 12
    return value, -2.0 * log_r, sqrt(variance), 0.5 * slope * variance


@helper
def over_velocity(job: Job, work: Work, scale: Lanes, scale_gap: Lanes, outside: Lanes) -> Lanes:
    """The log of the drift's factor, averaged over a uniform or normal prior on each axis."""
    result, square_mean = spread(0.0), spread(1e-70)
    square_variance, square_third = spread(1e-150), spread(0.0)
    for axis in range(job.dim):
        log_precision = load(work.node, at.LOG_INFORMATION + axis) - scale
        estimate = load(work.node, at.ESTIMATE + axis)
        first, second = job.velocity[axis, 0], job.velocity[axis, 1]
        if job.velocity_is_uniform:
            sd = exp(-0.5 * log_precision)
            side = if_less(estimate, 0.5 * (first + second), 1.0, -1.0)
            near = side * (if_less(side, 0.0, second, first) - estimate) / sd
            log_mass, shift, shrink = _cut_normal(near, near + (second - first) / sd)
            result += log_mass - 0.5 * log_precision
            result += math.log(math.sqrt(2 * math.pi) / (second - first))
            mean, variance = estimate + side * sd * shift, sd * sd * shrink
        else:
            precision = exp(log_precision)
            kept = 1.0 / (1.0 + precision * (second * second))
            distance = estimate - first
            result += 0.5 * (log(kept) - precision * kept * distance * distance)
            mean, variance = estimate - kept * distance, kept * (second * second)
        square_mean += mean * mean + variance
        square_variance += variance * (4.0 * mean * mean + 2.0 * variance)
        square_third += 8.0 * variance * variance * (3.0 * mean * mean + variance)
    # Three cumulants give the power of the squared speed that is nearly normal (Sankaran 1959).
    sd, zero = sqrt(square_variance) / square_mean, spread(0.0)
    asymmetry = square_mean * square_third / (square_variance * square_variance)
    power = clip(1.0 - asymmetry / 3, 0.0, 0.5)
    centre = log(square_mean) - 0.5 * (1.0 - 3.0 * power) * sd * sd
    speed = (0.5 * centre, 0.5 * sd, power * sd, zero)
    emit(job, work, outside + result, (scale, zero, zero, scale_gap), speed)
    return result


@inlined
def _cut_normal(near: Lanes, far: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The log mass, mean and variance of a standard normal between two points, |near| <= far."""
    log_tail = log_normal_tail(near)
    log_mass = log_tail + log(at_least(1.0 - exp(log_normal_tail(far) - log_tail), 1e-15))
    level = log_mass + 0.5 * math.log(2 * math.pi)
    at_near, at_far = exp(-0.5 * near * near - level), exp(-0.5 * far * far - level)
    mean = clip(at_near - at_far, near, far)
    variance = 1.0 + near * at_near - far * at_far - mean * mean
    widest = at_most((far - near) * (far - near) / 12, 1.0 / at_least(near * abs(near), 1.0))
    return log_mass, mean, clip(variance, 0.0, widest)
