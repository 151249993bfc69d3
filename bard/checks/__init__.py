"""Does a track's best model fit at all? Probabilities only compare the models that were tried."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial.chebyshev import chebval

from bard.checks import statistics
from bard.checks.innovations import inspect
from bard.checks.runs import changes_velocity
from bard.compiled.lanes import WIDTH
from bard.evidence.fit import classes
from bard.evidence.plan import Plan
from bard.likelihood.grid import Grid, chebyshev_nodes, shared
from bard.likelihood.steps import Steps
from bard.tracks import Floats, Integers

MISFITS = {
    statistics.JUMP: "a jump, such as a wrong link",
    statistics.OUTLIER: "a jump and back: one outlying point",
    statistics.VARIANCE: "a change of motion: the size of the steps changes",
    statistics.VELOCITY: "a change of motion: the velocity changes, as in runs and pauses",
    statistics.CORRELATION: "correlation between steps that the best model leaves unexplained",
}
NOTES = {statistics.UNEQUAL_AXES: "unequal axes"}

_BATCH_STEPS = 250_000
# The error's variance over the signal's. A little freedom around the posterior makes up for using
# the nearest tabulated shape. An MSD curve says too little of it, so there the steps decide.
_NEAR_POSTERIOR = np.geomspace(0.5, 2.0, WIDTH)
_ANY_LEVEL = np.geomspace(0.2, 2e4, WIDTH)
_NO_MOTION = 1e12


class _Task(NamedTuple):
    members: Integers
    grid: Grid
    row: Integers
    levels: Floats


def check(
    steps: Steps, plans: Mapping[str, Plan], table: pd.DataFrame, exact: bool, workers: int
) -> Integers:
    """For each row of one file's table: a key of `MISFITS` or `NOTES`, or zero.

    `exact` says whether the table's parameters come from the exact likelihood.
    """
    findings = np.full(len(table), statistics.FITS)
    room = np.empty_like(steps.positions)

    def run(task: _Task) -> None:
        members, grid, row, levels = task
        lanes = levels[:, None] * (_NEAR_POSTERIOR if exact else _ANY_LEVEL)
        cause, deviance, _ = inspect(steps, members, grid.covariances, row, lanes, grid.model.drift)
        runs = changes_velocity(steps, members, deviance, grid, room)
        jumps = (cause == statistics.JUMP) | (cause == statistics.OUTLIER)
        findings[members] = np.where(runs & ~jumps, statistics.VELOCITY, cause)

    with ThreadPoolExecutor(workers) as pool:
        list((pool.map if workers > 1 else map)(run, _tasks(steps, plans, table, exact)))
    return findings


def _tasks(
    steps: Steps, plans: Mapping[str, Plan], table: pd.DataFrame, exact: bool
) -> Iterator[_Task]:
    """Tracks that share their best model, and the grid on which the ranking tabulated it."""
    which, names = pd.factorize(table["best_model"])
    for index, name in enumerate(names):
        plan, members = plans[name], np.flatnonzero(which == index)
        columns = {key: table[f"{name}_{key}"].to_numpy() for key in plan.model.parameters}
        for n_steps, span, batches in classes(steps, members, False, 1):
            box = plan.box(steps.sampling, span)
            grid = shared(Grid(plan.model, steps.sampling, n_steps, span, box))
            alike = members[np.concatenate(batches)]
            for part in np.array_split(
                alike, min(len(alike) * n_steps // _BATCH_STEPS + 1, len(alike))
            ):
                row, levels = _nearest(grid, {key: each[part] for key, each in columns.items()})
                yield _Task(part, grid, row, levels if exact else np.ones(len(part)))


def _nearest(grid: Grid, medians: Mapping[str, Any]) -> tuple[Integers, Floats]:
    """The grid's row that is nearest to each track's shape, and the track's level of error."""
    model, (low, high) = grid.model, grid.box
    place, beyond = np.zeros((2, len(medians["sigma"])))
    if model.msd is None:
        return place.astype(np.int64), place + 1
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if model.shape and high > low:
            shape = medians[(model.size or model.shape).name]
            if model.size:
                shape = model.shape_for_size(shape, medians["D"], grid.sampling.dim)
            coordinate = np.nan_to_num(model.shape.coordinate(np.log(shape)))
            inside, ends = np.clip(coordinate, low, high), grid.axis(np.array(grid.box))
            place = np.interp(grid.axis(inside), ends, [-1, 1])
            beyond = (coordinate - inside) * np.where(coordinate < low, *grid.end_slopes)
        log_unit, _, log_diffusion = chebval(place, grid.profile_series[:, :3])
        levels = medians["sigma"] ** 2 / (medians["D"] * np.exp(log_unit - log_diffusion + beyond))
    nodes = chebyshev_nodes(grid.n_shapes)
    return np.searchsorted((nodes[1:] + nodes[:-1]) / 2, place), np.fmin(levels, _NO_MOTION)
