import numpy as np
import pytest

import bard
from bard.models import ANOMALOUS
from bard.sensitivity import stretched_prior
from bard.tracks import concatenate
from benchmarks.checks import faulty
from benchmarks.mixture import standard_mixture


def test_it_matches_an_analysis_under_the_other_priors():
    tracks = standard_mixture(60, 30, 0)[0]
    options = {"models": ["brownian", "confined", "directed"], "localization_error": 0.3}

    def analysed(factor):
        ranges = {"D": (0.01, 100), "radius": (0.3, 300), "speed": (0.02, 20)}
        priors = {k: bard.LogUniform(a / factor, b * factor) for k, (a, b) in ranges.items()}
        return bard.analyze(tracks, priors=priors, **options)

    result = analysed(1)
    found, shifts = bard.prior_sensitivity(result), []
    for column, factor in [("verdict_wider", 4), ("verdict_narrower", 1 / 4)]:
        other = analysed(factor).table
        assert found[column].tolist() == other["verdict"].tolist()
        shifts.append(
            (other.filter(regex="^p_") - result.table.filter(regex="^p_")).abs().max(axis=1)
        )
    np.testing.assert_allclose(found["largest_shift"], np.maximum(*shifts), atol=1e-6)
    assert found["changes"].tolist() == (found.filter(like="verdict").nunique(axis=1) > 1).tolist()
    assert 0 < found["changes"].mean() < 1


@pytest.mark.parametrize("model", ["brownian", "anomalous", "confined", "directed"])
def test_each_default_range_is_moved(model):
    result = bard.analyze(bard.simulate("brownian", 20, 12, D=0.002), models=["immobile", model])
    small, large = (bard.prior_sensitivity(result, f)["largest_shift"].max() for f in (1.001, 4))
    assert small < 0.005
    assert large > 0.02


def test_clear_tracks_keep_their_verdict():
    result = bard.analyze(bard.simulate("directed", 10, 200, speed=5))
    found = bard.prior_sensitivity(result)
    assert not found[["changes", "reverses"]].any(axis=None)


@pytest.mark.parametrize("likelihood", ["exact", "msd"])
def test_rows_follow_the_table_over_files_misfits_and_short_tracks(likelihood):
    tracks = concatenate([faulty("D rises tenfold", 4), bard.simulate("confined", 3, [2, 40, 40])])
    result = bard.analyze(tracks, likelihood=likelihood)
    found = bard.prior_sensitivity(result)
    assert found[["file", "track_id"]].equals(result.table[["file", "track_id"]])
    assert (found["verdict_wider"][:4] == "none_fits").all()
    assert found["verdict_narrower"].isna().tolist() == [False] * 4 + [True, False, False]
    assert not found["changes"][:5].any()


@pytest.mark.parametrize(
    "prior",
    [
        bard.Uniform(0, 2),
        bard.Uniform(0.5, 0.6),
        bard.LogUniform(1, 1.5),
        bard.Normal(1, 0.1),
        bard.LogNormal(1, 0.5),
        bard.Gamma(3, 0.2),
        bard.Exponential(1),
    ],
    ids=str,
)
def test_every_distribution_widens_and_narrows(prior):
    def middle_half(each):
        x = np.geomspace(1e-4, 1e3, 4000)
        return np.ptp(np.interp([0.25, 0.75], [each.cdf(v) for v in x], x))

    narrow, wide = (middle_half(stretched_prior(prior, factor)) for factor in (0.25, 4))
    assert narrow < middle_half(prior) < wide


def test_a_bounded_shape_stays_inside_and_a_fixed_value_stays():
    wide = stretched_prior(bard.Uniform(0.1, 1.9), 4, ANOMALOUS.shape)
    assert 0 < wide.low < 0.1 < 1.9 < wide.high < 2
    assert stretched_prior(bard.Uniform(0, 2), 4, ANOMALOUS.shape) == bard.Uniform(0, 2)
    assert stretched_prior(bard.Fixed(1.0), 4) == bard.Fixed(1.0)


@pytest.mark.parametrize("factor", [1, 0.5, "wide", np.nan, 1e9])
def test_a_bad_factor_is_named(factor):
    with pytest.raises(bard.BardError, match="factor"):
        bard.prior_sensitivity(bard.analyze(bard.simulate("brownian", 2)), factor)
