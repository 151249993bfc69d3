"""Where every reader ends: loose points become the sorted, calibrated Tracks of one recording."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bard.errors import BardError
from bard.readers import repeats
from bard.readers.branches import Pieces, name_pieces
from bard.readers.lengths import scale_lengths
from bard.readers.options import Options
from bard.readers.ordering import offsets_of, sort_order
from bard.readers.threads import for_each
from bard.readers.timing import TimeLabel, make_clock
from bard.tracks import AXES, FRAME, Floats, Integers, Recording, Tracks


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
    format: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)
    """The rows that are no longer here, by reason."""
    tracks_cut: int = 0

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def at(self, rows: Integers) -> Self:
        columns: list[NDArray[Any]] = [self.track, *self.numbers.values()]
        # With no bounds to check, `take` is twice as fast as indexing.
        track, *numbers = for_each(lambda each: each.take(rows, mode="wrap"), columns, len(rows))
        return replace(self, track=track, numbers=dict(zip(self.numbers, numbers, strict=True)))

    def without(self, faults: Mapping[str, NDArray[np.bool_]]) -> Self:
        """Each row that is left out is counted once, under its first fault."""
        kept, left_out = np.ones(len(self.track), dtype=bool), dict(self.left_out)
        for reason, faulty in faults.items():
            if count := int(np.count_nonzero(kept & faulty)):
                left_out[reason] = left_out.get(reason, 0) + count
                kept &= ~faulty
        if not kept.any():
            raise BardError(
                f"no usable points, only {' and '.join(_counts(left_out)) or 'an empty list'}: "
                "check that the spots are linked and that the right columns are read"
            )
        return self if kept.all() else replace(self.at(np.flatnonzero(kept)), left_out=left_out)

    def cut(self, pieces: Pieces) -> Self:
        n_cut = self.tracks_cut + pieces.tracks_cut
        cut = replace(self, track=pieces.track, ids=pieces.ids, tracks_cut=n_cut)
        return cut.noting(*pieces.notes)


def assemble(points: Points, options: Options) -> Tracks:
    points = _in_order(_usable(points))
    numbers, offsets = points.numbers, offsets_of(points.track)
    frame, t = numbers.get("frame"), numbers.get("t")
    steps: list[Callable[[], Any]] = [
        partial(make_clock, frame, t, offsets, points.time, options.frame_interval),
        partial(scale_lengths, numbers, points.units, options),
    ]
    clock, lengths = for_each(operator.call, steps, len(points.track))
    left_out = [f"Left out {count}." for count in _counts(points.left_out)]
    recording = Recording(
        points.name,
        clock.interval,
        options.exposure_within(clock.interval, clock.unit),
        clock.regular,
        (*points.notes, *left_out, *clock.notes, *lengths.notes),
        format=points.format,
        columns=points.columns,
        rows_read=len(points.track) + sum(points.left_out.values()),
        left_out=dict(points.left_out),
        tracks_cut=points.tracks_cut,
    )
    return Tracks(
        positions=lengths.positions,
        t=clock.t,
        frame=clock.frame,
        offsets=offsets,
        track_id=points.ids[points.track[offsets[:-1]]],
        recording_index=np.zeros(len(offsets) - 1, dtype=np.int64),
        recordings=(recording,),
        length_unit=lengths.unit,
        time_unit=clock.unit,
        precision=lengths.precision,
    )


def drop_flat_z(numbers: dict[str, Floats]) -> list[str]:
    if "z" not in numbers:
        return []
    z = numbers["z"]
    z = z if (finite := np.isfinite(z)).all() else z[finite]
    if len(z) and z.min() < z.max():
        return []
    del numbers["z"]
    return [f"z is {f'always {z[0]:g}' if len(z) else 'empty'}, so the tracks are 2-D."]


def _counts(left_out: Mapping[str, int]) -> list[str]:
    return [f"{n:,} {'row' if n == 1 else 'rows'} {reason}" for reason, n in left_out.items()]


def _usable(points: Points) -> Points:
    track, numbers = points.track, dict(points.numbers)
    points = replace(points, numbers=numbers).noting(*drop_flat_z(numbers))
    if "frame" not in numbers and "t" not in numbers:
        numbers["frame"] = np.asarray(pd.Series(track).groupby(track).cumcount(), np.float64)
        points = points.noting("With no time column, the rows of a track are consecutive frames.")

    def lacking(*roles: str) -> NDArray[np.bool_]:
        return ~reduce(operator.iand, (np.isfinite(numbers[r]) for r in roles if r in numbers))

    return points.without(
        {
            "in no track": track < 0,
            "with a missing or infinite coordinate": lacking(*AXES),
            "with no time": lacking("frame", "t"),
        }
    )


def _in_order(points: Points) -> Points:
    """Sorted by track and time, with one point for each time of a track."""
    order, times_repeat = sort_order(points.track, points.numbers)
    ordered = points if order is None else points.at(order)
    if not times_repeat:
        return ordered
    assert order is not None
    is_copy = repeats.copies(ordered.track, ordered.numbers)
    ordered = ordered.without({"repeating another row": is_copy})
    if _has_only_stamps(points):
        as_written = replace(points.at(np.sort(order[~is_copy])), left_out=ordered.left_out)
        frame = repeats.frames_behind_stamps(as_written.track, as_written.numbers)
        if frame is not None:
            return _in_order(replace(as_written, numbers={**as_written.numbers, "frame": frame}))

    shared, stretch = repeats.stretches(ordered.track, ordered.numbers)
    if not shared.any():
        return ordered
    kept = ordered.without({"sharing a frame with another spot of the track": shared})
    place = np.arange(len(kept.track), dtype=np.float64)
    kept = kept.cut(
        name_pieces(kept.track, kept.ids, stretch[~shared], place, "at repeated frames")
    )
    return kept.at(np.argsort(kept.track, kind="stable"))


def _has_only_stamps(points: Points) -> bool:
    if "frame" in points.numbers or points.time.unit == FRAME:
        return False
    t = points.numbers["t"]
    may_count_frames = points.time.unit is None or points.time.default_seconds
    return not (may_count_frames and np.array_equal(t, np.rint(t)))
