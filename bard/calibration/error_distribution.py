"""The distribution of sigma over tracks, from each track's likelihood of sigma under each model."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from bard.compiled import helper, jit
from bard.compiled.lanes import LANE_NUMBERS, WIDTH, exp, largest, load, log, spread, store, total
from bard.priors import InverseGammaVariance
from bard.tracks import Floats

# The narrow ones must be tried, or equal errors would favour a short exposure: it makes the error
# small, and then the excess width costs less. `_weigh` takes them in pairs.
_SHAPES = np.array([0.5, 1.0, 2.0, 4.0, 12.0, 48.0])
# The answer stays wide all the same, so that no track is held to the typical error.
_GREATEST_SHAPE = 3.0
_LOG_MEDIANS = np.log(special.gammaincinv(_SHAPES, 0.5))
_LOG_NORMALISERS = special.gammaln(_SHAPES)
_VARIANCES = special.polygamma(1, _SHAPES)
_TRIAL_SHAPES = np.geomspace(_GREATEST_SHAPE, 0.1, 200)
_TRIAL_VARIANCES = special.polygamma(1, _TRIAL_SHAPES)
_ZOOMS = 4
_OUTLIERS, _FLOOR = 1e-3, 1e-12
_EM_STEPS = 12


class _Scratch(NamedTuple):
    masses: Floats
    """Per cell of ln sigma^2, shape and centre."""
    weights: Floats
    """Per shape and centre."""
    mixed: Floats
    evidences: Floats
    shares: Floats


def mixture_log_likelihood(evidences: Floats) -> float:
    """Of tracks (rows), under the shares of the models (columns) that make them likeliest."""
    shares = np.full(evidences.shape[1], 1 / evidences.shape[1])
    by_model = np.zeros((len(shares), _padded(len(evidences))))
    by_model[:, : len(evidences)] = evidences.T
    _update_shares(by_model, len(evidences), shares)
    return float(np.log((evidences * shares).sum(axis=1)).sum())


def learn(likelihoods: Floats, log_variances: Floats) -> tuple[InverseGammaVariance, float]:
    """The distribution for a new track, and the log marginal likelihood.

    `likelihoods` is per track, model and value of ln sigma^2, on an even grid. The uncertainty of
    the distribution's own parameters widens the answer, so that little data claims little.
    """
    n_tracks, n_models, n_cells = likelihoods.shape
    scratch = _Scratch(
        np.empty((n_cells, len(_SHAPES), WIDTH)),
        np.empty((len(_SHAPES), WIDTH)),
        np.empty(n_cells),
        np.zeros((n_models, _padded(n_tracks))),
        np.full(n_models, 1 / n_models),
    )
    log_median, variance, log_marginal = _zoom(likelihoods, log_variances, scratch)
    shape = float(np.interp(variance, _TRIAL_VARIANCES, _TRIAL_SHAPES))
    scale = math.exp(log_median) * float(special.gammaincinv(shape, 0.5))
    return InverseGammaVariance(shape, scale), log_marginal


def _padded(count: int) -> int:
    return count + -count % WIDTH


@jit
def _zoom(likelihoods: Floats, log_variances: Floats, scratch: _Scratch) -> tuple[float, ...]:
    """Close in on the median of ln sigma^2. Returns it, its spread squared and the log marginal."""
    weights = scratch.weights
    low, high = log_variances[0] + 2, log_variances[-1]
    mean = variance = log_marginal = 0.0
    for zoom in range(_ZOOMS):
        spacing = (high - low) / (WIDTH - 1)
        centres = low + spacing * load(LANE_NUMBERS, 0)
        _fill_masses(log_variances, low, spacing, scratch.masses)
        log_marginal = _weigh(likelihoods, scratch) + math.log(spacing)
        by_centre, variance = spread(0.0), 0.0
        for k in range(len(_SHAPES)):
            by_centre += load(weights, k)
            variance += total(load(weights, k)) * _VARIANCES[k]
        mean = total(by_centre * centres)
        uncertainty = total(by_centre * (centres - mean) * (centres - mean))
        variance += uncertainty
        if zoom < _ZOOMS - 1:
            _predict(likelihoods, scratch)
            _update_shares(scratch.evidences, len(likelihoods), scratch.shares)
        reach = 3 * math.sqrt(uncertainty) + 1.5 * spacing
        low, high = max(low, mean - reach), min(high, mean + reach)
    return mean, variance, log_marginal


@helper
def _fill_masses(log_variances: Floats, low: float, spacing: float, masses: Floats) -> None:
    log_cell = math.log(log_variances[1] - log_variances[0])
    for cell in range(len(log_variances)):
        for k in range(len(_SHAPES)):
            x = spacing * load(LANE_NUMBERS, 0) + (low + _LOG_MEDIANS[k] - log_variances[cell])
            mass = exp(_SHAPES[k] * x - exp(x) + (log_cell - _LOG_NORMALISERS[k]))
            store(masses, (cell, k), mass + _OUTLIERS / len(log_variances))


@helper
def _weigh(likelihoods: Floats, scratch: _Scratch) -> float:
    """The posterior weight of each shape and centre. Returns the log of their likelihoods' sum."""
    weights, mixed, masses = scratch.weights, scratch.mixed, scratch.masses
    for k in range(len(_SHAPES)):
        store(weights, k, 0.0)
    for track in range(len(likelihoods)):
        for cell in range(0, len(mixed), WIDTH):
            value = spread(_FLOOR)
            for model in range(len(scratch.shares)):
                value += scratch.shares[model] * load(likelihoods, (track, model, cell))
            store(mixed, cell, value)
        for k in range(0, len(_SHAPES), 2):  # Two sums at once keep the multipliers busy.
            one, other = spread(0.0), spread(0.0)
            for cell in range(len(mixed)):
                one += mixed[cell] * load(masses, (cell, k))
                other += mixed[cell] * load(masses, (cell, k + 1))
            store(weights, k, load(weights, k) + log(one))
            store(weights, k + 1, load(weights, k + 1) + log(other))
    peak, mass = -math.inf, 0.0
    for k in range(len(_SHAPES)):
        peak = max(peak, largest(load(weights, k)))
    for k in range(len(_SHAPES)):
        mass += total(exp(load(weights, k) - peak))
    for k in range(len(_SHAPES)):
        store(weights, k, exp(load(weights, k) - peak) / mass)
    return peak + math.log(mass)


@helper
def _predict(likelihoods: Floats, scratch: _Scratch) -> None:
    """Each track's evidence for each model, under the distribution learned so far."""
    predicted = scratch.mixed
    for cell in range(len(predicted)):
        value = spread(0.0)
        for k in range(len(_SHAPES)):
            value += load(scratch.weights, k) * load(scratch.masses, (cell, k))
        predicted[cell] = total(value)
    for track in range(len(likelihoods)):
        for model in range(len(scratch.shares)):
            value = spread(0.0)
            for cell in range(0, len(predicted), WIDTH):
                value += load(predicted, cell) * load(likelihoods, (track, model, cell))
            scratch.evidences[model, track] = total(value) + _FLOOR


@jit
def _update_shares(evidences: Floats, n_tracks: int, shares: Floats) -> None:
    """Steps of EM. `evidences` is per model and track, padded with zeros to whole vectors."""
    n_models = len(shares)
    counts = np.empty((n_models, WIDTH))
    for _ in range(_EM_STEPS):
        for model in range(n_models):
            store(counts, model, 0.0)
        for first in range(0, evidences.shape[1], WIDTH):
            mixed = spread(1e-300)
            for model in range(n_models):
                mixed += shares[model] * load(evidences, (model, first))
            inverse = 1.0 / mixed
            for model in range(n_models):
                store(
                    counts, model, load(counts, model) + load(evidences, (model, first)) * inverse
                )
        for model in range(n_models):
            shares[model] = (shares[model] * total(load(counts, model)) + 1) / (n_tracks + n_models)
