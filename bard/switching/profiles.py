"""Where in its cell a cut lies: the evidence of the stretches on either side, point by point."""

from typing import NamedTuple

import numpy as np

from bard.likelihood.steps import FEWEST_STEPS
from bard.switching.candidates import Cells, best_of_each
from bard.switching.partitions import Hypothesis
from bard.switching.paths import IMPOSSIBLE
from bard.tracks import Floats, Integers, gather_ranges

# Points are interpolated where they can hold no more than this probability between them.
_TOLERANCE = 0.1
# Stretches this many times a cell's width cost more to sweep again than to stop at every point.
_LONG = 100
# An anchor moves to a point that is better by this much, in logs.
_BETTER = 1.0


class Context(NamedTuple):
    """Some cells, each with the stretches that meet there and the probability of its cut."""

    cells: Integers
    starts: Integers
    ends: Integers
    states_before: Integers
    states_after: Integers
    probabilities: Floats


def measure_profiles(hypothesis: Hypothesis, cells: Cells, context: Context) -> Integers:
    """Set the profiles of the context's cells; return the cells whose anchors moved."""
    if not len(context.cells):
        return context.cells
    anchors, firsts = cells.anchors[context.cells], cells.firsts[context.cells]
    widths = cells.widths[context.cells]
    low = np.minimum(np.maximum(firsts, context.starts + FEWEST_STEPS), anchors)
    high = np.maximum(np.minimum(firsts + widths - 1, context.ends - FEWEST_STEPS), anchors)
    points, offsets = gather_ranges(low, high - low + 1)
    which = np.repeat(np.arange(len(low)), high - low + 1)
    wanted = np.isin(points - anchors[which], (-2, 0, 2))
    wanted |= (context.ends - context.starts > _LONG * widths)[which]
    wanted[offsets[:-1]] = wanted[offsets[1:] - 1] = True
    values = _bisect(hypothesis, context, points, which, np.flatnonzero(wanted))

    best, at_anchor = best_of_each(which, values), offsets[:-1] + anchors - low
    moves = values[best] > values[at_anchor] + _BETTER
    at_anchor = np.where(moves, best, at_anchor)
    cells.anchors[context.cells] = points[at_anchor]
    cells.profile[gather_ranges(firsts, widths)[0]] = IMPOSSIBLE
    cells.profile[points] = values - values[at_anchor][which]
    return context.cells[moves]


def _bisect(
    hypothesis: Hypothesis, context: Context, points: Integers, which: Integers, new: Integers
) -> Floats:
    """The log posterior of a cut at each point, from those in `new` and as many as it takes."""
    values, known = np.zeros(len(points)), new[:0]
    firsts = np.flatnonzero(np.diff(which, prepend=-1))
    while len(new):
        cell, each = which[new], np.arange(len(new))
        starts, ends = (
            np.r_[context.starts[cell], points[new]],
            np.r_[points[new], context.ends[cell]],
        )
        before, after = np.split(hypothesis.by_state(starts, ends), 2)
        values[new] = (
            before[each, context.states_before[cell]] + after[each, context.states_after[cell]]
        )
        known = np.union1d(known, new)
        values = np.interp(np.arange(len(points)), known, values[known])
        left, right = known[:-1], known[1:]
        with np.errstate(invalid="ignore"):
            totals = np.logaddexp.reduceat(values, firsts)
        share = np.exp(np.minimum(np.maximum(values[left], values[right]) - totals[which[left]], 0))
        # The root keeps a cut in view that is improbable only because its best point is unseen.
        at_stake = np.sqrt(context.probabilities[which[left]]) * share * (right - left - 1)
        new = ((left + right) // 2)[at_stake > _TOLERANCE]
    return values
