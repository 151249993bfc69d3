"""The kinds of motion in a population: each model, cut into cells of its shape and speed.

A kind leaves only D and the error free. Those lie on a lattice that is even in their logs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bard.compiled.lanes import WIDTH
from bard.ensemble.census import Scales
from bard.evidence.plan import MOST_STEP_SDS
from bard.models import ANOMALOUS, BROWNIAN, Model
from bard.tracks import Floats, Integers

LATTICE_STEP = 0.35
SHAPE_STEP, SPEED_STEP = 0.5, 0.4  # In their logs.
NEARLY_BROWNIAN = 0.2

_BOUNDED_STEPS = 20  # Across the whole range of a bounded shape: 0.1 in alpha.
_EXACT_ODDS = 2.0
_MOST_SHAPES, _MOST_DIFFUSIONS = 32, 10 * WIDTH


class Family(NamedTuple):
    """One model's kinds: every shape at every speed."""

    model: Model
    shapes: tuple[float, ...]
    speeds: tuple[float, ...]
    """Over the root of D; just zero without drift."""

    @classmethod
    def of(cls, model: Model, scales: Scales, beyond: tuple[int, int]) -> "Family":
        """Over the default priors, and so many cells `beyond` them: away from Brownian motion,
        and towards it."""
        speeds = [0.0]
        if model.drift:
            slowest, fastest = speed_range(scales)
            count = round(math.log(fastest / slowest) / SPEED_STEP)
            cells = np.arange(-beyond[1], count + beyond[0]) + 0.5
            speeds = (slowest * np.exp(SPEED_STEP * cells)).tolist()
        return cls(model, tuple(_shapes(model, scales, beyond).tolist()), tuple(speeds))


def speed_range(scales: Scales) -> tuple[float, float]:
    return 2 / math.sqrt(scales.duration), MOST_STEP_SDS * math.sqrt(2 / scales.frame_interval)


def shape_range(model: Model, scales: Scales) -> tuple[float, float]:
    assert model.shape
    prior = model.shape.default_prior(scales.frame_interval, scales.duration)
    low, high = np.exp(prior.density(model.shape.upper)[:2])
    return max(low, high * math.exp(-SHAPE_STEP * _MOST_SHAPES)), high


def _shapes(model: Model, scales: Scales, beyond: tuple[int, int]) -> Floats:
    if model.shape is None:
        return np.zeros(1)
    low, high = shape_range(model, scales)
    if math.isfinite(model.shape.upper):
        count = max(round((high - low) / model.shape.upper * _BOUNDED_STEPS), 1)
        return low + (high - low) * (np.arange(count) + 0.5) / count
    count = max(round(math.log(high / low) / SHAPE_STEP), 1)
    below, above = beyond if model.size else (0, 0)
    return high * np.exp(SHAPE_STEP * (np.arange(-count - below, above) + 0.5))


@dataclass(frozen=True, eq=False)
class Kinds:
    """Arrays here are per kind, in the order of the families."""

    families: tuple[Family, ...]
    scales: Scales
    tolerance: float = NEARLY_BROWNIAN

    @classmethod
    def of(cls, models: Sequence[Model], scales: Scales, tolerance: float) -> "Kinds":
        beyond = (0, 2 * (BROWNIAN in models))
        families = [Family.of(model, scales, beyond) for model in models]
        if {BROWNIAN, ANOMALOUS} <= set(models) and tolerance:
            # With the band's edges among the cells, any alpha inside it needs no cell outside.
            index = list(models).index(ANOMALOUS)
            outside = [
                alpha for alpha in families[index].shapes if abs(alpha - 1) > tolerance + 0.02
            ]
            inside = np.linspace(1 - tolerance, 1 + tolerance, 2 * math.ceil(14 * tolerance))
            families[index] = families[index]._replace(shapes=tuple(sorted([*outside, *inside])))
        return cls(tuple(families), scales, tolerance)

    def __len__(self) -> int:
        return len(self.family)

    @cached_property
    def models(self) -> list[Model]:
        return [family.model for family in self.families]

    @cached_property
    def diffusing(self) -> NDArray[np.bool_]:
        """Per model, whether it has a D."""
        return np.array([model.msd is not None for model in self.models])

    @cached_property
    def family(self) -> Integers:
        sizes = [len(each.shapes) * len(each.speeds) for each in self.families]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def shape(self) -> Floats:
        return np.concatenate([np.repeat(each.shapes, len(each.speeds)) for each in self.families])

    @cached_property
    def speed(self) -> Floats:
        return np.concatenate([np.tile(each.speeds, len(each.shapes)) for each in self.families])

    @cached_property
    def label(self) -> Integers:
        """The model that a kind is counted under: its own, or Brownian if it is nearly that."""
        if BROWNIAN not in self.models:
            return self.family
        return np.where(self.nearly_brownian, self.models.index(BROWNIAN), self.family)

    @cached_property
    def nearly_brownian(self) -> NDArray[np.bool_]:
        """Whether the MSD's slope on log axes stays near one, the wall is far, the drift slow."""
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = np.diff(np.log(self._curves)) / np.diff(np.log(self._lags))
        near = np.abs(slopes - 1).max(axis=1) <= self.tolerance + 1e-9
        for index, model in enumerate(self.models):
            if model.size:
                near |= (self.family == index) & (self.shape > shape_range(model, self.scales)[1])
        return near & (self.speed < speed_range(self.scales)[0])

    @cached_property
    def in_label(self) -> Floats:
        """Per model and kind, one where the kind is counted under the model."""
        return (self.label == np.arange(len(self.models))[:, None]).astype(float)

    @cached_property
    def support(self) -> Floats:
        """A prior count of one track for each model, which keeps every kind's weight above zero."""
        return 1 / self.in_label.sum(axis=1)[self.label]

    @cached_property
    def base_weights(self) -> Floats:
        """Before the data, within each model: all alike, but for exactly Brownian motion."""
        is_exact = np.array([model == BROWNIAN for model in self.models])[self.family]
        return np.where(is_exact, _EXACT_ODDS / self.support, 1.0)

    @cached_property
    def log_diffusions(self) -> Floats:
        scales = self.scales
        least, _, greatest = np.array(scales.log_steps) - math.log(2 * scales.frame_interval)
        low = max(scales.log_variance - math.log(2 * scales.duration), least - 6.0)
        low = min(low, least)
        blocks = math.ceil((greatest + 1.5 - low) / LATTICE_STEP / WIDTH)
        return low + LATTICE_STEP * np.arange(min(blocks * WIDTH, _MOST_DIFFUSIONS))

    @cached_property
    def visible(self) -> NDArray[np.bool_]:
        """Per kind and D. Motion that stays within the error is immobility, not a kind of it."""
        reach = self._curves[:, -1] + (self.speed * self.scales.duration) ** 2 / self.scales.dim
        with np.errstate(divide="ignore"):
            floor = self.scales.log_variance - np.log(reach) - 1e-6
        floor = np.where(reach > 0, floor, -np.inf).clip(max=self.log_diffusions[-1])
        return self.log_diffusions >= floor[:, None]

    def parameters(self, model: Model) -> dict[str, Floats]:
        """The model's shape or size, and its speed, per kind of its family and D."""
        own, diffusions = self.family == self.models.index(model), np.exp(self.log_diffusions)
        values = {}
        if model.size:
            coefficient = model.size.coefficient(self.scales.dim)
            values[model.size.name] = np.sqrt(coefficient * np.outer(self.shape[own], diffusions))
        elif model.shape:
            values[model.shape.name] = np.outer(self.shape[own], np.ones_like(diffusions))
        if model.drift:
            values["speed"] = np.outer(self.speed[own], np.sqrt(diffusions))
        return values

    @cached_property
    def _lags(self) -> Floats:
        return np.geomspace(self.scales.frame_interval, self.scales.duration, 8)

    @cached_property
    def _curves(self) -> Floats:
        """The MSD per axis at those lags, for D = 1 and no drift."""
        curves, (dim, interval) = np.zeros((len(self), len(self._lags))), self.scales[:2]
        for curve, index, shape in zip(curves, self.family, self.shape, strict=True):
            model = self.models[index]
            if model.msd:
                curve[:] = model.msd(self._lags, shape, dim)
                curve /= model.apparent_diffusion(shape, interval, dim)
        return curves
