"""The exact kernel: the Gaussian density of a track's displacements, in linear time.

The covariance of the displacements is semiseparable, with one rank for each mode of the MSD and
one for the white error of each point, so its Cholesky factor follows from a short recursion.
Twelve levels of localisation error are carried through it at once.
"""

from typing import NamedTuple

import numpy as np

from bard.compiled import helper, jit
from bard.compiled.lanes import WIDTH, Lanes, at_least, load, log, spread, store
from bard.likelihood.modes import Modes
from bard.likelihood.steps import Steps
from bard.tracks import Floats, Integers

# The fields of a table. With drift there follow, for each axis, the log of the information on
# the velocity and then the velocity's estimate; the quadratic form is what the drift leaves.
LOG_QUADRATIC, LOG_DETERMINANT, DRIFT = 0, 1, 2

_MOST_SHARING = 16  # More tracks in one sweep would push its state out of the fastest cache.
_LAST, _SQUARES, _CROSS, _STATE = 0, 1, 2, 3
_GAIN, _PROJECTED = 0, 1
_KEPT, _KEPT_BEFORE, _LOST, _LOADING = 0, 1, 2, 3


class Covariances(NamedTuple):
    """Covariances `gain * (motion + level * error)`: a row of them for each MSD curve."""

    n_modes: Integers
    lines: Floats
    """Per row, the white term and the slope."""
    weights: Floats
    rates: Floats
    levels: Floats
    gains: Floats

    @classmethod
    def of(cls, modes: list[Modes], levels: Floats, gains: Floats) -> "Covariances":
        counts = np.array([len(row.rates) for row in modes])
        weights, rates = np.zeros((2, len(modes), counts.max()))
        for j, row in enumerate(modes):
            weights[j, : counts[j]], rates[j, : counts[j]] = row.weights, row.rates
        lines = np.array([(row.white, row.slope) for row in modes], dtype=float)
        return cls(counts, lines, weights, rates, levels, gains)


def tabulate(steps: Steps, members: Integers, covariances: Covariances, drift: bool) -> Floats:
    """For each track, field, row and level, the value. Tracks of equal length should be adjacent."""
    return _tabulate(
        steps.positions,
        steps.times,
        steps.variances,
        steps.axis_variances,
        steps.axis_runs,
        steps.tracks.offsets[members],
        steps.n_steps[members],
        steps.is_plain[members],
        covariances,
        steps.frame_interval if drift else 0.0,
    )


@jit
def _tabulate(
    positions: Floats,
    times: Floats,
    variances: Floats,
    axis_variances: Floats,
    axis_runs: Integers,
    starts: Integers,
    n_steps: Integers,
    is_plain: Integers,
    covariances: Covariances,
    drift_interval: float,
) -> Floats:
    dim, most_modes = positions.shape[1], covariances.rates.shape[1]
    n_rows, n_levels = covariances.levels.shape
    drift = int(drift_interval > 0)
    table = np.empty((len(starts), DRIFT + 2 * dim * drift, n_rows, n_levels))
    longest = 0
    for n in n_steps:
        longest = max(longest, n)
    most_series = min(len(starts), _MOST_SHARING) * dim + drift
    series = np.empty((longest, most_series))
    design = np.empty((longest + 1, 2))
    state = np.empty((most_series, _STATE + most_modes, WIDTH))
    factor = np.empty((most_modes + 2, most_modes, WIDTH))
    transition = np.empty((4, most_modes))

    first = 0
    while first < len(starts):
        n, last = n_steps[first], first + 1
        limit = min(first + _MOST_SHARING, len(starts)) if is_plain[first] else last
        while last < limit and is_plain[last] and n_steps[last] == n:
            last += 1
        for run in range(len(axis_runs) - 1):
            axis, width = axis_runs[run], axis_runs[run + 1] - axis_runs[run]
            for i in range(n + 1):
                point = starts[first] + i
                design[i, 0] = times[point]
                design[i, 1] = axis_variances[axis]
                if len(variances):
                    design[i, 1] *= variances[point, axis]
            for i in range(n):
                series[i, 0] = (design[i + 1, 0] - design[i, 0]) * drift_interval
                for s in range((last - first) * width):
                    point, k = starts[first + s // width] + i, axis + s % width
                    series[i, drift + s] = positions[point + 1, k] - positions[point, k]
            n_series = drift + (last - first) * width
            for row in range(n_rows):
                for level in range(0, n_levels, WIDTH):
                    log_determinant = _sweep(
                        design, series, n, n_series, covariances, row, level, state, factor,
                        transition,
                    )  # fmt: skip
                    gain = load(covariances.gains, (row, level))
                    log_determinant = width * (log_determinant + n * log(gain))
                    for track in range(first, last):
                        quadratic = spread(0.0)
                        for k in range(width):
                            s = drift + (track - first) * width + k
                            squares = load(state, (s, _SQUARES))
                            if drift:
                                information, cross = (
                                    load(state, (0, _CROSS)),
                                    load(state, (s, _CROSS)),
                                )
                                estimate = cross / information
                                squares = at_least(squares - estimate * cross, 1e-13 * squares)
                                field = DRIFT + axis + k
                                store(table, (track, field, row, level), log(information / gain))
                                store(table, (track, field + dim, row, level), estimate)
                            quadratic += squares / gain
                        total = log_determinant
                        if run:
                            quadratic += load(table, (track, LOG_QUADRATIC, row, level))
                            total += load(table, (track, LOG_DETERMINANT, row, level))
                        if axis + width == dim:
                            quadratic = log(quadratic)
                        store(table, (track, LOG_QUADRATIC, row, level), quadratic)
                        store(table, (track, LOG_DETERMINANT, row, level), total)
        first = last
    return table


@helper
def _sweep(
    design: Floats,
    series: Floats,
    n_steps: int,
    n_series: int,
    covariances: Covariances,
    row: int,
    first_level: int,
    state: Floats,
    factor: Floats,
    transition: Floats,
) -> Lanes:
    """Whiten several series that share their times and errors; return the log-determinant.

    Leaves in `state` each series' sum of squared innovations, and its product with the first.
    """
    n_modes = covariances.n_modes[row]
    level = load(covariances.levels, (row, first_level))
    white, slope = covariances.lines[row, 0] / 2, covariances.lines[row, 1]
    for s in range(n_series):
        for k in range(_STATE + n_modes):
            store(state, (s, k), 0.0)
    for k in range(n_modes):
        transition[_KEPT, k] = 0.0
        for j in range(n_modes + 2):
            store(factor, (j, k), 0.0)

    log_determinant, product, precision = spread(0.0), spread(1.0), spread(0.0)
    error = level * design[0, 1] + white
    duration, motion = -1.0, 0.0
    for i in range(n_steps):
        for k in range(n_modes):
            transition[_KEPT_BEFORE, k] = transition[_KEPT, k]
        if design[i + 1, 0] - design[i, 0] != duration:
            duration = design[i + 1, 0] - design[i, 0]
            motion = slope * duration
            for k in range(n_modes):
                exponent = -covariances.rates[row, k] * duration
                # Each from the function that keeps its digits.
                lost = -np.expm1(exponent)
                transition[_KEPT, k] = np.exp(exponent) if lost > 0.999 else 1 - lost
                transition[_LOST, k] = lost
                transition[_LOADING, k] = -0.5 * covariances.weights[row, k] * lost
                motion += covariances.weights[row, k] * lost

        # The innovations, from the gains of the step before.
        next_error = level * design[i + 1, 1] + white
        carried = error * precision
        variance = motion + next_error + error * (1.0 - carried)
        for k in range(n_modes):
            projected = spread(0.0)
            for j in range(n_modes):
                projected += load(factor, (2 + k, j)) * transition[_LOADING, j]
            shared = error * load(factor, (_GAIN, k))
            store(factor, (_PROJECTED, k), projected - shared)
            variance -= transition[_LOADING, k] * (projected - 2.0 * shared)
        precision = 1.0 / variance
        weighted_first = precision
        for s in range(n_series):
            before = load(state, (s, _LAST))
            innovation = carried * before + series[i, s]
            for k in range(n_modes):
                memory = transition[_KEPT_BEFORE, k] * load(state, (s, _STATE + k))
                memory += load(factor, (_GAIN, k)) * before
                store(state, (s, _STATE + k), memory)
                innovation -= transition[_LOADING, k] * memory
            weighted = innovation * precision
            if s == 0:
                weighted_first = weighted
            store(state, (s, _LAST), innovation)
            store(state, (s, _SQUARES), load(state, (s, _SQUARES)) + innovation * weighted)
            store(state, (s, _CROSS), load(state, (s, _CROSS)) + innovation * weighted_first)

        for k in range(n_modes):
            kept = transition[_KEPT, k]
            residual = transition[_LOST, k] - kept * load(factor, (_PROJECTED, k))
            store(factor, (_GAIN, k), residual * precision)
            for j in range(k + 1):
                entry = kept * transition[_KEPT, j] * load(factor, (2 + k, j))
                entry += residual * load(factor, (_GAIN, j))
                store(factor, (2 + k, j), entry)
                store(factor, (2 + j, k), entry)
        error = next_error
        product *= variance
        if i % 8 == 7:  # One log for eight steps, before the product can overflow.
            log_determinant += log(product)
            product = spread(1.0)
    return log_determinant + log(product)
