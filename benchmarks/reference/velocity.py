"""A prior on one component of the velocity, against a Gaussian likelihood with a peak of one."""

import math

import numpy as np
from scipy import special, stats

from bard.priors import Fixed, Normal, Prior, Uniform
from bard.tracks import Floats
from benchmarks.reference.distributions import log_normal


def _mean_and_sd(prior: Prior) -> tuple[float, float]:
    assert isinstance(prior, Fixed | Normal)
    return (prior.value, 0.0) if isinstance(prior, Fixed) else (prior.mean, prior.sd)


def log_average(prior: Prior, best: Floats, sd: Floats) -> Floats:
    log_area = np.log(sd * math.sqrt(2 * math.pi))
    if isinstance(prior, Uniform):
        width = prior.high - prior.low
        far = -(np.abs(best - (prior.low + prior.high) / 2) + width / 2) / sd
        outer, inner = special.log_ndtr([far, far + width / sd])
        return log_area + inner + np.log(-np.expm1(np.minimum(outer - inner, -1e-300)) / width)
    mean, prior_sd = _mean_and_sd(prior)
    return log_area + log_normal(best, mean, np.hypot(sd, prior_sd))


def draw_posterior(prior: Prior, best: Floats, sd: Floats, rng: np.random.Generator) -> Floats:
    if isinstance(prior, Uniform):
        low, high = (prior.low - best) / sd, (prior.high - best) / sd
        return stats.truncnorm.ppf(rng.random(len(best)), low, high, best, sd)
    mean, prior_sd = _mean_and_sd(prior)
    trust = prior_sd**2 / (prior_sd**2 + sd**2)
    return rng.normal(mean + trust * (best - mean), sd * np.sqrt(trust))
