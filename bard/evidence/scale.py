"""The integral over the scale, ln(signal + sigma^2), at a vector of ratios."""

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
from bard.evidence import inner, rule
from bard.evidence import job as at
from bard.evidence.drift import over_speed, over_velocity
from bard.evidence.integrand import at_scale, emit, scale_slopes
from bard.evidence.job import SCALE_LEVEL, Job, Work
from bard.evidence.rule import Standard

_NODES, _SKEWED_NODES, _FEW_DATA = 10, 12, 24
_IN_BULK, _BEND = 6, 2.5
_PLAIN_SD, _PLAIN_SKEW, _SLIGHT = 0.9, 0.55, -2.0
_SURVEY = Standard(8, 3, 6.0)
_NEWTON_STEPS = 16
_FALL = 9.0  # Of the log integrand, from its peak to the ends of the first window.
_PLATEAU_SD, _PLATEAU_REACH = 0.23, 30.0


@inlined
def in_closed_form(job: Job, work: Work, per_variance: Lanes, outside: float) -> Lanes:
    """Under an inverse-gamma or log-uniform sigma^2, the scale is inverse-gamma too."""
    node, zero = work.node, spread(0.0)
    rate = 0.5 * load(node, at.QUADRATIC) - job.sigma.inverse_square * per_variance
    base = load(node, at.BASE) + job.gamma_constant
    base += 0.5 * job.sigma.log * load(node, at.LOG_NOISE_SHARE)
    scale = log(rate * (1 / job.gamma_shape))
    if job.drift:
        rate += 0.5 * load(node, at.SIGNIFICANCE)
        return base + over_speed(job, work, scale, zero, rate, outside + base)
    value = base - job.gamma_shape * scale
    sd = spread(1 / math.sqrt(job.gamma_shape))
    emit(job, work, outside + value, (scale, sd, -sd / 3, zero), (zero, zero, zero, zero))
    return value


@helper
def by_rule(job: Job, work: Work, per_variance: Lanes, outside: float) -> Lanes:
    node, zero = work.node, spread(0.0)
    signal_share, noise_share = load(node, at.LOG_SIGNAL_SHARE), load(node, at.LOG_NOISE_SHARE)
    floor = at_least(job.signal_low - signal_share, 2 * job.sigma.low - noise_share)
    ceiling = at_most(job.signal_high - signal_share, 2 * job.sigma.high - noise_share)
    fixed = job.signal_low == job.signal_high or job.sigma.low == job.sigma.high
    if not fixed:
        low, high = _first_window(job, work, per_variance, floor, ceiling)
        inner.open_windows(work, SCALE_LEVEL, low, high, floor, ceiling)

    n = int(job.effort * (_SKEWED_NODES if job.uses_msd or job.n_data < _FEW_DATA else _NODES))
    standard = Standard(n, _IN_BULK, _BEND / job.effort**2)
    if job.surveying:
        n, standard = _SURVEY.fewest, _SURVEY
    first_particle, result = job.n_particles, zero
    for remaining in range(rule.MOST_PASSES - 1, -1, -1):
        job.n_particles = first_particle
        low = floor if fixed else load(work.windows, (SCALE_LEVEL, inner.LOW))
        cell = zero if fixed else (load(work.windows, (SCALE_LEVEL, inner.HIGH)) - low) / n
        log_cell = zero if fixed else log(at_least(cell, 0.0))
        for i in range(1 if fixed else n):
            scale = low + (i + 0.5) * cell
            result = at_scale(job, work, scale)
            weight = result + log_cell + outside
            if job.drift == at.SPEED:
                result += over_speed(job, work, scale, cell, exp(scale), weight)
            elif job.drift == at.VELOCITY:
                result += over_velocity(job, work, scale, cell, weight)
            store(work.values, inner.level_start(SCALE_LEVEL) + i * WIDTH, result)
        if fixed:
            if not job.drift:
                emit(job, work, outside + result, (low, zero, zero, zero), (zero, zero, zero, zero))
            break
        wanted = inner.review(job, work, SCALE_LEVEL, n, outside + log_cell, standard)
        result = load(work.windows, (SCALE_LEVEL, inner.SUM)) + log_cell
        if not (wanted and remaining):
            if not (job.drift or job.surveying):
                _emit_nodes(job, work, n, low, cell, outside + log_cell)
            break
        n = wanted
    return result


@helper
def _emit_nodes(job: Job, work: Work, n: int, low: Lanes, cell: Lanes, outside: Lanes) -> None:
    """One particle stands for all where they form a plain peak and no marginal is to be drawn."""
    zero = spread(0.0)
    no_speed, mass = (
        (zero, zero, zero, zero),
        outside + load(work.windows, (SCALE_LEVEL, inner.SUM)),
    )
    centre, sd, skew = inner.merged(work, SCALE_LEVEL, n, low, cell)
    odd = at_least(sd - _PLAIN_SD, abs(skew) - _PLAIN_SKEW)
    if job.effort <= 1 and not largest(if_less(job.even_share + _SLIGHT, mass, odd, 0.0)) > 0:
        skew = clip(skew, -_PLAIN_SKEW, _PLAIN_SKEW)
        emit(job, work, mass, (centre, sd, skew, zero), no_speed)
        return
    for i in range(n):
        weight = outside + load(work.values, inner.level_start(SCALE_LEVEL) + i * WIDTH)
        emit(job, work, weight, (low + (i + 0.5) * cell, zero, zero, cell), no_speed)


@helper
def _first_window(
    job: Job, work: Work, per_variance: Lanes, floor: Lanes, ceiling: Lanes
) -> tuple[Lanes, Lanes]:
    """Around the peak, found by Newton's method. The rule follows where that falls short."""
    node = work.node
    wall = -job.sigma.inverse_square * per_variance  # Where an inverse-gamma prior gives out.
    lowest = spread(math.inf)
    if job.uses_msd:
        by_data, squared = load(node, at.DATA_BY_CURVE), load(node, at.CURVE_SQUARED)
        centre = log(by_data / squared)
        # A curve within a few error bars of zero leaves a plateau, which may hold a second peak.
        plateau = at_least(clip(centre, floor, ceiling) - _PLATEAU_REACH, log(wall * 0.05))
        lowest = if_less(sqrt(squared), _PLATEAU_SD * by_data, lowest, plateau)
        centre = at_least(centre, log(wall / squared) / 3)
    else:
        shape = job.gamma_shape if job.sigma.inverse_square else 0.5 * job.n_data
        centre = log((0.5 * load(node, at.QUADRATIC) + wall) / shape)

    centre, slope, stiffness = clip(centre, floor, ceiling), spread(0.0), spread(1.0)
    step, longest = spread(0.0), spread(2.0)
    for _ in range(_NEWTON_STEPS):
        slope, stiffness = scale_slopes(job, work, centre)
        stiffness = at_least(stiffness, 0.5)
        # Halved at each turn, or it could circle the narrow peak of a normal prior.
        longest = if_less(slope * step, 0.0, 0.5 * abs(step), longest)
        step = clip(centre + clip(slope / stiffness, -longest, longest), floor, ceiling) - centre
        centre += step
        slope -= stiffness * step
        if not largest(stiffness * step * step) > 0.25:
            break
    reach = 2 * _FALL / (abs(slope) + sqrt(slope * slope + 2 * _FALL * stiffness))
    below, above = reach / (1.0 + 0.1 * reach), reach * (1.0 + 0.2 * reach)
    if job.uses_msd:
        below, above = above, reach
    elif job.drift:  # The drift may leave unexplained what it could have explained.
        above += at_most(
            log(1.0 + load(node, at.SIGNIFICANCE) / load(node, at.QUADRATIC)), 0.3 * reach
        )
    return at_least(at_most(centre - below, lowest), floor), at_most(centre + above, ceiling)
