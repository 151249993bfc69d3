"""One recording's tracks as the kernels see them: time in frames, error as relative weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bard.tracks import Floats, Integers, Tracks, gather_ranges

OK, TOO_SHORT, NO_MOVEMENT = "ok", "too short", "no movement"
FEWEST_STEPS = 3
_JITTER = 0.9


class Sampling(NamedTuple):
    """How a recording samples motion. Equal samplings share their tables of modes."""

    dim: int
    frame_interval: float
    exposure: float
    """In frames, like `shortest`."""
    shortest: float
    on_grid: bool
    noise_range: tuple[float, float] = (1.0, 1.0)
    """Roughly the least and the greatest error variance, relative to sigma^2."""


@dataclass(frozen=True, eq=False)
class Steps:
    tracks: Tracks
    positions: Floats
    times: Floats
    """Per point, in frames since its track began."""
    variances: Floats
    """Per point and axis, relative to sigma^2; no rows where all are equal."""
    n_steps: Integers
    spans: Floats
    """Per track, its duration in frames."""
    shortest_steps: Floats
    mean_squared_steps: Floats
    """Per track and for one axis."""
    exposure: float = 0.0
    """In frames."""
    axial_ratio: float = 1.0

    @classmethod
    def of(cls, tracks: Tracks) -> Self:
        """With the recording's own exposure, where it has one."""
        [recording] = tracks.recordings
        starts, ends, n_steps = tracks.offsets[:-1], tracks.offsets[1:] - 1, tracks.n_points - 1
        clock = tracks.frame if recording.regular else tracks.t
        times = (clock - np.repeat(clock[starts], n_steps + 1)).astype(float)
        if not recording.regular:
            times /= recording.frame_interval
        variances = np.empty((0, tracks.dim))
        if tracks.precision is not None:
            variances = np.ascontiguousarray((tracks.precision / typical_precision(tracks)) ** 2)

        def over_steps(reduce: np.ufunc, between_rows: Floats, neutral: float) -> Floats:
            values = np.append(between_rows, neutral)
            values[ends] = neutral
            return reduce.reduceat(values, starts)

        squares = sum(over_steps(np.add, np.diff(axis) ** 2, 0.0) for axis in tracks.positions.T)
        return cls(
            tracks,
            np.require(tracks.positions, float, ["C", "W"]),
            times,
            variances,
            n_steps,
            times[ends],
            over_steps(np.minimum, np.diff(times), np.inf),
            squares / (tracks.dim * np.maximum(n_steps, 1)),
            (recording.exposure or 0.0) / recording.frame_interval,
        )

    def with_camera(self, exposure: float, axial_ratio: float) -> Self:
        return replace(self, exposure=exposure, axial_ratio=axial_ratio)

    def pieces(self, starts: Integers, n_points: Integers) -> Self:
        """Runs of rows as tracks of their own, seen by the same camera."""
        rows, offsets = gather_ranges(starts, n_points)
        tracks = replace(
            self.tracks,
            positions=self.tracks.positions[rows],
            t=self.tracks.t[rows],
            frame=self.tracks.frame[rows],
            offsets=offsets,
            track_id=np.arange(len(starts)),
            recording_index=np.zeros(len(starts), dtype=np.int64),
            precision=None,
        )
        # The weights keep the whole file's scale, and so does sigma.
        cut = replace(
            self.of(tracks), variances=self.variances[rows if len(self.variances) else []]
        )
        return cut.with_camera(self.exposure, self.axial_ratio)

    @property
    def frame_interval(self) -> float:
        return self.tracks.recordings[0].frame_interval

    @property
    def overlapping(self) -> NDArray[np.bool_]:
        """Per track, whether two exposures overlap by more than a clock's jitter explains."""
        return self.shortest_steps < _JITTER * self.exposure

    @property
    def status(self) -> NDArray[np.object_]:
        """Per track, `OK` or why it cannot be ranked."""
        status = np.full(len(self.n_steps), OK, dtype=object)
        status[self.overlapping] = "steps shorter than the exposure"
        status[self.mean_squared_steps == 0] = NO_MOVEMENT
        status[self.shortest_steps <= 0] = "repeated times"
        status[self.n_steps < FEWEST_STEPS] = TOO_SHORT
        return status

    @cached_property
    def is_plain(self) -> Integers:
        """Per track: no gaps, even times and equal errors, so that its covariance is shared."""
        plain = self.tracks.recordings[0].regular and not len(self.variances)
        return (plain & (self.spans == self.n_steps)).astype(np.int64)

    @cached_property
    def axis_variances(self) -> Floats:
        return np.array([1.0, 1.0, self.axial_ratio**2][: self.tracks.dim])

    @cached_property
    def axis_runs(self) -> Integers:
        """Where each run of axes with the same errors begins, and where the last one ends."""
        columns = np.vstack([self.axis_variances, self.variances]).T
        starts = [k for k in range(1, len(columns)) if (columns[k] != columns[k - 1]).any()]
        return np.array([0, *starts, len(columns)])

    @cached_property
    def sampling(self) -> Sampling:
        regular = self.tracks.recordings[0].regular
        shortest = 1.0
        if not regular:
            shortest = max(float(f"{self.shortest_step:.6g}"), self.exposure)
        low, high = np.quantile(self.variances, [0.05, 0.95]) if len(self.variances) else (1, 1)
        extremes = [low * self.axis_variances.min(), high * self.axis_variances.max()]
        low, high = 2 ** np.round(np.log2(extremes))
        return Sampling(
            self.tracks.dim, self.frame_interval, self.exposure, shortest, regular, (low, high)
        )

    @cached_property
    def shortest_step(self) -> float:
        """Over all tracks without repeated times, and at most one frame."""
        return float(self.shortest_steps.min(where=self.shortest_steps > 0, initial=1.0))


def typical_precision(tracks: Tracks) -> float:
    """The median lateral precision that a recording states: the SD of weight one."""
    assert tracks.precision is not None
    return float(np.median(np.sqrt((tracks.precision[:, :2] ** 2).mean(axis=1))))
