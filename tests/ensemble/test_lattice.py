"""The population's likelihood, cell by cell, against the dense Gaussian and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import bard
from bard.ensemble.blocks import ERROR_CELLS, Priors
from bard.ensemble.census import members_of, take_census
from bard.ensemble.hierarchy import Hierarchy
from bard.ensemble.kinds import Kinds
from bard.ensemble.sampler import Likelihood, draw_weights
from bard.ensemble.scores import Guess, Totals, pieces_among
from benchmarks.mixture import standard_mixture
from benchmarks.reference import gaussian


def prepared(tracks, **options):
    result = bard.analyze(tracks, **options)
    [(name, file)] = result.files.items()
    kinds = Kinds.of(result.models, take_census(result.files.items()).scales, 0.2)
    return kinds, next(pieces_among(name, file, kinds, members_of(file)))


def at_cell(piece, kind, d, error):
    """ln L of each track, where the population is that one cell."""
    kinds = piece.block.kinds
    densities = np.zeros((len(kinds), len(kinds.log_diffusions)))
    densities[kind, d] = 1.0
    priors = Priors(
        np.eye(len(kinds))[kind], densities, np.eye(ERROR_CELLS)[error], piece.camera.exposure
    )
    return piece.block.posterior(priors).log_likelihood


def dense(track, kinds, kind, D, sigma):
    model, shape = kinds.models[kinds.family[kind]], kinds.shape[kind]
    if model.name == "directed":
        return drifting(track, D, sigma, kinds.speed[kind] * D**0.5)
    values = {
        "immobile": {},
        "brownian": {"D": D},
        "anomalous": {"K": D * 0.03 ** (1 - shape), "alpha": shape},
        "confined": {"D": D, "radius": (special.jnp_zeros(1, 1)[0] ** 2 * D * shape) ** 0.5},
    }[model.name]
    return gaussian.log_likelihood(track, model.name, sigma=sigma, **values)


def drifting(track, D, sigma, speed):
    """Over velocities of any direction, scattered by a fifth of the speed on each axis."""
    axis = np.linspace(-2, 2, 21) * speed
    velocities = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    size, spread = np.hypot(*velocities.T), 0.2 * speed
    weights = stats.norm.pdf(size, speed, spread) * special.i0e(size * speed / spread**2)
    logs = [
        gaussian.log_likelihood(track, "directed", D=D, sigma=sigma, velocity=velocity)
        for velocity in velocities
    ]
    return special.logsumexp(logs, b=weights / weights.sum())


@pytest.mark.parametrize("n_points", [2, 9])
def test_cells_match_the_dense_gaussian(n_points):
    tracks = bard.simulate("brownian", 2, n_points, D=0.02, sigma=0.02, missing=0.2, seed=3)
    kinds, piece = prepared(tracks, localization_error=0.02)
    d = np.abs(kinds.log_diffusions - np.log(0.02)).argmin()
    error = ERROR_CELLS // 2 + 1
    D, sigma = np.exp(kinds.log_diffusions[d]), np.exp(piece.camera.log_variances[error] / 2)
    first = gaussian.split(tracks, 0.03, 1.0)[piece.block.members[0]]
    for kind in [0, 1, *range(2, len(kinds) - 5, 4)]:
        expected = dense(first, kinds, kind, D, sigma)
        assert at_cell(piece, kind, d, error)[0] == pytest.approx(expected, abs=0.02), kind


def test_a_long_track_keeps_its_evidence_on_the_lattice():
    """Its likelihood is narrower than a cell, and is widened so as not to fall between them."""
    tracks = bard.simulate("brownian", 3, 300, D=0.05, sigma=0.02)
    kinds, piece = prepared(tracks, models="brownian", localization_error=0.02)
    logs, errors = kinds.log_diffusions, slice(ERROR_CELLS // 2 - 5, ERROR_CELLS // 2 + 6)
    weights = np.zeros(ERROR_CELLS)
    weights[errors] = 1 / 11
    found = piece.block.posterior(
        Priors(np.ones(1), np.full((1, len(logs)), 1 / len(logs)), weights, 1.0)
    ).log_likelihood
    variances = np.exp(piece.camera.log_variances[errors][[0, -1]] + [-0.175, 0.175])
    priors = {"D": bard.LogUniform(*np.exp(logs[[0, -1]] + [-0.175, 0.175]))}
    exact = bard.analyze(tracks, "brownian", priors, None, bard.LogUniform(*variances**0.5))
    assert found == pytest.approx(exact.table["log_evidence_brownian"].to_numpy(), abs=0.1)


def test_scores_are_the_slopes_of_the_likelihood():
    kinds, piece = prepared(standard_mixture(60, 8, seed=0, exposure=0.5)[0])
    piece = piece._replace(camera=piece.camera._replace(exposure=0.6))
    hierarchy, rng = Hierarchy(kinds, [piece.file]), np.random.default_rng(0)
    guess = Guess(hierarchy, rng.dirichlet(np.ones(len(kinds))), rng.normal(0, 0.1, len(hierarchy)))
    totals, _ = Totals.of(guess, piece)
    start = np.append(guess.weights, guess.coefficients)
    camera = len(kinds) + hierarchy.n_diffusion
    for index in [0, 5, len(kinds) - 1, len(kinds) + 9, camera - 1, camera, camera + 1, camera + 2]:
        moved = start + 1e-6 * np.eye(len(start))[index]
        other = replace(guess, weights=moved[: len(kinds)], coefficients=moved[len(kinds) :])
        slope = (Totals.of(other, piece)[0].log_likelihood - totals.log_likelihood) / 1e-6
        assert totals.scores[index] == pytest.approx(slope, rel=1e-3, abs=1e-3), index


def test_sampler_gives_the_dirichlet_posterior_of_decisive_tracks():
    kinds, _ = prepared(standard_mixture(20, 20, seed=0)[0])
    counts = np.array([10, 25, 0, 5, 60])
    centre = ((counts + 0.5) / kinds.in_label.sum(axis=1))[kinds.label]
    centre /= centre.sum()
    rows = np.repeat(kinds.in_label / (kinds.in_label @ centre)[:, None], counts, axis=0)
    flat = np.zeros(len(kinds)), np.zeros((len(kinds), len(kinds)))
    likelihood = Likelihood(centre, *flat, rows, np.ones(len(rows)), 1.0)
    draws = draw_weights(kinds, likelihood, np.random.default_rng(0)) @ kinds.in_label.T
    exact = stats.dirichlet(counts + 0.5)
    assert draws.mean(axis=0) == pytest.approx(exact.mean(), abs=0.006)
    assert draws.std(axis=0) == pytest.approx(exact.var() ** 0.5, rel=0.15)
