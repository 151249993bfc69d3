"""The exact likelihood of many stretches: one pass serves all that begin at the same point."""

import numpy as np

from bard.compiled import inlined, jit
from bard.compiled.lanes import WIDTH, load, log, spread, store
from bard.likelihood.exact import DRIFT, record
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


def tabulate_prefixes(
    points: Points,
    stretches: tuple[Integers, Integers, Integers],
    rows: Covariances,
    drift: bool,
    frame_interval: float,
) -> Floats:
    """As `exact.tabulate`, for (start, n_steps, is_plain) sorted by start and then by length."""
    dim, n_steps = len(points.axis_variances), stretches[1]
    work = Work.of(rows, n_steps.max(), dim, drift, traced=True)
    table = np.zeros((len(n_steps), DRIFT + 2 * dim * drift, *rows.levels.shape))
    _tabulate(points, *stretches, rows, frame_interval, table, work)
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
        last = first + 1
        while last < len(starts) and starts[last] == starts[first]:
            last += 1
        n = n_steps[last - 1]
        for run in range(len(points.axis_runs) - 1):
            axes = (points.axis_runs[run], points.axis_runs[run + 1])
            n_series = collect(work, points, starts[first : first + 1], n, axes, drift_interval)
            batch = Batch(n, n_series, is_plain[first])
            for row in range(len(rows.levels)):
                for level in range(0, rows.n_levels[row], WIDTH):
                    sweep(work, batch, rows, row, load(rows.levels, (row, level)))
                    place = (row, level, len(points.axis_variances), rows.n_modes[row])
                    _replay(table[first:last], n_steps[first:last], work, axes, place, rows.gains)
        first = last


@inlined
def _replay(
    table: Floats,
    n_steps: Integers,
    work: Work,
    axes: tuple[int, int],
    place: tuple[int, int, int, int],
    gains: Floats,
) -> None:
    """Sum the trace again, stopping to record where each stretch ends."""
    state, trace, stride = work.state, work.trace, (STATE + place[3]) * WIDTH
    n_series, gain = work.drift + axes[1] - axes[0], load(gains, (place[0], place[1]))
    for s in range(n_series):
        store(state, s * stride + SQUARES * WIDTH, 0.0)
        store(state, s * stride + CROSS * WIDTH, 0.0)
    log_determinant, done = spread(0.0), 0
    for k in range(len(n_steps)):
        product = spread(1.0)
        for i in range(done, n_steps[k]):
            product *= load(trace, (i, 0))
            if i % 8 == 7:
                log_determinant -= log(product)
                product = spread(1.0)
        log_determinant -= log(product)
        for s in range(n_series):
            squares = load(state, s * stride + SQUARES * WIDTH)
            cross = load(state, s * stride + CROSS * WIDTH)
            for i in range(done, n_steps[k]):
                weighted = load(trace, (i, s + 1)) * load(trace, (i, 0))
                squares += weighted * load(trace, (i, s + 1))
                cross += weighted * load(trace, (i, 1))
            store(state, s * stride + SQUARES * WIDTH, squares)
            store(state, s * stride + CROSS * WIDTH, cross)
        done = n_steps[k]
        record(table[k : k + 1], work, axes, place, gain, log_determinant + done * log(gain))
