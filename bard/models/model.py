"""A model is its MSD curve."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bard.errors import BardError
from bard.priors import Prior
from bard.tracks import Floats

Curve = Callable[[Floats, float, int], Floats]


@dataclass(frozen=True)
class Shape:
    """The positive parameter that bends a model's curve.

    `prior` is a distribution, or a function of the frame interval and the track's duration that
    gives one. `upper` is the end of the parameter's range, where it has one.
    """

    name: str
    prior: Prior | Callable[[float, float], Prior]
    upper: float = math.inf
    is_time: bool = False
    description: str = ""
    """How results describe a prior that is a function."""

    def default_prior(self, frame_interval: float, duration: float) -> Prior:
        return self.prior if isinstance(self.prior, Prior) else self.prior(frame_interval, duration)

    def coordinate(self, log_value: Any) -> Any:
        """Where a value lies on the unbounded axis that is integrated over: its log, or logit."""
        if math.isinf(self.upper):
            return log_value
        share = np.minimum(np.exp(log_value) / self.upper, 1 - 1e-12)
        return np.log(share / (1 - share))

    def value(self, coordinate: Any) -> Any:
        if math.isinf(self.upper):
            return np.exp(coordinate)
        return self.upper / (1 + np.exp(-coordinate))


@dataclass(frozen=True)
class Size:
    """A length that stands in for a relaxation time: size^2 = coefficient(dim) * D * time."""

    name: str
    coefficient: Callable[[int], float]


@dataclass(frozen=True)
class Model:
    """A kind of motion: its MSD per axis is `amplitude * msd(tau, shape, dim)`.

    `msd` takes an array of lag times, the shape's value and the number of axes. It leaves out
    blur and localisation error, and is None for a particle that does not move. With `drift`, the
    particle also has a constant velocity.
    """

    name: str
    msd: Curve | None
    amplitude: str = "D"
    shape: Shape | None = None
    size: Size | None = None
    drift: bool = False

    def __post_init__(self) -> None:
        if self.size and not (self.shape and self.shape.is_time and self.amplitude == "D"):
            raise BardError(f"model {self.name}: a size needs the amplitude D and a time as shape")
        own = [self.amplitude, *(part.name for part in (self.shape, self.size) if part)]
        if len(set(own)) < len(own) or {"sigma", "speed", "velocity"} & set(own) or "D" in own[1:]:
            raise BardError(f"model {self.name}: the parameter names {own} are taken or repeated")

    @property
    def parameters(self) -> tuple[str, ...]:
        """The parameters that results report."""
        names = [self.amplitude] if self.msd else []
        if bend := self.size or self.shape:
            names.append(bend.name)
        if self.msd and self.amplitude != "D":
            names.append("D")
        return (*names, *(["speed"] if self.drift else []), "sigma")

    @property
    def accepted(self) -> tuple[str, ...]:
        """Every name by which a value or a prior can be stated."""
        shape = [self.shape.name] if self.shape and self.size else []
        return (*self.parameters, *shape, *(["velocity"] if self.drift else []))

    def with_drift(self, name: str | None = None) -> Self:
        if self.drift:
            raise BardError(f"model {self.name} has drift already")
        return replace(self, name=name or f"{self.name}+drift", drift=True)

    def apparent_diffusion(self, shape: float, frame_interval: float, dim: int) -> float:
        """D for an amplitude of one: the amplitude itself, or the slope over one frame."""
        if self.msd is None or self.amplitude == "D":
            return 1.0
        return float(self.msd(np.array([frame_interval]), shape, dim)[0]) / (2 * frame_interval)

    def shape_for_size(self, size: float, diffusion: float, dim: int) -> float:
        assert self.size
        return size**2 / (self.size.coefficient(dim) * diffusion)

    def unit(self, parameter: str, length: str, time: str) -> str:
        """A parameter's unit, or an empty string where it has none or bard cannot know it."""
        units = {"D": f"{length}²/{time}", "speed": f"{length}/{time}", "sigma": length}
        if self.shape and self.shape.is_time:
            units[self.shape.name] = time
        if self.size:
            units[self.size.name] = length
        if self.shape and (self.amplitude, self.shape.name) == ("K", "alpha"):
            units["K"] = f"{length}²/{time}^alpha"
        return units.get(parameter, "")
