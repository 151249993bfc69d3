"""The order of points: by track, then time, whatever the order of the rows."""

import numpy as np
import pandas as pd

from bard.readers.vocabulary import ROLES
from bard.tracks import Floats, Integers


def sort_order(track: Integers, numbers: dict[str, Floats]) -> Integers | None:
    """The rows in order, or None if they already are."""
    time = numbers["t"] if "t" in numbers else numbers["frame"]
    same_track = track[1:] == track[:-1]
    order = None
    if (track[1:] < track[:-1]).any() or (same_track & (time[1:] < time[:-1])).any():
        # One integer key sorts several times faster than a lexsort of two.
        rank, distinct = pd.factorize(time, sort=True)
        key = track * len(distinct) + rank
        order = np.argsort(key)
        key = key[order]
        tied = key[1:] == key[:-1]
    else:
        tied = same_track & (time[1:] == time[:-1])
    if not tied.any():
        return order

    # Repeated times are ordered by the values beside them.
    order = np.arange(len(track)) if order is None else order
    places = np.flatnonzero(np.append(tied, False) | np.append(False, tied))
    rows = order[places]
    keys = [track, time, *(numbers[role] for role in ROLES if role in numbers)]
    order[places] = rows[np.lexsort([key[rows] for key in reversed(keys)])]
    return order
