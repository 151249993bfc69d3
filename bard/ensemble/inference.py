"""The posterior of a population.

A sample of the tracks finds its mode. One pass over all of them then gives the likelihood around
it, in which the coefficients are integrated out and the weights sampled.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from bard.ensemble.census import Census, members_of
from bard.ensemble.hierarchy import Hierarchy
from bard.ensemble.kinds import Kinds
from bard.ensemble.sampler import Likelihood, draw_weights
from bard.ensemble.scores import Guess, Piece, Totals, pieces_among, sample_pieces
from bard.ensemble.search import (
    CLEARLY,
    most_probable,
    off_the_limit,
    quadratic,
    with_rivals,
    without_coefficients,
)
from bard.evidence.fit import default_workers
from bard.priors import check_workers
from bard.result import AnalysedFile
from bard.tracks import Floats

MOST_INFORMATION = 20_000
"""Intervals stop narrowing at this many tracks: no model is exact enough for more."""
TRUST = 0.6
"""The likelihood's power. Real populations are not drawn from the prior, nor is a track's length
independent of its kind; at full power, 95% intervals would cover about 90%."""
_SAMPLES, _ENOUGH_STEPS, _TELLING = (600, 3000), 60_000, 192
# Shares of tracks with four points, below which one search is not enough. Many tracks make up for
# short ones, but not for very short ones.
_SHORT, _VERY_SHORT, _MOST_FOR_RIVALS = 0.55, 0.25, 4000
_CLOSE = 3.0  # In log probability.
_ASTRAY, _OTHER_MODE = 0.02, 0.5  # In a fraction.
_IN_FLIGHT = 64
_SUM_IS_FIXED = 1e9  # The precision of the weights' sum.
_Out = TypeVar("_Out")


@dataclass(frozen=True, eq=False)
class Inference:
    census: Census
    guess: Guess
    totals: Totals
    scores_by_file: dict[str, Floats]
    weights: Floats
    """Per draw and kind."""
    coefficients: Floats
    """Per draw."""
    rivals: Floats
    """Per rival and model, the fractions of populations that fit as well. Draws may miss them."""

    @property
    def kinds(self) -> Kinds:
        return self.guess.hierarchy.kinds

    @property
    def power(self) -> float:
        return _power(self.census)

    @cached_property
    def mean(self) -> Guess:
        return Guess(self.guess.hierarchy, self.weights.mean(0), self.coefficients.mean(0))

    @cached_property
    def _deviations(self) -> Floats:
        return (self.coefficients - self.mean.coefficients)[:, : self.guess.hierarchy.n_diffusion]

    @cached_property
    def fractions(self) -> Floats:
        """Per draw and model."""
        return self.weights @ self.kinds.in_label.T

    @cached_property
    def unexplored(self) -> Floats:
        """Per side and model: how far from the median a rival lies that the draws miss."""
        low, median, high = np.quantile(self.fractions, [0.025, 0.5, 0.975], axis=0)
        ends = np.vstack([median, self.rivals])
        least, most = ends.min(axis=0), ends.max(axis=0)
        below, above = least < low - _ASTRAY, most > high + _ASTRAY
        return np.array([below * (median - least), above * (most - median)])

    def response(self, draws: Floats) -> Floats:
        """How each of some quantities, given per draw, would move with a track's scores."""
        parameters, weights = np.hstack([self.weights, self.coefficients]), self.mean.weights
        centred = (each - each.mean(axis=0) for each in (parameters, draws))
        slopes = np.linalg.lstsq(next(centred), next(centred), rcond=1e-10)[0]
        _, curvature = quadratic(self.guess, self.totals, self.power)
        prior = np.diag(self.kinds.support / weights**2) + _SUM_IS_FIXED
        curvature[: len(weights), : len(weights)] += prior
        return self.power * np.linalg.solve(curvature, slopes).T

    @cached_property
    def rises(self) -> Floats:
        """Per draw, model and D: the log density less its mean, up to a constant."""
        return np.tensordot(self._deviations, self.mean.basis, (1, 2))

    @cached_property
    def cells(self) -> Floats:
        """Per draw, model and D: the fraction of tracks.

        It is linear in the coefficients: their draws are too wide where there are no tracks at all.
        """
        mean_rises = self._deviations @ self.mean.mean_basis.T
        by_cell = self.kinds.in_label[:, :, None] * self.mean.densities
        at_mean = np.tensordot(self.weights, by_cell, (1, 1))
        losses = np.tensordot(self.weights * mean_rises, by_cell, (1, 1))
        return at_mean * (1 + self.rises) - losses


@contextmanager
def threads(workers: int | None) -> Iterator[Executor]:
    """The products here are small, and threads of BLAS would only spin."""
    check_workers(workers)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(workers or default_workers()) as pool:
        yield pool


def in_turn(
    task: Callable[[Piece], _Out], pieces: Iterator[Piece], pool: Executor
) -> Iterator[tuple[Piece, _Out]]:
    """A few at a time, since each piece keeps its tables."""
    while some := list(islice(pieces, _IN_FLIGHT)):
        yield from zip(some, pool.map(task, some), strict=True)


def infer(
    files: Mapping[str, AnalysedFile], census: Census, kinds: Kinds, seed: int, workers: int | None
) -> Inference:
    """Holds one file at a time."""
    hierarchy, rng = Hierarchy(kinds, list(census.counts)), np.random.default_rng(seed)
    with threads(workers) as pool:
        guess, rivals = _search(files, census, hierarchy, pool)
        totals, by_file, telling = _all_tracks(files, census, guess, pool)
        power, n_kinds = _power(census), len(kinds)
        slope, curvature = quadratic(guess, totals, power)
        slope, reduced, step, response = without_coefficients(slope, curvature, n_kinds)
        rows = telling[:, :n_kinds] + telling[:, n_kinds:] @ response
        shifts = telling[:, n_kinds:] @ step
        slope -= power * (1 - shifts) @ rows
        reduced -= power * rows.T @ rows
        likelihood = Likelihood(guess.weights, slope, reduced, rows, 1 + shifts, power)
        weights = draw_weights(kinds, likelihood, rng)
        noise = _noise(weights, curvature[n_kinds:, n_kinds:], rng)
        coefficients = guess.coefficients + step + (weights - guess.weights) @ response.T + noise
    return Inference(census, guess, totals, by_file, weights, coefficients, rivals)


def _search(
    files: Mapping[str, AnalysedFile], census: Census, hierarchy: Hierarchy, pool: Executor
) -> tuple[Guess, Floats]:
    kinds = hierarchy.kinds
    # Long tracks find the mode with fewer.
    thinning = min(max(_ENOUGH_STEPS / (census.n_steps / census.n_tracks) / _SAMPLES[1], 0.4), 1.0)
    fewer, most = (round(thinning * size) for size in _SAMPLES)
    more = sample_pieces(files, census, kinds, most)
    few = more if census.n_tracks <= fewer else sample_pieces(files, census, kinds, fewer)
    guess = most_probable(hierarchy, few, more, pool)
    share, rivals = census.n_long / census.n_tracks, list[Guess]()
    if share < _VERY_SHORT or (share < _SHORT and census.n_tracks <= _MOST_FOR_RIVALS):
        guess, rivals = with_rivals(guess, more, CLEARLY if share < _VERY_SHORT else _CLOSE, pool)
    fractions = np.array([kinds.in_label @ each.weights for each in [guess, *rivals]])
    moves = kinds.diffusing
    if share < _VERY_SHORT and np.ptp(fractions[:, moves], axis=0).max(initial=0) > _OTHER_MODE:
        # Where two searches end far apart, a third would find yet another kind of motion.
        alone = np.diag(moves * fractions[0, moves].sum())[moves] + fractions[0] * ~moves
        fractions = np.vstack([fractions, alone])
    return off_the_limit(guess), fractions[1:]


def _noise(weights: Floats, precision: Floats, rng: np.random.Generator) -> Floats:
    """Normal draws with just the right covariance, and none with the weights."""
    draws = rng.standard_normal((len(weights), len(precision)))
    unit = np.linalg.qr(np.hstack([weights, draws]))[0][:, weights.shape[1] :]
    return np.sqrt(len(weights)) * unit @ np.linalg.inv(np.linalg.cholesky(precision))


def _power(census: Census) -> float:
    return TRUST * min(MOST_INFORMATION / census.n_tracks, 1.0)


def _all_tracks(
    files: Mapping[str, AnalysedFile], census: Census, guess: Guess, pool: Executor
) -> tuple[Totals, dict[str, Floats], Floats]:
    """The totals, each file's scores, and the scores of the tracks that weigh most."""
    n_kinds, by_file = len(guess.weights), {}
    totals: list[Totals] = []
    telling = np.empty((0, n_kinds + len(guess.coefficients)))
    # A weight's posterior SD is at most about this, and a score turns it into a track's change.
    spreads = np.sqrt(guess.weights + 1 / census.n_tracks)
    for name in census.counts:
        file, by_file[name] = files[name], np.zeros(telling.shape[1])
        pieces = pieces_among(name, file, guess.hierarchy.kinds, members_of(file))
        for _, (part, scores) in in_turn(partial(Totals.of, guess), pieces, pool):
            by_file[name] += part.scores
            totals = [Totals.sum([*totals, part])]
            telling = np.vstack([telling, scores])
            leverage = (((telling[:, :n_kinds] - 1) * spreads) ** 2).sum(axis=1)
            telling = telling[np.argsort(-leverage, kind="stable")[:_TELLING]]
    return totals[0], by_file, telling
