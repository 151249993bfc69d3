"""P(d|M) and the reported quantiles against brute-force quadrature."""

from dataclasses import replace

import numpy as np
import pytest

import bard
from bard.evidence.fit import Request, fit
from benchmarks import throughput
from benchmarks.exactness import (
    FILMINGS,
    SETTINGS,
    against_brute_force,
    evidence_errors,
    quantile_errors,
)
from benchmarks.reference.cases import FRAME_INTERVAL, SIGMA, Filming
from benchmarks.reference.evidence import brute_force
from benchmarks.reference.gaussian import split
from benchmarks.reference.motions import drifts, motion_of

TOLERANCE = 0.05
QUANTILE_TOLERANCE = 0.1  # Of the width of the 95% interval.

both_likelihoods = pytest.mark.parametrize("likelihood", ["exact", "msd"])


def tracks_of(model, n_points=30, count=1, filming="plain"):
    motion, filming = motion_of(model), FILMINGS.get(filming, filming)
    values = {"D": 0.2, "K": 0.1, "alpha": 0.7, "persistence": 0.1, "sigma": SIGMA}
    values |= {"radius": 0.3} if motion.radius_coefficient else {}
    values |= {"velocity": [1.0, -0.5, 0.7][: filming.dim]} if drifts(model) else {}
    return filming.record([(model, values)] * count, n_points, np.random.default_rng(0))


def assert_agrees(errors):
    assert len(errors)
    assert (errors["evidence"].abs() < TOLERANCE).all(), errors
    assert (quantile_errors(errors) < QUANTILE_TOLERANCE).all(), errors


@both_likelihoods
@pytest.mark.parametrize("setting", SETTINGS[1:])
@pytest.mark.parametrize("n_points", [4, 40])
def test_default_models(n_points, setting, likelihood):
    assert_agrees(evidence_errors(setting, likelihood, Filming(), n_points, 1, seed=n_points))


@both_likelihoods
@pytest.mark.parametrize("filming", list(FILMINGS)[1:])
def test_cameras(filming, likelihood):
    assert_agrees(evidence_errors("known error", likelihood, FILMINGS[filming], 25, 1, seed=1))


@pytest.mark.parametrize("n_points", [4, 10])
@pytest.mark.parametrize("priors", [{}, {"sigma": SIGMA}], ids=["free error", "known error"])
def test_drift_where_the_axes_have_different_errors(priors, n_points):
    tracks = tracks_of("directed", n_points, 3, Filming(point_errors=True))
    tracks = replace(tracks, precision=tracks.precision * [1, 3])
    assert_agrees(against_brute_force(tracks, ["directed"], priors))


def test_stated_radius_with_uneven_times_and_touching_exposures():
    """A wide prior reaches relaxations far faster than a step, which are the hardest to fit."""
    assert_agrees(evidence_errors("stated priors", "exact", Filming(uneven=True), 10, 2, seed=52))


def test_learned_error():
    tracks = tracks_of("directed", count=8)
    [camera] = bard.analyze(tracks).cameras.values()
    assert camera.sigma_source == "learned"
    assert_agrees(against_brute_force(tracks, ["brownian", "confined", "directed"]))


@both_likelihoods
@pytest.mark.parametrize("model", ["anomalous", "confined", "directed"])
def test_long_track(model, likelihood):
    assert_agrees(against_brute_force(tracks_of(model, 300), [model], likelihood=likelihood))


@both_likelihoods
@pytest.mark.parametrize(("parameter", "size"), [("D", 0.2), ("sigma", SIGMA), ("speed", 1.0)])
@pytest.mark.parametrize(
    "prior",
    [
        lambda size: bard.Uniform(0, 2 * size),
        lambda size: bard.LogUniform(size / 10, size),
        lambda size: bard.Normal(size, size / 2),
        lambda size: bard.LogNormal(size, 0.1),
        lambda size: bard.Gamma(3, size),
        lambda size: bard.Exponential(size),
        bard.Fixed,
    ],
    ids=["uniform", "log-uniform", "normal", "log-normal", "gamma", "exponential", "fixed"],
)
def test_each_kind_of_prior(prior, parameter, size, likelihood):
    priors = {"D": bard.LogUniform(0.01, 10), "sigma": SIGMA, parameter: prior(size)}
    assert_agrees(against_brute_force(tracks_of("directed"), ["directed"], priors, likelihood))


@both_likelihoods
@pytest.mark.parametrize(
    ("model", "priors"),
    [
        ("brownian", {"sigma": 0}),
        ("brownian", {"D": 0.2}),
        ("anomalous", {"alpha": 0.5}),
        ("anomalous", {"K": 0.1}),
        ("anomalous", {"D": bard.Gamma(2, 0.2), "alpha": bard.Normal(0.8, 0.3)}),
        ("anomalous", {"K": 0.1, "alpha": 0.7, "sigma": SIGMA}),
        ("confined", {"radius": 0.3}),
        ("confined", {"radius": 0.3, "sigma": SIGMA}),
        ("confined", {"radius": 0.3, "D": 0.2}),
        ("confined", {"radius": 0.3, "D": bard.LogNormal(0.2, 1)}),
        ("confined", {"radius": bard.Uniform(0.1, 1), "D": 0.2}),
        ("confined", {"radius": bard.Uniform(0.1, 1)}),
        ("confined", {"radius": bard.LogNormal(0.3, 0.1), "sigma": bard.Gamma(9, SIGMA / 9)}),
        ("confined", {"relaxation_time": bard.Exponential(0.2)}),
        ("tethered", {}),
        ("tethered", {"radius": bard.LogUniform(0.1, 1), "sigma": SIGMA}),
        ("persistent", {}),
        ("immobile+drift", {}),
        ("anomalous+drift", {"sigma": SIGMA}),
        ("confined+drift", {"sigma": SIGMA, "speed": bard.Exponential(1)}),
    ],
    ids=str,
)
def test_stated_priors_and_other_models(model, priors, likelihood):
    assert_agrees(against_brute_force(tracks_of(model), [model], priors, likelihood))


@pytest.mark.parametrize(
    "velocity", [bard.Uniform(-2, 2), bard.Normal(0, 1), [1.0, bard.Normal(-1, 0.5)]], ids=str
)
def test_priors_on_velocity(velocity):
    errors = against_brute_force(tracks_of("directed"), ["directed"], {"velocity": velocity})
    assert_agrees(errors.drop(columns="speed"))
    # Here the speed is not integrated over: its marginal comes from three cumulants.
    assert errors["speed"].item() < 0.15


def test_with_every_parameter_fixed_the_evidence_is_the_likelihood():
    tracks, values = tracks_of("confined", count=3), {"D": 0.2, "radius": 0.3, "sigma": SIGMA}
    found = bard.analyze(tracks, "confined", values).table["log_evidence_confined"].to_numpy()
    assert found == pytest.approx(bard.log_likelihood(tracks, "confined", **values), abs=TOLERANCE)


def test_control_a_prior_that_is_a_little_wider_is_noticed():
    tracks = tracks_of("brownian")
    table = bard.analyze(tracks, "brownian", {"D": bard.Uniform(0, 1.0)}).table
    [track] = split(tracks, FRAME_INTERVAL)
    other = brute_force(track, "brownian", {"D": bard.Uniform(0, 1.1)})
    difference = table["log_evidence_brownian"].item() - other.log_evidence
    assert difference > TOLERANCE
    assert difference == pytest.approx(np.log(1.1), abs=0.01)


@pytest.mark.parametrize("error", [None, 0.08], ids=["learned error", "known error"])
def test_a_narrow_prior_far_from_the_data_is_not_missed(error):
    """In the log, a normal prior is a spike beside a plateau. More nodes must change nothing."""
    tracks = throughput.tracks_of(throughput.Case(), 6120, seed=3)
    priors = {"D": bard.Normal(1e-3, 1e-4)}
    result = bard.analyze(tracks, ["anomalous", "confined"], priors, None, error, exposure=0.03)
    [file] = result.files.values()
    rows = np.flatnonzero(file.status == "ok")
    for name, plan in file.plans.items():
        [finer] = fit(file.data, rows, [plan], Request((), effort=2))
        found = result.table[f"log_evidence_{name}"].to_numpy()[rows]
        assert found == pytest.approx(finer.log_evidence, abs=TOLERANCE)
