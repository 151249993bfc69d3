"""Some tracks of one file that are segmented together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bard.evidence.fit import classes
from bard.likelihood.grid import Grid
from bard.likelihood.steps import OK, Steps
from bard.likelihood.whitening import Points
from bard.switching.prefixes import tabulate_prefixes
from bard.tracks import Floats, Integers, gather_ranges

_GROUP_POINTS = 8192


@dataclass(frozen=True, eq=False)
class Group:
    """Tracks that share a grid. Their points are numbered end to end."""

    steps: Steps
    members: Integers
    size: tuple[int, int]
    """The steps and the span that the grid allows."""

    @cached_property
    def n_steps(self) -> Integers:
        return self.steps.n_steps[self.members]

    @cached_property
    def rows(self) -> Integers:
        """Per point, its row in the file."""
        return gather_ranges(self.steps.tracks.offsets[self.members], self.n_steps + 1)[0]

    @cached_property
    def lasts(self) -> Integers:
        return np.cumsum(self.n_steps + 1) - 1

    @cached_property
    def firsts(self) -> Integers:
        return self.lasts - self.n_steps

    @cached_property
    def track(self) -> Integers:
        """Per point, its track's place among the members."""
        return np.repeat(np.arange(len(self.members)), self.n_steps + 1)

    @cached_property
    def points(self) -> Points:
        """The points, then their mirror image: the same displacements in reverse order."""
        whole, rows = Points.of(self.steps), np.concatenate([self.rows, self.rows[::-1]])
        sign = np.repeat([1.0, -1.0], len(self.rows))
        return whole._replace(
            positions=whole.positions[rows] * sign[:, None],
            times=whole.times[rows] * sign,
            variances=whole.variances[rows] if len(whole.variances) else whole.variances,
        )

    @cached_property
    def moves(self) -> Floats:
        """Per point, the displacement of the step that leaves it; zero for a track's last."""
        return self._to_next(self.steps.positions)

    @cached_property
    def durations(self) -> Floats:
        return self._to_next(self.steps.times)

    @cached_property
    def resolution(self) -> Floats:
        """Per track, its least displacement along any axis."""
        sizes = np.where(self.moves != 0, np.abs(self.moves), np.inf)
        return np.minimum.reduceat(sizes.min(axis=1), self.firsts)

    def is_still(self, starts: Integers, ends: Integers) -> NDArray[np.bool_]:
        return self._moves_before[ends] == self._moves_before[starts]

    @cached_property
    def _moves_before(self) -> Integers:
        return np.append(0, np.cumsum(self.moves.any(axis=1)))

    def _to_next(self, values: Floats) -> Floats:
        following = self.rows + 1
        following[self.lasts] -= 1
        return values[following] - values[self.rows]


def groups(steps: Steps, members: Integers) -> Iterator[Group]:
    """Tracks that `analyze` gives one grid, a few thousand points at a time; then the unranked."""
    is_ranked = steps.status[members] == OK
    ranked = members[is_ranked]
    for n_steps, span, batches in classes(steps, ranked, False, 1):
        alike, count = np.sort(ranked[np.concatenate(batches)]), max(_GROUP_POINTS // n_steps, 1)
        for i in range(0, len(alike), count):
            yield Group(steps, alike[i : i + count], (n_steps, int(span)))
    if not (len(ranked) and is_ranked.all()):
        yield Group(steps, members[~is_ranked], (8, 8))


class Sweeps(NamedTuple):
    """Stretches in the kernel's order. Each is swept from the end that more of them share."""

    group: Group
    order: Integers
    origins: Integers
    n_steps: Integers
    is_plain: Integers

    @classmethod
    def of(cls, group: Group, starts: Integers, ends: Integers) -> "Sweeps":
        backwards = np.bincount(ends)[ends] > np.bincount(starts)[starts]
        origins = np.where(backwards, 2 * len(group.rows) - 1 - ends, starts)
        order = np.lexsort((ends - starts, origins))
        is_plain = group.steps.is_plain[group.members[group.track[starts]]]
        return cls(group, order, origins[order], (ends - starts)[order], is_plain[order])

    def part(self, rows: slice) -> "Sweeps":
        return Sweeps(self.group, *(column[rows] for column in self[1:]))

    def tabulate(self, grid: Grid) -> Floats:
        points, interval = self.group.points, self.group.steps.frame_interval
        return tabulate_prefixes(points, self[2:], grid.covariances, grid.model.drift, interval)
