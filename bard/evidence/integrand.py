"""Prior times likelihood, at a vector of nodes."""

import math

from bard.compiled import inlined
from bard.compiled.lanes import WIDTH, Lanes, at_least, clip, exp, load, log, spread, store
from bard.evidence import job as at
from bard.evidence.job import Job, Work
from bard.likelihood import exact, msd_curve
from bard.tracks import Floats


@inlined
def log_density(prior: Job, log_value: Lanes) -> Lanes:
    """A `Density` at values within its limits."""
    result = (prior.log_squared * log_value + prior.log) * log_value + prior.constant
    if prior.linear != 0 or prior.square != 0 or prior.inverse_square != 0:
        value = exp(log_value)
        result += (prior.square * value + prior.linear) * value
        if prior.inverse_square != 0:
            result += prior.inverse_square / (value * value)
    return result


@inlined
def _slopes(prior: Job, log_value: Lanes, power: float) -> tuple[Lanes, Lanes]:
    """`log_density`'s slope and stiffness along x, where the log value goes as `power` x."""
    slope, stiffness = 2 * prior.log_squared * log_value + prior.log, spread(-2 * prior.log_squared)
    if prior.linear != 0 or prior.square != 0 or prior.inverse_square != 0:
        value = exp(clip(log_value, -300.0, 300.0))
        linear, square = prior.linear * value, prior.square * value * value
        inverse = prior.inverse_square / (value * value)
        slope += linear + 2.0 * (square - inverse)
        stiffness -= linear + 4.0 * (square + inverse)
    return power * slope, power * power * stiffness


@inlined
def combine(weights: Floats, rows: Floats, out: Floats) -> None:
    """A vector times a matrix, too small to be worth a call to BLAS."""
    for column in range(0, rows.shape[1], WIDTH):
        odd = len(weights) % 2
        one, other = weights[0] * odd * load(rows, (0, column)), spread(0.0)
        for k in range(odd, len(weights), 2):
            one += weights[k] * load(rows, (k, column))
            other += weights[k + 1] * load(rows, (k + 1, column))
        store(out, column, one + other)


@inlined
def _series(work: Work, field: int, other: int, x: Lanes) -> tuple[Lanes, Lanes]:
    """The Chebyshev series of two fields of the row."""
    row, step = work.row, 4.0 * x * x - 2.0
    # Even and odd terms have a recurrence each, so that neither waits for the other.
    even, odd, even_before, odd_before = spread(1.0), x, 0.5 * step, x
    first = second = spread(0.0)
    for k in range(0, row.shape[1], 2):
        first += row[field, k] * even + row[field, k + 1] * odd
        second += row[other, k] * even + row[other, k + 1] * odd
        even, even_before = step * even - even_before, even
        odd, odd_before = step * odd - odd_before, odd
    return first, second


@inlined
def enter_ratios(job: Job, work: Work, ratio: Lanes, reach: float, stretch: float) -> Lanes:
    """Fill `work.node` from the table; return (signal + sigma^2) / sigma^2."""
    node, row = work.node, work.row
    odds = exp(ratio)
    log_noise_share = -log(1.0 + odds)
    store(node, at.LOG_NOISE_SHARE, log_noise_share)
    store(node, at.LOG_SIGNAL_SHARE, ratio + log_noise_share)
    noise = 1.0 / (1.0 + odds)
    signal = odds * noise
    if job.uses_msd:
        sums = row[0]
        store(node, at.BASE, sums[msd_curve.LOG_NORMALISER] - 0.5 * sums[msd_curve.DATA_SQUARED])
        by_data = signal * sums[msd_curve.MOTION_BY_DATA] + noise * sums[msd_curve.ERROR_BY_DATA]
        by_drift = signal * sums[msd_curve.MOTION_BY_DRIFT] + noise * sums[msd_curve.ERROR_BY_DRIFT]
        squared = signal * signal * sums[msd_curve.MOTION_SQUARED] + noise * (
            2.0 * signal * sums[msd_curve.MOTION_BY_ERROR] + noise * sums[msd_curve.ERROR_SQUARED]
        )
        store(node, at.DATA_BY_CURVE, by_data)
        store(node, at.CURVE_SQUARED, squared)
        store(node, at.CURVE_BY_DRIFT, by_drift)
        return 1.0 + odds

    x = log(1.0 + stretch * signal) * (2.0 / reach) - 1.0
    log_determinant, log_quadratic = _series(work, exact.LOG_DETERMINANT, exact.LOG_QUADRATIC, x)
    store(node, at.BASE, -0.5 * (log_determinant + job.n_data * math.log(2 * math.pi)))
    store(node, at.QUADRATIC, exp(log_quadratic))
    if job.drift:
        significance = spread(0.0)
        for axis in range(job.dim):
            field = exact.DRIFT + axis
            log_information, estimate = _series(work, field, field + job.dim, x)
            store(node, at.LOG_INFORMATION + axis, log_information)
            store(node, at.ESTIMATE + axis, estimate)
            significance += exp(log_information) * estimate * estimate
        store(node, at.SIGNIFICANCE, at_least(significance, 1e-280))
    return 1.0 + odds


@inlined
def at_scale(job: Job, work: Work, scale: Lanes) -> Lanes:
    """The log integrand at a scale, without the factor that the drift contributes."""
    node = work.node
    signal = scale + load(node, at.LOG_SIGNAL_SHARE)
    variance = scale + load(node, at.LOG_NOISE_SHARE)
    amplitude = signal + job.amplitude_offset
    result = load(node, at.BASE) + log_density(job.sigma, 0.5 * variance)
    result += log_density(job.amplitude, amplitude - variance if job.relative else amplitude)
    if job.has_size_prior:
        offset = job.coordinate + job.log_size_coefficient - job.log_unit
        result += log_density(job.size, 0.5 * (signal + offset))
    size = exp(scale)
    if job.uses_msd:
        return result + size * (
            load(node, at.DATA_BY_CURVE) - 0.5 * size * load(node, at.CURVE_SQUARED)
        )
    return result - 0.5 * (job.n_data * scale + load(node, at.QUADRATIC) / size)


@inlined
def scale_slopes(job: Job, work: Work, scale: Lanes) -> tuple[Lanes, Lanes]:
    """The derivative of `at_scale`, and minus its second derivative."""
    node, size = work.node, exp(scale)
    signal = scale + load(node, at.LOG_SIGNAL_SHARE)
    slope, stiffness = _slopes(job.sigma, 0.5 * (scale + load(node, at.LOG_NOISE_SHARE)), 0.5)
    if not job.relative:
        own = _slopes(job.amplitude, signal + job.amplitude_offset, 1.0)
        slope, stiffness = slope + own[0], stiffness + own[1]
    if job.has_size_prior:
        offset = job.coordinate + job.log_size_coefficient - job.log_unit
        own = _slopes(job.size, 0.5 * (signal + offset), 0.5)
        slope, stiffness = slope + own[0], stiffness + own[1]
    if job.uses_msd:
        by_data = size * load(node, at.DATA_BY_CURVE)
        squared = size * size * load(node, at.CURVE_SQUARED)
        return slope + by_data - squared, stiffness + 2.0 * squared - by_data
    misfit = 0.5 * load(node, at.QUADRATIC) / size
    return slope + misfit - 0.5 * job.n_data, stiffness + misfit


@inlined
def emit(
    job: Job,
    work: Work,
    log_weight: Lanes,
    scale: tuple[Lanes, Lanes, Lanes, Lanes],
    speed: tuple[Lanes, Lanes, Lanes, Lanes],
) -> None:
    """Keep a vector of particles; `scale` and `speed` are each (log, SD, skew, gap)."""
    index, particles = job.n_particles, work.particles
    job.n_particles += 1
    if index >= len(particles):  # The caller sees the count, and comes back with more room.
        return
    store(particles, (index, at.WEIGHT), log_weight)
    signal = scale[0] + load(work.node, at.LOG_SIGNAL_SHARE)
    store(particles, (index, at.LOG_AMPLITUDE), signal - job.log_unit)
    store(particles, (index, at.COORDINATE), job.coordinate)
    store(particles, (index, at.LOG_DIFFUSION), signal + (job.log_diffusion - job.log_unit))
    store(particles, (index, at.LOG_VARIANCE), scale[0] + load(work.node, at.LOG_NOISE_SHARE))
    store(particles, (index, at.LOG_SPEED), speed[0])
    store(particles, (index, at.SCALE_SD), scale[1])
    store(particles, (index, at.SCALE_SKEW), scale[2])
    store(particles, (index, at.SCALE_GAP), scale[3])
    store(particles, (index, at.SPEED_SD), speed[1])
    store(particles, (index, at.SPEED_SKEW), speed[2])
    store(particles, (index, at.SPEED_GAP), speed[3])
