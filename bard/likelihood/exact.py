"""The exact likelihood: the Gaussian density of each track's displacements, as a table."""

from typing import Any

import numpy as np

from bard.compiled import inlined, jit
from bard.compiled.lanes import WIDTH, Lanes, at_least, load, log, spread, store
from bard.likelihood.steps import Steps
from bard.likelihood.whitening import (
    CROSS,
    SQUARES,
    STATE,
    Batch,
    Covariances,
    Points,
    Work,
    collect,
    sweep,
)
from bard.tracks import Floats, Integers

# The fields of a table. With drift there follow, for each axis, the log of the information on
# the velocity and then the velocity's estimate; the quadratic form is what the drift leaves.
LOG_QUADRATIC, LOG_DETERMINANT, DRIFT = 0, 1, 2

_MOST_SHARING = 16  # More tracks in one sweep would push its state out of the fastest cache.


def tabulate(steps: Steps, members: Integers, rows: Covariances, drift: bool) -> Floats:
    """A value for each track, field, row and level. Tracks of equal length should be adjacent."""
    dim, n_steps, points = steps.tracks.dim, steps.n_steps[members], Points.of(steps)
    work = Work.of(rows, n_steps.max(), min(len(members), _MOST_SHARING) * dim, drift)
    table = np.zeros((len(members), DRIFT + 2 * dim * drift, *rows.levels.shape))
    starts, is_plain = steps.tracks.offsets[members], steps.is_plain[members]
    _tabulate(points, starts, n_steps, is_plain, rows, steps.frame_interval, table, work)
    return table


@jit
def _tabulate(
    points: Points,
    starts: Integers,
    n_steps: Integers,
    is_plain: Integers,
    rows: Covariances,
    drift_interval: float,
    table: Floats,
    work: Work,
) -> None:
    first = 0
    while first < len(starts):
        n, last = n_steps[first], first + 1
        limit = min(first + _MOST_SHARING, len(starts)) if is_plain[first] else last
        while last < limit and is_plain[last] and n_steps[last] == n:
            last += 1
        for run in range(len(points.axis_runs) - 1):
            axes = (points.axis_runs[run], points.axis_runs[run + 1])
            n_series = collect(work, points, starts[first:last], n, axes, drift_interval)
            batch = Batch(n, n_series, is_plain[first])
            for row in range(len(rows.levels)):
                for level in range(0, rows.n_levels[row], WIDTH):
                    levels, gain = load(rows.levels, (row, level)), load(rows.gains, (row, level))
                    log_determinant = sweep(work, batch, rows, row, levels) + n * log(gain)
                    place = (row, level, len(points.axis_variances), rows.n_modes[row])
                    record(table[first:last], work, axes, place, gain, log_determinant)
        first = last


@inlined
def interpolated(table: Floats, field: Any, matrices: Floats, row: int, first: int) -> Lanes:
    """One track's field between a row's levels, by twelve columns of that row's matrix."""
    value = spread(0.0)
    for level in range(table.shape[2]):
        value += table[field, row, level] * load(matrices, (row, level, first))
    return value


@inlined
def record(
    table: Floats,
    work: Work,
    axes: tuple[int, int],
    place: tuple[int, int, int, int],
    gain: Lanes,
    log_determinant: Lanes,
) -> None:
    """Add what a sweep found for some axes to the tables of its tracks."""
    row, level, dim, n_modes = place
    stride, inverse_gain = (STATE + n_modes) * WIDTH, 1.0 / gain
    own = work.drift * stride
    for track in range(len(table)):
        quadratic = load(table, (track, LOG_QUADRATIC, row, level))
        for axis in range(axes[0], axes[1]):
            squares = load(work.state, own + SQUARES * WIDTH)
            if work.drift:
                information = load(work.state, CROSS * WIDTH)
                cross = load(work.state, own + CROSS * WIDTH)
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
