"""P(d|M): the integral over shape, ratio and scale, one adaptive rule inside the other."""

import math

from bard.compiled import helper, inlined
from bard.compiled.lanes import LANE_NUMBERS, WIDTH, largest, load, spread, store
from bard.evidence import inner, rule, scale
from bard.evidence.integrand import combine, enter_ratios, log_density
from bard.evidence.job import MOST_NODES, OUTER_LEVELS, Job, Work
from bard.evidence.rule import NOTHING, Rule, Standard
from bard.likelihood import msd_curve
from bard.tracks import Floats

_SHAPE_NODES, _SHAPE_BEND = 12, 1.0
_RATIO_BEND = 0.9
# A survey finds each row's sum to about 0.3, which is enough to place the rows that count.
_SURVEY_BEND = 12.0
_OVERSHOOT = 2.0  # How far the log sum of a rule that is not yet met may be too high.


@inlined
def log_evidence(job: Job, work: Work, table: Floats, profile: Floats) -> float:
    """Integrate one track's table of Chebyshev coefficients, and leave its particles in `work`."""
    job.gamma_shape = 0.5 * (job.n_data - job.sigma.log)
    job.gamma_constant = job.sigma.constant + job.amplitude.constant
    if not job.drift:
        job.gamma_constant += math.lgamma(job.gamma_shape)
        job.gamma_constant -= job.gamma_shape * math.log(job.gamma_shape)
    job.axis_low, job.axis_high = _axis(job, job.box_low), _axis(job, job.box_high)
    fixed, whole = job.shape_low == job.shape_high, job.shape_high - job.shape_low
    fewest, squeeze = int(_SHAPE_NODES * job.effort), job.effort**-2
    surveyed = 1 if fixed else min(max(_rows_to_survey(job, table), 8), 2 * fewest)
    shapes = Rule(job.shape_low, job.shape_high, job.shape_low, job.shape_high, surveyed)
    start, result, surveying = inner.level_start(OUTER_LEVELS), NOTHING, not fixed
    job.found = NOTHING
    for _ in range(rule.MOST_PASSES):
        n = min(shapes.count, MOST_NODES - WIDTH)
        job.n_particles, job.n_rows, job.surveying = 0, n, surveying
        cell = (shapes.high - shapes.low) / n
        log_cell = 0.0 if fixed else math.log(cell)
        for j in range(n):
            job.coordinate = shapes.low + (j + 0.5) * cell
            log_prior = 0.0 if fixed else _log_shape_prior(job)
            reach = _enter_shape(job, work, table, profile)
            low, high = _ratio_limits(job)
            ratios = Rule(low, high, low, high, WIDTH * math.ceil(job.effort))
            standard = Standard(ratios.count, rule.IN_BULK, _RATIO_BEND * squeeze)
            if surveying:
                standard = Standard(ratios.count, 3, _SURVEY_BEND * squeeze)
            elif not fixed:
                place = (job.coordinate - job.shape_low) / whole * surveyed - 0.5
                ratios = _from_survey(work.survey[:surveyed], place, ratios)
            result, ratios = _over_ratio(job, work, reach, log_prior + log_cell, ratios, standard)
            if surveying:
                work.survey[j, 0], work.survey[j, 1] = ratios.low, ratios.high
            result += log_prior
            job.found = max(job.found, result + log_cell - _OVERSHOOT * surveying)
            work.values[start + j] = result
            work.row_ends[j] = job.n_particles
        if fixed:
            break
        total = rule.log_sum(work.values, start, n)
        result = job.found = total + log_cell
        shapes = Rule(shapes.low, shapes.high, shapes.floor, shapes.ceiling, n)
        standard = Standard(fewest, rule.IN_BULK, _SHAPE_BEND * squeeze)
        met, shapes = rule.review(work.values, start, total, shapes, standard)
        if not surveying and (met or shapes.count > MOST_NODES - WIDTH == n):
            break
        surveying = False
    return result


@inlined
def _rows_to_survey(job: Job, table: Floats) -> int:
    """As many as the table needs. That of an MSD curve is cheap, so it has far more."""
    return int(job.effort * (2 + math.sqrt(job.n_data))) if job.uses_msd else table.shape[1]


@inlined
def _from_survey(survey: Floats, place: float, whole: Rule) -> Rule:
    """A window that holds the bulk of the two surveyed rows on either side."""
    before = min(max(math.floor(place), 0), len(survey) - 2)
    low = max(min(survey[before, 0], survey[before + 1, 0]), whole.floor)
    high = min(max(survey[before, 1], survey[before + 1, 1]), whole.ceiling)
    return Rule(low, high, whole.floor, whole.ceiling, 2 * whole.count) if low < high else whole


@inlined
def _log_shape_prior(job: Job) -> float:
    if job.has_size_prior:
        return 0.0
    log_value, log_jacobian = job.coordinate, 0.0
    if job.shape_upper < math.inf:
        log_jacobian = -math.log1p(math.exp(job.coordinate))
        log_value += math.log(job.shape_upper) + log_jacobian
    return largest(log_density(job.shape, spread(log_value))) + log_jacobian


@inlined
def _axis(job: Job, coordinate: float) -> float:
    return coordinate + job.warp / (1 + math.exp(-coordinate)) if job.warp else coordinate


@helper
def _enter_shape(job: Job, work: Work, table: Floats, profile: Floats) -> float:
    """Interpolate the table to the job's shape; return the reach there.

    Outside the box the curve has stopped changing its form, and only its height goes on.
    """
    inside = min(max(job.coordinate, job.box_low), job.box_high)
    x = 0.0
    if job.box_high > job.box_low:
        x = 2 * (_axis(job, inside) - job.axis_low) / (job.axis_high - job.axis_low) - 1
    n_fields, n_shapes, _ = table.shape
    terms, at_shape, term, before = work.terms, spread(0.0), 1.0, x
    for j in range(len(terms)):
        terms[j] = term
        if j < len(profile):
            at_shape += term * load(profile, j)
        term, before = 2 * x * term - before, term
    for field in range(n_fields):
        combine(terms[:n_shapes], table[field], work.row[field])
    store(work.node, 0, at_shape)
    log_unit, reach, log_diffusion = work.node[0, 0], work.node[0, 1], work.node[0, 2]
    beyond = job.coordinate - inside
    job.log_unit = log_unit + beyond * (job.slope_above if beyond > 0 else job.slope_below)
    job.log_diffusion = log_diffusion
    job.amplitude_offset = job.prior_on_diffusion * log_diffusion - job.log_unit
    if job.uses_msd:
        for k in range(msd_curve.FIRST_LOG, msd_curve.N_SUMS):
            work.row[0, k] = math.exp(work.row[0, k])
    return reach


@inlined
def _ratio_limits(job: Job) -> tuple[float, float]:
    """What the priors allow at the present shape. Also sets the limits of the signal."""
    low, high = job.amplitude.low - job.amplitude_offset, job.amplitude.high - job.amplitude_offset
    job.signal_low, job.signal_high = (-math.inf, math.inf) if job.relative else (low, high)
    if not job.relative:
        low, high = -math.inf, math.inf
    if job.has_size_prior:
        offset = job.log_unit - job.coordinate - job.log_size_coefficient
        job.signal_low = max(job.signal_low, 2 * job.size.low + offset)
        job.signal_high = min(job.signal_high, 2 * job.size.high + offset)
    if job.signal_low > job.signal_high:
        return math.inf, -math.inf
    return (
        max(low, job.signal_low - 2 * job.sigma.high),
        min(high, job.signal_high - 2 * job.sigma.low),
    )


@inlined
def _over_ratio(
    job: Job, work: Work, reach: float, outside: float, ratios: Rule, standard: Standard
) -> tuple[float, Rule]:
    """The log integral at one shape, and the window that holds its bulk."""
    if ratios.low > ratios.high:
        return NOTHING, ratios
    fixed, stretch, result = ratios.low == ratios.high, math.expm1(reach), NOTHING
    start, first_particle = inner.level_start(OUTER_LEVELS) + MOST_NODES, job.n_particles
    row_share = job.found - math.log(job.n_rows)
    for _ in range(rule.MOST_PASSES):
        job.n_particles = first_particle
        n = WIDTH if fixed else min(ratios.count + (-ratios.count) % WIDTH, MOST_NODES)
        cell = (ratios.high - ratios.low) / n
        log_cell = -math.log(WIDTH) if fixed else math.log(cell)
        job.even_share = max(row_share, outside + result - _OVERSHOOT) - math.log(n)
        for i in range(0, n, WIDTH):
            ratio = ratios.low + (load(LANE_NUMBERS, 0) + (i + 0.5)) * cell
            per_variance = enter_ratios(job, work, ratio, reach, stretch)
            if job.conjugate:
                value = scale.in_closed_form(job, work, per_variance, outside + log_cell)
            else:
                value = scale.by_rule(job, work, per_variance, outside + log_cell)
            store(work.values, start + i, value)
        total = rule.log_sum(work.values, start, n)
        result = total + log_cell
        if fixed:
            break
        ratios = Rule(ratios.low, ratios.high, ratios.floor, ratios.ceiling, n)
        slack = largest(rule.slack(spread(outside + result - row_share)))
        bend = max(standard.bend, _RATIO_BEND / job.effort**2 * slack)
        eased = Standard(standard.fewest, max(math.ceil(standard.in_bulk / slack), 3), bend)
        met, ratios = rule.review(work.values, start, total, ratios, eased)
        if met or ratios.count > MOST_NODES == n:
            break
    return result, ratios
