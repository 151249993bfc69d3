"""The one adaptive rule that every level of the integral uses.

Equal cells, which converge exponentially on a smooth peak, with end weights for a posterior that
leans on a limit of its prior. The window moves and the cells shrink until the bulk is resolved.
"""

import math
from typing import NamedTuple

import numpy as np

from bard.compiled import helper, inlined
from bard.compiled.lanes import (
    WIDTH,
    Lanes,
    at_least,
    clip,
    exp,
    largest,
    load,
    spread,
    store,
    total,
)
from bard.tracks import Floats

NOTHING = -1e300
"""The log of an empty integral: finite, so that differences of it are not NaN."""
MOST_PASSES = 16

END_WEIGHTS = (703 / 5760, -1389 / 5760, 909 / 5760, -223 / 5760)
_FROM_START = np.pad(END_WEIGHTS, (0, 2 * WIDTH))
_TO_END = np.pad(END_WEIGHTS[::-1], (2 * WIDTH - len(END_WEIGHTS), WIDTH))
NEGLIGIBLE, WORTH_FOLLOWING, INFLUENTIAL = -9.5, -7.0, -4.0  # Logs of a cell's share.
LEANING, END_STRICTNESS = -3.0, 5.0  # An end cell's log share, and the factor on its bend.
IN_BULK = 8
_MINOR, _MOST_SLACK = -3.0, 6.0


class Rule(NamedTuple):
    """`count` cells from `low` to `high`, in a window that may grow to `floor` and `ceiling`."""

    low: float
    high: float
    floor: float
    ceiling: float
    count: int  # type: ignore[assignment]


class Standard(NamedTuple):
    """What a rule must achieve."""

    fewest: int
    in_bulk: int
    """The fewest nodes that carry weight."""
    bend: float
    """The greatest second difference: the square of a cell's width over the peak's SD."""


@inlined
def slack(log_share: Lanes) -> Lanes:
    """The factor on the bend allowed to a part that holds this share of an even split.

    A part's error then grows far more slowly than its weight falls. There is a limit, since a
    part may look slight only because its nodes missed a narrow peak.
    """
    return clip(1.0 + 2.0 * (_MINOR - log_share), 1.0, _MOST_SLACK)


@inlined
def review(
    values: Floats, start: int, log_sum: float, rule: Rule, standard: Standard
) -> tuple[bool, Rule]:
    """Whether the log integrand at a rule's nodes meets the standard, and a better rule."""
    low, high, floor, ceiling, n = rule
    if not log_sum > 0.5 * NOTHING:
        return True, rule
    first, last, sharpest = n, -1, 0.0
    before = here = values[start] - log_sum
    for i in range(n):
        after = values[np.uint64(start + min(i + 1, n - 1))] - log_sum
        curvature = abs(before + after - 2 * here) if 0 < i < n - 1 else 0.0
        sharpest = max(sharpest, curvature if here > INFLUENTIAL else 0.0)
        # The end weights extrapolate, so a posterior that leans on a limit needs finer cells.
        if (i == 1 and before > LEANING) or (i == n - 2 and after > LEANING):
            fall = 0.5 * (after - before)
            sharpest = max(sharpest, END_STRICTNESS * curvature, fall * fall)
        # A second peak may hide between the nodes.
        hidden = min(curvature / 8, 30.0) if here > max(before, after) else 0.0
        if here + hidden > NEGLIGIBLE:
            first, last = min(first, i), i
        before, here = here, after

    width = high - low
    cell = width / n
    grow_down = low > floor and values[start] - log_sum > WORTH_FOLLOWING
    grow_up = high < ceiling and here > WORTH_FOLLOWING
    if grow_down or grow_up:
        low = max(floor, low - 2 * width) if grow_down else low
        high = min(ceiling, high + 2 * width) if grow_up else high
        return False, Rule(low, high, floor, ceiling, n)
    met = sharpest <= standard.bend and last - first + 1 >= standard.in_bulk
    low, high = max(low, low + (first - 0.5) * cell), min(high, low + (last + 1.5) * cell)
    finer = cell * min(max(math.sqrt(0.8 * standard.bend / (sharpest + 1e-9)), 0.3), 1.0)
    count = max(math.ceil((high - low) / finer - 1e-6), standard.fewest)
    return met, Rule(low, high, low, high, count)


@helper
def log_sum(values: Floats, start: int, n: int) -> float:
    """The log of the weighted sum over one rule's nodes, which lie side by side."""
    store(values, start + n, NOTHING)
    peaks = spread(NOTHING)
    for i in range(0, n, WIDTH):
        peaks = at_least(peaks, load(values, start + i))
    peak, sums = largest(peaks), spread(0.0)
    for i in range(0, n, WIDTH):
        weights = load(_FROM_START, min(i, WIDTH)) + load(_TO_END, max(2 * WIDTH - n + i, 0))
        sums += (1.0 + weights) * exp(load(values, start + i) - peak)
    return peak + math.log(total(sums))
