"""Where to look first: cheap statistics of the steps that propose cuts, and decide nothing."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bard.likelihood.steps import FEWEST_STEPS
from bard.switching.group import Group
from bard.tracks import Floats, Integers

_WINDOWS = (4, 8, 16, 32, 128)
_NEIGHBOURS = 7
_MEDIAN_CHI_SQUARED = (0.455, 1.386, 2.366)
# A step may be a jump if its square is this many times the variance of those on either side.
_SUSPECT = 20.0
_JUMP_RANGE = 1e3  # A jump's length is log-uniform over this factor, in any direction.


class Jumps(NamedTuple):
    starts: Integers
    log_densities: Floats


@dataclass(eq=False)
class Cells:
    """Runs of points that hold at most one cut. Each is represented by one point, its anchor."""

    firsts: Integers
    anchors: Integers
    of_point: Integers
    profile: Floats
    """Per point, the log posterior of a cut there over that at its cell's anchor."""

    @property
    def widths(self) -> Integers:
        return np.diff(self.firsts, append=len(self.profile))

    @property
    def log_weights(self) -> Floats:
        return np.logaddexp.reduceat(self.profile, self.firsts)


def change_scores(group: Group) -> Floats:
    """Per window and point, the log likelihood ratio for a change in steps' mean and variance."""
    scales, durations = np.sqrt(group.steps.mean_squared_steps[group.members]), group.durations
    moves = group.moves / scales[group.track, None]
    squares = (moves**2).sum(axis=1) / np.where(durations > 0, durations, 1.0)
    sums = np.cumsum(np.column_stack([squares, durations, moves]), axis=0)
    sums, dim = np.vstack([np.zeros(sums.shape[1]), sums]), moves.shape[1]

    def misfit(first: Integers, last: Integers) -> Floats:
        within, count = sums[last] - sums[first], last - first
        explained = (within[:, 2:] ** 2).sum(axis=1) / np.maximum(within[:, 1], 1e-9)
        residual = np.maximum(within[:, 0] - explained, 0) + 0.02 * within[:, 0] + 1e-6 * count
        freedom = dim * np.maximum(count - 1, 1)
        return 0.5 * dim * count * np.log(np.maximum(residual, 1e-6) / freedom) - 0.5 * dim

    here, scores = np.arange(len(moves)), []
    for window in _WINDOWS:
        first = np.maximum(here - window, group.firsts[group.track])
        last = np.minimum(here + window, group.lasts[group.track])
        gain = misfit(first, last) - misfit(first, here) - misfit(here, last)
        scores.append(np.where(np.minimum(here - first, last - here) < FEWEST_STEPS, 0, gain))
    # Rounded, so that no tie is broken by an error that varies with the unit.
    return np.maximum(scores, 0).round(6)


def persistence(group: Group) -> Floats:
    """Per track, by how many SDs its steps keep their direction, beyond the reach of blur."""
    moves = group.moves
    here = np.arange(len(moves))
    later = sum(moves[np.minimum(here + lag, group.lasts[group.track])] for lag in (2, 3, 4))
    products = (moves * later).sum(axis=1)
    sums, squares = (np.add.reduceat(products**k, group.firsts) for k in (1, 2))
    return sums / np.sqrt(np.maximum(squares, 1e-300))


def suspect_jumps(group: Group) -> Jumps:
    moves, durations = group.moves, group.durations
    dim, lengths = moves.shape[1], np.linalg.norm(moves, axis=1)
    squares = lengths**2 / np.maximum(durations, 1.0)
    here, typical = np.arange(len(moves))[:, None], np.zeros(len(moves))
    first, last = group.firsts[group.track, None], group.lasts[group.track, None] - 1
    for side in (-1, 1):
        others = here + side * np.arange(1, _NEIGHBOURS + 1)
        # Beyond an end of the track, steps from the other side stand in.
        outside = (others < first) | (others > last)
        others = np.clip(np.where(outside, 2 * here - others, others), first, last)
        typical = np.maximum(typical, np.sort(squares[others], axis=1)[:, _NEIGHBOURS // 2])
    suspect = squares * _MEDIAN_CHI_SQUARED[dim - 1] > _SUSPECT * typical
    starts = np.flatnonzero(suspect & (typical > 0))
    sphere = 2 * math.pi ** (dim / 2) / math.gamma(dim / 2)
    return Jumps(starts, -math.log(sphere * math.log(_JUMP_RANGE)) - dim * np.log(lengths[starts]))


def best_of_each(labels: Integers, values: Floats) -> Integers:
    """For each distinct label, in order, the place of its greatest value."""
    order = np.lexsort((-values, labels))
    return order[np.diff(labels[order], prepend=-1) != 0]


def blocks(group: Group, points: Integers, width: int) -> Integers:
    """A label for the run of `width` points, counted within its track, that holds each point."""
    return points - (points - group.firsts[group.track[points]]) % width


def _peaks(group: Group, scores: Floats) -> Floats:
    """Per point, its score where it is the highest nearby in some window, else zero."""
    here, heights = np.arange(scores.shape[1]), np.zeros(scores.shape[1])
    first, last = group.firsts[group.track], group.lasts[group.track]
    for window, row in zip(_WINDOWS, scores, strict=True):
        highest, shift = row, 1
        while shift <= max(window // 3, 2):
            sides = (
                highest[np.maximum(here - shift, first)],
                highest[np.minimum(here + shift, last)],
            )
            highest, shift = np.maximum(highest, np.maximum(*sides)), 2 * shift
        heights = np.maximum(heights, row * (row == highest))
    # The windows often disagree by a point or two about one change.
    return heights * (heights >= sliding_window_view(np.pad(heights, 2), 5).max(axis=1))


def seed_cells(group: Group, scores: Floats, jumps: Jumps, spacing: int, least: float) -> Cells:
    """A cell around each peak of the scores above `least`, and at least one per `spacing` points.

    The ends of tracks and of suspect jumps are cells by themselves.
    """
    points, peaks, scores = np.arange(len(group.rows)), _peaks(group, scores), scores.max(axis=0)
    is_anchor: NDArray[np.bool_] = peaks > least
    is_anchor[best_of_each(blocks(group, points, spacing), peaks + 1e-6 * scores)] = True
    alone = np.zeros(len(scores), dtype=bool)
    alone[np.concatenate([group.firsts, group.lasts, jumps.starts, jumps.starts + 1])] = True
    # Points between two such cells need a cell too.
    free = np.flatnonzero(~alone)
    is_anchor[free[best_of_each(np.cumsum(alone)[free], (scores + 1e9 * is_anchor)[free])]] = True
    anchors = np.flatnonzero(is_anchor | alone)
    before, after = anchors[:-1], anchors[1:]
    firsts = np.where(alone[after], after, (before + after) // 2 + 1)
    firsts = np.append(0, np.where(alone[before], before + 1, firsts))
    of_point = np.searchsorted(firsts, points, side="right") - 1
    return Cells(firsts, anchors, of_point, np.minimum(scores - scores[anchors][of_point], 0.0))
