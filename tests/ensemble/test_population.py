"""Populations, learned priors and pooling, on tracks whose truth is known."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bard
from benchmarks.mixture import as_one_file, mixture, standard_mixture
from benchmarks.populations import fractions_of, real_files, two_speeds


@pytest.fixture(scope="module")
def mixed():
    tracks, truth = standard_mixture(600, 100, seed=1)
    return tracks, truth, bard.analyze(tracks, priors="learned")


def test_fractions_and_shapes_of_the_standard_mixture(mixed):
    population = mixed[2].learned_priors
    fractions = population.fractions
    assert list(fractions.columns) == ["fraction", "lo", "hi"]
    assert fractions["fraction"].sum() == pytest.approx(1)
    assert fractions["fraction"].tolist() == pytest.approx([0, 0.25, 0.25, 0.25, 0.25], abs=0.08)
    assert fractions.loc["immobile", "lo"] == 0
    medians = mixed[1].groupby("model").median()
    for name, row in population.parameters.iterrows():
        model, parameter = name.split("_")
        truth = medians.loc[model, "K" if name == "anomalous_D" else parameter]
        assert row["median"] == pytest.approx(truth, rel=0.35), name
    radii = population.shapes["confined_radius"]
    assert radii["fraction"].sum() == pytest.approx(fractions["fraction"]["confined"], abs=0.02)


def test_learned_priors_rank_better_and_stay_honest(mixed):
    tracks, truth, learned = mixed
    right = learned.table["best_model"] == truth["model"]
    plain = bard.analyze(tracks).table
    assert right.mean() > (plain["best_model"] == truth["model"]).mean()
    assert learned.table.filter(regex="^p_").max(axis=1).mean() == pytest.approx(
        right.mean(), abs=0.05
    )
    odds = learned.table["p_confined"] / learned.table["p_brownian"]
    assert learned.posterior_odds("confined", "brownian").tolist() == pytest.approx(odds.tolist())
    assert learned.table["confined_radius"].equals(plain["confined_radius"])


@pytest.mark.parametrize(("model", "n_points"), [("brownian", 10), ("anomalous", 30)])
def test_a_pure_population_is_found_where_counting_fails(model, n_points):
    result = bard.analyze(mixture([model] * 1500, n_points, seed=0)[0])
    assert (result.table["best_model"] == model).mean() < 0.8
    assert bard.population(result).fractions["fraction"][model] > 0.9


def test_two_peaks_of_D():
    peaks = bard.population(bard.analyze(two_speeds(2000, seed=0))).peaks
    assert peaks["D"].tolist() == pytest.approx([0.02, 0.5], rel=0.1)
    assert peaks["fraction"].tolist() == pytest.approx([0.4, 0.6], abs=0.03)


def test_tracks_too_short_to_rank_count_and_single_points_do_not():
    still = bard.simulate("immobile", 300, 3)
    fast = bard.simulate("brownian", 1000, np.resize([1, 2, 3], 1000), D=5.0)
    result = bard.analyze(as_one_file([still, fast]), localization_error=0.02)
    population = bard.population(result)
    assert (result.table["status"] == "too short").all()
    assert (population.n_tracks, population.left_out) == (966, {"one point": 334})
    assert population.fractions["fraction"]["immobile"] == pytest.approx(300 / 966, abs=0.06)
    assert any("cannot tell" in caveat for caveat in population.caveats)


def seen_in_a_slab(D, n_molecules, depth, interval, rng):
    """The lengths of the tracks that molecules leave while they cross the focal slab."""
    box = 6 * depth
    z = rng.uniform(0, box, n_molecules) + np.cumsum(
        rng.normal(0, (2 * D * interval) ** 0.5, (12, n_molecules)), axis=0
    )
    inside = np.pad(z.T % box < depth, [(0, 0), (1, 1)]).ravel()
    edges = np.flatnonzero(np.diff(inside.astype(int)))
    return edges[1::2] - edges[::2]


def test_fractions_by_time_and_of_molecules():
    rng = np.random.default_rng(0)
    lengths = [seen_in_a_slab(D, count, 0.7, 0.01, rng) for D, count in [(0, 1800), (6, 4200)]]
    parts = [
        bard.simulate(model, len(each), each, frame_interval=0.01, sigma=0.03, **values)
        for model, each, values in zip(
            ["immobile", "brownian"], lengths, [{}, {"D": 6.0}], strict=True
        )
    ]
    population = bard.population(bard.analyze(as_one_file(parts)), focal_depth=0.7)
    tracks, steps = np.array([[(n > 1).sum(), (n - 1).sum()] for n in lengths]).T
    tables = population.fractions, population.fractions_by_time, population.fractions_of_molecules
    assert [table["fraction"]["immobile"] for table in tables] == pytest.approx(
        [tracks[0] / tracks.sum(), steps[0] / steps.sum(), 0.3], abs=0.03
    )
    assert [table.columns.name for table in tables] == ["of tracks", "of time", "of molecules"]


def test_reproducible_whatever_the_workers_and_the_unit():
    tracks, _ = standard_mixture(150, 20, seed=2)
    result = bard.analyze(tracks)
    one, two = (bard.population(result, workers=n).fractions for n in (1, 2))
    assert one.equals(two)
    assert not one.equals(bard.population(result, seed=1).fractions)
    scaled = fractions_of(replace(tracks, positions=tracks.positions * 1e-6))
    assert scaled["fraction"].tolist() == pytest.approx(one["fraction"].tolist(), abs=0.04)


def test_it_survives_json(mixed):
    population = mixed[2].learned_priors
    again = bard.Population.from_dict(json.loads(json.dumps(population.to_dict(), allow_nan=False)))
    for name in ("fractions", "fractions_by_time", "diffusion", "peaks", "parameters"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(population, name))
    assert repr(again) == repr(population)


PERSISTENT = bard.Model(
    "persistent",
    lambda tau, memory, dim: 2 * (tau + memory * np.expm1(-tau / memory)),
    shape=bard.Shape("memory", bard.LogUniform(0.03, 1.0), is_time=True),
)


@pytest.mark.parametrize(
    ("filming", "options"),
    [
        ({"dim": 1, "missing": 0.2}, {}),
        ({"dim": 3, "sigma_z": 0.06}, {}),
        ({"sigma": 0.0}, {"localization_error": 0}),
        ({"sigma": 0.0}, {}),
        ({}, {"localization_error": "free"}),
        ({}, {"localization_error": bard.Uniform(0.015, 0.025), "likelihood": "msd"}),
        ({}, {"models": ["brownian", "tethered+drift", "immobile+drift", PERSISTENT]}),
        ({}, {"models": "brownian"}),
    ],
)
def test_brownian_tracks_however_filmed_or_analysed(filming, options):
    result = bard.analyze(bard.simulate("brownian", 200, 30, D=0.1, **filming), **options)
    population = bard.population(result)
    assert population.fractions["fraction"]["brownian"] > 0.85
    assert population.peaks["D"].tolist() == pytest.approx([0.1], rel=0.1)


@pytest.mark.parametrize("models", [None, "immobile"])
def test_one_track_claims_little(models):
    population = bard.population(bard.analyze(bard.simulate("immobile", 1), models))
    assert "too few tracks" in population.caveats[0]
    assert population.fractions["fraction"].idxmax() == "immobile"


def test_bad_input_names_its_cause():
    tracks = bard.simulate("brownian", 10)
    result = bard.analyze(tracks)
    for call, cause in [
        (lambda: bard.population(tracks), "takes a result"),
        (lambda: bard.population(result, focal_depth=-1), "focal_depth"),
        (lambda: bard.population(result, tolerance=2), "tolerance"),
        (lambda: bard.population(bard.analyze(bard.simulate("brownian", 5, 1))), "one point: 5"),
        (lambda: bard.population(bard.analyze(bard.msd(tracks), likelihood="msd")), "the tracks"),
        (lambda: bard.analyze(tracks, priors="learned", likelihood="msd"), "exact"),
        (lambda: bard.pooled(result, [True]), "each row"),
    ]:
        with pytest.raises(bard.BardError, match=cause):
            call()


@pytest.mark.parametrize(
    ("model", "parameter", "value"),
    [("anomalous", "alpha", 0.5), ("confined", "radius", 0.25), ("directed", "speed", 3.0)],
)
def test_pooling_finds_the_shared_model_and_its_parameter(model, parameter, value):
    sizes = {"K" if model == "anomalous" else "D": np.geomspace(0.08, 0.5, 150)}
    pooled = bard.pooled(bard.analyze(bard.simulate(model, 150, 15, **sizes, **{parameter: value})))
    row = pooled.table.loc[model]
    assert (pooled.verdict, row["parameter"]) == (model, parameter)
    assert 0.6 * value < row["lo"] < value < row["hi"] < 1.4 * value
    assert pooled.updates.iloc[-1].tolist() == pooled.table["probability"].tolist()
    assert pooled.updates[model].iloc[0] < 0.9


def test_a_small_deviation_is_reported_as_such():
    near = bard.simulate("anomalous", 150, 100, K=0.3, alpha=1.12)
    result = bard.analyze([near, bard.simulate("immobile", 50)], ["brownian", "anomalous"])
    pooled = bard.pooled(result, where=result.table.index < 150)
    assert pooled.verdict == "brownian"
    assert "nearly Brownian, alpha 1.1" in pooled.finding


def test_real_files(real_data):
    beads, sox2, nls = (bard.population(bard.analyze(t)) for t in real_files(real_data).values())
    assert beads.fractions["fraction"]["brownian"] >= 0.8
    assert "nearly Brownian" in repr(beads)
    assert sox2.peaks["D"].min() < 0.4 < 2 < sox2.peaks["D"].max()
    assert nls.peaks.query("D > 2")["fraction"].sum() > 0.6


def test_no_D_is_claimed_where_nothing_may_move():
    population = bard.population(bard.analyze(bard.simulate("immobile", 30, 30)))
    assert not any("µm²/s" in finding for finding in population.findings)


@pytest.mark.parametrize(
    ("n_points", "n_longer", "error"), [(3, 0, None), (3, 0, 0.02), (2, 0, 0.02), (3, 25, None)]
)
def test_very_short_brownian_tracks_are_not_taken_for_another_kind(n_points, n_longer, error):
    tracks = bard.simulate("brownian", 3000, np.where(np.arange(3000) < n_longer, 20, n_points))
    population = bard.population(bard.analyze(tracks, localization_error=error))
    assert population.fractions["fraction"]["brownian"] > 0.8
    assert ("Hardly any track" in " ".join(population.caveats)) == (not n_longer)


def test_very_short_tracks_of_another_kind_are_not_taken_for_brownian():
    tracks = bard.simulate("directed", 3000, np.where(np.arange(3000) < 300, 10, 3), speed=3.0)
    assert bard.population(bard.analyze(tracks)).fractions["lo"]["directed"] > 0.8


def test_intervals_open_where_short_tracks_fit_several_mixtures():
    population = bard.population(bard.analyze(bard.simulate("confined", 3000, 3)))
    assert population.fractions["hi"]["confined"] > 0.95
    assert population.fractions["hi"]["immobile"] < 0.3
    assert "different mixtures" in " ".join(population.caveats)
