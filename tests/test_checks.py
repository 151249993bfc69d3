from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

import bard
from bard.checks.innovations import inspect
from bard.checks.statistics import FALSE_ALARMS, critical
from bard.compiled.lanes import WIDTH
from bard.likelihood.grid import camera_modes
from bard.likelihood.steps import Steps
from bard.likelihood.whitening import Covariances
from bard.models import ANOMALOUS
from benchmarks.checks import faulty
from benchmarks.invariance import CHANGES
from benchmarks.mixture import standard_mixture


def share_flagged(tracks, **options):
    return (bard.analyze(tracks, **options).table["verdict"] == "none_fits").mean()


@pytest.mark.parametrize("drift", [False, True])
def test_innovations_are_those_of_the_dense_cholesky_factor(drift):
    tracks = bard.simulate("anomalous", 1, 40, frame_interval=1, exposure=0, missing=0.2)
    steps, alpha, level = Steps.of(tracks), 0.6, 0.4
    lanes = np.full((1, WIDTH), level)
    modes = camera_modes(ANOMALOUS, alpha, steps.sampling, 64, 0.0)
    rows = Covariances.of([modes], lanes, lanes, np.array([WIDTH]))
    found = inspect(steps, np.array([0]), rows, np.array([0]), lanes, drift)

    t = tracks.t
    difference = np.diff(np.eye(len(t)), axis=0)
    covariance = difference @ (level * np.eye(len(t)) - abs(t - t[:, None]) ** alpha) @ difference.T
    factor = np.linalg.cholesky(covariance)
    expected = linalg.solve_triangular(factor, difference @ tracks.positions, lower=True)
    if drift:
        unit = linalg.solve_triangular(factor, np.diff(t), lower=True)
        expected -= np.outer(unit, unit @ expected) / (unit @ unit)
    np.testing.assert_allclose(found.innovations.T, expected, atol=1e-5)
    deviance = expected.size * np.log((expected**2).sum()) + 2 * np.linalg.slogdet(covariance)[1]
    assert found.deviance[0] == pytest.approx(deviance, abs=1e-3)


@pytest.mark.parametrize("freedom", [1.0, 2.0, 3.0, 6.0])
@pytest.mark.parametrize("trials", [1.0, 100.0])
def test_critical_values_are_close_to_the_exact_ones(freedom, trials):
    exact = stats.chi2.isf(FALSE_ALARMS / trials, freedom)
    assert critical.py_func(freedom, trials) == pytest.approx(exact, rel=0.12)


@pytest.mark.parametrize("likelihood", ["exact", "msd"])
@pytest.mark.parametrize(("n_tracks", "n_points"), [(600, 8), (400, 100), (20, 1000)])
def test_tracks_that_follow_a_model_pass(n_tracks, n_points, likelihood):
    tracks = standard_mixture(n_tracks, n_points, 3, missing=0.1)[0]
    assert share_flagged(tracks, likelihood=likelihood) <= 0.02


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_hard_walls_pass(dim):
    radii = np.geomspace(0.03, 0.5, 300)
    assert share_flagged(bard.simulate("confined", 300, 100, dim=dim, radius=radii)) <= 0.02


def test_superdiffusion_is_not_taken_for_runs():
    alphas = np.linspace(1.2, 1.85, 600)
    assert share_flagged(bard.simulate("anomalous", 600, 60, alpha=alphas, sigma=0.005)) <= 0.02


@pytest.mark.parametrize(
    ("fault", "n_points", "words"),
    [
        ("D rises tenfold", 100, "size of the steps"),
        ("D falls tenfold", 100, "size of the steps"),
        ("jump", 100, "wrong link"),
        ("outlier", 100, "outlying point"),
        ("run and pause", 250, "velocity"),
        ("oscillation", 100, "correlation"),
    ],
)
def test_a_fault_is_flagged_and_named(fault, n_points, words):
    result = bard.analyze(faulty(fault, 200, n_points))
    table, [file] = result.table, result.files.values()
    flagged = table["verdict"] == "none_fits"
    assert flagged.mean() >= 0.85
    assert table["misfit"][flagged].str.contains(words).mean() > 0.9
    assert flagged.tolist() == (table["misfit"] != "").tolist() == (~file.fits).tolist()
    assert table["best_model"].isin(result.model_priors).all()


@pytest.mark.parametrize("options", [{"likelihood": "msd"}, {"models": "brownian"}])
def test_a_jump_is_found_however_the_track_was_ranked(options):
    assert share_flagged(faulty("jump", 60), **options) > 0.9


def test_a_jump_is_found_where_the_best_model_bends_to_it():
    tracks = bard.simulate("immobile", 60, 100, sigma=0.02)
    table = bard.analyze(
        replace(tracks, positions=tracks.positions + 0.2 * (tracks.t > 1)[:, None])
    ).table
    assert (table["best_model"] != "immobile").all()
    assert table["misfit"].str.contains("wrong link").all()


@pytest.mark.parametrize(("truth", "asked"), [("confined", "brownian"), ("brownian", "immobile")])
def test_the_only_model_need_not_fit(truth, asked):
    table = bard.analyze(bard.simulate(truth, 10, 1000), models=asked).table
    assert table["misfit"].str.contains("correlation").all()


def test_unequal_axes_are_only_a_note():
    table = bard.analyze(faulty("unequal axes", 200)).table
    assert (table["note"] == "unequal axes").mean() > 0.9
    assert (table["verdict"] == "none_fits").mean() <= 0.03


def test_findings_do_not_depend_on_units_direction_or_workers():
    faults = ["D falls tenfold", "run and pause", "jump", "unequal axes"]
    rows = pd.concat(
        faulty(fault, 15, 40).to_frame().assign(track_id=lambda f, k=k: f["track_id"] + 100 * k)
        for k, fault in enumerate(faults)
    )
    columns = ["verdict", "misfit", "note"]
    before = bard.analyze(rows, workers=1).table[columns]
    assert before["misfit"].nunique() >= 4
    for name in ("length 1e-6", "time 60", "rotation", "shift"):
        pd.testing.assert_frame_equal(
            bard.analyze(CHANGES[name](rows), workers=3).table[columns], before
        )


def test_degenerate_and_unranked_tracks_are_handled():
    line, spike = np.outer(np.arange(30.0), [1, 2]), np.outer(np.arange(30) > 10, [1.0, 0])
    table = bard.analyze([line, spike, np.zeros((30, 2)), line[:2]]).table
    assert "wrong link" in table["misfit"][1]
    assert table["verdict"][2:].isna().all()
    assert (table.loc[2:, ["misfit", "note"]] == "").all(axis=None)


def test_curves_cannot_be_checked():
    result = bard.analyze(bard.msd(faulty("jump", 5)), likelihood="msd")
    assert (result.table["misfit"] == "").all()
    assert all(file.fits.all() for file in result.files.values())
