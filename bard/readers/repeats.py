"""Times that repeat within a track: copied rows, branches, or stamps too coarse to differ."""

import numpy as np
from numpy.typing import NDArray

from bard.errors import BardError
from bard.readers.grid import count_along_tracks, find_grid
from bard.readers.ordering import offsets_of
from bard.readers.timing import LARGEST_TIME
from bard.tracks import AXES, Floats, Integers

Mask = NDArray[np.bool_]

_FEWEST_REPEATS = 5
"""Fewer cannot show the rhythm of rounding."""


def same_as_previous(track: Integers, numbers: dict[str, Floats], *roles: str) -> Mask:
    same = np.append(False, track[1:] == track[:-1])
    for role in numbers.keys() & set(roles):
        same[1:] &= numbers[role][1:] == numbers[role][:-1]
    return same


def copies(track: Integers, numbers: dict[str, Floats]) -> Mask:
    """The sorted rows that only say again what the row before says."""
    return same_as_previous(track, numbers, "frame", "t", *AXES)


def stretches(track: Integers, numbers: dict[str, Floats]) -> tuple[Mask, Integers]:
    """The sorted rows that share their time, and a label for each stretch between them."""
    shared = same_as_previous(track, numbers, "frame", "t")
    shared[:-1] |= shared[1:]
    return shared, np.cumsum(shared)


def frames_behind_stamps(track: Integers, numbers: dict[str, Floats]) -> Floats | None:
    """Where stamps repeat because they are rounded, the frame of each row, from the rows' order."""
    order = np.argsort(track, kind="stable")
    track, t = track[order], numbers["t"][order]
    repeats = same_as_previous(track, {"t": t}, "t")
    if np.count_nonzero(repeats) < _FEWEST_REPEATS:
        return None
    offsets = offsets_of(track)
    lengths = np.diff(offsets)
    elapsed = count_along_tracks(np.ones(len(t)), offsets)
    grid = (
        None
        if np.abs(t).max() > LARGEST_TIME
        else find_grid(t, elapsed, offsets, coarse_rounding=True)
    )
    if grid is not None and grid.rounded:
        if any(_interleaved(track, numbers[axis][order]) for axis in AXES if axis in numbers):
            return None
        frame = np.empty(len(t))
        frame[order] = elapsed + np.repeat(np.rint(grid.t[offsets[:-1]] / grid.interval), lengths)
        return frame
    affected = np.logical_or.reduceat(repeats, offsets[:-1])[lengths >= 20]
    if len(affected) >= _FEWEST_REPEATS and affected.mean() > 0.9:
        raise BardError(
            "times repeat within nearly every track, as coarsely rounded stamps do: export a frame "
            'column, or pass frame_interval and columns={"t": ""} if rows are consecutive frames'
        )
    return None


def _interleaved(track: Integers, x: Floats) -> bool:
    """Particles that share an id repeat times as evenly, but are nearer a few rows on than one."""
    steps = [np.abs(x[lag:] - x[:-lag])[track[lag:] == track[:-lag]] for lag in range(1, 5)]
    first, *later = (step.mean() for step in steps if len(step))
    return bool(min(later, default=first) < first / 2)
