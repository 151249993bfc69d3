import numpy as np
import pandas as pd
import pytest
from scipy import special

import bard
from bard.calibration import _best_ratio
from bard.calibration.error_likelihood import CELLS, error_likelihoods
from bard.calibration.marginal import KINDS
from bard.evidence.fit import Request, fit
from bard.evidence.plan import Plan
from bard.likelihood.steps import Steps
from benchmarks.accuracy import untold
from benchmarks.mixture import standard_mixture


def camera_of(tracks, **options):
    [camera] = bard.analyze(tracks, "brownian", **options).cameras.values()
    return camera


@pytest.mark.parametrize("exposure", [0.0, 0.5, 1.0])
def test_error_and_exposure_are_learned(exposure):
    camera = camera_of(standard_mixture(400, 100, 5, exposure)[0])
    assert (camera.sigma_source, camera.exposure_source) == ("learned", "learned")
    assert camera.exposure == pytest.approx(exposure, abs=0.26)
    assert camera.localization_error == pytest.approx(0.3, rel=0.2)


@pytest.mark.parametrize("ratio", [0.5, 3.0])
def test_axial_error_is_learned(ratio):
    tracks = bard.simulate("brownian", 150, 50, dim=3, D=0.02, sigma=0.03, sigma_z=0.03 * ratio)
    assert camera_of(tracks).axial_ratio == pytest.approx(ratio, rel=0.15)


def test_little_data_leaves_the_error_free():
    assert camera_of(untold(bard.simulate("brownian", 3, 20))).sigma_source == "free"


def test_stated_values_are_used():
    result = bard.analyze(bard.simulate("brownian", 20, 30), localization_error=0.02, exposure=0.01)
    [camera] = result.cameras.values()
    assert (camera.exposure, camera.exposure_source) == (0.01, "stated")
    np.testing.assert_array_equal(result.table["confined_sigma"], 0.02)


def test_each_file_has_its_own_camera_unless_shared():
    parts = [
        bard.simulate("brownian", 100, 40, seed, D=0.01, sigma=sigma).to_frame().assign(file=name)
        for seed, (name, sigma) in enumerate({"sharp": 0.02, "noisy": 0.06}.items())
    ]
    own, shared = (
        bard.analyze(pd.concat(parts), "brownian", share_camera=share).cameras
        for share in (False, True)
    )
    assert own["sharp"].localization_error == pytest.approx(0.02, rel=0.15)
    assert own["noisy"].localization_error == pytest.approx(0.06, rel=0.15)
    assert shared["sharp"].sigma == shared["noisy"].sigma


@pytest.mark.parametrize("share", [0.0, 1.0])
@pytest.mark.parametrize("model", ["brownian", "directed"])
def test_equal_errors_do_not_mislead_the_exposure(model, share):
    # Blur is told from error by how it grows with D, so D must vary.
    D = np.geomspace(0.02, 0.2, 200)
    tracks = bard.simulate(model, 200, 100, D=D, exposure=0.03 * share, sigma=0.03)
    camera = camera_of(untold(tracks))
    assert camera.exposure / 0.03 == pytest.approx(share, abs=0.26)
    assert camera.localization_error == pytest.approx(0.03, rel=0.15)


@pytest.mark.parametrize(("n_points", "missing"), [(8, 0.0), (30, 0.2), (120, 0.0)])
def test_fixed_nodes_agree_with_the_adaptive_integral(n_points, missing):
    tracks = bard.load(standard_mixture(60, n_points, 2, missing=missing)[0], frame_interval=0.02)
    steps = Steps.of(tracks).with_camera(0.5, 1.0)
    members = np.flatnonzero(steps.status == "ok")
    log_variances = np.linspace(-14, 6, CELLS)
    scales, evidences, likelihoods = error_likelihoods(steps, members, log_variances)
    # In the order of the fixed nodes' kinds.
    plans = [Plan(KINDS[k]) for k in (0, 1, 3, 4, 5, 2)]
    fits = fit(steps, members, plans, Request(("sigma",)))
    exact = special.softmax([each.log_evidence for each in fits], axis=0).T
    errors = np.abs(evidences / evidences.sum(axis=1, keepdims=True) - exact).max(axis=1)
    assert errors.mean() < 0.06

    # Where the Brownian model pins sigma down, the two medians agree.
    median, low, high = 2 * fits[1].quantiles[:, 0].T
    below = np.cumsum(likelihoods[:, 1], axis=1) / evidences[:, 1:2]
    cell = log_variances[1] - log_variances[0]
    own = np.array([np.interp(0.5, row, log_variances + cell / 2) for row in below])
    sharp = (high - low < 3) & (exact[:, 1] > 0.01)
    assert np.isfinite(scales).all()
    np.testing.assert_allclose(own[sharp], median[sharp], atol=0.15)


@pytest.mark.parametrize("peak", [0.05, 0.3, 1.3, 2.5, 9.0, 60.0])
def test_the_search_for_the_axial_ratio_finds_a_lopsided_peak(peak):
    def score(ratio):
        return -2000 * (np.log(ratio / peak) + peak / ratio)

    assert _best_ratio(score, 1.0, 0.8) == pytest.approx(np.clip(peak, 1 / 8, 32), rel=0.04)


def test_files_with_different_frame_intervals_share_their_modes(monkeypatch):
    tracks = standard_mixture(40, 20, 0)[0]
    bard.analyze(bard.load(tracks, frame_interval=0.03))
    monkeypatch.setattr("bard.likelihood.grid.fit_modes", None)
    table = bard.analyze(bard.load(tracks, frame_interval=0.030017)).table
    assert (table["status"] == "ok").all()
