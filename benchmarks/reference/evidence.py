"""P(d|M) and P(w|d,M) by brute force.

The integrals nest: over the shape, ln(amplitude / sigma^2), ln sigma^2, ln speed and its angle.
Each is adaptive, between the exact limits that the priors leave it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bard.priors import Prior
from bard.tracks import Floats, Integers
from benchmarks.reference import velocity
from benchmarks.reference.gaussian import Track
from benchmarks.reference.likelihoods import Exact, MsdCurve
from benchmarks.reference.model_priors import ModelPriors
from benchmarks.reference.motions import motion_of
from benchmarks.reference.quadrature import Integrals, Integrand, at_points, integrate

_TOLERANCE = 1e-3
_FIRST_CELLS = {"shape": 8, "size": 32, "ratio": 16, "variance": 4, "speed": 4, "angle": 2}
_VELOCITY_DRAWS = 40_000


@dataclass(frozen=True)
class Posterior:
    log_evidence: float
    marginals: dict[str, tuple[Floats, Floats]]
    """Per free parameter, ascending values and the probability below each."""

    def quantiles(self, name: str, shares: Any) -> Floats:
        values, below = self.marginals[name]
        return np.interp(shares, below, values)

    def cdf(self, name: str, values: Any) -> Floats:
        return np.interp(values, *self.marginals[name])


def brute_force(
    track: Track,
    model: str,
    priors: Mapping[str, Any],
    learned_sigma: Prior | None = None,
    likelihood: str = "exact",
    refinement: int = 1,
) -> Posterior:
    """`priors` are by parameter. Twice the `refinement` gives about twice the nodes per level."""
    data = (Exact if likelihood == "exact" else MsdCurve)(track, motion_of(model))
    laws = ModelPriors.of(model, track, data.mean_squared_step, priors, learned_sigma)
    problem = _Problem(data, laws, refinement)
    whole = problem.over_shape()
    marginals = {}
    if whole.log_value[0] > -1e200:
        for name, (values, shares) in problem.parameters(whole).items():
            distinct, which = np.unique(values, return_inverse=True)
            masses = np.bincount(which, shares) / shares.sum()
            if distinct[-1] > distinct[0] * (1 + 1e-9):
                marginals[name] = distinct, masses.cumsum() - masses / 2
    return Posterior(float(whole.log_value[0]), marginals)


class _Problem:
    def __init__(self, data: Exact | MsdCurve, priors: ModelPriors, refinement: int) -> None:
        self.data, self.priors, self.refinement = data, priors, refinement
        self.track, self.motion = data.track, data.motion
        self.is_power_law = self.motion.shape == "alpha"
        self.needs_angle = priors.speed is not None and data.needs_angle
        radius = priors.squared_radius
        self.amplitude_follows_shape = bool(radius and radius.fixed)

    def _level(
        self, name: str, integrand: Integrand, low: Any, high: Any, fixed: bool
    ) -> Integrals:
        low, high = np.broadcast_arrays(np.atleast_1d(low), high)
        if fixed:
            return at_points(integrand, low)
        n_cells, tolerance = _FIRST_CELLS[name] * self.refinement, _TOLERANCE / self.refinement**3
        return integrate(integrand, low, high, n_cells, tolerance)

    def _shapes(self, x: Floats) -> Floats:
        """Alpha is integrated as it is, and a time by its log."""
        return x if self.is_power_law else np.exp(x)

    def _log_radius_per_diffusion(self, shapes: Any) -> Any:
        """ln(radius^2 / D)."""
        assert self.motion.radius_coefficient
        return np.log(self.motion.radius_coefficient(self.track.dim) * shapes)

    def _amplitudes(self, shapes: Floats, with_prior: Floats) -> tuple[Floats, Floats]:
        """The curve's own amplitude and D, from whichever of them has the prior."""
        apparent = self.track.frame_interval ** (shapes - 1) if self.is_power_law else 1.0
        own = with_prior if self.priors.on_k else with_prior / apparent
        return own, own * apparent

    def _speed_unit(self, diffusion: Floats, variance: Floats) -> Floats:
        squared = {"sqrt(D)": diffusion, "sigma": variance, None: np.ones(len(variance))}
        return np.sqrt(squared[self.priors.speed_unit])

    def over_shape(self) -> Integrals:
        priors, law, radius = self.priors, self.priors.shape, self.priors.squared_radius
        if law:
            low, high = law.low, law.high
        else:
            assert radius
            reach = np.array(priors.amplitude[:2]) + priors.relative * np.array(priors.variance[:2])
            low, high = radius[:2] - reach[::-1] - self._log_radius_per_diffusion(1.0)
        if self.is_power_law:
            low, high = np.clip(np.exp([low, high]), 1e-5, 2 - 1e-5)

        def integrand(_: Integers, x: Floats) -> Integrals:
            shapes = self._shapes(x)
            inner = self._over_ratio(shapes)
            if not law or law.fixed:
                return inner
            return inner.times(law.log_density(np.log(shapes)) - self.is_power_law * np.log(shapes))

        return self._level("shape" if law else "size", integrand, low, high, low == high)

    def _over_ratio(self, shapes: Floats) -> Integrals:
        priors, amplitude, variance = self.priors, self.priors.amplitude, self.priors.variance
        # The limits on the log amplitude, and then on the log ratio, at each shape.
        least, most = (-np.inf, np.inf) if priors.relative else amplitude[:2]
        least, most = np.full(len(shapes), least), np.full(len(shapes), most)
        if (radius := priors.squared_radius) and not amplitude.fixed:
            offset = self._log_radius_per_diffusion(shapes)
            least = np.maximum(least, radius.low - offset)
            most = np.minimum(most, radius.high - offset)
        low, high = least - variance.high, most - variance.low
        if priors.relative:
            low, high = np.maximum(low, amplitude.low), np.minimum(high, amplitude.high)
        pinned = amplitude.fixed or self.amplitude_follows_shape

        def integrand(of: Integers, ratio: Floats) -> Integrals:
            first = np.maximum(least[of] - ratio, variance.low)
            last = np.minimum(most[of] - ratio, variance.high)
            first = np.minimum(first, variance.high)
            return self._over_variance(shapes[of], ratio, first, last, pinned or variance.fixed)

        return self._level("ratio", integrand, low, high, pinned and variance.fixed)

    def _over_variance(
        self, shapes: Floats, log_ratio: Floats, low: Floats, high: Floats, fixed: bool
    ) -> Integrals:
        priors = self.priors
        own_ratio, diffusion_ratio = self._amplitudes(shapes, np.exp(log_ratio))
        rows = self.data.at(shapes, own_ratio)

        def integrand(of: Integers, x: Floats) -> Integrals:
            log_amplitude, variance = log_ratio[of] + x, np.exp(x)
            log_prior = priors.variance.log_density(x) + priors.amplitude.log_density(
                log_ratio[of] if priors.relative else log_amplitude
            )
            if radius := priors.squared_radius:
                offset = self._log_radius_per_diffusion(shapes[of])
                log_prior = log_prior + radius.log_density(log_amplitude + offset)
            return self._over_drift(rows[:, of], variance, diffusion_ratio[of]).times(log_prior)

        return self._level("variance", integrand, low, high, fixed)

    def _over_drift(self, rows: Floats, variance: Floats, diffusion_ratio: Floats) -> Integrals:
        data, law = self.data, self.priors.speed
        if self.priors.velocity:
            assert isinstance(data, Exact)
            peak, precision, best = data.at_best_velocity(rows, variance)
            axes = map(velocity.log_average, self.priors.velocity, best, precision**-0.5)
            return Integrals.of_values(peak + sum(axes))
        if law is None:
            return Integrals.of_values(data.without_drift(rows, variance))
        unit = self._speed_unit(diffusion_ratio * variance, variance)

        def integrand(of: Integers, x: Floats) -> Integrals:
            inner = self._over_angle(rows[:, of], variance[of], unit[of] * np.exp(x))
            return inner.times(law.log_density(x))

        return self._level("speed", integrand, np.full(len(unit), law.low), law.high, law.fixed)

    def _over_angle(self, rows: Floats, variance: Floats, speed: Floats) -> Integrals:
        data = self.data
        if not self.needs_angle:
            return Integrals.of_values(data.at_speed(rows, variance, speed))
        assert isinstance(data, Exact)

        def integrand(of: Integers, x: Floats) -> Integrals:
            """Over x, directions are uniform."""
            angle = math.pi * x if self.track.dim == 2 else np.arccos(np.clip(2 * x - 1, -1, 1))
            return Integrals.of_values(data.at_speed(rows[:, of], variance[of], speed[of], angle))

        return self._level("angle", integrand, np.zeros(len(speed)), 1.0, False)

    def parameters(self, whole: Integrals) -> dict[str, tuple[Floats, Floats]]:
        """Each reported parameter at the nodes, with their shares of the posterior."""
        x, log_ratio, log_variance, *drift = whole.coordinates.T
        shapes, variance = self._shapes(x), np.exp(log_variance)
        own, diffusion = self._amplitudes(shapes, np.exp(log_ratio + log_variance))
        values = {"sigma": np.sqrt(variance)}
        if self.motion.amplitude:
            values |= {self.motion.amplitude: own, "D": diffusion}
        if self.motion.radius_coefficient:
            values["radius"] = np.sqrt(diffusion * np.exp(self._log_radius_per_diffusion(shapes)))
        elif self.motion.shape:
            values[self.motion.shape] = shapes
        if drift:
            values["speed"] = np.exp(drift[0]) * self._speed_unit(diffusion, variance)
        weighted = {name: (each, whole.share) for name, each in values.items()}
        if self.priors.velocity:
            speeds = self._draw_speeds(shapes, own / variance, variance, whole.share)
            weighted["speed"] = speeds, np.ones(len(speeds))
        return weighted

    def _draw_speeds(
        self, shapes: Floats, ratios: Floats, variance: Floats, shares: Floats
    ) -> Floats:
        """The velocity's integral is in closed form, so it has no nodes to read."""
        assert isinstance(self.data, Exact)
        rng = np.random.default_rng(0)
        drawn = rng.choice(len(shares), _VELOCITY_DRAWS // 20, p=shares / shares.sum())
        rows = self.data.at(shapes[drawn], ratios[drawn])
        _, precision, best = self.data.at_best_velocity(rows, variance[drawn])
        axes = zip(self.priors.velocity, np.tile(best, 20), np.tile(precision, 20), strict=True)
        return np.sqrt(sum(velocity.draw_posterior(p, b, c**-0.5, rng) ** 2 for p, b, c in axes))
