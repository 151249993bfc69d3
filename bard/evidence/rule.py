"""The one adaptive rule that every level of the integral uses.

Equal cells, which converge exponentially on a smooth peak, with end weights for a posterior that
leans on a limit of its prior. The window moves and the cells shrink until the bulk is resolved.
"""

import math
from typing import NamedTuple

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
_NEGLIGIBLE, _WORTH_FOLLOWING, _INFLUENTIAL = -9.5, -7.0, -4.0  # Logs of a cell's share.
_FEWEST_IN_BULK = 8
_INNER_NODES, _INNER_BEND, _MOST_INNER_NODES = 14, 1.5, 96
LOW, HIGH, FLOOR, CEILING, SUM = range(5)


class Rule(NamedTuple):
    """`count` cells from `low` to `high`, in a window that may grow to `floor` and `ceiling`."""

    low: float
    high: float
    floor: float
    ceiling: float
    count: int  # type: ignore[assignment]


@helper
def review(
    values: Floats, start: int, stride: int, log_sum: float, rule: Rule, fewest: int, bend: float
) -> Rule:
    """A better rule in view of the log integrand at this one's nodes; no cells if this one will do.

    `bend` is the greatest second difference allowed, the square of a cell's width in peak SDs.
    """
    low, high, floor, ceiling, n = rule
    if not log_sum > 0.5 * NOTHING:
        return Rule(low, high, floor, ceiling, 0)
    first, last, sharpest = n, -1, 0.0
    for i in range(n):
        here = values[start + i * stride]
        share = here - log_sum
        if 0 < i < n - 1:
            before, after = values[start + (i - 1) * stride], values[start + (i + 1) * stride]
            curvature = abs(before + after - 2 * here)
            if share > _INFLUENTIAL:
                sharpest = max(sharpest, curvature)
            elif here > before and here > after:  # A second peak may hide between the nodes.
                share += min(curvature / 8, 30.0)
        if share > _NEGLIGIBLE:
            first, last = min(first, i), i

    width = high - low
    cell = width / n
    grow_down = low > floor and values[start] - log_sum > _WORTH_FOLLOWING
    grow_up = high < ceiling and values[start + (n - 1) * stride] - log_sum > _WORTH_FOLLOWING
    if grow_down or grow_up:
        low = max(floor, low - 2 * width) if grow_down else low
        high = min(ceiling, high + 2 * width) if grow_up else high
        return Rule(low, high, floor, ceiling, n)
    if sharpest <= bend and last - first + 1 >= _FEWEST_IN_BULK:
        return Rule(low, high, floor, ceiling, 0)
    low, high = max(low, low + (first - 0.5) * cell), min(high, low + (last + 1.5) * cell)
    finer = cell * min(max(math.sqrt(0.8 * bend / (sharpest + 1e-9)), 0.3), 1.0)
    return Rule(low, high, low, high, max(math.ceil((high - low) / finer - 1e-6), fewest))


@helper
def log_sum(values: Floats, start: int, n: int) -> float:
    """The log of the weighted sum over one rule's nodes, which lie side by side."""
    for i in range(n, n + (-n) % WIDTH):
        values[start + i] = NOTHING
    peaks = spread(NOTHING)
    for i in range(start, start + n, WIDTH):
        peaks = at_least(peaks, load(values, i))
    peak = largest(peaks)
    sums = spread(0.0)
    for i in range(start, start + n, WIDTH):
        sums += exp(load(values, i) - peak)
    result = total(sums)
    for i in range(len(_END_WEIGHTS)):
        for value in (values[start + i] - peak, values[start + n - 1 - i] - peak):
            if value > _NEGLIGIBLE:
                result += _END_WEIGHTS[i] * math.exp(value)
    return peak + math.log(result)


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
    for lane in range(WIDTH):
        rule = Rule(
            window[LOW, lane], window[HIGH, lane], window[FLOOR, lane], window[CEILING, lane], n
        )
        rule = review(
            values, start + lane, WIDTH, window[SUM, lane], rule, _INNER_NODES,
            _INNER_BEND / effort**2,
        )  # fmt: skip
        if rule.count > _MOST_INNER_NODES == n:
            continue
        window[LOW, lane], window[HIGH, lane] = rule.low, rule.high
        window[FLOOR, lane], window[CEILING, lane] = rule.floor, rule.ceiling
        wanted = max(wanted, rule.count)
    # Lanes that were satisfied must stay so.
    return min(max(wanted, n), _MOST_INNER_NODES) if wanted else 0
