"""The order of points: by track, then time, whatever the order of the rows."""

import numpy as np
import pandas as pd

from bard.readers.vocabulary import ROLES
from bard.tracks import Floats, Integers


def offsets_of(track: Integers) -> Integers:
    return np.concatenate([[0], np.flatnonzero(track[1:] != track[:-1]) + 1, [len(track)]])


def sort_order(track: Integers, numbers: dict[str, Floats]) -> tuple[Integers | None, bool]:
    """The rows in order, or None if they already are; and whether a time repeats in a track."""
    time = numbers["t"] if "t" in numbers else numbers["frame"]
    order = None
    if (track[1:] < track[:-1]).any() or (
        (same_track := track[1:] == track[:-1]) & (time[1:] < time[:-1])
    ).any():
        # One integer key sorts several times faster than a lexsort of two.
        key = _keys(track, time, whole="t" not in numbers)
        order, key = _sorted(key)
        tied = key[1:] == key[:-1]
    else:
        tied = same_track & (time[1:] == time[:-1])
    if not tied.any():
        return order, False

    # Repeated times are ordered by the values beside them.
    order = np.arange(len(track)) if order is None else order
    places = np.flatnonzero(np.append(tied, False) | np.append(False, tied))
    rows = order[places]
    keys = [track, time, *(numbers[role] for role in ROLES if role in numbers)]
    order[places] = rows[np.lexsort([key[rows] for key in reversed(keys)])]
    return order, True


def _keys(track: Integers, time: Floats, whole: bool) -> Integers:
    if whole and (span := int(time.max() - time.min()) + 1) < len(time):
        key = track * span
        key -= int(time.min())
        return np.add(key, time, out=key, dtype=np.int64, casting="unsafe")
    rank, distinct = pd.factorize(time, sort=True)
    return np.add(rank, track * len(distinct), dtype=np.int64)


def _sorted(key: Integers) -> tuple[Integers, Integers]:
    """The order and the sorted keys. Overwrites `key`."""
    bits = len(key).bit_length()
    if int(key.max()).bit_length() + bits > 63:
        order = np.argsort(key)
        return order, key[order]
    # With the row number in the low bits a plain sort serves, which beats argsort severalfold.
    key <<= bits
    order = np.arange(len(key))
    key |= order
    key.sort()
    np.bitwise_and(key, (1 << bits) - 1, out=order)
    key >>= bits
    return order, key
