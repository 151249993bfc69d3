import numpy as np
import pandas as pd
import pytest

import bard
from bard.models import BUILT_IN
from benchmarks.accuracy import beads, ranked_mixture, scores, slow_brownian

CLEAR_CASES = {
    "immobile": {},
    "brownian": {"D": 0.2},
    "anomalous": {"K": 0.1, "alpha": 1.5},
    "confined": {"D": 0.2, "radius": 0.3},
    "tethered": {"D": 0.2, "radius": 0.2},
    "directed": {"D": 0.05, "speed": 1.0},
    "tethered+drift": {"D": 0.2, "radius": 0.2, "speed": 1.0},
}


@pytest.fixture(scope="module")
def tracks():
    return bard.simulate("confined", 12, 60, D=0.2, radius=0.3)


@pytest.fixture(scope="module")
def result(tracks):
    return bard.analyze(tracks)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("model", CLEAR_CASES)
def test_each_model_is_found_with_its_parameters(model, dim):
    truth = CLEAR_CASES[model]
    tracks = bard.simulate(model, 24, 300, dim=dim, **truth)
    table = bard.analyze(tracks, {model, "immobile", "brownian", "anomalous"}).table
    assert (table["best_model"] == model).mean() > 0.6
    for name, value in truth.items():
        low, high = table[f"{model}_{name}_lo"], table[f"{model}_{name}_hi"]
        assert ((low < value) & (value < high)).mean() > 0.75
        assert (high / low).median() < 10


def test_every_built_in_model_has_a_case():
    assert set(BUILT_IN) <= set(CLEAR_CASES)


def test_accuracy_on_the_standard_mixture():
    figures = scores(ranked_mixture(1000, 100, range(1)))
    assert figures["right"] > 0.75
    assert figures["wrong_when_confident"] < 0.05
    assert slow_brownian(200) > 0.7


def test_probabilities_follow_from_evidences_and_model_priors(tracks, result):
    weights = dict(zip(result.model_priors, [1, 6, 1, 2, 0], strict=True))
    weighted = bard.analyze(tracks, model_priors=weights)
    table = weighted.table
    np.testing.assert_allclose(table.filter(regex="^p_").sum(axis=1), 1)
    assert (table["p_directed"] == 0).all()
    odds = table["p_confined"] / table["p_brownian"]
    np.testing.assert_allclose(weighted.posterior_odds("confined", "brownian"), odds)
    np.testing.assert_allclose(result.bayes_factor("confined", "brownian"), 3 * odds)


def test_verdict_needs_three_quarters():
    table = bard.analyze(bard.simulate("confined", 200, 30, D=0.2, radius=0.3)).table
    sure = table.filter(regex="^p_").max(axis=1) >= 0.75
    fits = table["verdict"] != "none_fits"
    assert 0 < sure.mean() < 1
    assert (
        table["verdict"][fits].tolist()
        == table["best_model"].where(sure, "undecided")[fits].tolist()
    )


def test_tracks_that_cannot_be_ranked_keep_their_rows():
    walk = [0.0, 0.3, 0.1, 0.6, 0.4, 0.9]
    rows = pd.DataFrame(
        {
            "track_id": ["fine"] * 6 + ["one", *["short"] * 3] + ["still"] * 5,
            "frame": [*range(6), 0, *range(3), *range(5)],
            "x": [*walk, 1, *walk[:3], *[2.0] * 5],
        }
    )
    table = bard.analyze(rows).table
    assert table["status"].tolist() == ["ok", "too short", "too short", "no movement"]
    assert table["p_brownian"].notna().tolist() == [True, False, False, False]


def test_ready_made_curves_rank_like_their_tracks(tracks):
    options = {"likelihood": "msd", "localization_error": 0.02}
    direct, from_curves = (
        bard.analyze(source, **options).table.filter(regex="^p_")
        for source in (tracks, bard.msd(tracks))
    )
    np.testing.assert_allclose(from_curves, direct, atol=1e-3)


def test_a_result_reports_priors_and_units(result):
    [priors] = result.priors.values()
    assert priors["anomalous"]["alpha"] == "Uniform(low=0.1, high=1.9)"
    assert result.units["confined_D"] == "µm²/s"


def test_d_is_an_upper_limit_only_where_no_motion_shows(result):
    still = bard.analyze(bard.simulate("immobile", 30, 60)).table
    assert still["brownian_D_is_upper_limit"].mean() > 0.8
    assert not result.table["brownian_D_is_upper_limit"].any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"models": ["levy"]}, "unknown model"),
        ({"models": ["brownian", "brownian"]}, "only once"),
        ({"likelihood": "fast"}, "'exact' or 'msd'"),
        ({"workers": 0}, "workers"),
        ({"model_priors": {"brownian": 1}}, "one weight for each"),
        ({"localization_error": -1}, "localization_error"),
        ({"exposure": 1.0}, "exposure"),
        ({"models": bard.Model("ballistic", lambda tau, shape, dim: tau**3)}, "tau\\^2"),
    ],
)
def test_bad_options_name_their_cause(tracks, options, cause):
    with pytest.raises(bard.BardError, match=cause):
        bard.analyze(tracks, **options)


def test_beads_in_water_are_brownian(real_data):
    figures = beads(real_data)
    assert figures["commonest"] == "brownian"
    assert figures["confidently_other"] <= 0.05
    assert 0.28 < figures["median_D"] < 0.46


@pytest.mark.parametrize("folder", ["trackmate_csv_v7", "quot_saspt_csv"])
def test_real_files_are_ranked(real_data, folder):
    for path in (real_data / folder).glob("*.csv"):
        status = bard.analyze(path).table["status"]
        assert (status == "ok").any()
        assert "numerical failure" not in set(status)
