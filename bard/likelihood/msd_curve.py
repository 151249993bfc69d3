"""The classic likelihood: independent Gaussian errors on the points of a time-averaged MSD curve.

The expected curve is linear in the signal, sigma^2 and speed^2, so chi^2 needs only the products
of four vectors over the lags: the data, the motion, the error and the drift.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from bard.compiled import jit
from bard.compiled.lanes import WIDTH
from bard.features import Curves
from bard.likelihood.grid import Grid, camera_curve, chebyshev_nodes, to_series
from bard.likelihood.steps import FEWEST_STEPS, NO_MOVEMENT, OK, TOO_SHORT, Sampling
from bard.tracks import Floats, Integers, gather_ranges

# The lanes of a table. Those that depend on the shape are stored as logs, which are smoother.
DATA_SQUARED, LOG_NORMALISER, ERROR_BY_DATA, ERROR_SQUARED, ERROR_BY_DRIFT = range(5)
DRIFT_BY_DATA, DRIFT_SQUARED = 5, 6
MOTION_BY_DATA, MOTION_SQUARED, MOTION_BY_ERROR, MOTION_BY_DRIFT = range(7, 11)
FIRST_LOG, N_SUMS = MOTION_BY_DATA, 11

_SHAPE_NODES, _LAG_NODES = 48, 64


@dataclass(frozen=True, eq=False)
class MeasuredCurves:
    """One recording's MSD points with their error bars, and per curve what the priors need."""

    curves: Curves
    errors: Floats
    sampling: Sampling
    n_steps: Integers
    spans: Floats
    mean_squared_steps: Floats
    error_variances: Floats
    """Per curve, the error variance summed over the axes, relative to sigma^2."""

    @property
    def status(self) -> NDArray[np.object_]:
        status = np.full(len(self.n_steps), OK, dtype=object)
        status[np.diff(self.curves.offsets) < 2] = "too few MSD points"
        status[self.mean_squared_steps == 0] = NO_MOVEMENT
        status[self.n_steps < FEWEST_STEPS] = TOO_SHORT
        return status


def qian_errors(curves: Curves, frame_interval: float, dim: int) -> Floats:
    """The SD of each point for free diffusion (Qian, Sheetz and Elson), scaled to its value."""
    lag = np.maximum(np.round(curves.tau / frame_interval), 1)
    pairs = curves.n_pairs.astype(float)
    many = (4 * lag**2 * pairs + 2 * pairs + lag - lag**3) / (6 * lag * pairs**2)
    few = 1 + (pairs**3 - 4 * lag * pairs**2 + 4 * lag - pairs) / (6 * lag**2 * pairs)
    return curves.msd * np.sqrt(np.where(pairs >= lag, many, few) * 2 / dim)


def _log_lag_range(grid: Grid) -> tuple[float, float]:
    return math.log(grid.sampling.shortest), math.log(2 * grid.span)


@lru_cache(maxsize=256)
def _log_motion_series(grid: Grid) -> Floats:
    """Per shape, the log of the MSD for a signal of one, as a Chebyshev series in ln(lag)."""
    if grid.model.msd is None:
        return np.zeros((1, _LAG_NODES))
    low, high = _log_lag_range(grid)
    lags = np.exp(low + (high - low) * (chebyshev_nodes(_LAG_NODES) + 1) / 2)
    shapes = grid.shapes(_SHAPE_NODES)
    msd = np.array([camera_curve(grid.model, shape, grid.sampling, lags) for shape in shapes])
    log_motion = np.log(msd * grid.sampling.dim) - grid.profile(shapes).log_unit[:, None]
    return np.einsum("sl,lk->sk", log_motion, to_series(_LAG_NODES))


def tabulate(data: MeasuredCurves, members: Integers, grid: Grid) -> Floats:
    """For each curve, one field, and each shape, the products in the lanes."""
    curves = data.curves
    rows, offsets = gather_ranges(curves.offsets[members], np.diff(curves.offsets)[members])
    taus, which = np.unique(curves.tau[rows], return_inverse=True)
    low, high = _log_lag_range(grid)
    x = 2 * (np.log(taus / data.sampling.frame_interval) - low) / (high - low) - 1
    terms = chebyshev.chebvander(np.clip(x, -1, 1), _LAG_NODES - 1)
    motion = np.exp(np.einsum("lk,sk->ls", terms, _log_motion_series(grid), order="C"))
    return _products(
        curves.msd[rows],
        data.errors[rows],
        offsets,
        which,
        motion,
        data.sampling.dim * taus**2,
        2 * data.error_variances[members],
    )


@jit
def _products(
    msd: Floats,
    errors: Floats,
    offsets: Integers,
    which: Integers,
    motion: Floats,
    drift: Floats,
    error_levels: Floats,
) -> Floats:
    table = np.zeros((len(error_levels), 1, motion.shape[1], WIDTH))
    for curve in range(len(error_levels)):
        sums = table[curve, 0]
        for i in range(offsets[curve], offsets[curve + 1]):
            data, error = msd[i] / errors[i], error_levels[curve] / errors[i]
            ballistic = drift[which[i]] / errors[i]
            sums[0, DATA_SQUARED] += data * data
            sums[0, LOG_NORMALISER] -= math.log(errors[i] * math.sqrt(2 * math.pi))
            sums[0, ERROR_BY_DATA] += error * data
            sums[0, ERROR_SQUARED] += error * error
            sums[0, ERROR_BY_DRIFT] += error * ballistic
            sums[0, DRIFT_BY_DATA] += ballistic * data
            sums[0, DRIFT_SQUARED] += ballistic * ballistic
            for shape in range(motion.shape[1]):
                moved = motion[which[i], shape] / errors[i]
                sums[shape, MOTION_BY_DATA] += moved * data
                sums[shape, MOTION_SQUARED] += moved * moved
                sums[shape, MOTION_BY_ERROR] += moved * error
                sums[shape, MOTION_BY_DRIFT] += moved * ballistic
        for shape in range(motion.shape[1]):
            for k in range(N_SUMS):
                sums[shape, k] = sums[0, k] if k < FIRST_LOG else math.log(sums[shape, k])
    return table
