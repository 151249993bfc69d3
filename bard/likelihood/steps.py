"""One recording's tracks as the kernels see them: time in frames, error as relative weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bard.tracks import Floats, Integers, Tracks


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
    times: Floats
    """Per point, in frames since its track began."""
    variances: Floats
    """Per point and axis, relative to sigma^2; no rows where all are equal."""
    exposure: float = 0.0
    """In frames."""
    axial_ratio: float = 1.0

    @classmethod
    def of(cls, tracks: Tracks) -> Self:
        [recording] = tracks.recordings
        clock = tracks.frame if recording.regular else tracks.t
        times = (clock - np.repeat(clock[tracks.offsets[:-1]], tracks.n_points)).astype(float)
        if not recording.regular:
            times /= recording.frame_interval
        variances = np.empty((0, tracks.dim))
        if tracks.precision is not None:
            variances = np.ascontiguousarray((tracks.precision / typical_precision(tracks)) ** 2)
        return cls(tracks, times, variances)

    def with_camera(self, exposure: float, axial_ratio: float) -> Self:
        return replace(self, exposure=exposure, axial_ratio=axial_ratio)

    @property
    def frame_interval(self) -> float:
        return self.tracks.recordings[0].frame_interval

    @cached_property
    def positions(self) -> Floats:
        return np.require(self.tracks.positions, float, ["C", "W"])

    @cached_property
    def n_steps(self) -> Integers:
        return self.tracks.n_points - 1

    @cached_property
    def spans(self) -> Floats:
        """Per track, its duration in frames."""
        return self.times[self.tracks.offsets[1:] - 1]

    @cached_property
    def shortest_steps(self) -> Floats:
        """Per track; infinite for a single point."""
        return self._over_steps(np.minimum, np.diff(self.times), np.inf)

    @cached_property
    def mean_squared_steps(self) -> Floats:
        """Per track and for one axis."""
        squares = sum(np.diff(axis) ** 2 for axis in self.positions.T)
        sums = self._over_steps(np.add, np.asarray(squares), 0.0)
        return sums / (self.tracks.dim * np.maximum(self.n_steps, 1))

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

    def _over_steps(self, reduce: np.ufunc, between_rows: Floats, neutral: float) -> Floats:
        values = np.append(between_rows, neutral)
        values[self.tracks.offsets[1:] - 1] = neutral
        return reduce.reduceat(values, self.tracks.offsets[:-1])


def typical_precision(tracks: Tracks) -> float:
    """The median lateral precision that a recording states: the SD of weight one."""
    assert tracks.precision is not None
    return float(np.median(np.sqrt((tracks.precision[:, :2] ** 2).mean(axis=1))))
