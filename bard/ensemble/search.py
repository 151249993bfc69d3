"""The most probable population of a sample of tracks, by Fisher scoring."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from bard.ensemble.hierarchy import Hierarchy
from bard.ensemble.scores import Guess, Piece, Totals
from bard.models import BROWNIAN
from bard.tracks import Floats

_MOST_PASSES = 30
_SETTLED, _ROUGHLY = 0.3, 1.0  # The gain in log probability that is not worth another pass.
_LARGEST_ERROR_STEP = 0.7
_NEWTON_STEPS = 12
_PURE = 0.99
_CLEARLY = 10.0  # In logs. The lattice alone can favour a mode by over half of this.


def totals_of(guess: Guess, pieces: Sequence[Piece], pool: Executor) -> Totals:
    return Totals.sum(pool.map(lambda piece: Totals.of(guess, piece)[0], pieces))


def most_probable(
    hierarchy: Hierarchy, few: Sequence[Piece], pieces: Sequence[Piece], pool: Executor
) -> Guess:
    support = hierarchy.kinds.support
    # Most of the way on a few tracks, and at the calibrated exposure, which halves the work.
    rough = replace(hierarchy, learns_exposure=False)
    guess = Guess(rough, support / support.sum(), np.zeros(len(hierarchy)))
    guess, _ = climb(guess, support, lambda guess: totals_of(guess, few, pool), _ROUGHLY)
    guess = replace(guess, hierarchy=hierarchy)
    return climb(guess, support, lambda guess: totals_of(guess, pieces, pool))[0]


def from_brownian_too(
    found: Guess, pieces: Sequence[Piece], pool: Executor
) -> tuple[Guess, list[Guess]]:
    """The simpler of two searches' ends, unless `found` fits clearly better; and its rivals.

    On very short tracks, error and drift or a wall can mimic diffusion, so there are several modes.
    """

    def evaluate(guess: Guess) -> Totals:
        return totals_of(guess, pieces, pool)

    kinds, none = found.hierarchy.kinds, np.zeros_like(found.coefficients)
    is_brownian = kinds.family == kinds.models.index(BROWNIAN)
    weights = _PURE * is_brownian + (1 - _PURE) * kinds.support / kinds.support.sum()
    pure = climb(Guess(found.hierarchy, weights, none), np.empty(0), evaluate)
    ends = [pure, climb(pure[0], kinds.support, evaluate), (found, evaluate(found))]
    heights = [at.log_likelihood - 0.5 * end.coefficients @ end.coefficients for end, at in ends]
    rivals = [
        end for (end, _), own in zip(ends, heights, strict=True) if own > max(heights) - _CLEARLY
    ]
    return (ends[1][0] if ends[1][0] in rivals else found), rivals


def climb(
    guess: Guess, support: Floats, evaluate: Callable[[Guess], Totals], settled: float = _SETTLED
) -> tuple[Guess, Totals]:
    """`support` is the prior count of each kind; where it is empty, the weights stay."""

    def height(guess: Guess, totals: Totals) -> float:
        prior = support @ np.log(guess.weights[: len(support)])
        return totals.log_likelihood + float(prior - 0.5 * guess.coefficients @ guess.coefficients)

    totals, stride = evaluate(guess), 1.0
    for _ in range(_MOST_PASSES):
        weights, coefficients, promised = _step(guess, totals, support)
        if promised * stride < settled:
            break
        trial = replace(
            guess,
            weights=guess.weights + stride * weights,
            coefficients=guess.coefficients + stride * coefficients,
        )
        at_trial = evaluate(trial)
        if height(trial, at_trial) > height(guess, totals):
            guess, totals, stride = trial, at_trial, min(2 * stride, 1.0)
        else:
            stride /= 3
    return guess, totals


def without_coefficients(
    slope: Floats, curvature: Floats, n_kinds: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """A quadratic in the weights alone, with the coefficients at their best.

    Returns its slope and curvature, the coefficients' step at the same weights, and their response
    to a change of the weights.
    """
    cross = curvature[n_kinds:, :n_kinds]
    solved: Any = np.linalg.solve(
        curvature[n_kinds:, n_kinds:], np.column_stack([slope[n_kinds:], -cross])
    )
    step, response = solved[:, 0], solved[:, 1:]
    reduced = curvature[:n_kinds, :n_kinds] + cross.T @ response
    return slope[:n_kinds] - cross.T @ step, reduced, step, response


def quadratic(guess: Guess, totals: Totals, power: float = 1.0) -> tuple[Floats, Floats]:
    """The slope and curvature of the log posterior, but for the weights' own prior."""
    none = np.zeros_like(guess.weights)
    curvature = power * totals.products + np.diag(np.append(none, np.ones_like(guess.coefficients)))
    of_diffusion = slice(len(none), len(none) + guess.hierarchy.n_diffusion)
    curvature[of_diffusion, of_diffusion] += power * _caution(guess, totals.counts[0])
    return power * totals.scores - np.append(none, guess.coefficients), curvature


def _step(guess: Guess, totals: Totals, support: Floats) -> tuple[Floats, Floats, float]:
    """The changes of the weights and coefficients, and the gain that they promise."""
    n_kinds, n_diffusion = len(guess.weights), guess.hierarchy.n_diffusion
    slope, curvature = quadratic(guess, totals)
    *reduced, step, response = without_coefficients(slope, curvature, n_kinds)
    weights = np.zeros(n_kinds)
    if len(support):
        weights = _best_weights(guess.weights, support, *reduced) - guess.weights
    whole = np.append(weights, step + response @ weights)
    whole /= max(np.abs(whole[n_kinds + n_diffusion :]).max() / _LARGEST_ERROR_STEP, 1.0)
    gain = whole @ (slope - 0.5 * curvature @ whole)
    gain += support @ np.log1p(whole[: len(support)] / guess.weights[: len(support)])
    return whole[:n_kinds], whole[n_kinds:], float(gain)


def _caution(guess: Guess, counts: Floats) -> Floats:
    """The curvature that products of scores miss where the guess has tracks and the data none."""
    basis = guess.basis
    surplus = np.abs(guess.hierarchy.kinds.in_label @ (guess.expected(counts) - counts))
    flat = basis.reshape(surplus.size, -1)
    return flat.T @ (surplus.reshape(-1, 1) * flat)


def _best_weights(start: Floats, support: Floats, slope: Floats, curvature: Floats) -> Floats:
    """Maximise the quadratic plus `support @ log(weights)`, among weights that sum to one."""
    weights = start
    for _ in range(_NEWTON_STEPS):
        gradient = weights * (slope - curvature @ (weights - start)) + support
        hessian = curvature * np.outer(weights, weights) + np.diag(support)
        free, along = np.linalg.solve(hessian, np.column_stack([gradient, weights])).T
        relative = free - along * (weights @ free) / (weights @ along)
        weights = weights * np.exp(relative / max(np.abs(relative).max(), 1.0))
        weights /= weights.sum()
    return weights
