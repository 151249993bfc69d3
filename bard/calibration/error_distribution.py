"""The distribution of sigma over tracks, from each track's likelihood of sigma under each model."""

import numpy as np
from scipy import special

from bard.priors import InverseGammaVariance
from bard.tracks import Floats

# The greatest shape keeps the distribution wide, so that no track is held to the typical error.
_SHAPES = np.array([0.5, 1.0, 2.0, 3.0])
_CENTRES, _ZOOMS = 24, 3
_OUTLIERS = 1e-3
_EM_STEPS = 12


def model_shares(evidences: Floats, shares: Floats | None = None) -> Floats:
    """The share of each model (columns) that makes the tracks (rows) likeliest."""
    n_tracks, n_models = evidences.shape
    shares = np.full(n_models, 1 / n_models) if shares is None else shares
    for _ in range(_EM_STEPS):
        joint = evidences * shares
        counts = (joint / joint.sum(axis=1, keepdims=True)).sum(axis=0)
        shares = (counts + 1) / (n_tracks + n_models)
    return shares


def learn(likelihoods: Floats, log_variances: Floats) -> tuple[InverseGammaVariance, float]:
    """The distribution for a new track, and the log marginal likelihood.

    `likelihoods` is per track, model and value of ln sigma^2, on an even grid. The uncertainty of
    the distribution's own parameters widens the answer, so that little data claims little.
    """
    cell = log_variances[1] - log_variances[0]
    low, high = log_variances[0] + 2, log_variances[-1]
    shares = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(_ZOOMS):
        grid, spacing = np.linspace(low, high, _CENTRES, retstep=True)
        shapes, centres = np.repeat(_SHAPES, _CENTRES), np.tile(grid, len(_SHAPES))
        log_scales = centres + special.digamma(shapes)
        x = log_scales[:, None] - log_variances
        masses = np.exp(shapes[:, None] * x - np.exp(x) - special.gammaln(shapes)[:, None]) * cell
        masses += _OUTLIERS / len(log_variances)
        # einsum, since BLAS would wake its own threads for a product this small.
        mixed = np.einsum("imk,m->ik", likelihoods, shares)
        log_likelihood = np.log(np.einsum("ik,hk->ih", mixed, masses)).sum(axis=0)
        weights = np.exp(log_likelihood - log_likelihood.max())
        log_marginal = log_likelihood.max() + np.log(weights.sum() * spacing)
        weights /= weights.sum()
        predicted = np.einsum("h,hk->k", weights, masses)
        shares = model_shares(np.einsum("imk,k->im", likelihoods, predicted), shares)
        mean = (weights * centres).sum()
        uncertainty = (weights * (centres - mean) ** 2).sum()
        reach = 4 * np.sqrt(uncertainty) + 1.5 * spacing
        low, high = max(low, mean - reach), min(high, mean + reach)

    variance = uncertainty + (weights * special.polygamma(1, shapes)).sum()
    trials = np.geomspace(_SHAPES.max(), 0.1, 200)
    shape = float(np.interp(variance, special.polygamma(1, trials), trials))
    return InverseGammaVariance(shape, float(np.exp(mean + special.digamma(shape)))), log_marginal
