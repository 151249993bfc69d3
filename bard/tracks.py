"""Tracks: flat arrays and offsets, with the units and camera settings of each file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bard.errors import BardError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

AXES = ("x", "y", "z")
MICROMETRE, PIXEL, FILE_UNIT = "µm", "px", "file unit"
SECOND, FRAME = "s", "frame"


@dataclass(frozen=True)
class Recording:
    """What is known of one file, table or simulation. Times are in the tracks' time unit."""

    name: str
    frame_interval: float = 1.0
    """1 while time is in frames; the median step where sampling is uneven."""
    exposure: float | None = None
    regular: bool = True
    """Whether each step lasts exactly its difference in frames times the frame interval."""
    notes: tuple[str, ...] = ()
    """What was assumed or left out in reading, as sentences for the user."""
    format: str = ""
    """What the content was recognised as."""
    columns: dict[str, str] = field(default_factory=dict, compare=False)
    """For a table, the column that was read under each of our names."""
    rows_read: int = 0
    """Rows or spots in the input: the points that were loaded plus those in `left_out`."""
    left_out: dict[str, int] = field(default_factory=dict, hash=False)
    """How many rows were left out, by reason."""
    tracks_cut: int = 0
    """How many of the file's tracks were cut at a split, a merge or a repeated frame."""


@dataclass(frozen=True, eq=False, repr=False)
class Tracks:
    """The points of many tracks, ordered by recording, track id and time.

    Track `i` is the rows `offsets[i]:offsets[i + 1]` of the per-point arrays.
    """

    positions: Floats
    """Per point and axis; finite."""
    t: Floats
    frame: Integers
    offsets: Integers
    track_id: NDArray[Any]
    """Per track; unique within a recording."""
    recording_index: Integers
    """Per track: its place in `recordings`."""
    recordings: tuple[Recording, ...]
    length_unit: str = FILE_UNIT
    time_unit: str = FRAME
    precision: Floats | None = None
    """Per point and axis, the SD that the file states; positive, or NaN throughout a recording."""

    def __len__(self) -> int:
        return len(self.track_id)

    def __repr__(self) -> str:
        return (
            f"<Tracks: {len(self):,} tracks, {len(self.t):,} points, {self.dim}-D, "
            f"{len(self.recordings)} file(s), length in {self.length_unit}, "
            f"time in {self.time_unit}>"
        )

    @property
    def dim(self) -> int:
        return self.positions.shape[1]

    @property
    def n_points(self) -> Integers:
        return np.diff(self.offsets)

    @property
    def file(self) -> NDArray[Any]:
        """Per track, the name of its recording."""
        names = np.array([recording.name for recording in self.recordings], dtype=object)
        return names[self.recording_index]

    def to_frame(self) -> pd.DataFrame:
        """Every point: file, track_id, frame, t, x[, y[, z]], and x_err... where stated."""
        return pd.DataFrame(self.to_columns())

    def to_columns(self) -> dict[str, NDArray[Any]]:
        """The same, as plain arrays."""
        columns = {
            "file": np.repeat(self.file, self.n_points),
            "track_id": np.repeat(self.track_id, self.n_points),
            "frame": self.frame,
            "t": self.t,
            **dict(zip(AXES, self.positions.T, strict=False)),
        }
        if self.precision is not None:
            columns |= {f"{axis}_err": sd for axis, sd in zip(AXES, self.precision.T, strict=False)}
        return columns

    def select(self, which: NDArray[Any] | Sequence[int] | slice) -> Self:
        """The tracks picked by a mask, a slice or positions that keep the recordings in order."""
        picked = np.arange(len(self))[which if isinstance(which, slice) else np.asarray(which)]
        rows, offsets = gather_ranges(self.offsets[picked], self.n_points[picked])
        return replace(
            self,
            positions=self.positions[rows],
            t=self.t[rows],
            frame=self.frame[rows],
            offsets=offsets,
            track_id=self.track_id[picked],
            recording_index=self.recording_index[picked],
            precision=None if self.precision is None else self.precision[rows],
        )

    def by_recording(self) -> Iterator[Self]:
        """One Tracks for each recording, sharing this one's memory."""
        bounds = np.searchsorted(self.recording_index, np.arange(len(self.recordings) + 1))
        for recording, first, last in zip(self.recordings, bounds, bounds[1:], strict=False):
            rows = slice(self.offsets[first], self.offsets[last])
            precision = None if self.precision is None else self.precision[rows]
            yield replace(
                self,
                positions=self.positions[rows],
                t=self.t[rows],
                frame=self.frame[rows],
                offsets=self.offsets[first : last + 1] - self.offsets[first],
                track_id=self.track_id[first:last],
                recording_index=np.zeros(last - first, dtype=np.int64),
                recordings=(recording,),
                precision=None if precision is None or np.isnan(precision).all() else precision,
            )


def gather_ranges(starts: Integers, lengths: Integers) -> tuple[Integers, Integers]:
    """The rows of several ranges, end to end, and the offsets of the ranges among them."""
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1]), offsets


def concatenate(parts: Sequence[Tracks]) -> Tracks:
    """Join recordings that agree in dimension and units, keeping their tracks apart."""
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts:
        if _kind(part) != _kind(first):
            raise BardError(
                f"{first.recordings[0].name} is {_kind(first)} but {part.recordings[0].name} is "
                f"{_kind(part)}: state the missing units, or analyse them separately"
            )
    precision = None
    if any(part.precision is not None for part in parts):
        precision = np.concatenate(
            [
                np.full_like(p.positions, np.nan) if p.precision is None else p.precision
                for p in parts
            ]
        )
    same_id_type = len({part.track_id.dtype for part in parts}) == 1
    first_recording = np.cumsum([0, *(len(part.recordings) for part in parts)])
    return replace(
        first,
        positions=np.concatenate([part.positions for part in parts]),
        t=np.concatenate([part.t for part in parts]),
        frame=np.concatenate([part.frame for part in parts]),
        offsets=np.concatenate([[0], *(part.n_points for part in parts)]).cumsum(),
        track_id=np.concatenate(
            [p.track_id for p in parts], dtype=None if same_id_type else object
        ),
        recording_index=np.concatenate(
            [p.recording_index + shift for p, shift in zip(parts, first_recording, strict=False)]
        ),
        recordings=tuple(recording for part in parts for recording in part.recordings),
        precision=precision,
    )


def _kind(tracks: Tracks) -> str:
    return f"{tracks.dim}-D in {tracks.length_unit} and {tracks.time_unit}"
