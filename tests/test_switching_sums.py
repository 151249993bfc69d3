"""The pieces of the sum over partitions, each against a slower way."""

from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.special import logsumexp

import bard
from bard.evidence.fit import Request
from bard.likelihood.exact import tabulate
from bard.likelihood.grid import Grid
from bard.switching.group import Sweeps, groups
from bard.switching.inference import independent
from bard.switching.partitions import change_priors
from bard.switching.pooling import Pool
from bard.switching.posterior import summarise
from bard.switching.stretches import Stretches
from benchmarks.mixture import standard_mixture
from benchmarks.switching import against_exact, exhaustive
from benchmarks.switching_tracks import one_change, run_and_pause


def prepared(tracks, **options):
    [file] = bard.analyze(tracks, **options).files.values()
    [group] = groups(file.steps, np.arange(len(tracks)))
    return group, file.plans


def grid_for(group, plan):
    sampling = group.steps.sampling
    return Grid(plan.model, sampling, *group.size, plan.box(sampling, group.size[1]))


@pytest.mark.parametrize("model", ["immobile", "anomalous", "directed", "confined+drift"])
@pytest.mark.parametrize("plain", [True, False])
def test_prefixes_and_suffixes_match_stretches_swept_alone(model, plain):
    tracks = bard.simulate("directed", 1, 60, dim=3, missing=0.0 if plain else 0.2)
    if not plain:
        errors = np.random.default_rng(0).uniform(0.01, 0.04, tracks.positions.shape)
        tracks = replace(tracks, precision=errors)
    group, plans = prepared(tracks, models=model)
    starts, ends = np.array([[2, 2, 2, 5, 11, 30], [5, 19, 33, 40, 40, 40]])
    grid, sweeps = grid_for(group, plans[model]), Sweeps.of(group, starts, ends)
    assert len(set(sweeps.origins)) == 2
    pieces = group.steps.pieces(starts, ends - starts + 1)
    alone = tabulate(pieces, sweeps.order, grid.covariances, grid.model.drift)
    np.testing.assert_allclose(sweeps.tabulate(grid), alone, rtol=1e-6, atol=1e-6)


def test_a_stretch_has_the_evidence_of_a_track_under_priors_that_do_not_vary():
    options = {
        "models": ["brownian", "anomalous", "confined", "directed"],
        "priors": {
            "D": bard.LogUniform(0.01, 100),
            "speed": bard.LogUniform(0.1, 10),
            "relaxation_time": bard.LogUniform(1, 50),
        },
        "localization_error": 0.3,
        "exposure": 1.0,
    }
    tracks = one_change("directed", 1, 0).tracks
    group, plans = prepared(tracks, **options)
    starts, ends = np.array([[0, 20, 150], [12, 190, 199]])
    found = Stretches(group, list(plans.values())).log_evidences(starts, ends)
    table = bard.analyze(group.steps.pieces(starts, ends - starts + 1).tracks, **options).table
    np.testing.assert_allclose(found, table.filter(like="log_evidence_"), atol=0.05)


def test_bounds_come_from_the_whole_track():
    group, plans = prepared(bard.simulate("brownian", 1, 2000, frame_interval=1.0))
    request = Request(parameters=("relaxation_time",))
    [fit] = Stretches(group, [plans["confined"]]).fit(np.array([0]), np.array([20]), request)
    assert 500 < np.exp(fit.quantiles[0, 0, 2]) < 1000


def test_pooled_blocks_are_exact_for_independent_steps():
    tracks = bard.simulate("directed", 1, 7000, exposure=0.0, sigma=0.0)
    group, plans = prepared(tracks, models="directed", localization_error=0.0)
    grid, starts, ends = (
        grid_for(group, plans["directed"]),
        *np.array([[0, 9, 2048], [6999, 400, 5000]]),
    )
    sweeps = Sweeps.of(group, starts, ends)
    pooled = Pool(group, grid).tabulate(starts, ends)[sweeps.order]
    no_error = grid.covariances.levels[0].argmin()
    np.testing.assert_allclose(
        pooled[..., no_error], sweeps.tabulate(grid)[..., no_error], atol=1e-3
    )


def test_the_sum_over_paths_is_the_sum_over_all_partitions():
    group, plans = prepared(one_change("directed", 1, 3, n_points=15).tracks)
    hypothesis = independent(group, list(plans.values()), np.full(5, 0.2))
    odds, nothing = change_priors(group.n_steps)
    partitions, weights = [], []
    for cuts in (cuts for k in range(4) for cuts in combinations(range(3, 12), k)):
        starts, ends = np.array(list(pairwise([0, *cuts, 14]))).T
        if (ends - starts).min() >= 3:
            evidences = hypothesis.stretches.log_evidences(starts, ends)
            prior = logsumexp(nothing + len(cuts) * odds)
            partitions.append(cuts)
            weights.append(logsumexp(evidences, b=0.2, axis=1).sum() + prior)
    shares = np.exp(weights - logsumexp(weights))
    posterior = summarise(exhaustive(hypothesis))
    assert posterior.log_evidence[0] == pytest.approx(logsumexp(weights))
    assert posterior.p_switch[0] == pytest.approx(1 - shares[0])
    expected = [shares[[point in cuts for cuts in partitions]].sum() for point in range(15)]
    np.testing.assert_allclose(posterior.p_change, expected, atol=1e-9)


@pytest.mark.parametrize(
    "make",
    [
        lambda: standard_mixture(4, 64, 1)[0],
        lambda: one_change("directed", 4, 1, 64).tracks,
        lambda: run_and_pause("slow", 4, 1, 64).tracks,
    ],
    ids=["mixture", "one change", "run and pause"],
)
def test_the_thinned_sum_is_near_the_exact_one(make):
    errors = against_exact(make())
    assert errors["log_evidence_worst"] < 1.0
    assert errors["p_switch_worst"] < 0.1
    assert errors["p_model_mean"] < 0.05
