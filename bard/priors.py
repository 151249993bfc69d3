"""P(w|M): the distributions that a user can state for a parameter, in physical units."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from numbers import Integral, Real
from typing import Any, NamedTuple

from scipy import special

from bard.errors import BardError

# Unbounded priors end where their density has fallen by e^800, or where 1e-12 of them is left.
_FAR_SDS = 40.0
_NEGLIGIBLE = 1e-12


class Density(NamedTuple):
    """The density of ln x, in the one form that compiled code knows.

    Its log is `constant + log ln x + log_squared (ln x)^2 + linear x + square x^2 +
    inverse_square / x^2` for ln x from `low` to `high`. Where these two meet, x is fixed.
    """

    low: float
    high: float
    constant: float = 0.0
    log: float = 0.0
    log_squared: float = 0.0
    linear: float = 0.0
    square: float = 0.0
    inverse_square: float = 0.0


@dataclass(frozen=True)
class Prior(ABC):
    """A distribution. On a positive or bounded parameter it is cut there and renormalised."""

    def __post_init__(self) -> None:
        if not all(is_number(value) for value in astuple(self)):
            raise BardError(f"{self!r} needs finite numbers")
        if problem := self._problem():
            raise BardError(f"the prior {self} needs {problem}")

    def __str__(self) -> str:
        values = ", ".join(
            f"{field.name}={getattr(self, field.name):.6g}" for field in fields(self)
        )
        return f"{type(self).__name__}({values})"

    def density(self, upper: float = math.inf) -> Density:
        """The density for a parameter that lies between 0 and `upper`."""
        whole = self._density() if (mass := self._mass(upper)) > 1e-6 else None
        if whole is None:
            raise BardError(f"the prior {self} lies outside the parameter's range, 0 to {upper:g}")
        return whole._replace(
            high=min(whole.high, math.log(upper)), constant=whole.constant - math.log(mass)
        )

    @property
    def typical(self) -> float:
        """The median of the positive part, by bisection."""
        low, high = self.density()[:2]
        for _ in range(60):
            middle = (low + high) / 2
            below = self.cdf(math.exp(middle)) - self.cdf(0.0) < self._mass(math.inf) / 2
            low, high = (middle, high) if below else (low, middle)
        return math.exp(high)

    def _mass(self, upper: float) -> float:
        return self.cdf(upper) - self.cdf(0.0)

    @abstractmethod
    def cdf(self, x: float) -> float: ...

    @abstractmethod
    def _density(self) -> Density: ...

    @abstractmethod
    def _problem(self) -> str | None: ...


@dataclass(frozen=True)
class Fixed(Prior):
    value: float

    def cdf(self, x: float) -> float:
        return float(x > self.value)

    def _density(self) -> Density:
        at = math.log(self.value) if self.value else -math.inf
        return Density(at, at)

    def _problem(self) -> str | None:
        return None


@dataclass(frozen=True)
class Uniform(Prior):
    low: float
    high: float

    def cdf(self, x: float) -> float:
        return min(max((x - self.low) / (self.high - self.low), 0.0), 1.0)

    def _density(self) -> Density:
        low = math.log(max(self.low, _NEGLIGIBLE * self.high))
        return Density(low, math.log(self.high), -math.log(self.high - self.low), log=1.0)

    def _problem(self) -> str | None:
        return None if self.low < self.high else "low < high"


@dataclass(frozen=True)
class LogUniform(Prior):
    low: float
    high: float

    def cdf(self, x: float) -> float:
        inside = min(max(x, self.low), self.high)
        return math.log(inside / self.low) / math.log(self.high / self.low)

    def _density(self) -> Density:
        low, high = math.log(self.low), math.log(self.high)
        return Density(low, high, -math.log(high - low))

    def _problem(self) -> str | None:
        return None if 0 < self.low < self.high else "0 < low < high"


@dataclass(frozen=True)
class Normal(Prior):
    mean: float
    sd: float

    def cdf(self, x: float) -> float:
        return float(special.ndtr((x - self.mean) / self.sd))

    def _density(self) -> Density:
        mean, sd = self.mean, self.sd
        return Density(
            math.log(max(mean - _FAR_SDS * sd, _NEGLIGIBLE * sd)),
            math.log(mean + _FAR_SDS * sd),
            -0.5 * (mean / sd) ** 2 - math.log(sd * math.sqrt(2 * math.pi)),
            log=1.0,
            linear=mean / sd**2,
            square=-0.5 / sd**2,
        )

    def _problem(self) -> str | None:
        return _too_narrow(self.sd, abs(self.mean))


@dataclass(frozen=True)
class LogNormal(Prior):
    """ln x is normal, with mean ln(median) and standard deviation `log_sd`."""

    median: float
    log_sd: float

    def cdf(self, x: float) -> float:
        return float(special.ndtr(math.log(x / self.median) / self.log_sd)) if x > 0 else 0.0

    def _density(self) -> Density:
        mean, sd = math.log(self.median), self.log_sd
        reach = min(_FAR_SDS * sd, 8 * sd + 20)
        return Density(
            mean - reach,
            mean + reach,
            -0.5 * (mean / sd) ** 2 - math.log(sd * math.sqrt(2 * math.pi)),
            log=mean / sd**2,
            log_squared=-0.5 / sd**2,
        )

    def _problem(self) -> str | None:
        return _too_narrow(self.log_sd, 1.0) if self.median > 0 else "a positive median"


@dataclass(frozen=True)
class Gamma(Prior):
    shape: float
    scale: float

    def cdf(self, x: float) -> float:
        return float(special.gammainc(self.shape, max(x, 0.0) / self.scale))

    def _density(self) -> Density:
        shape, scale = self.shape, self.scale
        fall = _FAR_SDS**2 / 2
        return Density(
            math.log(shape * scale) - min(_FAR_SDS / math.sqrt(shape) + fall / shape, 60.0),
            math.log(scale * (shape + _FAR_SDS * math.sqrt(shape) + fall)),
            -math.lgamma(shape) - shape * math.log(scale),
            log=shape,
            linear=-1 / scale,
        )

    def _problem(self) -> str | None:
        return None if self.shape > 0 and self.scale > 0 else "a positive shape and scale"


@dataclass(frozen=True)
class Exponential(Prior):
    mean: float

    def cdf(self, x: float) -> float:
        return Gamma(1.0, self.mean).cdf(x)

    def _density(self) -> Density:
        return Gamma(1.0, self.mean)._density()

    def _problem(self) -> str | None:
        return None if self.mean > 0 else "a positive mean"


@dataclass(frozen=True)
class InverseGammaVariance(Prior):
    """A prior on an SD: its square is inverse-gamma. This is what calibration learns."""

    shape: float
    scale: float

    def cdf(self, x: float) -> float:
        return float(special.gammaincc(self.shape, self.scale / x**2)) if x > 0 else 0.0

    def _density(self) -> Density:
        centre = 0.5 * math.log(self.scale / self.shape)
        return Density(
            centre - 10.0,
            centre + 25.0,
            math.log(2.0) + self.shape * math.log(self.scale) - math.lgamma(self.shape),
            log=-2 * self.shape,
            inverse_square=-self.scale,
        )

    def _problem(self) -> str | None:
        return None if self.shape > 0 and self.scale > 0 else "a positive shape and scale"


DISTRIBUTIONS: dict[str, type[Prior]] = {
    "fixed": Fixed,
    "uniform": Uniform,
    "log-uniform": LogUniform,
    "normal": Normal,
    "log-normal": LogNormal,
    "gamma": Gamma,
    "exponential": Exponential,
    "inverse-gamma-variance": InverseGammaVariance,
}


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def check_whole(name: str, value: Any, least: int) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise BardError(f"{name} must be a whole number, {least} or more, not {value!r}")


def check_workers(workers: Any) -> None:
    if workers is not None:
        check_whole("workers", workers, 1)


def _too_narrow(sd: float, size: float) -> str | None:
    if sd <= 0:
        return "a positive spread"
    return "a wider spread; fix the parameter instead" if sd < 1e-5 * size else None


def as_prior(statement: Any) -> Prior:
    """A Prior from itself, a number (fixed), or a table such as `{"uniform": [0, 2]}`."""
    if isinstance(statement, Prior):
        return statement
    if is_number(statement):
        return Fixed(float(statement))
    if isinstance(statement, Mapping) and len(statement) == 1:
        [(name, values)] = statement.items()
        if kind := DISTRIBUTIONS.get(str(name).lower().replace("_", "-")):
            values = values if isinstance(values, Mapping | list | tuple) else [values]
            try:
                return kind(**values) if isinstance(values, Mapping) else kind(*values)
            except TypeError:
                names = " and ".join(field.name for field in fields(kind))
                raise BardError(f"a {name} prior takes {names}, not {values!r}") from None
    raise BardError(
        f"{statement!r} is not a prior: give a number, or a distribution such as "
        f"{{uniform = [0, 2]}} (one of {', '.join(DISTRIBUTIONS)})"
    )
