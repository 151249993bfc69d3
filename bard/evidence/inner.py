"""The adaptive rule at the inner levels, where each lane has a window of its own."""

import math

from bard.compiled import helper, inlined
from bard.compiled.lanes import (
    WIDTH,
    Lanes,
    at_least,
    at_most,
    clip,
    exp,
    if_less,
    largest,
    load,
    log,
    spread,
    sqrt,
    store,
)
from bard.evidence import rule
from bard.evidence.job import MOST_NODES, Job, Work
from bard.evidence.rule import END_WEIGHTS, NOTHING, Standard
from bard.tracks import Floats

LOW, HIGH, FLOOR, CEILING, SUM = range(5)
_MOST_NODES = 96


@inlined
def open_windows(
    work: Work, level: int, low: Lanes, high: Lanes, floor: Lanes, ceiling: Lanes
) -> None:
    store(work.windows, (level, LOW), low)
    store(work.windows, (level, HIGH), high)
    store(work.windows, (level, FLOOR), floor)
    store(work.windows, (level, CEILING), ceiling)


@inlined
def level_start(level: int) -> int:
    return level * MOST_NODES * WIDTH


@inlined
def _weight(i: int, n: int) -> float:
    from_end = min(i, n - 1 - i)
    return 1.0 + (END_WEIGHTS[from_end] if from_end < len(END_WEIGHTS) else 0.0)


@helper
def review(job: Job, work: Work, level: int, n: int, outside: Lanes, standard: Standard) -> int:
    """Sum a level and move its windows; return the next number of nodes, or 0 if done.

    `outside` is the log weight of a cell. The tests are those of `rule.review`, in all lanes.
    """
    values, windows, start = work.values, work.windows, level_start(level)
    peak, sums = spread(NOTHING), spread(0.0)
    for i in range(n):
        peak = at_least(peak, load(values, start + i * WIDTH))
    for i in range(n):
        sums += _weight(i, n) * exp(load(values, start + i * WIDTH) - peak)
    log_sum = peak + log(sums)
    store(windows, (level, SUM), log_sum)

    mass = outside + log_sum
    slack = rule.slack(mass - max(job.even_share, largest(mass) - 1.0))
    bend = standard.bend * slack
    first, last, sharpest = _survey(values, start, n, log_sum)
    low, high = load(windows, (level, LOW)), load(windows, (level, HIGH))
    floor, ceiling = load(windows, (level, FLOOR)), load(windows, (level, CEILING))

    # Each flag is one or zero.
    worth = log_sum + rule.WORTH_FOLLOWING + at_most(slack - 1.0, 3.0)
    down = if_less(floor, low, if_less(worth, load(values, start), 1.0, 0.0), 0.0)
    at_end = load(values, start + (n - 1) * WIDTH)
    up = if_less(high, ceiling, if_less(worth, at_end, 1.0, 0.0), 0.0)
    grows = at_least(down, up)
    sparse = if_less((last - first + 1.0) * slack, standard.in_bulk, 1.0, 0.0)
    coarse = if_less(bend, sharpest, 1.0, sparse)
    unmet = if_less(0.5 * NOTHING, log_sum, at_least(grows, coarse), 0.0)

    width = high - low
    cell = width / n
    bulk_low = at_least(low, low + (first - 0.5) * cell)
    bulk_high = at_most(high, low + (last + 1.5) * cell)
    finer = cell * clip(sqrt(0.8 * bend / (sharpest + 1e-9)), 0.3, 1.0)
    count = if_less(0.0, grows, n, (bulk_high - bulk_low) / finer - 1e-6)
    if n == _MOST_NODES:
        unmet = if_less(n, count, 0.0, unmet)
    if not largest(unmet) > 0:
        return 0
    low = if_less(0.0, grows, at_least(floor, low - 2.0 * down * width), low)
    high = if_less(0.0, grows, at_most(ceiling, high + 2.0 * up * width), high)
    shrinks = unmet * (1.0 - grows)
    open_windows(
        work,
        level,
        if_less(0.0, shrinks, bulk_low, low),
        if_less(0.0, shrinks, bulk_high, high),
        if_less(0.0, shrinks, bulk_low, floor),
        if_less(0.0, shrinks, bulk_high, ceiling),
    )
    # Lanes that were satisfied must stay so.
    wanted = if_less(0.0, unmet, if_less(n, count, at_most(count, _MOST_NODES), n), n)
    return math.ceil(largest(wanted))


@inlined
def _survey(values: Floats, start: int, n: int, log_sum: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The first and last nodes that carry weight, and the sharpest bend that matters."""
    first, last, sharpest = spread(n), spread(-1.0), spread(0.0)
    before = here = load(values, start) - log_sum
    for i in range(n):
        after = load(values, start + min(i + 1, n - 1) * WIDTH) - log_sum
        curvature = abs(before + after - 2.0 * here) if 0 < i < n - 1 else spread(0.0)
        sharpest = at_least(sharpest, if_less(rule.INFLUENTIAL, here, curvature, 0.0))
        if i == 1 or i == n - 2:
            fall = 0.5 * (after - before)
            strict = at_least(rule.END_STRICTNESS * curvature, fall * fall)
            end = before if i == 1 else after
            sharpest = at_least(sharpest, if_less(rule.LEANING, end, strict, 0.0))
        hidden = if_less(at_least(before, after), here, at_most(0.125 * curvature, 30.0), 0.0)
        first = if_less(rule.NEGLIGIBLE, here + hidden, at_most(first, i), first)
        last = if_less(rule.NEGLIGIBLE, here + hidden, i, last)
        before, here = here, after
    return first, last, sharpest


@inlined
def merged(work: Work, level: int, n: int, low: Lanes, cell: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The centre, SD and skew of the one particle that has the moments of a summed level.

    No particle is more skewed than an exponential.
    """
    log_sum = load(work.windows, (level, SUM))
    mass = mean = square = cube = spread(0.0)
    for i in range(n):
        weight = _weight(i, n) * exp(load(work.values, level_start(level) + i * WIDTH) - log_sum)
        place = i + 0.5
        mass += weight
        mean += weight * place
        square += weight * (place * place)
        cube += weight * (place * place * place)
    mean, square, cube = mean / mass, square / mass, cube / mass
    variance = at_least(square - mean * mean, 0.1)
    third = cube - mean * (3.0 * square - 2.0 * mean * mean)
    skew = clip(third / (-3.0 * variance * sqrt(variance)), -0.7, 0.7)
    sd = cell * sqrt(variance / (1.0 + 4.5 * skew * skew))
    return low + cell * mean + 1.5 * skew * sd, sd, skew
