"""Sums over the pairs of points at each lag, by visiting every pair."""

from typing import NamedTuple

import numpy as np

from bard.compiled import inlined, jit
from bard.tracks import Floats, Integers

LAG, N_PAIRS, SQUARES, ELAPSED = range(4)
"""The columns of a table of sums: the lag in whole frames, then totals over its pairs."""


class Sums(NamedTuple):
    """For each track, one row per lag that has a pair, in ascending order."""

    rows: Floats
    offsets: Integers


def sum_pairs(
    positions: Floats, clock: Floats, tick: float, offsets: Integers, max_lag: Floats
) -> Sums:
    """Bin pairs by their difference in `clock`, rounded to whole ticks."""
    n_points = np.diff(offsets)
    longest = int(n_points.max(initial=0))
    window = np.zeros((2 * longest + 64, 4))
    partner = np.empty(longest, dtype=np.int64)
    row_offsets = np.zeros(len(offsets), dtype=np.int64)
    # One layout for every caller, so that the kernel is compiled once.
    inputs = [
        np.require(array, requirements=["C", "W"]) for array in (positions, clock, offsets, max_lag)
    ]
    capacity = int(np.minimum(2 * n_points, max_lag + 1).sum())
    while True:
        rows = np.empty((capacity, 4))
        _sweep(*inputs, 1 / tick, partner, window, rows, row_offsets)
        if row_offsets[-1] <= capacity:
            return Sums(rows[: row_offsets[-1]], row_offsets)
        capacity = int(row_offsets[-1])


def pool(rows: Floats) -> Floats:
    """Add up the rows that share a lag."""
    lags, which = np.unique(rows[:, LAG], return_inverse=True)
    totals = [np.bincount(which, rows[:, column]) for column in (N_PAIRS, SQUARES, ELAPSED)]
    return np.column_stack([lags, *totals])


@jit
def _sweep(
    positions: Floats,
    clock: Floats,
    offsets: Integers,
    max_lag: Floats,
    rate: float,
    partner: Integers,
    window: Floats,
    rows: Floats,
    row_offsets: Integers,
) -> None:
    """Go through the lags one window at a time, jumping over those that have no pair.

    Each point remembers its next partner. Rows that do not fit in `rows` are only counted.
    """
    n_rows = 0
    for track in range(len(max_lag)):
        start, stop, limit = offsets[track], offsets[track + 1], max_lag[track]
        for i in range(start, stop):
            partner[i - start] = i + 1
        following = 0.0
        while following <= limit and following < np.inf:
            lowest, following = following, np.inf
            highest = lowest
            for i in range(start, stop):
                j = partner[i - start]
                while j < stop:
                    # Unsigned indices spare numba its checks for negative ones.
                    early, late = np.uint64(i), np.uint64(j)
                    elapsed = clock[late] - clock[early]
                    lag = np.rint(elapsed * rate)
                    if lag > limit or lag - lowest >= len(window):
                        following = lag if lag < following else following
                        break
                    if elapsed > 0:
                        slot = np.uint64(np.int64(lag - lowest))
                        window[slot, N_PAIRS] += 1
                        window[slot, SQUARES] += _squared_distance(positions, early, late)
                        window[slot, ELAPSED] += elapsed
                        highest = lag if lag > highest else highest
                    j += 1
                partner[i - start] = j
            for place in range(int(highest - lowest) + 1):
                if window[place, N_PAIRS] > 0:
                    window[place, LAG] = lowest + place
                    for column in range(4):
                        if n_rows < len(rows):
                            rows[n_rows, column] = window[place, column]
                        window[place, column] = 0
                    n_rows += 1
        row_offsets[track + 1] = n_rows


@inlined
def _squared_distance(positions: Floats, i: np.uint64, j: np.uint64) -> float:
    dim = positions.shape[1]
    dx = positions[j, 0] - positions[i, 0]
    dy = positions[j, 1] - positions[i, 1] if dim > 1 else 0.0
    dz = positions[j, 2] - positions[i, 2] if dim > 2 else 0.0
    return dx * dx + dy * dy + dz * dz
