"""One track's marginal densities, and the intervals in the table."""

import numpy as np
import pytest
from scipy import integrate, stats

import bard
from benchmarks.exactness import STATED
from benchmarks.reference.cases import FRAME_INTERVAL
from benchmarks.reference.evidence import brute_force
from benchmarks.reference.gaussian import split
from tests.test_evidence import tracks_of


def cumulative(marginal):
    return integrate.cumulative_trapezoid(marginal["density"], marginal["value"], initial=0)


@pytest.mark.parametrize("likelihood", ["exact", "msd"])
@pytest.mark.parametrize("priors", [{}, STATED], ids=["default", "stated"])
@pytest.mark.parametrize("model", ["immobile", "brownian", "anomalous", "confined", "directed"])
def test_marginals_match_brute_force(model, priors, likelihood):
    tracks = tracks_of(model)
    marginals = bard.analyze(tracks, model, priors, likelihood=likelihood).posterior(0, model)
    [track] = split(tracks, FRAME_INTERVAL)
    exact = brute_force(track, model, priors, likelihood=likelihood, refinement=2)
    assert set(marginals) == set(exact.marginals)
    for name, marginal in marginals.items():
        assert (marginal["density"] >= 0).all()
        assert cumulative(marginal)[-1] == pytest.approx(1)
        assert cumulative(marginal) == pytest.approx(exact.cdf(name, marginal["value"]), abs=0.03)


@pytest.mark.parametrize("n_points", [4, 30, 3000])
def test_without_error_or_blur_d_is_inverse_gamma(n_points):
    tracks = bard.simulate("brownian", 1, n_points, D=0.2, sigma=0.0, exposure=0.0)
    result = bard.analyze(tracks, "brownian", {"D": bard.LogUniform(1e-6, 1e6), "sigma": 0})
    squares = np.sum(np.diff(tracks.positions, axis=0) ** 2)
    exact = stats.invgamma(n_points - 1, scale=squares / (4 * tracks.recordings[0].frame_interval))
    low, median, high = (result.table[f"brownian_D{end}"].item() for end in ("_lo", "", "_hi"))
    assert exact.cdf(median) == pytest.approx(0.5, abs=0.02)
    assert exact.cdf([low, high]) == pytest.approx([0.025, 0.975], abs=0.005)
    marginal = result.posterior(0, "brownian")["D"]
    assert cumulative(marginal) == pytest.approx(exact.cdf(marginal["value"]), abs=0.01)


def test_fixed_parameters_have_no_marginal_and_no_width():
    result = bard.analyze(tracks_of("confined"), "confined", {"radius": 0.3, "sigma": 0.03})
    assert set(result.posterior(0, "confined")) == {"D"}
    assert (result.table.filter(like="confined_radius") == 0.3).all(axis=None)


def test_intervals_and_marginals_stay_within_the_prior():
    priors = {"alpha": bard.Uniform(1.0, 1.5)}
    result = bard.analyze(tracks_of("anomalous", 200), "anomalous", priors)
    assert result.table.filter(like="anomalous_alpha").iloc[0].between(1.0, 1.5).all()
    assert result.posterior(0, "anomalous")["alpha"]["value"].between(1.0, 1.5).all()


def test_what_was_not_ranked_has_no_posterior():
    result = bard.analyze(bard.simulate("brownian", 2, [3, 20]), "brownian")
    with pytest.raises(bard.BardError, match="too short"):
        result.posterior(0, "brownian")
    with pytest.raises(bard.BardError, match="no track 7"):
        result.posterior(7, "brownian")
    with pytest.raises(bard.BardError, match="not ranked"):
        result.posterior(1, "confined")
