"""The linear-time likelihood against the dense Gaussian."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bard
from benchmarks.exactness import EXACT_MODELS, FILMINGS, likelihood_error, power_law
from benchmarks.reference import gaussian
from benchmarks.reference.cases import FRAME_INTERVAL, SIGMA, Filming, draw_truth

BROWNIAN = ("brownian", {"D": 0.1, "sigma": SIGMA})


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("filming", FILMINGS.values(), ids=FILMINGS)
@pytest.mark.parametrize("model", EXACT_MODELS)
def test_matches_the_dense_gaussian(model, filming, rng):
    for n_points in (2, 4, 60):
        truth = draw_truth(model, n_points, filming.dim, rng)
        assert abs(likelihood_error(truth, filming, n_points, rng)) < 1e-6


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("radius", [0.5, 1.0, 5.0])
def test_walls_with_uneven_times_and_touching_exposures(dim, radius, rng):
    truth = ("confined", {"D": 3.0, "radius": radius, "sigma": SIGMA})
    assert abs(likelihood_error(truth, Filming(dim, uneven=True), 200, rng)) < 1e-6


def test_modes_too_fast_for_the_kernel_have_stand_ins(rng):
    truth = ("confined", {"D": 3.0, "radius": 0.05, "sigma": SIGMA})
    assert abs(likelihood_error(truth, Filming(1, uneven=True), 200, rng)) < 1e-3


@pytest.mark.parametrize("relaxation_in_frames", [0.03, 0.05, 0.07, 0.1])
def test_fast_modes_cost_no_digits_across_gaps(relaxation_in_frames, rng):
    radius = (3.39 * 30.0 * relaxation_in_frames * FRAME_INTERVAL) ** 0.5
    truth = ("confined", {"D": 30.0, "radius": radius, "sigma": SIGMA})
    assert abs(likelihood_error(truth, Filming(missing=0.1), 300, rng)) < 1e-5


@pytest.mark.parametrize("alpha", [0.2, 0.7, 1.0, 1.8])
@pytest.mark.parametrize(
    ("filming", "n_points"), [("plain", 1000), ("1-D, gaps", 1000), ("3-D, everything", 100)]
)
def test_power_laws(alpha, filming, n_points, rng):
    assert abs(likelihood_error(power_law(alpha, 30), FILMINGS[filming], n_points, rng)) < 0.05


def test_the_reference_has_berglunds_covariance(rng):
    tracks = Filming().record([BROWNIAN], 20, rng)
    [track] = gaussian.split(tracks, FRAME_INTERVAL)
    moved = 2 * 0.1 * FRAME_INTERVAL
    neighbours = np.eye(19, k=1) + np.eye(19, k=-1)
    covariance = (2 * moved / 3 + 2 * SIGMA**2) * np.eye(19) + (moved / 6 - SIGMA**2) * neighbours
    expected = stats.multivariate_normal(cov=covariance).logpdf(track.steps.T).sum()
    assert gaussian.log_likelihood(track, "brownian", **BROWNIAN[1]) == pytest.approx(expected)


def test_control_a_wrong_exposure_is_noticed(rng):
    tracks = Filming().record([BROWNIAN], 60, rng)
    [track] = gaussian.split(tracks, 0.99 * FRAME_INTERVAL)
    [found] = bard.log_likelihood(tracks, "brownian", **BROWNIAN[1])
    assert abs(found - gaussian.log_likelihood(track, "brownian", **BROWNIAN[1])) > 1e-4


@pytest.mark.parametrize("missing", [0.0, 0.2])
def test_tracks_of_many_lengths_in_one_call(missing):
    values = {"D": 0.2, "radius": 0.3, "sigma": 0.02}
    tracks = bard.simulate("confined", 40, [30, 5] * 18 + [2, 3, 9, 70], missing=missing, **values)
    expected = [
        gaussian.log_likelihood(track, "confined", **values)
        for track in gaussian.split(tracks, tracks.recordings[0].exposure)
    ]
    assert bard.log_likelihood(tracks, "confined", **values) == pytest.approx(expected, abs=1e-6)


def test_without_sigma_a_stated_precision_counts_as_it_is(rng):
    tracks = Filming(point_errors=True).record([BROWNIAN], 30, rng)
    [track] = gaussian.split(tracks, FRAME_INTERVAL)
    absolute = replace(track, relative_errors=tracks.precision)
    expected = gaussian.log_likelihood(absolute, "brownian", 1.0, D=0.1)
    assert bard.log_likelihood(tracks, "brownian", D=0.1) == pytest.approx([expected], abs=1e-6)


@pytest.mark.parametrize(
    ("model", "values", "message"),
    [
        ("brownian", {}, "takes D"),
        ("brownian", {"D": -1.0}, "zero or more"),
        ("anomalous", {"K": 1.0, "alpha": 2.0}, "strictly between"),
        ("directed", {"D": 1.0}, "needs velocity"),
        ("immobile", {"sigma": 0.0}, "no density"),
    ],
)
def test_bad_parameters_are_refused(model, values, message):
    with pytest.raises(bard.BardError, match=message):
        bard.log_likelihood(bard.simulate("brownian", 1, 5), model, **values)
