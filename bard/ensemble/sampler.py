"""Draws of the kinds' weights, by Hamiltonian Monte Carlo on many chains at once.

The models' fractions are the squared coordinates of a random direction, which is Jeffreys' prior.
Within a model the kinds' shares are fourth powers, so that a few kinds take most. A weight can thus
pass through zero, where the posterior often piles up.
"""

from typing import NamedTuple

import numpy as np

from bard.ensemble.kinds import Kinds
from bard.tracks import Floats

_CHAINS, _WARM_UP, _KEPT, _LEAPS = 24, 20, 50, 24
_ACCEPTANCE = 0.75
_SHELL = 0.1  # How far a direction's length may stray; the weights do not depend on it.
_LEAST_RATIO = 0.05


class Likelihood(NamedTuple):
    """Of a change in the weights: a quadratic, plus `power ln(offset + row @ change)` for each
    track that is too telling for one."""

    centre: Floats
    slope: Floats
    curvature: Floats
    rows: Floats
    offsets: Floats
    power: float

    def gradient(self, weights: Floats) -> Floats:
        change = weights - self.centre
        ratios = np.maximum(change @ self.rows.T + self.offsets, _LEAST_RATIO)
        return self.slope - change @ self.curvature + (self.power / ratios) @ self.rows

    def log(self, weights: Floats) -> Floats:
        change = weights - self.centre
        ratios = change @ self.rows.T + self.offsets
        held = np.maximum(ratios, _LEAST_RATIO)
        telling = (np.log(held) + ratios / held).sum(axis=1)
        quadratic = (change * (self.slope - 0.5 * change @ self.curvature)).sum(axis=1)
        return quadratic + self.power * telling


class _Directions:
    """A position holds the models' direction, then each model's direction among its kinds."""

    def __init__(self, kinds: Kinds, centre: Floats) -> None:
        self.n_models = n_models = len(kinds.models)
        self.in_label = kinds.in_label
        group = np.append(np.full(n_models, n_models), kinds.label)
        self.same_group = (group == group[:, None]).astype(float)
        fractions = kinds.in_label @ centre
        # A common model's kinds are known best, and a longer direction turns more slowly.
        self.radii = np.append(np.sqrt(fractions + 0.03), 1.0)[group]
        self.base = kinds.base_weights
        start = np.append(fractions**0.5, (centre / self.base) ** 0.25)
        self.start = start * self.radii / self._lengths(start)

    def _lengths(self, position: Floats) -> Floats:
        return np.sqrt((position * position) @ self.same_group)

    def shares(self, position: Floats) -> Floats:
        powers = position * position
        powers[:, self.n_models :] *= powers[:, self.n_models :] * self.base
        return powers / (powers @ self.same_group)

    def weights(self, shares: Floats) -> Floats:
        return (shares[:, : self.n_models] @ self.in_label) * shares[:, self.n_models :]

    def log_density(self, position: Floats, likelihood: Likelihood) -> Floats:
        stray = (self._lengths(position) / self.radii - 1) / _SHELL
        prior = -0.5 * stray**2 @ (1 / self.same_group.sum(axis=0))
        return prior + likelihood.log(self.weights(self.shares(position)))

    def gradient(self, position: Floats, likelihood: Likelihood) -> Floats:
        shares = self.shares(position)
        weights = self.weights(shares)
        by_log = weights * likelihood.gradient(weights)
        by_log = np.concatenate([2 * by_log @ self.in_label.T, 4 * by_log], axis=1)
        pull = (1 / self._lengths(position) - 1 / self.radii) / (self.radii * _SHELL**2)
        return (by_log - shares * (by_log @ self.same_group)) / position + pull * position


def draw_weights(kinds: Kinds, likelihood: Likelihood, rng: np.random.Generator) -> Floats:
    """Per draw and kind."""
    space = _Directions(kinds, likelihood.centre)
    position = np.tile(space.start, (_CHAINS, 1))
    height = space.log_density(position, likelihood)
    n_tracks = likelihood.centre @ likelihood.curvature @ likelihood.centre + len(likelihood.rows)
    step, draws = 0.2 / np.sqrt(n_tracks + 400), []
    for sweep in range(_WARM_UP + _KEPT):
        steps = step * rng.uniform(0.4, 1.3, (_CHAINS, 1))
        momentum = rng.standard_normal(position.shape)
        energy = 0.5 * (momentum**2).sum(axis=1) - height
        trial = position.copy()
        with np.errstate(all="ignore"):  # A diverging trial ends in NaN, and is refused.
            momentum += 0.5 * steps * space.gradient(trial, likelihood)
            for leap in range(_LEAPS, 0, -1):
                trial += steps * momentum
                momentum += (steps if leap > 1 else steps / 2) * space.gradient(trial, likelihood)
            at_trial = space.log_density(trial, likelihood)
            accepted = 0.5 * (momentum**2).sum(axis=1) - at_trial - energy < rng.exponential(
                size=_CHAINS
            )
        position[accepted], height[accepted] = trial[accepted], at_trial[accepted]
        if sweep < _WARM_UP:
            step *= np.exp((accepted.mean() - _ACCEPTANCE) * 4 / (sweep + 3) ** 0.75)
        else:
            draws.append(space.weights(space.shares(position)))
    return np.concatenate(draws)
