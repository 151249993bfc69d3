"""The few nodes at which a model's likelihood is computed; all else is interpolated from them.

With `signal` = amplitude * unit, the covariance is (signal + sigma^2) times a matrix that depends
on the shape and on the signal's share of that sum. As functions of z = ln(1 + share (e^reach - 1)),
its log-determinant and log quadratic form are analytic within pi of the real axis, for any data.
So a short Chebyshev series covers everything from no motion to no error, however long the track.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bard.compiled.lanes import WIDTH
from bard.errors import BardError
from bard.likelihood.blur import blurred
from bard.likelihood.exact import Covariances
from bard.likelihood.modes import Modes, fit_modes
from bard.likelihood.steps import Sampling
from bard.models import Model
from bard.tracks import Floats

# What each approximation may add to a log-likelihood.
_MODE_ERROR = 0.02
_INTERPOLATION_ERROR = 0.01
_MOST_SHAPES, _MOST_LEVELS = 40, 4 * WIDTH


class Profile(NamedTuple):
    """What a curve of amplitude one amounts to, at some shapes or as a series over them."""

    log_unit: Floats
    """The log of its variance, over the error's, at the highest frequency."""
    reach: Floats
    """How much greater that log is at the lowest frequency."""
    log_diffusion: Floats


def camera_curve(model: Model, shape: float, sampling: Sampling, lags: Floats) -> Floats:
    """The model's MSD per axis and unit amplitude, as the camera sees it, at lags in frames."""
    msd = model.msd
    if msd is None:
        return np.zeros_like(lags)

    def curve(frames: Floats) -> Floats:
        return np.asarray(msd(frames * sampling.frame_interval, shape, sampling.dim), dtype=float)

    return blurred(curve, lags, sampling.exposure)


def camera_modes(
    model: Model, shape: float, sampling: Sampling, span: float, tolerance: float, unit: float = 1.0
) -> Modes:
    """The modes of `camera_curve / unit`."""
    if model.msd is None:
        return Modes(0.0, 0.0, np.empty(0), np.empty(0))
    try:
        return fit_modes(
            lambda lags: camera_curve(model, shape, sampling, lags) / unit,
            sampling.shortest,
            span,
            sampling.on_grid,
            tolerance,
        )
    except BardError as error:
        at = f" at {model.shape.name} = {shape:.4g}" if model.shape else ""
        raise BardError(f"model {model.name}{at}: {error}") from None


@cache
def chebyshev_nodes(count: int) -> Floats:
    return chebyshev.chebpts1(count)


@cache
def to_series(count: int) -> Floats:
    """The matrix that takes values at the Chebyshev nodes (rows) to coefficients (columns)."""
    matrix = chebyshev.chebvander(chebyshev_nodes(count), count - 1) * (2 / count)
    matrix[:, 0] /= 2
    return np.ascontiguousarray(matrix)


@dataclass(frozen=True)
class Grid:
    """The nodes for tracks of up to `n_steps` steps and `span` frames."""

    model: Model
    sampling: Sampling
    n_steps: int
    span: float
    box: tuple[float, float]
    """The range of the shape's coordinate."""
    effort: float = 1.0

    def shapes(self, count: int) -> Floats:
        """The shape's values at `count` Chebyshev nodes of the box; one value if it is fixed."""
        if self.model.shape is None:
            return np.zeros(1)
        low, high = self.box
        nodes = chebyshev_nodes(count if high > low else 1)
        return self.model.shape.value(low + (high - low) * (nodes + 1) / 2)

    def profile(self, shapes: Floats) -> Profile:
        if self.model.msd is None:
            return Profile(np.zeros(1), np.ones(1), np.zeros(1))
        sampling = self.sampling
        step = max(math.sqrt(sampling.shortest), sampling.exposure)
        lags = np.append(step, np.geomspace(2 * step, max(self.span, 4 * step), 12))
        msd = np.array([camera_curve(self.model, shape, sampling, lags) for shape in shapes])
        quietest, noisiest = sampling.noise_range
        # Second differences stand for the highest frequency, the mean position for the lowest.
        unit = (4 * msd[:, 0] - msd[:, 1]) / (12 * noisiest)
        slowest = np.abs(np.trapezoid(msd[:, -1:] - msd, lags)) * 0.3 * self.n_steps / self.span
        diffusion = [
            self.model.apparent_diffusion(shape, sampling.frame_interval, sampling.dim)
            for shape in shapes
        ]
        if not (np.isfinite(msd).all() and unit.min() > 0 and min(diffusion) > 0):
            raise BardError(
                f"model {self.model.name}: its MSD curve must be positive and finite, and grow "
                "more slowly than tau^2 (drift=True adds a constant velocity)"
            )
        reach = np.log(((slowest + msd[:, -1]) / quietest + unit) / unit)
        return Profile(np.log(unit), reach, np.log(diffusion))

    @cached_property
    def profile_series(self) -> Floats:
        """`Profile` as Chebyshev series over the box."""
        values = np.array(self.profile(self.shapes(self.n_shapes + 12)))
        return values @ to_series(values.shape[1])

    @cached_property
    def n_shapes(self) -> int:
        width = self.box[1] - self.box[0]
        return min(self._order(width, 2.6), _MOST_SHAPES) if width else 1

    @cached_property
    def covariances(self) -> Covariances:
        shapes = self.shapes(self.n_shapes)
        log_unit, reach, _ = self.profile(shapes)
        tolerance = _MODE_ERROR / math.sqrt(self.n_steps) / self.effort**4
        modes = [
            camera_modes(self.model, shape, self.sampling, self.span, tolerance, unit)
            for shape, unit in zip(shapes, np.exp(log_unit), strict=True)
        ]
        if self.model.msd is None:
            return Covariances.of(modes, np.ones((1, WIDTH)), np.ones((1, WIDTH)))
        n_levels = min(-(-self._order(reach.mean(), np.pi) // WIDTH) * WIDTH, _MOST_LEVELS)
        z = np.outer(reach, (chebyshev_nodes(n_levels) + 1) / 2)
        shares = np.expm1(z) / np.expm1(reach)[:, None]
        return Covariances.of(modes, 1 / shares - 1, shares)

    def _order(self, width: float, strip: float) -> int:
        """Terms needed over a range, for a log-likelihood that is analytic within `strip` of it."""
        size = 0.1 * self.n_steps * self.sampling.dim / _INTERPOLATION_ERROR
        return max(math.ceil(self.effort * math.log(size) / math.asinh(2 * strip / width)), 3)


@lru_cache(maxsize=1024)
def shared(grid: Grid) -> Grid:
    """The first grid equal to this one, which has its modes fitted already."""
    return grid
