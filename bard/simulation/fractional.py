"""Exact fractional Brownian motion, by circulant embedding.

At small alpha the path is so rough that thousands of substeps would not reach continuous blur.
Blur is linear, so it is applied to the covariance instead, and the blurred steps are drawn at once.
"""

import numpy as np
from numpy.random import Generator

from bard.simulation.shutter import Shutter
from bard.tracks import Floats, Integers, gather_ranges

_SHORTEST_EMBEDDING = 8
# From here on, a second derivative is closer to the truth than a rounded second difference.
_FAR_LAG = 1024


def anomalous(
    rng: Generator, shutter: Shutter, n_points: Integers, dim: int, K: Floats, alpha: Floats
) -> Floats:
    positions = np.empty((n_points.sum(), dim))
    first_row = n_points.cumsum() - n_points
    scale = np.sqrt(K * shutter.frame_interval**alpha)
    sizes = 2 ** np.ceil(np.log2(n_points.clip(min=_SHORTEST_EMBEDDING))).astype(np.int64)
    for size in np.unique(sizes):
        group = sizes == size
        steps = _unit_steps(rng, shutter, alpha[group], size, dim)
        paths = scale[group, None, None] * (steps.cumsum(axis=2) - steps)
        rows, _ = gather_ranges(first_row[group], n_points[group])
        positions[rows] = paths.transpose(0, 2, 1)[np.arange(size) < n_points[group, None]]
    return positions


def _unit_steps(rng: Generator, shutter: Shutter, alpha: Floats, size: int, dim: int) -> Floats:
    """Per track, axis and frame: blurred steps of a motion whose MSD is 2 frames^alpha."""
    exponents, which = np.unique(alpha, return_inverse=True)
    spectrum = np.fft.hfft(_step_covariance(shutter, exponents[:, None], size))[:, : size + 1]
    gain = np.sqrt(spectrum.clip(min=0))[which, None, :]  # Only rounding makes it negative.
    white = rng.standard_normal((len(alpha), dim, 2 * size))
    return np.fft.irfft(gain * np.fft.rfft(white))[..., :size]


def _step_covariance(shutter: Shutter, alpha: Floats, last_lag: int) -> Floats:
    near = min(last_lag, _FAR_LAG)
    power = _blurred_power(shutter, alpha, near + 1)
    near_part = np.diff(power, n=2, prepend=power[:, 1:2])
    far_part = alpha * (alpha - 1) * np.arange(near + 1, last_lag + 1) ** (alpha - 2)
    return np.hstack([near_part, far_part])


def _blurred_power(shutter: Shutter, alpha: Floats, last_lag: int) -> Floats:
    """The mean of |s - t|^alpha over instants s and t of two exposures, 0 to `last_lag` apart."""
    duty = shutter.exposure / shutter.frame_interval
    lags = np.arange(last_lag + 1)
    power = np.zeros((len(alpha), len(lags)))
    for shift, weight in zip(*_shifts_between_instants(shutter.substeps), strict=True):
        power += weight * np.abs(lags + duty * shift) ** alpha
    if shutter.substeps is None:  # The cusp at lag zero defeats quadrature.
        power[:, :1] = 2 * duty**alpha / ((alpha + 1) * (alpha + 2))
    return power


def _shifts_between_instants(substeps: int | None) -> tuple[Floats, Floats]:
    """The triangular distribution of the time between two instants of one unit exposure."""
    if substeps is None:
        nodes, weights = np.polynomial.legendre.leggauss(12)
        shifts, widths = np.r_[nodes - 1, nodes + 1] / 2, np.r_[weights, weights] / 2
    else:
        shifts, widths = np.arange(1 - substeps, substeps) / substeps, 1 / substeps
    return shifts, widths * (1 - np.abs(shifts))
