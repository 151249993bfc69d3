"""Where every reader ends: loose points become the sorted, calibrated Tracks of one recording."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bard.errors import BardError
from bard.readers.lengths import scale_lengths
from bard.readers.options import Options
from bard.readers.ordering import sort_order
from bard.readers.timing import TimeLabel, make_clock
from bard.tracks import AXES, Floats, Integers, Recording, Tracks


@dataclass(frozen=True)
class Points:
    """The rows of one recording as its file gives them, in any order."""

    name: str
    track: Integers
    """Per row: its place in `ids`, or -1 for a spot in no track."""
    ids: NDArray[Any]
    """Sorted and distinct."""
    numbers: dict[str, Floats]
    """Per role (frame, t, axes, precisions) and row; NaN where missing. Never written to."""
    units: dict[str, str]
    """Per length role, where the file states one."""
    time: TimeLabel
    notes: tuple[str, ...] = ()


def assemble(points: Points, options: Options) -> Tracks:
    track, numbers, notes = points.track, dict(points.numbers), list(points.notes)
    if "frame" not in numbers and "t" not in numbers:
        numbers["frame"] = np.asarray(pd.Series(track).groupby(track).cumcount(), np.float64)
        notes.append("With no time column, the rows of a track are consecutive frames.")

    usable = _usable_rows(track, numbers, notes)
    if not usable.all():
        track, numbers = track[usable], {role: values[usable] for role, values in numbers.items()}
    order = sort_order(track, numbers)
    if order is not None:
        track, numbers = track[order], {role: values[order] for role, values in numbers.items()}
    offsets = np.concatenate([[0], np.flatnonzero(track[1:] != track[:-1]) + 1, [len(track)]])

    clock = make_clock(
        numbers.get("frame"), numbers.get("t"), offsets, points.time, options.frame_interval
    )
    lengths = scale_lengths(numbers, points.units, options)
    recording = Recording(
        points.name,
        clock.interval,
        options.exposure_within(clock.interval, clock.unit),
        clock.regular,
        (*notes, *clock.notes, *lengths.notes),
    )
    return Tracks(
        positions=lengths.positions,
        t=clock.t,
        frame=clock.frame,
        offsets=offsets,
        track_id=points.ids[track[offsets[:-1]]],
        recording_index=np.zeros(len(offsets) - 1, dtype=np.int64),
        recordings=(recording,),
        length_unit=lengths.unit,
        time_unit=clock.unit,
        precision=lengths.precision,
    )


def _usable_rows(
    track: Integers, numbers: dict[str, Floats], notes: list[str]
) -> NDArray[np.bool_]:
    """Each row that is left out is counted once, under its first fault."""

    def finite(*roles: str) -> NDArray[np.bool_]:
        return np.logical_and.reduce([np.isfinite(numbers[r]) for r in roles if r in numbers])

    usable = np.ones(len(track), dtype=bool)
    faults = []
    for fault, passes in {
        "in no track": track >= 0,
        "with a missing or infinite coordinate": finite(*AXES),
        "with no time": finite("frame", "t"),
    }.items():
        if count := np.count_nonzero(usable & ~passes):
            faults.append(f"{count:,} {'row' if count == 1 else 'rows'} {fault}")
            usable &= passes
    if not usable.any():
        raise BardError(
            f"no usable points, only {' and '.join(faults)}: "
            "check that the spots are linked and that the right columns are read"
        )
    notes.extend(f"Left out {fault}." for fault in faults)
    return usable
