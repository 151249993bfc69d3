"""The dense Gaussian density of a track's displacements."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from bard.tracks import Floats, Tracks
from benchmarks.reference.motions import Motion, motion_of


@dataclass(frozen=True, eq=False)
class Track:
    times: Floats
    positions: Floats
    relative_errors: Floats
    """Per point and axis, the error's SD over sigma."""
    frame_interval: float
    exposure: float

    @property
    def dim(self) -> int:
        return self.positions.shape[1]

    @property
    def steps(self) -> Floats:
        return np.diff(self.positions, axis=0)


def split(tracks: Tracks, exposure: float, axial_ratio: float = 1.0) -> list[Track]:
    """The tracks of one recording. A stated precision counts relative to its lateral median."""
    errors = np.ones_like(tracks.positions)
    if tracks.precision is not None:
        lateral = np.sqrt(np.mean(tracks.precision[:, :2] ** 2, axis=1))
        errors = tracks.precision / np.median(lateral)
    errors = errors * [1, 1, axial_ratio][: tracks.dim]
    columns = [
        np.split(each, tracks.offsets[1:-1]) for each in (tracks.t, tracks.positions, errors)
    ]
    interval = tracks.recordings[0].frame_interval
    return [Track(*parts, interval, exposure) for parts in zip(*columns, strict=True)]


def motion_covariance(
    motion: Motion, shape: float, times: Floats, exposure: float, dim: int
) -> Floats:
    """Of the displacements along one axis, for an amplitude of one."""
    lags = np.abs(times[:, None] - times)
    # Lags that differ only by rounding share one evaluation.
    _, first, which = np.unique(
        np.round(lags / lags.max(), 13), return_index=True, return_inverse=True
    )
    msd = motion.blurred_msd(lags.ravel()[first], exposure, shape, dim)[which]
    return -0.5 * np.diff(np.diff(msd.reshape(lags.shape), axis=0), axis=1)


def error_covariance(errors: Floats) -> Floats:
    return np.diff(np.diff(np.diag(errors**2), axis=0), axis=1)


def _mean_and_factors(
    track: Track, model: str, sigma: float, parameters: dict[str, Any]
) -> tuple[Floats, list[Floats]]:
    motion = motion_of(model)
    amplitude = parameters[motion.amplitude] if motion.amplitude else 0.0
    shape = parameters.get(motion.shape or "", 0.0)
    if motion.radius_coefficient and "radius" in parameters:
        shape = parameters["radius"] ** 2 / (motion.radius_coefficient(track.dim) * amplitude)
    moved = amplitude * motion_covariance(motion, shape, track.times, track.exposure, track.dim)
    factors = [
        np.linalg.cholesky(moved + error_covariance(sigma * errors))
        for errors in track.relative_errors.T
    ]
    return np.outer(np.diff(track.times), parameters.get("velocity", 0.0)), factors


def log_likelihood(track: Track, model: str, sigma: float, **parameters: Any) -> float:
    mean, factors = _mean_and_factors(track, model, sigma, parameters)
    total = 0.0
    for factor, steps in zip(factors, (track.steps - mean).T, strict=True):
        whitened = linalg.solve_triangular(factor, steps, lower=True)
        total -= np.sum(whitened**2 / 2 + np.log(np.sqrt(2 * np.pi) * np.diag(factor)))
    return float(total)


def draw_positions(
    like: Track, rng: np.random.Generator, model: str, sigma: float, **parameters: Any
) -> Floats:
    """A path from this density, seen at the times and with the errors of `like`."""
    mean, factors = _mean_and_factors(like, model, sigma, parameters)
    steps = mean + np.transpose([factor @ rng.standard_normal(len(mean)) for factor in factors])
    return np.vstack([np.zeros(like.dim), steps.cumsum(axis=0)])
