"""Many tracks' posteriors at once: each parameter's density, and joint draws for the MSD's band.

The draws have the integrator's marginals, joined by a Gaussian copula with its correlations.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import combinations

import numpy as np
from scipy import special

from bard.evidence.fit import Fit, Request, fit
from bard.evidence.marginals import cumulative
from bard.evidence.plan import Data, Plan
from bard.models import Model
from bard.priors import Fixed
from bard.tracks import Floats, Integers

_SCORES = np.linspace(-3.25, 3.25, 27)
_LEVELS = special.ndtr(_SCORES)
_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
# Where a marginal is read, in units of the way from its median to that end of its interval.
_HALF_SCAN = np.sinh(np.linspace(0.02, 1, 56) * np.arcsinh(12)) / 3
_N_DRAWS = 160
_FAR = 200.0  # As a log.
_PLUS = " + "


@dataclass(frozen=True)
class _WithSums(Plan):
    """Also reads out the sum of two parameters' logs, whose variance gives their correlation."""

    def readouts(self, names: tuple[str, ...], dim: int) -> Floats:
        plain = super().readouts
        return np.array([plain(tuple(name.split(_PLUS)), dim).sum(axis=0) for name in names])


@dataclass(frozen=True, eq=False)
class Posteriors:
    """Of one model, for several tracks."""

    plan: Plan
    possible: np.ndarray
    """Per track, whether the model has any evidence. If not, the track's values mean nothing."""
    quantiles: Mapping[str, Floats]
    """By readout: per track, at `_LEVELS`."""

    @classmethod
    def of(cls, data: Data, members: Integers, plan: Plan, workers: int = 1) -> "Posteriors":
        pairs = combinations(_correlated(plan), 2)
        names = (*plan.free_parameters, *map(_PLUS.join, pairs))
        if not names:
            return cls(plan, np.full(len(members), plan.moves or plan.sigma != Fixed(0.0)), {})
        summing = _WithSums(**{each.name: getattr(plan, each.name) for each in fields(Plan)})
        effort = 1 if plan.model.drift and plan.model.shape else 2
        [found] = fit(data, members, [summing], Request(names, np.copy, effort), workers)
        possible = np.isfinite(found.log_evidence) & np.isfinite(found.quantiles).all(axis=(1, 2))
        return cls(plan, possible, dict(zip(names, _quantiles(found, possible), strict=True)))

    def density(self, name: str) -> tuple[Floats, Floats]:
        """Per track: values, and the density along the parameter's axis, with a peak of one."""
        plan, readings = self.plan, self.quantiles[name]
        middles = (readings[:, 1:] + readings[:, :-1]) / 2
        # The integrator's lattice leaves a ripple in the gaps, which would show as false peaks.
        gaps = np.pad(np.diff(readings), [(0, 0), (1, 1)], "edge")
        density = np.diff(_LEVELS) / (gaps[:, :-2] + 2 * gaps[:, 1:-1] + gaps[:, 2:]).clip(1e-100)
        # Smoothing spills over a prior's hard limits. What it spilt is mirrored back.
        low, high = plan.reading(name, plan.physical(name, np.array([-_FAR, _FAR])))
        inside = middles.clip(low, high)
        for track in np.flatnonzero((inside != middles).any(axis=1) & self.possible):
            places = [inside[track], 2 * low - inside[track], 2 * high - inside[track]]
            density[track] = np.interp(places, middles[track], density[track], 0, 0).sum(axis=0)
        if not on_log_axis(plan.model, name):
            density *= np.cosh(inside / 2) ** 2  # From the logit.
        return plan.physical(name, inside), density / density.max(axis=1, keepdims=True).clip(
            1e-300
        )

    def draws(self) -> dict[str, Floats]:
        """By each parameter that the model's curve is computed from: per track and draw."""
        plan, names = self.plan, _correlated(self.plan)
        even = _even_normals()
        scores = dict(
            zip(names, (self._factors(names) @ even[: len(names)]).swapaxes(0, 1), strict=True)
        )
        # A Gaussian's mean says next to nothing about its covariance.
        scores["speed"] = np.tile(even[-1], (len(self.possible), 1))
        draws = {}
        for name in plan.model.parameters:
            if isinstance(prior := plan.stated.priors.get(name), Fixed):
                draws[name] = np.full((len(self.possible), _N_DRAWS), float(prior.value))
            elif name in scores:
                draws[name] = plan.physical(name, _at_scores(self.quantiles[name], scores[name]))
        return draws

    def _factors(self, names: list[str]) -> Floats:
        """Per track, a square root of the parameters' correlation matrix."""
        variances = {
            name: (each - (each @ _WEIGHTS)[:, None]) ** 2 @ _WEIGHTS + 1e-30
            for name, each in self.quantiles.items()
        }
        matrix = np.tile(np.eye(len(names)), (len(self.possible), 1, 1))
        for (i, first), (j, second) in combinations(enumerate(names), 2):
            excess = variances[first + _PLUS + second] - variances[first] - variances[second]
            # Skewed marginals weaken a correlation, so only their linear parts carry the scores'.
            slopes = [
                self.quantiles[name] @ (_WEIGHTS * _SCORES) + 1e-15 for name in (first, second)
            ]
            correlation = excess / (2 * np.prod(slopes, axis=0).clip(min=1e-30))
            matrix[:, i, j] = matrix[:, j, i] = correlation.clip(-1, 1)
        values, vectors = np.linalg.eigh(matrix)
        roots = vectors * np.sqrt(values.clip(min=1e-9))[:, None] @ vectors.swapaxes(1, 2)
        return roots / np.linalg.norm(roots, axis=2, keepdims=True)


def on_log_axis(model: Model, parameter: str) -> bool:
    """All parameters are, but a shape with an upper end, such as alpha."""
    return not (model.shape and parameter == model.shape.name and np.isfinite(model.shape.upper))


def _correlated(plan: Plan) -> list[str]:
    """D at one frame stands for the amplitude where it can, as it hardly depends on the shape."""
    model, free = plan.model, plan.free_parameters
    bend = model.size or model.shape
    height = ["D"] if model.amplitude in free else []
    return [name for name in (*height, *([bend.name] if bend else []), "sigma") if name in free]


def _quantiles(found: Fit, possible: np.ndarray) -> Floats:
    """Per readout, track and level."""
    median, low, high = np.moveaxis(found.quantiles[..., None], 2, 0)
    sides = [
        (low - median).clip(max=-1e-9) * _HALF_SCAN[::-1],
        (high - median).clip(min=1e-9) * _HALF_SCAN,
    ]
    scans = median + np.concatenate(sides, axis=2)
    quantiles = np.zeros((len(found.parameters), len(possible), len(_LEVELS)))
    for track in np.flatnonzero(possible).tolist():
        for readout, scan in enumerate(scans[track]):
            [below] = cumulative(found.marginals[track, readout : readout + 1], scan)
            quantiles[readout, track] = np.interp(_LEVELS, np.maximum.accumulate(below), scan)
    return quantiles


def _even_normals() -> Floats:
    """Four rows of normal scores, which fill their space more evenly than random ones."""
    steps = 1.1673039782614187 ** -np.arange(1.0, 5.0)  # The root of x^5 = x + 1.
    ranks = (np.outer(steps, np.arange(1, _N_DRAWS + 1)) % 1).argsort().argsort()
    return special.ndtri((ranks + 0.5) / _N_DRAWS)


def _at_scores(quantiles: Floats, scores: Floats) -> Floats:
    places = np.interp(scores, _SCORES, np.arange(len(_SCORES)))
    below = np.minimum(places.astype(int), len(_SCORES) - 2)
    low, high = (np.take_along_axis(quantiles, below + step, axis=1) for step in (0, 1))
    return low + (places - below) * (high - low)
