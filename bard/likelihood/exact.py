"""The exact kernel: the Gaussian density of a track's displacements, in linear time.

The covariance of the displacements is semiseparable, with one rank for each mode of the MSD and
one for the white error of each point, so its Cholesky factor follows from a short recursion.
Twelve levels of localisation error are carried through it at once.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bard.compiled import helper, inlined, jit
from bard.compiled.lanes import WIDTH, Lanes, aligned, at_least, load, log, spread, store
from bard.likelihood.modes import Modes
from bard.likelihood.steps import Steps
from bard.tracks import Floats, Integers

# The fields of a table. With drift there follow, for each axis, the log of the information on
# the velocity and then the velocity's estimate; the quadratic form is what the drift leaves.
LOG_QUADRATIC, LOG_DETERMINANT, DRIFT = 0, 1, 2

_MOST_SHARING = 16  # More tracks in one sweep would push its state out of the fastest cache.
_LAST, _SQUARES, _CROSS, _STATE = 0, 1, 2, 3
_POINT = np.dtype([("time", float), ("variance", float)], align=True)
_MODE = np.dtype([(name, float) for name in ("kept", "kept_before", "lost", "loading")], align=True)


class Covariances(NamedTuple):
    """Covariances `gain * (motion + level * error)`: a row of them for each MSD curve."""

    n_modes: Integers
    lines: Floats
    """Per row, the white term and the slope."""
    weights: Floats
    rates: Floats
    levels: Floats
    gains: Floats
    n_levels: Integers

    @classmethod
    def of(
        cls, modes: list[Modes], levels: Floats, gains: Floats, n_levels: Integers
    ) -> "Covariances":
        counts = np.array([len(row.rates) for row in modes])
        weights, rates = np.zeros((2, len(modes), counts.max()))
        for j, row in enumerate(modes):
            weights[j, : counts[j]], rates[j, : counts[j]] = row.weights, row.rates
        lines = np.array([(row.white, row.slope) for row in modes], dtype=float)
        return cls(counts, lines, weights, rates, levels, gains, n_levels)


class _Points(NamedTuple):
    positions: Floats
    times: Floats
    variances: Floats
    axis_variances: Floats
    axis_runs: Integers


class _Work(NamedTuple):
    design: Any
    series: Floats
    """Per step, the displacements; with drift, first those of a unit velocity."""
    state: Floats
    factor: Floats
    """The modes' covariance, then their gains, then its projection on the loadings."""
    transition: Any
    drift: int


class _Batch(NamedTuple):
    """Series that share their times and errors."""

    n_steps: int
    n_series: int
    plain: int


def tabulate(steps: Steps, members: Integers, rows: Covariances, drift: bool) -> Floats:
    """A value for each track, field, row and level. Tracks of equal length should be adjacent."""
    dim, most_modes, n_steps = steps.tracks.dim, rows.rates.shape[1], steps.n_steps[members]
    most_series = min(len(members), _MOST_SHARING) * dim + drift
    work = _Work(
        np.empty(n_steps.max() + 1, _POINT),
        np.empty((n_steps.max(), most_series)),
        aligned(most_series * (_STATE + most_modes) * WIDTH),
        aligned((most_modes + 2) * most_modes * WIDTH),
        np.empty(most_modes, _MODE),
        int(drift),
    )
    points = _Points(
        steps.positions, steps.times, steps.variances, steps.axis_variances, steps.axis_runs
    )
    table = np.zeros((len(members), DRIFT + 2 * dim * drift, *rows.levels.shape))
    starts, is_plain = steps.tracks.offsets[members], steps.is_plain[members]
    _tabulate(points, starts, n_steps, is_plain, rows, steps.frame_interval, table, work)
    return table


@jit
def _tabulate(
    points: _Points,
    starts: Integers,
    n_steps: Integers,
    is_plain: Integers,
    rows: Covariances,
    drift_interval: float,
    table: Floats,
    work: _Work,
) -> None:
    first = 0
    while first < len(starts):
        n, last = n_steps[first], first + 1
        limit = min(first + _MOST_SHARING, len(starts)) if is_plain[first] else last
        while last < limit and is_plain[last] and n_steps[last] == n:
            last += 1
        for run in range(len(points.axis_runs) - 1):
            axes = (points.axis_runs[run], points.axis_runs[run + 1])
            n_series = _collect(work, points, starts[first:last], n, axes, drift_interval)
            batch = _Batch(n, n_series, is_plain[first])
            for row in range(len(rows.levels)):
                for level in range(0, rows.n_levels[row], WIDTH):
                    levels, gain = load(rows.levels, (row, level)), load(rows.gains, (row, level))
                    log_determinant = _sweep(work, batch, rows, row, levels) + n * log(gain)
                    place = (row, level, len(points.axis_variances), rows.n_modes[row])
                    _record(table[first:last], work, axes, place, gain, log_determinant)
        first = last


@inlined
def _collect(
    work: _Work,
    points: _Points,
    starts: Integers,
    n_steps: int,
    axes: tuple[int, int],
    drift_interval: float,
) -> int:
    """Lay out the times, errors and displacements of some tracks' axes; return how many series."""
    for i in range(n_steps + 1):
        point = work.design[i]
        point.time, point.variance = points.times[starts[0] + i], points.axis_variances[axes[0]]
        if len(points.variances):
            point.variance *= points.variances[starts[0] + i, axes[0]]
    for i in range(n_steps * work.drift):
        work.series[i, 0] = (work.design[i + 1].time - work.design[i].time) * drift_interval
    s = work.drift
    for start in starts:
        for axis in range(axes[0], axes[1]):
            for i in range(n_steps):
                after, before = points.positions[start + i + 1], points.positions[start + i]
                work.series[i, s] = after[axis] - before[axis]
            s += 1
    return s


@inlined
def _record(
    table: Floats,
    work: _Work,
    axes: tuple[int, int],
    place: tuple[int, int, int, int],
    gain: Lanes,
    log_determinant: Lanes,
) -> None:
    """Add what a sweep found for some axes to the tables of its tracks."""
    row, level, dim, n_modes = place
    stride, inverse_gain = (_STATE + n_modes) * WIDTH, 1.0 / gain
    own = work.drift * stride
    for track in range(len(table)):
        quadratic = load(table, (track, LOG_QUADRATIC, row, level))
        for axis in range(axes[0], axes[1]):
            squares = load(work.state, own + _SQUARES * WIDTH)
            if work.drift:
                information = load(work.state, _CROSS * WIDTH)
                cross = load(work.state, own + _CROSS * WIDTH)
                estimate = cross / information
                squares = at_least(squares - estimate * cross, 1e-13 * squares)
                store(table, (track, DRIFT + axis, row, level), log(information * inverse_gain))
                store(table, (track, DRIFT + dim + axis, row, level), estimate)
            quadratic += squares * inverse_gain
            own += stride
        store(
            table,
            (track, LOG_QUADRATIC, row, level),
            log(quadratic) if axes[1] == dim else quadratic,
        )
        total = load(table, (track, LOG_DETERMINANT, row, level))
        store(
            table,
            (track, LOG_DETERMINANT, row, level),
            total + (axes[1] - axes[0]) * log_determinant,
        )


@helper
def _sweep(work: _Work, batch: _Batch, rows: Covariances, row: int, level: Lanes) -> Lanes:
    """`_whiten`, with its loops unrolled for the numbers of modes that short tracks need."""
    n_modes = rows.n_modes[row]
    if n_modes == 2:
        return _whiten(work, batch, rows, row, level, 2)
    if n_modes == 3:
        return _whiten(work, batch, rows, row, level, 3)
    if n_modes == 4:
        return _whiten(work, batch, rows, row, level, 4)
    return _whiten(work, batch, rows, row, level, n_modes)


@inlined
def _whiten(
    work: _Work, batch: _Batch, rows: Covariances, row: int, level: Lanes, n_modes: int
) -> Lanes:
    """Whiten several series that share their times and errors; return the log-determinant.

    Leaves in the state each series' sum of squared innovations, and its product with the first.
    """
    design, series, state, factor, transition, drift = work
    n_steps, n_series, plain = batch
    white, slope = rows.lines[row, 0] / 2, rows.lines[row, 1]
    stride = (_STATE + n_modes) * WIDTH
    for i in range(0, n_series * stride, WIDTH):
        store(state, i, 0.0)
    gains, projections = n_modes * n_modes, n_modes * (n_modes + 1)
    for k in range(projections):
        store(factor, k * WIDTH, 0.0)
    for k in range(n_modes):
        transition[k].kept = 0.0

    log_determinant, product, precision = spread(0.0), spread(1.0), spread(0.0)
    error = level * design[0].variance + white
    duration, motion, variance, reflection = -1.0, 0.0, spread(0.0), spread(-1.0)
    for i in range(n_steps):
        for k in range(n_modes):
            transition[k].kept_before = transition[k].kept
        if design[i + 1].time - design[i].time != duration:
            duration = design[i + 1].time - design[i].time
            motion = slope * duration + _relax(transition, rows, row, duration)

        next_error = level * design[i + 1].variance + white
        carried = error * precision
        if not plain:
            variance = motion + next_error + error * (1.0 - carried)
            variance -= _explained(factor, transition, n_modes, error)
        elif i == 0:
            variance = motion + next_error + error
            for k in range(n_modes):
                store(factor, k * WIDTH, transition[k].lost)
                store(factor, (projections + k) * WIDTH, transition[k].lost)
        precision = 1.0 / variance

        # The innovations, from the gains of the step before.
        for s in range(n_series):
            own = s * stride
            before = load(state, own + _LAST * WIDTH)
            innovation = carried * before + series[i, s]
            for k in range(n_modes):
                memory = transition[k].kept_before * load(state, own + (_STATE + k) * WIDTH)
                memory += load(factor, (gains + k) * WIDTH) * before
                store(state, own + (_STATE + k) * WIDTH, memory)
                innovation -= transition[k].loading * memory
            weighted = innovation * precision
            store(state, own + _LAST * WIDTH, innovation)
            store(
                state,
                own + _SQUARES * WIDTH,
                load(state, own + _SQUARES * WIDTH) + innovation * weighted,
            )
            if drift:
                cross = load(state, own + _CROSS * WIDTH) + load(state, _LAST * WIDTH) * weighted
                store(state, own + _CROSS * WIDTH, cross)

        product *= variance
        if i % 8 == 7:  # One log for eight steps, before the product can overflow.
            log_determinant += log(product)
            product = spread(1.0)
        if plain:
            reflection = _reflect(factor, transition, n_modes, error * reflection, precision)
            variance *= (1.0 - reflection) * (1.0 + reflection)
        else:
            _absorb(factor, transition, n_modes, precision)
        error = next_error
    return log_determinant + log(product)


@inlined
def _explained(factor: Floats, transition: Any, n_modes: int, error: Lanes) -> Lanes:
    """How much of a step's variance the modes predict from the past. Keeps the projections."""
    gains, projections, explained = n_modes * n_modes, n_modes * (n_modes + 1), spread(0.0)
    for k in range(n_modes):
        projected = spread(0.0)
        for j in range(n_modes):
            entry = max(j, k) * n_modes + min(j, k)
            projected += load(factor, entry * WIDTH) * transition[j].loading
        shared = error * load(factor, (gains + k) * WIDTH)
        store(factor, (projections + k) * WIDTH, projected - shared)
        explained += transition[k].loading * (projected - 2.0 * shared)
    return explained


@inlined
def _absorb(factor: Floats, transition: Any, n_modes: int, precision: Lanes) -> None:
    """Set this step's gains, and add the step to the modes' covariance."""
    gains, projections = n_modes * n_modes, n_modes * (n_modes + 1)
    for k in range(n_modes):
        kept = transition[k].kept
        residual = transition[k].lost - kept * load(factor, (projections + k) * WIDTH)
        store(factor, (gains + k) * WIDTH, residual * precision)
        for j in range(k + 1):
            entry = (k * n_modes + j) * WIDTH
            decayed = kept * transition[j].kept * load(factor, entry)
            store(factor, entry, decayed + residual * load(factor, (gains + j) * WIDTH))


@inlined
def _reflect(factor: Floats, transition: Any, n_modes: int, echo: Lanes, precision: Lanes) -> Lanes:
    """`_absorb` where all steps are alike; returns the step's partial correlation.

    The modes' covariance then grows by a matrix of rank one, so that two vectors can stand for it
    (Schur's algorithm), and the cost is linear in the number of modes.
    """
    gains, growths = n_modes * n_modes, n_modes * (n_modes + 1)
    for k in range(n_modes):
        echo += transition[k].loading * load(factor, (growths + k) * WIDTH)
    reflection = echo * precision + 1e-100  # Left to decay, it would reach the slow subnormals.
    for k in range(n_modes):
        residual = load(factor, k * WIDTH)
        growth = transition[k].kept * load(factor, (growths + k) * WIDTH)
        store(factor, (gains + k) * WIDTH, residual * precision)
        store(factor, k * WIDTH, residual - reflection * growth)
        store(factor, (growths + k) * WIDTH, growth - reflection * residual)
    return reflection


@helper
def _relax(transition: Any, rows: Covariances, row: int, duration: float) -> float:
    """Set how each mode decays over a step; return the variance that the modes add to it."""
    variance = 0.0
    for k in range(rows.n_modes[row]):
        mode, exponent = transition[k], -rows.rates[row, k] * duration
        # Each from the function that keeps its digits.
        mode.lost = -math.expm1(exponent)
        mode.kept = math.exp(exponent) if mode.lost > 0.999 else 1 - mode.lost
        mode.loading = -0.5 * rows.weights[row, k] * mode.lost
        variance += rows.weights[row, k] * mode.lost
    return variance
