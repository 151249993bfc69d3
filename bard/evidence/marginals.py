"""P(w|d,M): from the integrator's particles to each parameter's marginal and its quantiles.

A marginal is a short mixture of skewed normals in the parameter's log (or logit). The skew is that
of a log-gamma variable in the Wilson-Hilferty form, which the closed-form scale has exactly.
"""

import math

import numpy as np

from bard.compiled import helper, inlined, jit
from bard.compiled.lanes import (
    WIDTH,
    Lanes,
    at_least,
    at_most,
    clip,
    exp,
    if_less,
    load,
    neighbours,
    spread,
    sqrt,
    store,
    total,
)
from bard.evidence import job as at
from bard.evidence.job import Job, Work
from bard.tracks import Floats

PROBABILITIES = (0.5, 0.025, 0.975)
MIXTURE_FIELDS = 4
_MASS, _CENTRE, _INVERSE_SD, _SKEW = range(MIXTURE_FIELDS)

# A particle is widened to this share of the gap to its neighbours, so that no lattice shows.
_SMOOTHING = 0.38
_PER_SIDE = np.array([1.0, *[0.5] * (WIDTH - 2), 1.0])
_UNSEEN = 2e-6
_REACH = 6.5  # In SDs. By Chebyshev's inequality no reported quantile lies further out.
_MEAN_SHIFT = 1.5  # The mean lies this many times skew * SD below the centre.


@helper
def normalise(job: Job, particles: Floats, log_evidence: float) -> float:
    """Turn log weights into weights; return the mass within a factor e of the amplitude's floor."""
    mass, at_floor = spread(0.0), spread(0.0)
    field = at.LOG_DIFFUSION if job.prior_on_diffusion else at.LOG_AMPLITUDE
    for i in range(job.n_particles):
        weight = exp(load(particles, (i, at.WEIGHT)) - log_evidence)
        store(particles, (i, at.WEIGHT), weight)
        level = load(particles, (i, field)) - job.relative * load(particles, (i, at.LOG_VARIANCE))
        margin = level - job.amplitude.low
        if job.speed_reference == at.PER_DIFFUSION:  # The speed's ceiling is a floor for D.
            speed = load(particles, (i, at.LOG_SPEED)) - 0.5 * load(
                particles, (i, at.LOG_DIFFUSION)
            )
            margin = at_most(margin, 1.0 + 4.0 * (job.speed.high - speed - 0.05))
        mass += weight
        at_floor += weight * clip(1.5 - margin, 0.0, 1.0)
    return total(at_floor) / total(mass)


@inlined
def _centre(particles: Floats, i: int, readout: Floats) -> Lanes:
    centre = spread(readout[0])
    for field in range(at.LOG_AMPLITUDE, at.LOG_SPEED + 1):
        if readout[field] != 0:
            centre += readout[field] * load(particles, (i, field))
    return centre


@helper
def gather(job: Job, work: Work, readout: Floats, mixture: Floats) -> tuple[float, float, float]:
    """Merge the particles into `mixture`; return its mean, its SD and the true SD's share of that.

    `readout` holds a constant, and the parameter's coefficient on each field of a particle.
    """
    particles, row_means, scratch = work.particles, work.values, work.node
    by_scale = readout[at.LOG_AMPLITUDE] + readout[at.LOG_DIFFUSION] + readout[at.LOG_VARIANCE]
    share, sd_field = (by_scale, at.SCALE_SD) if by_scale else (readout[at.LOG_SPEED], at.SPEED_SD)

    mass, mean, squares, first = 0.0, 0.0, spread(0.0), 0
    for j in range(job.n_rows):
        row_mass, row_sum = spread(0.0), spread(0.0)
        for i in range(first, work.row_ends[j]):
            weight, centre = load(particles, (i, at.WEIGHT)), _centre(particles, i, readout)
            row_mass += weight
            row_sum += weight * centre
            squares += weight * centre * centre
        row_means[j] = total(row_sum) / total(row_mass) if total(row_mass) > 1e-200 else math.nan
        mass, mean, first = mass + total(row_mass), mean + total(row_sum), work.row_ends[j]
    mean /= mass
    reach = _REACH * math.sqrt(max(total(squares) / mass - mean * mean, 1e-12))

    n_bins = mixture.shape[1]
    for field in range(MIXTURE_FIELDS):
        for b in range(0, n_bins, WIDTH):
            store(mixture, (field, b), 0.0)
    added, first = spread(0.0), 0
    for j in range(job.n_rows):
        before, after = max(j - 1, 0), min(j + 1, job.n_rows - 1)
        row_gap = abs(row_means[after] - row_means[before]) / max(after - before, 1)
        row_gap = 0.0 if math.isnan(row_gap) else row_gap
        for i in range(first, work.row_ends[j]):
            weight = load(particles, (i, at.WEIGHT)) * (1 / mass)
            if total(weight) < _UNSEEN:
                continue
            centre = _centre(particles, i, readout)
            sd = share * load(particles, (i, sd_field))
            lean = load(particles, (i, sd_field + 1)) * sd
            gap = at_least(abs(share * load(particles, (i, sd_field + 2))), row_gap)
            preceding, following = neighbours(centre)
            gap = _SMOOTHING * at_least(gap, abs(following - preceding) * load(_PER_SIDE, 0))
            own = sd * sd + 4.5 * lean * lean
            variance = at_least(own, gap * gap)
            added += weight * (variance - own)
            offset = centre - mean - _MEAN_SHIFT * lean
            store(scratch, 0, weight)
            store(scratch, 1, weight * offset)
            store(scratch, 2, weight * (offset * offset + variance))
            store(scratch, 3, weight * lean * sd * sd)
            store(
                scratch, 4, clip(offset * (0.5 * n_bins / reach) + 0.5 * n_bins, 0.0, n_bins - 0.5)
            )
            for lane in range(WIDTH):
                if scratch[0, lane] > 0.1 * _UNSEEN:
                    own_bin = np.uint64(scratch[4, lane])
                    for field in range(MIXTURE_FIELDS):
                        mixture[field, own_bin] += scratch[field, lane]
        first = work.row_ends[j]

    moment, second_moment = spread(0.0), spread(0.0)
    for b in range(0, n_bins, WIDTH):
        moment += load(mixture, (1, b))
        second_moment += load(mixture, (2, b))
        inverse = 1.0 / at_least(load(mixture, (0, b)), 1e-200)
        offset = load(mixture, (1, b)) * inverse
        variance = at_least(load(mixture, (2, b)) * inverse - offset * offset, 1e-6 * reach**2)
        skew = load(mixture, (3, b)) * inverse / (variance * sqrt(variance))
        sd = sqrt(variance / (1.0 + 4.5 * skew * skew))
        store(mixture, (_CENTRE, b), mean + offset + _MEAN_SHIFT * skew * sd)
        store(mixture, (_INVERSE_SD, b), 1.0 / sd)
        store(mixture, (_SKEW, b), skew)
    variance = max(total(second_moment) - total(moment) ** 2, 1e-14)
    true_share = math.sqrt(max(1 - total(added) / variance, 0.0))
    return mean + total(moment), math.sqrt(variance), true_share


@helper
def _distribution(mixture: Floats, x: float) -> tuple[float, float]:
    """The mixture's cumulative probability and density."""
    below, density = spread(0.0), spread(0.0)
    for b in range(0, mixture.shape[1], WIDTH):
        mass, skew = load(mixture, (_MASS, b)), load(mixture, (_SKEW, b))
        inverse_sd = load(mixture, (_INVERSE_SD, b))
        y = clip((x - load(mixture, (_CENTRE, b))) * inverse_sd, -50.0, 50.0)
        bend = skew * y
        z = y * (1.0 + bend * (0.5 + bend * (1 / 6))) + skew
        # Abramowitz and Stegun 26.2.18, good to 2.5e-4.
        a = abs(z)
        root = 1.0 / (1.0 + a * (0.196854 + a * (0.115194 + a * (0.000344 + a * 0.019527))))
        tail = 0.5 * (root * root) * (root * root)
        slope = 4.0 * tail * root * (0.196854 + a * (0.230388 + a * (0.001032 + a * 0.078108)))
        below += mass * if_less(z, 0.0, tail, 1.0 - tail)
        density += mass * slope * inverse_sd * (1.0 + bend * (1.0 + 0.5 * bend))
    return total(below), total(density)


@helper
def quantiles(mixture: Floats, mean: float, sd: float, true_share: float, out: Floats) -> None:
    """The quantiles at `PROBABILITIES`, less the width that smoothing added."""
    for k in range(len(PROBABILITIES)):
        low, high = mean - _REACH * sd, mean + _REACH * sd
        x = mean + 4.1 * (PROBABILITIES[k] - 0.5) * sd
        for _ in range(40):
            below, density = _distribution(mixture, x)
            excess = below - PROBABILITIES[k]
            low, high = (low, x) if excess > 0 else (x, high)
            x -= excess / density
            if not low <= x <= high:
                x = 0.5 * (low + high)
            elif abs(excess) < 2e-3:
                break
        out[k] = x if k == 0 else out[0] + true_share * (x - out[0])


@jit
def cumulative(mixtures: Floats, points: Floats) -> Floats:
    """For each mixture, its probability below each of the points."""
    below = np.empty((len(mixtures), len(points)))
    for i in range(len(mixtures)):
        for k in range(len(points)):
            below[i, k] = _distribution(mixtures[i], points[k])[0]
    return below
