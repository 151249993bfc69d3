"""Which stretches to sum over. All would be quadratic, so a few grow where the posterior lies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bard.likelihood.steps import FEWEST_STEPS
from bard.switching.candidates import Cells, Jumps, best_of_each, blocks
from bard.switching.group import Group
from bard.switching.partitions import STRETCH, Hypothesis, Partitions
from bard.switching.profiles import Context, measure_profiles
from bard.tracks import Floats, Integers, gather_ranges

Pairs = tuple[Integers, Integers]

_MOST_ROUNDS, _MOST_PROFILES = 40, 3
# The probabilities above which a stretch is split, its ends are moved, and a cut is examined.
_SPLIT, _MOVE, _EXAMINE = 0.15, 0.05, 0.02
_HOPELESS = 1e-9
_SPLITS = 24
_BLOCKS = (64, 256, 1024)
_STRONG = 12.0
_SHIFTS = np.outer([-1, 1], 2 ** np.arange(12)).ravel()


class Neighbours(NamedTuple):
    """Per cell, the arcs of the likeliest stretches to end and to begin there; -1 for none."""

    before: Integers
    after: Integers


def search(
    hypothesis: Hypothesis, cells: Cells, jumps: Jumps, scores: Floats, reach: int
) -> Partitions:
    """At first each cell is joined to the next `reach`. The cells' anchors and profiles change."""
    group, count = hypothesis.stretches.group, len(cells.anchors)
    track, promise = group.track[cells.anchors], scores[:, cells.anchors].max(axis=0)
    is_edge = np.isin(
        cells.anchors, np.r_[group.firsts, group.lasts, jumps.starts, jumps.starts + 1]
    )

    def usable(keys: Integers) -> Integers:
        """A stretch too short to be ranked can only lie between jumps and the track's ends."""
        left, right = np.divmod(keys, count)
        long = cells.anchors[right] - cells.anchors[left] >= FEWEST_STEPS
        return keys[(left < right) & (long | is_edge[left] & is_edge[right])]

    def as_keys(pairs: list[Pairs]) -> Integers:
        left, right = (np.concatenate(side).clip(0, count - 1) for side in zip(*pairs, strict=True))
        return usable(np.unique((left * count + right)[track[left] == track[right]]))

    keys = as_keys(_first_pairs(group, cells, promise, is_edge, reach))
    profiled = _Profiled(count)
    for _ in range(_MOST_ROUNDS):
        partitions = Partitions(hypothesis, cells, jumps, np.divmod(keys, count))
        neighbours = _neighbours(partitions)
        new = np.setdiff1d(as_keys(_moves(partitions, neighbours, promise)), keys, True)
        settled = ~np.isin(track, track[new // count])
        context = profiled.due(partitions, neighbours, settled)
        if not len(new) and not len(context.cells):
            return partitions
        moved = measure_profiles(hypothesis, cells, context)
        keys = usable(np.union1d(np.setdiff1d(keys, _stale(partitions, moved), True), new))
    return Partitions(hypothesis, cells, jumps, np.divmod(keys, count))


def _first_pairs(
    group: Group, cells: Cells, promise: Floats, is_edge: NDArray[np.bool_], reach: int
) -> list[Pairs]:
    """Whole tracks, and stretches between nearby cells, at several scales."""
    ends = cells.of_point[group.firsts], cells.of_point[group.lasts]
    scales = [(np.arange(len(promise)), reach), (np.flatnonzero(is_edge | (promise > _STRONG)), 1)]
    for width in _BLOCKS:
        best = best_of_each(blocks(group, cells.anchors, width), promise)
        scales.append((np.union1d(best, np.concatenate(ends)), 2))
    pairs = [ends]
    if group.size[0] > 2 * _BLOCKS[-1]:  # Joining short stretches would take many rounds.
        best = best_of_each(blocks(group, cells.anchors, group.size[0] // _SPLITS), promise)
        track = group.track[cells.anchors[best]]
        pairs += [(ends[0][track], best), (best, ends[1][track])]
    return pairs + [(some[:-k], some[k:]) for some, most in scales for k in range(1, most + 1)]


def _neighbours(partitions: Partitions) -> Neighbours:
    arcs = partitions.of_kind(STRETCH)
    neighbours = np.full((2, len(partitions.cells.anchors)), -1)
    for out, cell in zip(neighbours, (partitions.rights, partitions.lefts), strict=True):
        best = arcs[best_of_each(cell[arcs], partitions.probabilities[arcs])]
        out[cell[best]] = best
    return Neighbours(*neighbours)


def _moves(partitions: Partitions, neighbours: Neighbours, promise: Floats) -> list[Pairs]:
    """The stretches that it takes to split, join, lengthen and shorten the probable ones."""
    lefts, rights, arcs = partitions.lefts, partitions.rights, partitions.of_kind(STRETCH)
    split, moved = (arcs[partitions.probabilities[arcs] > least] for least in (_SPLIT, _MOVE))
    pairs = [(lefts[moved] + k, rights[moved]) for k in (-1, 1)]
    pairs += [(lefts[moved], rights[moved] + k) for k in (-1, 1)]
    pairs.append((lefts[split[:-1]], rights[split[1:]]))

    counts = rights[split] - lefts[split] - 1
    inner, _ = gather_ranges(lefts[split] + 1, counts)
    which = np.repeat(np.arange(len(split)), counts)
    part = (inner - lefts[split][which] - 1) * _SPLITS // counts[which]
    best = best_of_each(which * _SPLITS + part, promise[inner])
    pairs += [(lefts[split][which[best]], inner[best]), (inner[best], rights[split][which[best]])]

    cuts = np.flatnonzero(partitions.p_change > _MOVE)
    left, right = lefts[neighbours.before[cuts]], rights[neighbours.after[cuts]]
    shifted = cuts[:, None] + _SHIFTS
    which, shift = np.nonzero((left[:, None] < shifted) & (shifted < right[:, None]))
    middle = shifted[which, shift]
    return [*pairs, (left, right), (left[which], middle), (middle, right[which])]


def _stale(partitions: Partitions, moved: Integers) -> Integers:
    """The keys of stretches not worth integrating again, now that an end has moved."""
    arcs, count = partitions.of_kind(STRETCH), len(partitions.cells.anchors)
    keys, which = np.unique(
        partitions.lefts[arcs] * count + partitions.rights[arcs], return_inverse=True
    )
    left, right = np.divmod(keys, count)
    hopeless = np.bincount(which, partitions.probabilities[arcs]) < _HOPELESS
    return keys[hopeless & (right - left > 2) & (np.isin(left, moved) | np.isin(right, moved))]


class _Profiled:
    """Between which points each cell's profile was last measured, and how often."""

    def __init__(self, count: int) -> None:
        self.starts, self.ends, self.times = np.zeros((3, count), dtype=np.int64)

    def due(
        self, partitions: Partitions, neighbours: Neighbours, settled: NDArray[np.bool_]
    ) -> Context:
        """The cells that may matter, and were not yet measured between such neighbours."""
        cells, (before, after) = partitions.cells, neighbours
        starts, ends = (
            cells.anchors[partitions.lefts[before]],
            cells.anchors[partitions.rights[after]],
        )
        # A profile that is only a guess might be flat.
        doubt = np.where(self.times == 0, cells.widths / np.exp(cells.log_weights), 1.0)
        alike = (3 * abs(starts - self.starts) <= cells.anchors - starts) & (
            3 * abs(ends - self.ends) <= ends - cells.anchors
        )
        matters = (partitions.p_change * doubt > _EXAMINE) & (cells.widths > 1)
        stale = (self.times == 0) | ~alike & (self.times < _MOST_PROFILES)
        due = np.flatnonzero(settled & matters & stale)
        self.starts[due], self.ends[due] = starts[due], ends[due]
        self.times[due] += 1
        states = partitions.arcs.states
        sides = (starts[due], ends[due], states[before[due]], states[after[due]])
        return Context(due, *sides, partitions.p_change[due])
