"""The likelihood of long stretches from that of blocks, which are swept only once.

While cuts are sought in a very long track, the kernel starts afresh every so many points. Little is
lost, since every partition leaves out the same few correlations.
"""

import numpy as np

from bard.likelihood.exact import DRIFT, LOG_QUADRATIC
from bard.likelihood.grid import Grid
from bard.switching.group import Group, Sweeps
from bard.tracks import Floats, Integers

BLOCK = 2048


def block_bounds(group: Group) -> Integers:
    """For a group of one track."""
    return np.append(np.arange(0, group.lasts[0], BLOCK), group.lasts[0])


class Pool:
    def __init__(self, group: Group, grid: Grid) -> None:
        self._group, self._grid, self._bounds = group, grid, block_bounds(group)
        self._before = self._sums(np.append(0, self._bounds[:-1]), self._bounds).cumsum(axis=0)

    def tabulate(self, starts: Integers, ends: Integers) -> Floats:
        """Each stretch is a head, some whole blocks and a tail."""
        first = np.searchsorted(self._bounds, starts)
        last = np.maximum(np.searchsorted(self._bounds, ends, side="right") - 1, first)
        head_ends, tail_starts = (np.minimum(self._bounds[each], ends) for each in (first, last))
        sums = self._before[last] - self._before[first]
        sums += self._sums(starts, head_ends) + self._sums(tail_starts, ends)
        information, pull = np.split(sums[:, DRIFT:], 2, axis=1)
        squares, explained = sums[:, LOG_QUADRATIC], (pull**2 / information).sum(axis=1)
        squares[:] = np.log(np.maximum(squares - explained, 1e-13 * np.abs(squares) + 1e-300))
        pull /= information
        information[:] = np.log(information)
        return sums

    def _sums(self, starts: Integers, ends: Integers) -> Floats:
        """Tables whose fields add up: squares, log-determinant, information, and its pull."""
        count = len(self._group.rows)
        keys, which = np.unique(starts * count + ends, return_inverse=True)
        starts, ends = np.divmod(keys, count)
        some, dim = np.flatnonzero(ends > starts), self._grid.sampling.dim
        fields = DRIFT + 2 * dim * self._grid.model.drift
        sums = np.zeros((len(keys), fields, *self._grid.covariances.levels.shape))
        if len(some):
            sweeps = Sweeps.of(self._group, starts[some], ends[some])
            table = sweeps.tabulate(self._grid)
            information, estimate = np.split(table[:, DRIFT:], 2, axis=1)
            information[:] = np.exp(information)
            explained = (information * estimate**2).sum(axis=1)
            table[:, LOG_QUADRATIC] = np.exp(table[:, LOG_QUADRATIC]) + explained
            estimate *= information
            sums[some[sweeps.order]] = table
        return sums[which]
