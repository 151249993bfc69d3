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
    exp,
    largest,
    load,
    log,
    spread,
    store,
    total,
)
from bard.evidence.job import MOST_NODES, Work
from bard.tracks import Floats

NOTHING = -1e300
"""The log of an empty integral: finite, so that differences of it are not NaN."""
MOST_PASSES = 16

_END_WEIGHTS = (703 / 5760, -1389 / 5760, 909 / 5760, -223 / 5760)
_FROM_START = np.pad(_END_WEIGHTS, (0, 2 * WIDTH))
_TO_END = np.pad(_END_WEIGHTS[::-1], (2 * WIDTH - len(_END_WEIGHTS), WIDTH))
_NEGLIGIBLE, _WORTH_FOLLOWING, _INFLUENTIAL = -9.5, -7.0, -4.0  # Logs of a cell's share.
_LEANING, _END_STRICTNESS = -3.0, 5.0  # An end cell's log share, and the factor on its bend.
IN_BULK = 8
_INNER_NODES, _INNER_BEND, _MOST_INNER_NODES = 14, 1.5, 96
LOW, HIGH, FLOOR, CEILING, SUM = range(5)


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
def review(
    values: Floats, start: int, stride: int, log_sum: float, rule: Rule, standard: Standard
) -> tuple[bool, Rule]:
    """Whether the log integrand at a rule's nodes meets the standard, and a better rule."""
    low, high, floor, ceiling, n = rule
    if not log_sum > 0.5 * NOTHING:
        return True, rule
    first, last, sharpest = n, -1, 0.0
    before = here = values[start] - log_sum
    for i in range(n):
        after = values[np.uint64(start + min(i + 1, n - 1) * stride)] - log_sum
        curvature = abs(before + after - 2 * here) if 0 < i < n - 1 else 0.0
        sharpest = max(sharpest, curvature if here > _INFLUENTIAL else 0.0)
        # The end weights extrapolate, so a posterior that leans on a limit needs finer cells.
        if (i == 1 and before > _LEANING) or (i == n - 2 and after > _LEANING):
            fall = 0.5 * (after - before)
            sharpest = max(sharpest, _END_STRICTNESS * curvature, fall * fall)
        # A second peak may hide between the nodes.
        hidden = min(curvature / 8, 30.0) if here > max(before, after) else 0.0
        if here + hidden > _NEGLIGIBLE:
            first, last = min(first, i), i
        before, here = here, after

    width = high - low
    cell = width / n
    grow_down = low > floor and values[start] - log_sum > _WORTH_FOLLOWING
    grow_up = high < ceiling and here > _WORTH_FOLLOWING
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


@inlined
def open_windows(
    work: Work, level: int, low: Lanes, high: Lanes, floor: Lanes, ceiling: Lanes
) -> int:
    """Begin an inner level, where each lane has its own window; return the number of nodes."""
    store(work.windows, (level, LOW), low)
    store(work.windows, (level, HIGH), high)
    store(work.windows, (level, FLOOR), floor)
    store(work.windows, (level, CEILING), ceiling)
    return _INNER_NODES


@inlined
def level_start(level: int) -> int:
    return level * MOST_NODES * WIDTH


@helper
def review_lanes(values: Floats, windows: Floats, level: int, n: int, effort: float) -> int:
    """Sum an inner level and move its windows; return the next number of nodes, or 0 if done."""
    start = level_start(level)
    peak = spread(NOTHING)
    for i in range(n):
        peak = at_least(peak, load(values, start + i * WIDTH))
    sums = spread(0.0)
    for i in range(n):
        from_end = min(i, n - 1 - i)
        weight = 1.0 + (_END_WEIGHTS[from_end] if from_end < len(_END_WEIGHTS) else 0.0)
        sums += weight * exp(load(values, start + i * WIDTH) - peak)
    store(windows, (level, SUM), peak + log(sums))

    window, wanted = windows[level], 0
    standard = Standard(_INNER_NODES, IN_BULK, _INNER_BEND / effort**2)
    for lane in range(WIDTH):
        rule = Rule(
            window[LOW, lane], window[HIGH, lane], window[FLOOR, lane], window[CEILING, lane], n
        )
        met, rule = review(values, start + lane, WIDTH, window[SUM, lane], rule, standard)
        if not (met or rule.count > _MOST_INNER_NODES == n):
            window[LOW, lane], window[HIGH, lane] = rule.low, rule.high
            window[FLOOR, lane], window[CEILING, lane] = rule.floor, rule.ceiling
            wanted = max(wanted, rule.count)
    # Lanes that were satisfied must stay so.
    return min(max(wanted, n), _MOST_INNER_NODES) if wanted else 0
