"""P(d|M) for any stretch of a track, under the priors of the whole track."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bard.evidence.fit import Fit, Request, empty_fit, room_for_marginals
from bard.evidence.integrate import integrate
from bard.evidence.job import Job
from bard.evidence.plan import Plan
from bard.likelihood.grid import Grid, shared, to_series
from bard.priors import Fixed
from bard.switching.group import Group, Sweeps
from bard.switching.pooling import BLOCK, Pool, block_bounds
from bard.tracks import Floats, Integers

# Stretches of up to so many frames get a grid of their own, far smaller than a long track's.
_LADDER = (32, 256, 2048, 16384)
_CHUNK = 512
_EXACT = Fixed(0.0)
_MOVING_BUT_STILL = 10.0  # In logs: how much worse a model of motion explains no movement at all.
_STRAIGHT = 200  # A time this many times a stretch's span bends its curve no more.


class _Prepared(NamedTuple):
    grid: Grid
    jobs: Job
    pool: Pool | None


class Stretches:
    """Integrates each plan between any two points of a group's tracks."""

    def __init__(
        self,
        group: Group,
        plans: Sequence[Plan],
        narrow: Callable[[Plan, Job], None] | None = None,
        exact: bool = False,
    ) -> None:
        """`narrow` may change a plan's jobs, of which there is one for each track.

        Unless `exact`, the stretches of a very long track are pooled from blocks.
        """
        self.group, self.plans, self._narrow = group, plans, narrow
        self._pooled = not exact and group.size[0] > 2 * BLOCK and len(group.members) == 1
        longest = group.size
        if self._pooled:
            span = np.diff(group.points.times[block_bounds(group)]).max()
            longest = (BLOCK, 2 ** math.ceil(math.log2(max(span, BLOCK)) - 1e-9))
        self._sizes = [(n, n) for n in _LADDER if 4 * n <= longest[0]] + [longest]
        self._prepared: dict[tuple[int, int], _Prepared] = {}
        self._keys = np.array([np.iinfo(np.int64).max])
        self._known = np.zeros((1, len(plans)))

    def log_evidences(self, starts: Integers, ends: Integers) -> Floats:
        """Per stretch and plan. No stretch is integrated twice."""
        count = len(self.group.rows)
        keys = starts * count + ends
        new = np.unique(keys[self._keys[np.searchsorted(self._keys, keys)] != keys])
        if len(new):
            fits = self.fit(*np.divmod(new, count), Request(parameters=()))
            places = np.searchsorted(self._keys, new)
            values = np.column_stack([each.log_evidence for each in fits])
            self._score_still(*np.divmod(new, count), values)
            self._keys = np.insert(self._keys, places, new)
            self._known = np.insert(self._known, places, values, axis=0)
        return self._known[np.searchsorted(self._keys, keys)]

    def fit(self, starts: Integers, ends: Integers, request: Request) -> list[Fit]:
        dim = self.group.steps.tracks.dim
        fits = [empty_fit(plan, len(starts), request) for plan in self.plans]
        for rung, rows, sweeps in self._chunks(starts, ends):
            for number, (plan, out) in enumerate(zip(self.plans, fits, strict=True)):
                if plan.sigma == _EXACT and not plan.moves:  # No track fits that.
                    continue
                grid, jobs, pool = self._prepare(number, rung)
                tables = pool.tabulate(starts[rows], ends[rows]) if pool else sweeps.tabulate(grid)
                jobs = jobs.take(self.group.track[starts[rows]])
                jobs["n_data"] = sweeps.n_steps * dim
                results = integrate(
                    jobs,
                    tables,
                    (np.ascontiguousarray(to_series(tables.shape[2]).T), grid.levels_to_series),
                    grid.profile_series,
                    plan.readouts(out.parameters, dim),
                    room_for_marginals(0, out.parameters, request),
                )
                out.log_evidence[rows], out.at_floor[rows], out.quantiles[rows] = results
        return fits

    def _score_still(self, starts: Integers, ends: Integers, values: Floats) -> None:
        """Points that coincide have an unbounded density; the data's resolution bounds it."""
        group = self.group
        still = group.is_still(starts, ends)
        if still.any():
            n_data = (ends - starts)[still] * group.steps.tracks.dim
            log_density = -n_data * np.log(group.resolution[group.track[starts[still]]])
            moves = np.array([plan.moves or plan.model.drift for plan in self.plans])
            values[still] = log_density[:, None] - _MOVING_BUT_STILL * moves

    def _chunks(self, starts: Integers, ends: Integers) -> Iterator[tuple[int, Integers, Sweeps]]:
        """Stretches that share a grid. Those without any movement are left out."""
        group = self.group
        lengths = np.maximum(ends - starts, group.points.times[ends] - group.points.times[starts])
        rungs = np.searchsorted([n for n, _ in self._sizes[:-1]], lengths - 1e-6)
        rungs[group.is_still(starts, ends)] = -1
        for rung in np.unique(rungs[rungs >= 0]):
            rows = np.flatnonzero(rungs == rung)
            sweeps = Sweeps.of(group, starts[rows], ends[rows])
            for i in range(0, len(rows), _CHUNK):
                part = sweeps.part(slice(i, i + _CHUNK))
                yield rung, rows[part.order], part

    def _prepare(self, number: int, rung: int) -> _Prepared:
        if (number, rung) not in self._prepared:
            group, plan, (n_steps, span) = self.group, self.plans[number], self._sizes[rung]
            sampling, longest = group.steps.sampling, group.size[1]
            if plan.model.shape and plan.model.shape.is_time:
                longest = min(longest, _STRAIGHT * span)
            grid = shared(Grid(plan.model, sampling, n_steps, span, plan.box(sampling, longest)))
            jobs = plan.jobs(group.steps, group.members, grid)
            jobs["effort"] = 1.0
            if self._narrow:
                self._narrow(plan, jobs)
            pool = Pool(group, grid) if self._pooled and n_steps == BLOCK else None
            self._prepared[number, rung] = _Prepared(grid, jobs, pool)
        return self._prepared[number, rung]
