"""Both likelihoods of one track, at arrays of shapes, amplitudes, errors and drifts.

`at` does the work that grows with the track, for pairs of a shape and the amplitude over sigma^2.
The other methods take rows of its result, and sigma^2.
"""

import math
from functools import cache, lru_cache

import numpy as np
from scipy import linalg, special

from bard.tracks import Floats
from benchmarks.reference.gaussian import Track, error_covariance, motion_covariance
from benchmarks.reference.motions import Motion

_LOG_2_PI = math.log(2 * math.pi)


@lru_cache(maxsize=128)  # Tracks that were sampled alike share these.
def _diagonalised(
    motion: Motion, shape: float, times: bytes, errors: bytes, exposure: float, dim: int
) -> tuple[Floats, Floats, float]:
    """A basis where the error's covariance is the identity and the motion's is diagonal."""
    noise = error_covariance(np.frombuffer(errors))
    moved = motion_covariance(motion, shape, np.frombuffer(times), exposure, dim)
    eigenvalues, basis = linalg.eigh(moved, noise)
    variances = np.frombuffer(errors) ** 2
    log_determinant = np.log(variances).sum() + np.log((1 / variances).sum())
    return eigenvalues.clip(min=0), basis, log_determinant


def log_direction_average(x: Floats, dim: int) -> Floats:
    """ln <exp(x cos)> - x over all directions, for x >= 0."""
    if dim == 1:
        return np.log((1 + np.exp(-2 * x)) / 2)
    return np.log(special.i0e(x) if dim == 2 else special.exprel(-2 * x))


class Exact:
    """Rows are the log determinant, the quadratic form left at the best velocity, and per axis the
    information on velocity and its best value, all for sigma = 1."""

    def __init__(self, track: Track, motion: Motion) -> None:
        self.track, self.motion = track, motion
        self.mean_squared_step = float(np.mean(track.steps**2))
        self._spectra = cache(self._spectrum)

    @property
    def needs_angle(self) -> bool:
        """Whether the last axis has other errors than the rest, which must agree."""
        errors = self.track.relative_errors
        assert (errors[:, :-1] == errors[:, :1]).all()
        return bool((errors[:, -1] != errors[:, 0]).any())

    def _spectrum(self, shape: float) -> tuple[Floats, Floats, Floats, float]:
        track, axes = self.track, []
        for steps, errors in zip(track.steps.T, track.relative_errors.T, strict=True):
            eigenvalues, basis, log_determinant = _diagonalised(
                self.motion,
                shape,
                track.times.tobytes(),
                errors.tobytes(),
                track.exposure,
                track.dim,
            )
            axes.append((eigenvalues, steps @ basis, np.diff(track.times) @ basis, log_determinant))
        eigenvalues, steps, durations, log_determinants = map(np.array, zip(*axes, strict=True))
        return eigenvalues, steps, durations, log_determinants.sum()

    def at(self, shapes: Floats, ratios: Floats) -> Floats:
        rows = np.empty((2 + 2 * self.track.dim, len(ratios)))
        for shape in np.unique(shapes):
            eigenvalues, steps, durations, log_determinant = self._spectra(shape)
            weights = 1 / (1 + ratios[shapes == shape, None, None] * eigenvalues)
            information = np.einsum("ran,an->ra", weights, durations**2)
            best = np.einsum("ran,an->ra", weights, durations * steps) / information
            left = np.sum(weights * (steps - best[..., None] * durations) ** 2, axis=(1, 2))
            log_determinants = log_determinant - np.log(weights).sum(axis=(1, 2))
            rows[:, shapes == shape] = [log_determinants, left, *information.T, *best.T]
        return rows

    def at_best_velocity(self, rows: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
        """The log-likelihood there, and per axis its curvature and that velocity."""
        dim, count = self.track.dim, self.track.dim * (len(self.track.times) - 1)
        peak = -0.5 * (rows[0] + rows[1] / variance + count * (np.log(variance) + _LOG_2_PI))
        return peak, rows[2 : 2 + dim] / variance, rows[2 + dim :]

    def without_drift(self, rows: Floats, variance: Floats) -> Floats:
        peak, precision, best = self.at_best_velocity(rows, variance)
        return peak - 0.5 * np.sum(precision * best**2, axis=0)

    def at_speed(
        self, rows: Floats, variance: Floats, speed: Floats, angle: Floats | None = None
    ) -> Floats:
        """Averaged over all directions, or over those at an angle to the last axis."""
        value, precision, best = self.at_best_velocity(rows, variance)
        if angle is not None:
            value -= 0.5 * precision[-1] * (speed * np.cos(angle) - best[-1]) ** 2
            speed, best = speed * np.sin(angle), best[:-1]
        best_speed = np.sqrt(np.sum(best**2, axis=0))
        value -= 0.5 * precision[0] * (speed - best_speed) ** 2
        return value + log_direction_average(precision[0] * speed * best_speed, len(best))


class MsdCurve:
    """Independent Gaussian errors on the first quarter of the time-averaged curve.

    Rows are the products of the curve for sigma = 1 with itself, the data and the drift's curve.
    """

    needs_angle = False

    def __init__(self, track: Track, motion: Motion) -> None:
        self.track, self.motion = track, motion
        lags, msd, errors = _measured_curve(track)
        self.mean_squared_step = max(msd[0], errors[0]) / track.dim
        self._taus, self._errors = lags * track.frame_interval, errors
        self._data, self._drift = msd / errors, self._taus**2 / errors
        self._at_zero = -0.5 * np.sum(self._data**2 + 2 * np.log(errors) + _LOG_2_PI)
        self._offset = 2 * np.mean(track.relative_errors**2, axis=0).sum()
        self._curves = cache(self._curve)

    def _curve(self, shape: float) -> Floats:
        track = self.track
        msd = self.motion.blurred_msd(np.append(0, self._taus), track.exposure, shape, track.dim)
        return track.dim * (msd[1:] - msd[0])

    def at(self, shapes: Floats, ratios: Floats) -> Floats:
        distinct, which = np.unique(shapes, return_inverse=True)
        moved = np.array([self._curves(shape) for shape in distinct])[which]
        curves = (ratios[:, None] * moved + self._offset) / self._errors
        return np.array([np.sum(curves**2, axis=1), curves @ self._data, curves @ self._drift])

    def without_drift(self, rows: Floats, variance: Floats) -> Floats:
        return self._at_zero + variance * (rows[1] - 0.5 * variance * rows[0])

    def at_speed(self, rows: Floats, variance: Floats, speed: Floats) -> Floats:
        data, drift = self._data, self._drift
        gain = data @ drift - variance * rows[2] - 0.5 * speed**2 * (drift @ drift)
        return self.without_drift(rows, variance) + speed**2 * gain


def _measured_curve(track: Track) -> tuple[Floats, Floats, Floats]:
    """Lags in frames, the MSD summed over the axes, and its SD if the motion were free.

    Pairs are binned by their lag in whole frames, and a bin lies at the mean lag of its pairs.
    """
    early, late = np.triu_indices(len(track.times), 1)
    lags = (track.times[late] - track.times[early]) / track.frame_interval
    squares = np.sum((track.positions[late] - track.positions[early]) ** 2, axis=1)
    bins = np.round(lags).astype(int)
    counts, lag_sums, square_sums = (np.bincount(bins, each) for each in (None, lags, squares))
    points = []
    for k in np.flatnonzero(counts[: max(bins.max() // 4, 2) + 1]):
        # Two displacements correlate by their overlap, and their squares by its square.
        pairs = counts[k]
        apart = np.abs(np.arange(1 - pairs, pairs))
        overlaps = (pairs - apart) @ np.maximum(1 - apart / max(k, 1), 0) ** 2
        msd = square_sums[k] / pairs
        points.append((lag_sums[k] / pairs, msd, msd * math.sqrt(2 * overlaps / track.dim) / pairs))
    lags, msd, errors = np.transpose(points)
    return lags, msd, errors
