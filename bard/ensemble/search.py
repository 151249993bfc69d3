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
# Gains in log probability: not worth another pass; and unlikely to free an exposure from its limit.
_SETTLED, _ROUGHLY, _NEARLY = 0.3, 1.0, 10.0
_LARGEST_ERROR_STEP = 0.7
_NEWTON_STEPS, _PINNED = 12, 1e9
_TRACE, _BEYOND = 0.005, 0.01
CLEARLY = 10.0  # In logs. The lattice alone can favour a mode by over half of this.


def totals_of(guess: Guess, pieces: Sequence[Piece], pool: Executor) -> Totals:
    return Totals.sum(pool.map(lambda piece: Totals.of(guess, piece)[0], pieces))


def most_probable(
    hierarchy: Hierarchy, few: Sequence[Piece], pieces: Sequence[Piece], pool: Executor
) -> Guess:
    support = hierarchy.kinds.support
    # Most of the way on a few tracks, and at the calibrated exposure, which halves the work.
    guess = Guess(hierarchy, support / support.sum(), np.zeros(len(hierarchy)))
    guess, _ = climb(guess, support, lambda guess: totals_of(guess, few, pool), _ROUGHLY)
    guess = replace(guess, hierarchy=hierarchy.learning_exposure(piece.camera for piece in pieces))
    return climb(guess, support, lambda guess: totals_of(guess, pieces, pool))[0]


def off_the_limit(guess: Guess) -> Guess:
    """An exposure that has reached a limit goes just beyond it, and stays there."""
    hierarchy, coefficients = guess.hierarchy, guess.coefficients.copy()
    if not (side := hierarchy.limit_reached(coefficients)):
        return guess
    coefficients[hierarchy.exposure_index] += side * _BEYOND
    held = coefficients[hierarchy.exposure_index]
    hierarchy = replace(hierarchy, exposure_limits=(held, held))
    return replace(guess, hierarchy=hierarchy, coefficients=coefficients)


def with_rivals(
    found: Guess, pieces: Sequence[Piece], margin: float, pool: Executor
) -> tuple[Guess, list[Guess]]:
    """Search again from each model alone; the rivals end within `margin` of the best, in logs.

    On very short tracks, error with drift or a wall can mimic other motion, so that the posterior
    has several modes or a bent ridge. The search from Brownian motion replaces `found`, unless it
    fits clearly worse.
    """

    def evaluate(guess: Guess) -> Totals:
        return totals_of(guess, pieces, pool)

    kinds, ends = found.hierarchy.kinds, [(found, evaluate(found))]
    free = found.hierarchy.learning_exposure(piece.camera for piece in pieces)
    is_brownian = np.array([model == BROWNIAN for model in kinds.models])[kinds.family]
    if is_brownian.any():
        weights = _mostly(is_brownian, kinds.support)
        start = Guess(free, weights, np.zeros_like(found.coefficients))
        ends.append(climb(start, np.empty(0), evaluate, _ROUGHLY))
        ends.append(climb(ends[-1][0], kinds.support, evaluate))
    simplest = ends[-1][0]
    for label in np.flatnonzero([model.shape is not None for model in kinds.models]):
        start = replace(found, weights=_mostly(kinds.label == label, found.weights))
        ends.append(climb(start, _mostly(kinds.label == label, kinds.support), evaluate, _ROUGHLY))
    heights = [at.log_likelihood - 0.5 * end.coefficients @ end.coefficients for end, at in ends]
    level = max(heights) - margin
    rivals = [end for (end, _), own in zip(ends, heights, strict=True) if own > level]
    return (simplest if heights[2 * is_brownian.any()] > max(heights) - CLEARLY else found), rivals


def _mostly(which: np.ndarray, weights: Floats) -> Floats:
    weights = weights * np.where(which, 1.0, _TRACE)
    return weights / weights.sum()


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
        if promised < _NEARLY and guess.hierarchy.limit_reached(guess.coefficients):
            trial = off_the_limit(trial)  # Which halves the work of a pass.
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
    whole, index = _newton(guess, support, slope, curvature), guess.hierarchy.exposure_index
    if limits := guess.hierarchy.exposure_limits:
        now, place = guess.coefficients[index], n_kinds + index
        held = np.clip(now + whole[place], *limits) - now
        if held != whole[place]:
            pin = _PINNED * (np.arange(len(slope)) == place)
            whole = _newton(guess, support, slope + pin * held, curvature + np.diag(pin))
    whole /= max(np.abs(whole[n_kinds + n_diffusion :]).max() / _LARGEST_ERROR_STEP, 1.0)
    gain = whole @ (slope - 0.5 * curvature @ whole)
    gain += support @ np.log1p(whole[: len(support)] / guess.weights[: len(support)])
    return whole[:n_kinds], whole[n_kinds:], float(gain)


def _newton(guess: Guess, support: Floats, slope: Floats, curvature: Floats) -> Floats:
    *reduced, step, response = without_coefficients(slope, curvature, len(guess.weights))
    weights = np.zeros_like(guess.weights)
    if len(support):
        weights = _best_weights(guess.weights, support, *reduced) - guess.weights
    return np.append(weights, step + response @ weights)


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
