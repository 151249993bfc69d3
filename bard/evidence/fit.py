"""Evidences and marginals for many tracks: batches of like tracks, shared among threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bard.compiled.lanes import WIDTH
from bard.evidence.integrate import integrate
from bard.evidence.marginals import MIXTURE_FIELDS, PROBABILITIES
from bard.evidence.plan import ZERO, Data, Plan, on_grid
from bard.likelihood import exact, msd_curve
from bard.likelihood.grid import Grid, shared, to_series
from bard.likelihood.steps import Steps
from bard.tracks import Floats, Integers

_BATCH_TRACKS, _BATCH_STEPS = 512, 32_000
_PREPARED_TRACKS = 4096
_BINS = 2 * WIDTH


@dataclass(frozen=True)
class Request:
    """What is wanted beside the evidence, and how much work it may take."""

    parameters: tuple[str, ...] | None = None
    """Whose marginals; by default all that are free."""
    from_marginals: Callable[[Floats], Floats] | None = None
    """What to keep of a batch's marginals, with a row for each track; by default nothing."""
    effort: float = 1.0
    """Multiplies the number of quadrature nodes at every level."""
    grid_effort: float = 1.0
    """Multiplies the number of nodes at which the likelihood is computed."""
    one_grid: bool = False
    """Use the longest track's grid for all, which saves fitting modes for a few tracks."""


class Fit(NamedTuple):
    """One model's results, in the order of the members."""

    parameters: tuple[str, ...]
    log_evidence: Floats
    at_floor: Floats
    quantiles: Floats
    """Per track and parameter: the median and the interval's ends, as logs or logits."""
    marginals: Floats


def default_workers() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def fit(
    data: Data,
    members: Integers,
    plans: Sequence[Plan],
    request: Request,
    workers: int = 1,
    advance: Callable[[float], None] | None = None,
) -> list[Fit]:
    """Integrate each plan for each member. A track's result does not depend on its batch."""
    fits = [empty_fit(plan, len(members), request) for plan in plans]

    # A small file has many tiny batches, and preparing each would cost more than integrating it.
    prepared = {}
    if 0 < len(members) <= _PREPARED_TRACKS:
        prepared = {id(plan): plan.track_jobs(data, members) for plan in plans if _possible(plan)}

    def run(task: tuple[Integers, Plan, Grid, Fit]) -> int:
        rows, plan, grid, out = task
        marginals = room_for_marginals(len(rows), out.parameters, request)
        readouts = plan.readouts(out.parameters, data.sampling.dim)
        tables, matrices = _tables(data, members[rows], grid)
        if prepared:
            jobs = on_grid(prepared[id(plan)].take(rows), grid)
        else:
            jobs = plan.jobs(data, members[rows], grid)
        jobs["effort"] = request.effort
        results = integrate(jobs, tables, matrices, grid.profile_series, readouts, marginals)
        out.log_evidence[rows], out.at_floor[rows], out.quantiles[rows] = results
        if request.from_marginals:
            out.marginals[rows] = request.from_marginals(marginals)
        return len(rows)

    tasks = []
    for n_steps, span, batches in classes(data, members, request.one_grid, workers):
        for plan, out in zip(plans, fits, strict=True):
            if _possible(plan):
                box = plan.box(data.sampling, span)
                grid = shared(
                    Grid(plan.model, data.sampling, n_steps, span, box, request.grid_effort)
                )
                tasks += [(rows, plan, grid, out) for rows in batches]
    # The dearest first, so that no thread is left alone with one at the end.
    tasks.sort(key=lambda task: -len(task[0]) * (task[2].n_steps + 50) * (task[2].n_shapes + 3))
    pool = ThreadPoolExecutor(workers)
    try:
        for done in pool.map(run, tasks) if workers > 1 else map(run, tasks):
            if advance:
                advance(done / len(plans))
    finally:
        pool.shutdown(cancel_futures=True)
    return fits


def _possible(plan: Plan) -> bool:
    """With neither motion nor error, a model gives any real track no chance."""
    return plan.moves or plan.sigma != ZERO


def empty_fit(plan: Plan, count: int, request: Request) -> Fit:
    names = plan.free_parameters if request.parameters is None else request.parameters
    kept = np.empty((0, 0))
    if request.from_marginals:
        kept = request.from_marginals(room_for_marginals(0, names, request))
    return Fit(
        names,
        np.full(count, -np.inf),
        np.zeros(count),
        np.full((count, len(names), len(PROBABILITIES)), np.nan),
        np.zeros((count, *kept.shape[1:])),
    )


def room_for_marginals(count: int, names: tuple[str, ...], request: Request) -> Floats:
    bins = _BINS * int(request.effort) ** 2
    return np.zeros((count if request.from_marginals else 1, len(names), MIXTURE_FIELDS, bins))


def classes(
    data: Data, members: Integers, one_grid: bool, workers: int
) -> Iterator[tuple[int, float, list[Integers]]]:
    """Tracks whose steps and span round up to the same powers of two, cut into batches."""
    n_steps = data.n_steps[members]
    powers = np.ceil(np.log2(np.maximum([n_steps, data.spans[members]], 8)) - 1e-9).astype(int)
    powers[1] = powers.max(axis=0, initial=0)
    if one_grid:
        powers[:] = powers.max(axis=1, keepdims=True)
    keys = powers[0] * 1024 + powers[1]
    plain = data.is_plain[members] if isinstance(data, Steps) else np.zeros_like(keys)
    order = np.lexsort((n_steps, plain, keys))
    for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else []:
        most_steps, span = (2 ** int(power) for power in powers[:, rows[0]])
        size = max(min(_BATCH_TRACKS, _BATCH_STEPS // most_steps, -(-len(rows) // workers)), 1)
        yield most_steps, span, [rows[i : i + size] for i in range(0, len(rows), size)]


def _tables(data: Data, members: Integers, grid: Grid) -> tuple[Floats, tuple[Floats, Floats]]:
    """The likelihood at the grid's nodes, and the matrices that turn it into series."""
    if isinstance(data, Steps):
        tables = exact.tabulate(data, members, grid.covariances, grid.model.drift)
        along_levels = grid.levels_to_series
    else:
        tables = msd_curve.tabulate(data, members, grid)
        along_levels = np.tile(np.eye(WIDTH), (tables.shape[2], 1, 1))
    return tables, (np.ascontiguousarray(to_series(tables.shape[2]).T), along_levels)
