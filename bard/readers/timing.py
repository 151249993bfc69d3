"""The time axis of a recording: frames, times, their unit and the frame interval."""

from dataclasses import dataclass, replace

import numpy as np

from bard.errors import BardError
from bard.readers.grid import count_along_tracks, find_grid, track_steps
from bard.readers.units import SECONDS_PER
from bard.tracks import FILE_UNIT, FRAME, SECOND, Floats, Integers

LARGEST_TIME = 1e100
"""Far beyond any real time, and far enough from overflow for sums of products."""


@dataclass(frozen=True)
class TimeLabel:
    """What a file says about its time column."""

    unit: str | None
    default_seconds: bool = False
    """Whether one second per frame means that nobody has set the interval."""
    leads: bool = False
    """Whether to keep the times, although unlabelled, in preference to frame numbers."""


@dataclass(frozen=True)
class Clock:
    frame: Integers
    t: Floats
    interval: float
    unit: str
    regular: bool = True
    notes: tuple[str, ...] = ()

    def scaled(self, factor: float, unit: str) -> "Clock":
        return replace(self, t=self.t * factor, interval=self.interval * factor, unit=unit)

    def noting(self, note: str) -> "Clock":
        return replace(self, notes=(*self.notes, note))

    def at_interval(self, seconds: float) -> "Clock":
        """The clock with the user's frame interval. Uneven times stay uneven."""
        if seconds > LARGEST_TIME:
            raise BardError(f"frame_interval {seconds:g} is too large: give it in seconds")
        ratio = seconds / self.interval
        if self.regular:
            t = self.frame.astype(np.float64) * seconds
            clock = replace(self, t=t, interval=seconds, unit=SECOND)
            if self.unit != SECOND or abs(ratio - 1) < 1e-3:
                return clock
            return clock.noting(f"frame_interval overrides the file's {self.interval:g} s.")
        # A median step is only near the nominal one, so stretching to match would distort.
        if self.unit != FRAME and 0.8 <= ratio <= 1.25:
            return replace(self, unit=SECOND).noting(
                "The times agree with frame_interval, and were kept as seconds."
            )
        factor = seconds if self.unit == FRAME else ratio
        return self.scaled(factor, SECOND).noting(
            f"The times were multiplied by {factor:g} to match frame_interval."
        )


def make_clock(
    frame: Floats | None,
    t: Floats | None,
    offsets: Integers,
    label: TimeLabel,
    frame_interval: float | None,
) -> Clock:
    """From frames, times or both, sorted by track and time."""
    if t is None:
        assert frame is not None
        clock = _in_frames(frame)
    elif max(-t.min(), t.max()) > LARGEST_TIME:
        raise BardError(f"there are times beyond {LARGEST_TIME:g}: remove those rows")
    else:
        clock = _from_stamps(t, frame, offsets, label, calibrated=frame_interval is not None)
    if frame_interval is not None:
        return clock.at_interval(frame_interval)
    if clock.unit == FILE_UNIT:
        return clock.noting("The times have no unit: pass frame_interval, or name them `t [s]`.")
    return clock


def _in_frames(frame: Floats) -> Clock:
    return Clock(frame.astype(np.int64), frame.copy(), 1.0, FRAME)


def _from_stamps(
    t: Floats, frame: Floats | None, offsets: Integers, label: TimeLabel, calibrated: bool
) -> Clock:
    if frame is not None and t.min() == t.max() and frame.min() < frame.max():
        return _in_frames(frame).noting("The time column never changes, and was ignored.")
    grid = find_grid(t, frame, offsets)
    if grid is None:
        return _in_unit(_without_grid(t, frame, offsets), label.unit)

    def in_frames(note: str) -> Clock:
        return _in_frames(grid.frame) if calibrated else _in_frames(grid.frame).noting(note)

    counts_frames = grid.interval == 1 and np.array_equal(grid.t, np.rint(grid.t))
    if label.unit == SECOND and label.default_seconds and counts_frames:
        return in_frames(
            "Time is labelled as seconds but counts frames, so it is taken as uncalibrated."
        )
    if label.unit is None and (frame is None or not label.leads) and counts_frames:
        return _in_frames(grid.frame)
    if label.unit is None and frame is not None and not label.leads:
        return in_frames(
            f"The time column steps by {grid.interval:g} a frame but states no unit, "
            "so frames are used."
        )
    if label.unit == FRAME and frame is not None:
        return _in_frames(frame)
    if label.unit == FRAME and np.array_equal(grid.t, np.rint(grid.t)):
        return _in_frames(grid.t)
    clock = Clock(grid.frame.astype(np.int64), grid.t, grid.interval, FILE_UNIT)
    if grid.rounded:
        clock = clock.noting("The time stamps are rounded, and were put back on their frames.")
    return _in_unit(clock, label.unit)


def _without_grid(t: Floats, frame: Floats | None, offsets: Integers) -> Clock:
    steps = track_steps(t, offsets)
    advances = steps > 0
    if frame is None or (track_steps(frame, offsets) < 0).any():
        frame = count_along_tracks(advances.astype(np.float64), offsets)
    if not advances.any():
        regular = not track_steps(frame, offsets).any()
        return Clock(frame.astype(np.int64), t, 1.0, FILE_UNIT, regular)
    median = float(np.median(steps[advances]))
    note = "The times are uneven; their median step stands for the frame interval."
    return Clock(frame.astype(np.int64), t, median, FILE_UNIT, regular=False, notes=(note,))


def _in_unit(clock: Clock, unit: str | None) -> Clock:
    # Scaling, even by 1, also parts the times from the memory of the user's table.
    if unit in SECONDS_PER:
        return clock.scaled(SECONDS_PER[unit], SECOND)
    return clock.scaled(1.0, unit or FILE_UNIT)
