"""The distributions behind bard's priors, written out again."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

from bard import priors
from bard.priors import Prior
from bard.tracks import Floats

_FAR_SDS, _FAR_LOG = 100.0, 30.0


class LogLaw(NamedTuple):
    """The distribution of a parameter's log. Where the limits meet, the parameter is fixed."""

    low: float
    high: float
    log_density: Callable[[Floats], Any] = lambda x: 0.0

    @property
    def fixed(self) -> bool:
        return self.low == self.high

    def squared(self) -> "LogLaw":
        """The law of the parameter's square."""
        jacobian = 0.0 if self.fixed else math.log(2)
        return LogLaw(2 * self.low, 2 * self.high, lambda x: self.log_density(x / 2) - jacobian)


def log_law(prior: Prior, upper: float = math.inf) -> LogLaw:
    """The prior cut to between 0 and `upper`. Zero becomes a number that no track can see."""
    if isinstance(prior, priors.Fixed):
        at = math.log(prior.value or 1e-30)
        return LogLaw(at, at)
    low, high, log_density = _uncut(prior)
    whole = distribution(prior)
    log_mass = math.log(whole.sf(0) - whole.sf(upper))
    high = math.log(min(high, upper))
    low = math.log(low) if low > 0 else high - 1.2 * _FAR_LOG
    return LogLaw(low, high, lambda x: log_density(x) - log_mass)


def _uncut(prior: Prior) -> tuple[float, float, Callable[[Floats], Any]]:
    """Limits on the value, and the log density of its log: scipy's are too slow to nest."""
    match prior:
        case priors.Uniform(low, high):
            return low, high, lambda x: x - math.log(high - low)
        case priors.LogUniform(low, high):
            return low, high, lambda x: -math.log(math.log(high / low))
        case priors.Normal(mean, sd):
            reach = _FAR_SDS * sd
            return mean - reach, mean + reach, lambda x: x + log_normal(np.exp(x), mean, sd)
        case priors.LogNormal(median, sd):
            factor = math.exp(min(_FAR_SDS * sd, _FAR_LOG))
            return median / factor, median * factor, lambda x: log_normal(x, math.log(median), sd)
        case priors.Exponential(mean):
            return _uncut(priors.Gamma(1.0, mean))
        case priors.Gamma(shape, scale):
            high = scale * (math.sqrt(shape) + _FAR_SDS) ** 2
            return 0.0, high, lambda x: _log_gamma(x - math.log(scale), shape)
        case priors.InverseGammaVariance(shape, scale):
            low, high = math.sqrt(scale) * np.exp([-_FAR_LOG / 3, _FAR_LOG / 2])
            return low, high, lambda x: math.log(2) + _log_gamma(math.log(scale) - 2 * x, shape)
    raise TypeError(prior)


def log_normal(x: Any, mean: Any, sd: Any) -> Any:
    return -0.5 * ((x - mean) / sd) ** 2 - np.log(sd * math.sqrt(2 * math.pi))


def _log_gamma(x: Floats, shape: float) -> Floats:
    return shape * x - np.exp(x) - special.gammaln(shape)


def distribution(prior: Prior) -> Any:
    match prior:
        case priors.Uniform(low, high):
            return stats.uniform(low, high - low)
        case priors.LogUniform(low, high):
            return stats.loguniform(low, high)
        case priors.Normal(mean, sd):
            return stats.norm(mean, sd)
        case priors.LogNormal(median, sd):
            return stats.lognorm(sd, scale=median)
        case priors.Exponential(mean):
            return stats.expon(scale=mean)
        case priors.Gamma(shape, scale):
            return stats.gamma(shape, scale=scale)
        case priors.InverseGammaVariance(shape, scale):
            return stats.gengamma(shape, -2, scale=math.sqrt(scale))
    raise TypeError(prior)


def positive_quantile(prior: Prior, share: Any) -> Any:
    if isinstance(prior, priors.Fixed):
        return np.full(np.shape(share), prior.value)
    whole = distribution(prior)
    return whole.isf((1 - share) * whole.sf(0))


def draw(prior: Prior, count: int, rng: np.random.Generator) -> Floats:
    return positive_quantile(prior, rng.random(count))
