"""The few nodes at which a model's likelihood is computed; all else is interpolated from them.

With `signal` = amplitude * unit, the covariance is (signal + sigma^2) times a matrix that depends
on the shape and on the signal's share of that sum. As functions of z = ln(1 + share (e^reach - 1)),
its log-determinant and log quadratic form are analytic within pi of the real axis, for any data.
So a short Chebyshev series covers everything from no motion to no error, however long the track.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bard.compiled.lanes import WIDTH
from bard.errors import BardError
from bard.likelihood.blur import blurred
from bard.likelihood.modes import Modes, fit_modes
from bard.likelihood.steps import Sampling
from bard.likelihood.whitening import Covariances
from bard.models import BUILT_IN, Model
from bard.tracks import Floats

# Each approximation adds at most about 0.02 to a log-likelihood. A series' error is the number of
# data, times its own factor here, times a decay that follows from the strip of analyticity.
_MODE_ERROR = 0.02
_LEVEL_FACTOR, _SHAPE_FACTOR, _SHAPE_STRIP = 3.2, 50.0, 2.4
_MOST_SHAPES, _MOST_LEVELS = 40, 4 * WIDTH
# A bounded shape is tabulated evenly in its value, except close to its bounds.
_WARP = 60.0
_SCALE_FREE = {(model.msd, model.amplitude, model.shape): model for model in BUILT_IN.values()}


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
    curve, height = _Curve.of(model, shape, sampling)
    try:
        white, slope, weights, rates = _modes(curve, span, tolerance)
    except BardError as error:
        at = f" at {model.shape.name} = {shape:.4g}" if model.shape else ""
        raise BardError(f"model {model.name}{at}: {error}") from None
    height /= unit
    return Modes(height * white, height * slope, height * weights, rates)


class _Curve(NamedTuple):
    """A `camera_curve` up to its height, in terms that many files have in common."""

    model: Model
    shape: float
    sampling: Sampling

    @classmethod
    def of(cls, model: Model, shape: float, sampling: Sampling) -> tuple["_Curve", float]:
        """With its height. A built-in curve has no time scale but its shape, so frames will do."""
        sampling = sampling._replace(noise_range=(1.0, 1.0))
        if not (built_in := _SCALE_FREE.get((model.msd, model.amplitude, model.shape))):
            return cls(model, shape, sampling), 1.0
        interval, dim = sampling.frame_interval, sampling.dim
        in_frames = _tidy(shape / interval if model.shape and model.shape.is_time else shape)
        height = interval * model.apparent_diffusion(shape, interval, dim)
        exposure, shortest = _tidy(sampling.exposure), _tidy(sampling.shortest)
        sampling = sampling._replace(frame_interval=1.0, exposure=exposure, shortest=shortest)
        return cls(built_in, in_frames, sampling), height


def _tidy(value: float) -> float:
    """Without the rounding error that a change of unit leaves."""
    return float(f"{value:.11g}")


@lru_cache(maxsize=8192)
def _modes(curve: _Curve, span: float, tolerance: float) -> Modes:
    shortest, on_grid = curve.sampling.shortest, curve.sampling.on_grid
    return fit_modes(partial(camera_curve, *curve), shortest, span, on_grid, tolerance)


@lru_cache(maxsize=8192)
def _outline(curve: _Curve, span: float) -> tuple[float, float, float]:
    """A second difference at the shortest lags, the last value, and the area up to that level."""
    step = max(math.sqrt(curve.sampling.shortest), curve.sampling.exposure)
    lags = np.append(step, np.geomspace(2 * step, max(span, 4 * step), 12))
    msd = camera_curve(*curve, lags)
    return 4 * msd[0] - msd[1], msd[-1], abs(float(np.trapezoid(msd[-1] - msd, lags)))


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
        if self.box[0] == self.box[1]:
            return self.model.shape.value(np.array(self.box[:1]))
        start, end = self.axis(np.array(self.box))
        wanted = start + (end - start) * (chebyshev_nodes(count) + 1) / 2
        if not self.warp:
            return self.model.shape.value(wanted)
        low, high = np.repeat(self.box, count).reshape(2, count)
        for _ in range(52):
            middle = (low + high) / 2
            low, high = np.where(self.axis(middle) < wanted, [middle, high], [low, middle])
        return self.model.shape.value(low)

    @property
    def warp(self) -> float:
        return _WARP if self.model.shape and math.isfinite(self.model.shape.upper) else 0.0

    def axis(self, coordinate: Floats) -> Floats:
        """The variable in which the table is a Chebyshev series."""
        return coordinate + self.warp / (1 + np.exp(-coordinate))

    def profile(self, shapes: Floats) -> Profile:
        if self.model.msd is None:
            return Profile(np.zeros(1), np.ones(1), np.zeros(1))
        sampling = self.sampling
        curves = [_Curve.of(self.model, shape, sampling) for shape in shapes]
        outlines = np.array([height * np.array(_outline(c, self.span)) for c, height in curves])
        bend, last, area = outlines.T
        quietest, noisiest = sampling.noise_range
        # Second differences stand for the highest frequency, the mean position for the lowest.
        unit = bend / (12 * noisiest)
        slowest = area * 0.3 * self.n_steps / self.span
        diffusion = [
            self.model.apparent_diffusion(shape, sampling.frame_interval, sampling.dim)
            for shape in shapes
        ]
        if not (np.isfinite(outlines).all() and unit.min() > 0 and min(diffusion) > 0):
            raise BardError(
                f"model {self.model.name}: its MSD curve must be positive and finite, and grow "
                "more slowly than tau^2 (drift=True adds a constant velocity)"
            )
        reach = np.log(((slowest + last) / quietest + unit) / unit)
        return Profile(np.log(unit), reach, np.log(diffusion))

    @cached_property
    def profile_series(self) -> Floats:
        """Chebyshev coefficients over the box, with the fields of `Profile` in the first lanes."""
        values = np.array(self.profile(self.shapes(self.n_shapes + 8)))
        series = np.zeros((values.shape[1], WIDTH))
        series[: values.shape[1], : len(values)] = (values @ to_series(values.shape[1])).T
        return series

    @cached_property
    def end_slopes(self) -> Floats:
        """How fast the log unit changes with the coordinate, at the two ends of the box."""
        if self.box[0] == self.box[1] or self.model.shape is None:
            return np.zeros(2)
        inward = np.array([1e-3, -1e-3])
        ends = self.model.shape.value(np.concatenate([self.box, self.box + inward]))
        log_unit = self.profile(ends).log_unit
        return (log_unit[2:] - log_unit[:2]) / inward

    @cached_property
    def n_shapes(self) -> int:
        width = float(np.diff(self.axis(np.array(self.box)))[0])
        if not width:
            return 1
        if self.warp:  # An exponent tilts the spectrum the more, the more decades it spans.
            width = max(width / _WARP, (width / _WARP) ** 2) * (2.6 + 0.6 * math.log(self.span))
        order = self._order(width, _SHAPE_STRIP, _SHAPE_FACTOR)
        return max(round(min(order, _MOST_SHAPES) * self.effort), 4)

    @cached_property
    def covariances(self) -> Covariances:
        shapes = self.shapes(self.n_shapes)
        log_unit, reach, _ = self.profile(shapes)
        tolerance = _MODE_ERROR / math.sqrt(self.n_steps) / self.effort**4
        modes = [
            camera_modes(self.model, shape, self.sampling, self.span, tolerance, unit)
            for shape, unit in zip(shapes, np.exp(log_unit), strict=True)
        ]
        counts = np.array([self._n_levels(each) for each in reach])
        levels, gains = np.ones((2, len(shapes), counts.max()))
        for row, count in enumerate(counts if self.model.msd else []):
            z = reach[row] * (chebyshev_nodes(count) + 1) / 2
            gains[row, :count] = np.expm1(z) / np.expm1(reach[row])
            levels[row, :count] = 1 / gains[row, :count] - 1
        return Covariances.of(modes, levels, gains, counts)

    @cached_property
    def levels_to_series(self) -> Floats:
        """`to_series` for each row, padded with zeros."""
        counts = self.covariances.n_levels
        matrices = np.zeros((len(counts), counts.max(), counts.max()))
        for matrix, count in zip(matrices, counts, strict=True):
            matrix[:count, :count] = to_series(count)
        return matrices

    def _n_levels(self, reach: float) -> int:
        order = min(self._order(reach, np.pi, _LEVEL_FACTOR), _MOST_LEVELS)
        return WIDTH * math.ceil(order * self.effort / WIDTH)

    def _order(self, width: float, strip: float, factor: float) -> float:
        """Terms needed over a range, for a log-likelihood that is analytic within `strip` of it."""
        return math.log(factor * self.n_steps * self.sampling.dim) / math.asinh(2 * strip / width)


@lru_cache(maxsize=1024)
def shared(grid: Grid) -> Grid:
    """The first grid equal to this one, which has its modes fitted already."""
    return grid
