"""Tests of innovations that should be independent, with one variance throughout.

Each asks for a large effect as well as a significant one: with enough data any artefact is
significant. Nothing here depends on the innovations' scale or on the direction of the axes.
"""

import math
from typing import Any

import numpy as np

from bard.compiled import helper
from bard.tracks import Floats

FITS, UNEQUAL_AXES, JUMP, OUTLIER, VARIANCE, VELOCITY, CORRELATION = range(7)

FALSE_ALARMS = 0.002
"""Of each test, at most."""
# Not a literal, for which numba would compile a second copy of each function that it reaches.
SHORTEST_STRETCH: Any = np.int64(4)

# The smallest effects that count.
_JUMP_SDS = 6.5
_VARIANCE_RATIO = 2.0
_CORRELATION = 0.3
_SUM_VARIANCE_RATIO = 3.0
_AXIS_RATIO = 2.0

_TAIL = 16.0  # A squared innovation beyond this many variances is kept from swaying other tests.
_LAGS = 6
_LONGEST_SUM = 64


@helper
def examine(innovations: Floats, n: int, drift: int, scratch: Floats) -> tuple[int, int]:
    """The finding for the first `n` innovations, and the step of the largest."""
    dim, squares = len(innovations), scratch[0]
    largest, total = 0, 0.0
    for i in range(n):
        square = 0.0
        for axis in range(dim):
            square += innovations[axis, i] ** 2
        squares[i] = square
        total += square
        if square > squares[largest]:
            largest = i
    # A jump disturbs its neighbours, so they are left out of its yardstick where there are enough.
    others, count, margin = total, n, int(n > 6)
    for i in range(max(largest - margin, 0), min(largest + margin + 1, n)):
        others, count = others - squares[i], count - 1
    cap = _TAIL * max(others / count, 1e-12 * total) / dim
    typical, axes, kept = _bulk(innovations, squares, n, cap)
    if squares[largest] <= cap or kept > count:
        typical = cap * dim / _TAIL
    jump = _jump(squares[largest] / typical * axes, (min(count, kept) - drift) * axes, axes, n)
    variance = _variance_change(squares, n, cap, axes, scratch[1])
    correlation = _correlation(innovations, n, total, axes)
    if correlation > 2 * _CORRELATION:  # So much of it mimics the other faults.
        return CORRELATION, largest
    if jump > 0 or variance > 0:
        dwarfs = jump > 0 and squares[largest] > total / 2
        return (JUMP if jump > variance or dwarfs else VARIANCE), largest
    if correlation > _CORRELATION or _wanders(innovations, n, total, axes, drift):
        return CORRELATION, largest
    excess = dim / axes - 1  # John's test of sphericity.
    unequal = excess > ((_AXIS_RATIO - 1) / (_AXIS_RATIO + dim - 1)) ** 2 * (dim - 1)
    if unequal and kept * dim * excess / 2 > critical(dim * (dim + 1) / 2 - 1, 1.0):
        return UNEQUAL_AXES, largest
    return FITS, largest


@helper
def critical(freedom: float, trials: float) -> float:
    """About what the largest of so many chi-squares exceeds with probability `FALSE_ALARMS`."""
    rarity = math.log(trials / FALSE_ALARMS)
    normal = math.sqrt(2 * rarity - math.log(4 * math.pi * rarity - 17))
    spread = 2 / (9 * freedom)
    root = 1 - spread + normal * math.sqrt(spread)  # Wilson and Hilferty's cube root.
    return freedom * root * root * root


@helper
def _bulk(innovations: Floats, squares: Floats, n: int, cap: float) -> tuple[float, float, int]:
    """Of the steps up to `cap`: the mean square, how many equal axes they amount to, the count."""
    trace, norm, kept = 0.0, 0.0, 0
    for a in range(len(innovations)):
        for b in range(a + 1):
            product, kept = 0.0, 0
            for i in range(n):
                inside = squares[i] <= cap
                product += inside * innovations[a, i] * innovations[b, i]
                kept += inside
            trace += product * (a == b)
            norm += product * product * (1 + (a != b))
    dim = len(innovations)
    # The ratio of unbiased estimates of (trace C)^2 and trace C^2.
    above, below = (kept + 1) * trace * trace - 2 * norm, kept * norm - trace * trace
    axes = max(above / below, 1.0) if above < dim * below else float(dim)
    return max(trace / kept, 1e-6 * cap), axes, kept


@helper
def _jump(ratio: float, freedom: float, axes: float, n: int) -> float:
    """How far the largest square, `ratio` times the others' variance, is beyond chance."""
    if ratio < _JUMP_SDS**2:
        return 0.0
    return freedom * math.log(1 + ratio / freedom) - critical(axes, float(n))


@helper
def _variance_change(squares: Floats, n: int, cap: float, axes: float, sums: Floats) -> float:
    """How far beyond chance the variance of any stretch differs from that of the rest."""
    sums[0] = 0.0
    for i in range(n):
        sums[i + 1] = sums[i] + min(squares[i], cap)
    excess, length = 0.0, SHORTEST_STRETCH
    while length <= n - SHORTEST_STRETCH:
        quietest = loudest = n - length
        least = most = sums[n] - sums[n - length]
        for i in range(0, n - length, max(length // 4, 2)):
            inside = sums[i + length] - sums[i]
            quietest = i if inside < least else quietest
            loudest = i if inside > most else loudest
            least, most = min(least, inside), max(most, inside)
        for first in (quietest, loudest):
            excess = max(excess, _contrast(sums, n, first, length, axes))
        length += length // 2 - length // 8
    return excess


@helper
def _contrast(sums: Floats, n: int, first: int, length: int, axes: float) -> float:
    """The likelihood ratio of one stretch's own variance, less what chance allows."""
    mean, inside = sums[n] / n, sums[first + length] - sums[first]
    inner = max(inside / length, 1e-9 * mean)
    outer = max((sums[n] - inside) / (n - length), 1e-9 * mean)
    if max(inner, outer) < _VARIANCE_RATIO * min(inner, outer):
        return 0.0
    gain = axes * ((n - length) * math.log(inner / outer) - n * math.log(inner / mean))
    if gain < 10:  # Below every critical value.
        return 0.0
    # Real steps have heavy tails, so their squares scatter more than Gaussian ones do.
    scatter = 0.0
    for i in range(n):
        scatter += (
            (sums[i + 1] - sums[i]) / (inner if 0 <= i - first < length else outer) - 1
        ) ** 2
    return gain / max(scatter / n * axes / 2, 1.0) - critical(1.0, 3 * (n / length) ** 1.5)


@helper
def _correlation(innovations: Floats, n: int, total: float, axes: float) -> float:
    """Its root sum of squares over the first few lags, if Ljung and Box's test confirms it."""
    lags, size, statistic = min(n // 5, _LAGS), 0.0, 0.0
    for lag in range(1, lags + 1):
        product = 0.0
        for axis in range(len(innovations)):
            for i in range(n - lag):
                product += innovations[axis, i] * innovations[axis, np.uint64(i + lag)]
        size += (product / total) ** 2
        statistic += (product / total) ** 2 * n * (n * axes + 2) / (n - lag)
    confirmed = size > _CORRELATION**2 and statistic > critical(float(lags), 4.0)
    return math.sqrt(size) if confirmed else 0.0


@helper
def _wanders(innovations: Floats, n: int, total: float, axes: float, drift: int) -> bool:
    """Whether sums of many innovations are too large or small: weak but lasting correlation."""
    length = 16
    while length <= min(n // 2, _LONGEST_SUM):
        count, squares = n // length, 0.0
        for axis in range(len(innovations)):
            for block in range(count):
                inside = 0.0
                for i in range(block * length, (block + 1) * length):
                    inside += innovations[axis, i]
                squares += inside * inside
        ratio = squares / total * n / (length * (count - drift))
        if max(ratio, 1 / ratio) > _SUM_VARIANCE_RATIO:
            gain = axes * (count - drift) * (ratio - 1 - math.log(ratio))
            if gain > critical(1.0, 6.0):
                return True
        length *= 4
    return False
