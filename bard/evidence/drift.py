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
    load,
    log,
    spread,
    sqrt,
    store,
)
from bard.evidence import job as at
from bard.evidence import rule
from bard.evidence.integrand import emit, log_density
from bard.evidence.job import SPEED_LEVEL, Job, Work
from bard.evidence.special import log_direction_average, log_normal_tail
from bard.likelihood import msd_curve

_REACH_SQUARED = 18.0  # In SDs: how far the first window reaches.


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
    power, blur, anisotropy = 1.0, spread(1.0), spread(0.0)
    if job.uses_msd:
        power, norm = 2.0, math.sqrt(work.row[0, msd_curve.DRIFT_SQUARED])
        left = work.row[0, msd_curve.DRIFT_BY_DATA] - exp(scale) * load(node, at.CURVE_BY_DRIFT)
        estimate, offset = left / norm, 2.0 * reference + math.log(norm / job.dim)
    else:
        estimate = sqrt(load(node, at.SIGNIFICANCE) * exp(-scale))
        offset = reference - 0.5 * scale
        log_information, anisotropy = _one_information(job, work, estimate, offset)
        offset += 0.5 * log_information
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
    n = rule.open_windows(work, SPEED_LEVEL, low, high, prior.low, prior.high)
    fixed = prior.low == prior.high

    first_particle, zero, result = job.n_particles, spread(0.0), spread(0.0)
    rate = rate * exp(-scale)
    log_rate, inverse_root = log(rate), 1.0 / sqrt(rate)
    for _ in range(rule.MOST_PASSES):
        job.n_particles = first_particle
        low = spread(prior.low) if fixed else load(work.windows, (SPEED_LEVEL, rule.LOW))
        cell = zero if fixed else (load(work.windows, (SPEED_LEVEL, rule.HIGH)) - low) / n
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
                scale_part = (scale + log_rate + shift, sd, -sd / 3, pull * cell)
                speed_part = (0.5 * (log_rate + shift), 0.5 * sd, -sd / 3, (1 - pull / 2) * cell)
            else:
                value = log_direction_average(drift * estimate, job.dim)
                value -= 0.5 * (drift - estimate) * (drift - estimate)
            value += anisotropy + log_density(prior, variable)
            store(work.values, rule.level_start(SPEED_LEVEL) + i * WIDTH, value)
            log_speed = speed_part[0] + variable + reference
            speed_part = (log_speed, speed_part[1], speed_part[2], speed_part[3])
            emit(job, work, outside + log_cell + value, scale_part, speed_part)
            result = value
        if fixed:
            break
        n = rule.review_lanes(work.values, work.windows, SPEED_LEVEL, n, job.effort)
        result = load(work.windows, (SPEED_LEVEL, rule.SUM)) + log_cell
        if n == 0:
            break
    return result


@inlined
def _one_information(job: Job, work: Work, estimate: Lanes, offset: Lanes) -> tuple[Lanes, Lanes]:
    """One log information for all axes, and the log of the Jacobian that this leaves.

    Where the axes have different errors, the direction has no closed form. The information then
    goes from the axes' geometric mean to that along the estimate as the direction becomes clear,
    which is exact at both ends.
    """
    node = work.node
    if job.isotropic:
        return load(node, at.LOG_INFORMATION), spread(0.0)
    mean, squared_speed = spread(0.0), spread(1e-280)
    for axis in range(job.dim):
        mean += load(node, at.LOG_INFORMATION + axis) / job.dim
        squared_speed += load(node, at.ESTIMATE + axis) * load(node, at.ESTIMATE + axis)
    along = log(load(node, at.SIGNIFICANCE) / squared_speed)
    offset += 0.5 * mean
    x = estimate * clip(estimate, exp(offset + job.speed.low), exp(offset + job.speed.high))
    order = x * x / (x * (x + job.dim) + job.dim * (job.dim + 2))
    return mean + order * (along - mean), 0.5 * job.dim * order * (along - mean)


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
    result, square_mean, square_variance = spread(0.0), spread(1e-280), spread(0.0)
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
    # The squared speed is summarised as the gamma variable with the same two moments.
    sd, zero = sqrt(square_variance) / square_mean, spread(0.0)
    speed = (0.5 * log(square_mean), 0.5 * sd, sd / 3, zero)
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
