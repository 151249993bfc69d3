"""Whitening a track's displacements in linear time: the recursion behind the exact likelihood.

The covariance of the displacements is semiseparable, with one rank for each mode of the MSD and
one for the white error of each point, so its Cholesky factor follows from a short recursion.
Twelve levels of localisation error are carried through it at once.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bard.compiled import helper, inlined
from bard.compiled.lanes import (
    WIDTH,
    Lanes,
    aligned,
    at_most,
    exp,
    if_less,
    load,
    log,
    spread,
    store,
    total,
)
from bard.likelihood.modes import Modes
from bard.likelihood.steps import Steps
from bard.tracks import Floats, Integers

_LAST, SQUARES, CROSS, STATE = 0, 1, 2, 3
_SERIES_REACH, _GONE = 0.25, 80.0
_LOSS_SERIES = tuple(1 / math.factorial(k) for k in range(12, 0, -1))
_POINT = np.dtype([("time", float), ("variance", float)], align=True)
_KEPT, _KEPT_BEFORE, _LOST, _LOADING = range(4)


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
        weights, rates = np.zeros((2, len(modes), counts.max() + -counts.max() % WIDTH))
        for j, row in enumerate(modes):
            weights[j, : counts[j]], rates[j, : counts[j]] = row.weights, row.rates
        lines = np.array([(row.white, row.slope) for row in modes], dtype=float)
        return cls(counts, lines, weights, rates, levels, gains, n_levels)


class Points(NamedTuple):
    positions: Floats
    times: Floats
    variances: Floats
    axis_variances: Floats
    axis_runs: Integers

    @classmethod
    def of(cls, steps: Steps) -> "Points":
        return cls(
            steps.positions, steps.times, steps.variances, steps.axis_variances, steps.axis_runs
        )


class Work(NamedTuple):
    design: Any
    series: Floats
    """Per step, the displacements; with drift, first those of a unit velocity."""
    state: Floats
    factor: Floats
    """The modes' covariance, then their gains, then its projection on the loadings."""
    transition: Floats
    drift: int
    trace: Floats
    """Per step, if it has rows: the precision, then each series' innovation."""

    @classmethod
    def of(
        cls, rows: Covariances, n_steps: int, n_series: int, drift: bool, traced: bool = False
    ) -> "Work":
        """Room for up to so many steps, and series of displacements."""
        n_modes, n_series = int(rows.n_modes.max()), n_series + drift
        return cls(
            np.empty(n_steps + 1, _POINT),
            np.empty((n_steps, n_series)),
            aligned(n_series * (STATE + n_modes) * WIDTH),
            aligned((n_modes + 2) * n_modes * WIDTH),
            aligned(4, rows.rates.shape[1]),
            int(drift),
            aligned(n_steps * traced, n_series + 1, WIDTH),
        )


class Batch(NamedTuple):
    """Series that share their times and errors."""

    n_steps: int
    n_series: int
    plain: int


@inlined
def collect(
    work: Work,
    points: Points,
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


@helper
def sweep(work: Work, batch: Batch, rows: Covariances, row: int, level: Lanes) -> Lanes:
    """`_whiten`, with its loops unrolled for the numbers of modes that short tracks need."""
    n_modes = rows.n_modes[row]
    # For a literal number, numba would type and compile the function once more.
    if n_modes == 2:
        return _whiten(work, batch, rows, row, level, np.int64(2))
    if n_modes == 3:
        return _whiten(work, batch, rows, row, level, np.int64(3))
    if n_modes == 4:
        return _whiten(work, batch, rows, row, level, np.int64(4))
    if n_modes == 5:
        return _whiten(work, batch, rows, row, level, np.int64(5))
    if n_modes == 6:
        return _whiten(work, batch, rows, row, level, np.int64(6))
    return _whiten(work, batch, rows, row, level, n_modes)


@inlined
def _whiten(
    work: Work, batch: Batch, rows: Covariances, row: int, level: Lanes, n_modes: int
) -> Lanes:
    """Whiten several series that share their times and errors; return the log-determinant.

    Leaves in the state each series' sum of squared innovations, and its product with the first.
    """
    design, series, state, factor, transition, drift, trace = work
    n_steps, n_series, plain = batch
    white, slope = rows.lines[row, 0] / 2, rows.lines[row, 1]
    stride = (STATE + n_modes) * WIDTH
    for i in range(0, n_series * stride, WIDTH):
        store(state, i, 0.0)
    gains, projections = n_modes * n_modes, n_modes * (n_modes + 1)
    for k in range(projections):
        store(factor, k * WIDTH, 0.0)
    for k in range(0, n_modes, WIDTH):
        store(transition, (_KEPT, k), 0.0)

    log_determinant, product, precision = spread(0.0), spread(1.0), spread(0.0)
    error = level * design[0].variance + white
    duration, motion, variance, reflection = -1.0, 0.0, spread(0.0), spread(-1.0)
    for i in range(n_steps):
        for k in range(0, n_modes, WIDTH):
            store(transition, (_KEPT_BEFORE, k), load(transition, (_KEPT, k)))
        if design[i + 1].time - design[i].time != duration:
            duration = design[i + 1].time - design[i].time
            motion = slope * duration + _relax(transition, rows, row, duration)

        next_error = level * design[i + 1].variance + white
        carried, last_variance = error * precision, variance
        if not plain:
            explained = _explained(factor, transition, n_modes, carried, last_variance)
            variance = motion + next_error + error - explained
        elif i == 0:
            variance = motion + next_error + error
            for k in range(n_modes):
                store(factor, k * WIDTH, transition[_LOST, k])
                store(factor, (projections + k) * WIDTH, transition[_LOST, k])
        precision = 1.0 / variance

        # The innovations, from the gains of the step before.
        for s in range(n_series):
            own = s * stride
            before = load(state, own + _LAST * WIDTH)
            innovation = carried * before + series[i, s]
            for k in range(n_modes):
                memory = transition[_KEPT_BEFORE, k] * load(state, own + (STATE + k) * WIDTH)
                memory += load(factor, (gains + k) * WIDTH) * before
                store(state, own + (STATE + k) * WIDTH, memory)
                innovation -= transition[_LOADING, k] * memory
            weighted = innovation * precision
            store(state, own + _LAST * WIDTH, innovation)
            store(
                state,
                own + SQUARES * WIDTH,
                load(state, own + SQUARES * WIDTH) + innovation * weighted,
            )
            if drift:
                cross = load(state, own + CROSS * WIDTH) + load(state, _LAST * WIDTH) * weighted
                store(state, own + CROSS * WIDTH, cross)

        if len(trace):
            store(trace, (i, 0), precision)
            for s in range(n_series):
                store(trace, (i, s + 1), load(state, s * stride + _LAST * WIDTH))

        product *= variance
        if i % 8 == 7:  # One log for eight steps, before the product can overflow.
            log_determinant += log(product)
            product = spread(1.0)
        if plain:
            reflection = _reflect(factor, transition, n_modes, error * reflection, precision)
            variance *= (1.0 - reflection) * (1.0 + reflection)
        else:
            _absorb(factor, transition, n_modes, last_variance, precision)
        error = next_error
    return log_determinant + log(product)


@inlined
def _explained(
    factor: Floats, transition: Floats, n_modes: int, carried: Lanes, last_variance: Lanes
) -> Lanes:
    """How much of a step's variance the past predicts. Keeps the projections.

    The last step is held apart from the modes' covariance. A fast mode's huge weight cancels
    against the white term there, and must do so before it is squared.
    """
    gains, projections, slope = n_modes * n_modes, n_modes * (n_modes + 1), -carried
    for k in range(n_modes):
        slope += transition[_LOADING, k] * load(factor, (gains + k) * WIDTH)
    with_last = slope * last_variance
    explained = slope * with_last
    for k in range(n_modes):
        projected = spread(0.0)
        for j in range(n_modes):
            entry = max(j, k) * n_modes + min(j, k)
            projected += load(factor, entry * WIDTH) * transition[_LOADING, j]
        explained += transition[_LOADING, k] * projected
        projected += with_last * load(factor, (gains + k) * WIDTH)
        store(factor, (projections + k) * WIDTH, projected)
    return explained


@inlined
def _absorb(
    factor: Floats, transition: Floats, n_modes: int, last_variance: Lanes, precision: Lanes
) -> None:
    """Add the last step to the modes' covariance, and set this step's gains."""
    gains, projections = n_modes * n_modes, n_modes * (n_modes + 1)
    for k in range(n_modes - 1, -1, -1):
        kept, last = transition[_KEPT, k], last_variance * load(factor, (gains + k) * WIDTH)
        for j in range(k + 1):
            entry = (k * n_modes + j) * WIDTH
            grown = load(factor, entry) + last * load(factor, (gains + j) * WIDTH)
            store(factor, entry, kept * transition[_KEPT, j] * grown)
        residual = transition[_LOST, k] - kept * load(factor, (projections + k) * WIDTH)
        store(factor, (gains + k) * WIDTH, residual * precision)


@inlined
def _reflect(
    factor: Floats, transition: Floats, n_modes: int, echo: Lanes, precision: Lanes
) -> Lanes:
    """`_absorb` where all steps are alike; returns the step's partial correlation.

    The modes' covariance then grows by a matrix of rank one, so that two vectors can stand for it
    (Schur's algorithm), and the cost is linear in the number of modes.
    """
    gains, growths = n_modes * n_modes, n_modes * (n_modes + 1)
    for k in range(n_modes):
        echo += transition[_LOADING, k] * load(factor, (growths + k) * WIDTH)
    reflection = echo * precision + 1e-100  # Left to decay, it would reach the slow subnormals.
    for k in range(n_modes):
        residual = load(factor, k * WIDTH)
        growth = transition[_KEPT, k] * load(factor, (growths + k) * WIDTH)
        store(factor, (gains + k) * WIDTH, residual * precision)
        store(factor, k * WIDTH, residual - reflection * growth)
        store(factor, (growths + k) * WIDTH, growth - reflection * residual)
    return reflection


@helper
def _relax(transition: Floats, rows: Covariances, row: int, duration: float) -> float:
    """Set how each mode decays over a step; return the variance that the modes add to it."""
    variance = spread(0.0)
    for k in range(0, rows.n_modes[row], WIDTH):
        x = load(rows.rates, (row, k)) * duration
        # A slow mode's loss comes from a series, which keeps its digits.
        series, small = spread(0.0), at_most(x, _SERIES_REACH)
        for coefficient in _LOSS_SERIES:
            series = coefficient - series * small
        kept = if_less(x, _GONE, exp(-at_most(x, _GONE)), 0.0)
        lost = if_less(x, _SERIES_REACH, x * series, 1.0 - kept)
        added = load(rows.weights, (row, k)) * lost
        store(transition, (_KEPT, k), if_less(x, _SERIES_REACH, 1.0 - lost, kept))
        store(transition, (_LOST, k), lost)
        store(transition, (_LOADING, k), -0.5 * added)
        variance += added
    return total(variance)
