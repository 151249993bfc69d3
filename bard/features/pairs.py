"""Sums over the pairs of points at each lag, by visiting every pair."""

from typing import NamedTuple

import numpy as np

from bard.compiled import jit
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
    dim = positions.shape[1]
    n_rows = 0
    for track in range(len(max_lag)):
        start, stop = offsets[track], offsets[track + 1]
        for i in range(start, stop):
            partner[i - start] = i + 1
        lowest = 0.0
        while lowest <= max_lag[track]:
            following = np.inf
            last_slot = -1
            for i in range(start, stop):
                j = partner[i - start]
                while j < stop:
                    elapsed = clock[j] - clock[i]
                    lag = np.rint(elapsed * rate)
                    if lag > max_lag[track]:
                        break
                    if lag - lowest >= len(window):
                        following = lag if lag < following else following
                        break
                    if elapsed > 0:
                        step = positions[j, 0] - positions[i, 0]
                        square = step * step
                        if dim > 1:
                            step = positions[j, 1] - positions[i, 1]
                            square += step * step
                        if dim > 2:
                            step = positions[j, 2] - positions[i, 2]
                            square += step * step
                        slot = int(lag - lowest)
                        window[slot, N_PAIRS] += 1
                        window[slot, SQUARES] += square
                        window[slot, ELAPSED] += elapsed
                        last_slot = slot if slot > last_slot else last_slot
                    j += 1
                partner[i - start] = j
            for slot in range(last_slot + 1):
                if window[slot, N_PAIRS] > 0:
                    window[slot, LAG] = lowest + slot
                    for column in range(4):
                        if n_rows < len(rows):
                            rows[n_rows, column] = window[slot, column]
                        window[slot, column] = 0
                    n_rows += 1
            if following == np.inf:
                break
            lowest = following
        row_offsets[track + 1] = n_rows
