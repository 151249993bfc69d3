from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bard
from bard.switching import dwell_times, runs, segment, time_in_motion
from benchmarks import switching
from benchmarks.switching_tracks import CHANGES, PAUSES, one_change, record, run_and_pause


@pytest.fixture(scope="module")
def truth():
    return run_and_pause("immobile", 10, 1, n_points=120)


@pytest.fixture(scope="module")
def found(truth):
    return segment(truth.tracks)


def cuts(found):
    return found.table[found.table["ended_by"] == "change"]


def assert_one_change_each(found, truth, within=5):
    assert (found.tracks["n_changes"] == 1).all()
    assert np.abs(cuts(found)["end_frame"] - truth.stretch.argmax(axis=1)).max() <= within


@pytest.mark.parametrize("kind", CHANGES)
def test_one_change_is_found(kind):
    assert switching.found_once(kind, 24) >= 0.85


@pytest.mark.parametrize(("n_tracks", "n_points"), [(120, 100), (16, 1000)])
def test_uniform_tracks_are_left_whole(n_tracks, n_points):
    assert switching.split_share(n_tracks, n_points) <= 0.03


@pytest.mark.parametrize("pause", PAUSES)
def test_runs_and_pauses_are_told_apart(pause):
    figures = switching.runs_and_pauses(pause, 24)
    assert min(figures["right_by_motion"], figures["right_by_frame"]) >= 0.9
    assert figures["speed_over_true"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("alpha", [1.4, 1.8])
def test_superdiffusion_is_not_read_as_runs_and_pauses(alpha):
    found = segment(bard.simulate("anomalous", 30, 200, seed=1, alpha=alpha))
    assert (found.tracks["n_segments"] > 1).sum() <= 1


def test_the_real_track_runs_and_stops(real_data):
    best = switching.hmm_bayes_track(real_data).table["best_model"].dropna()
    assert 0 < (best == "directed").sum() < len(best)


def test_a_whole_track_is_ranked_as_by_analyze():
    result = bard.analyze(bard.simulate("confined", 10, np.arange(1, 100, 10), missing=0.1))
    found = segment(result)
    pd.testing.assert_frame_equal(found.table[result.table.columns], result.table, rtol=1e-6)
    assert found.tracks["p_switch"].isna().tolist() == (result.table["status"] != "ok").tolist()


def test_the_tables_agree(truth, found):
    table, frames = found.table, found.frames
    assert len(frames) == len(truth.tracks.t)
    assert table.groupby("track_id").size().tolist() == found.tracks["n_segments"].tolist()
    following = table.shift(-1)[table["ended_by"] == "change"]
    assert following["start_frame"].tolist() == cuts(found)["end_frame"].tolist()
    assert (following["began_by"] == "change").all()
    starts = frames.groupby(["track_id", "segment"])["frame"].min()
    assert starts.tolist() == table["start_frame"].tolist()
    models = ["immobile", "brownian", "anomalous", "confined", "directed"]
    np.testing.assert_allclose(frames[[f"p_{name}" for name in models]].sum(axis=1), 1)
    assert frames["p_change"].sum() == pytest.approx(len(cuts(found)), rel=0.25)


def test_a_wrong_link_is_a_cut_and_a_stray_point_belongs_nowhere():
    tracks = bard.simulate("brownian", 4, 80, seed=2, D=0.1)
    positions = tracks.positions.reshape(4, 80, 2).copy()
    positions[0, 40:] += 1.5
    positions[1, 40] += 1.5
    positions[2, 78:] += 1.5
    positions[3, 0] += 1.5
    found = segment(replace(tracks, positions=positions.reshape(-1, 2)))
    columns = ["track_id", "start_frame", "end_frame", "ended_by", "status"]
    assert found.table[columns].to_numpy().tolist() == [
        [0, 0, 39, "jump", "ok"],
        [0, 40, 79, "track end", "ok"],
        [1, 0, 39, "jump", "ok"],
        [1, 41, 79, "track end", "ok"],
        [2, 0, 77, "jump", "ok"],
        [2, 78, 79, "track end", "too short"],
        [3, 1, 79, "track end", "ok"],
    ]
    assert found.tracks["n_jumps"].tolist() == [1, 2, 1, 1]
    assert found.tracks["p_switch"].max() < 0.5
    assert found.frames.index[found.frames["segment"] < 0].tolist() == [120, 240]
    assert found.frames["p_jump"][39] > 0.99


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("flaw", ["gaps", "uneven times", "errors per point"])
def test_real_sampling(dim, flaw):
    truth, rng = one_change("tenfold D", 3, 3, dim=dim), np.random.default_rng(dim)
    table = truth.tracks.to_frame().drop(columns="file")
    if flaw == "gaps":
        table = table[rng.random(len(table)) > 0.2]
    elif flaw == "uneven times":
        table = table.drop(columns="frame").assign(t=table["t"] + rng.uniform(0, 0.2, len(table)))
    else:
        for axis in "xyz"[:dim]:
            table[f"{axis}_err"] = np.hypot(0.3, extra := rng.choice([0.1, 0.6], len(table)))
            table[axis] += extra * rng.standard_normal(len(table))
    assert_one_change_each(segment(table), truth, within=15)


def test_own_models_and_stated_priors():
    truth = one_change("immobile", 4, 4)
    free = bard.Model("free", lambda tau, shape, dim: 2 * tau)
    found = segment(
        truth.tracks,
        models=[free, "immobile"],
        priors={"D": bard.LogUniform(0.45, 0.55)},
        localization_error=0.3,
    )
    assert_one_change_each(found, truth)
    assert found.table["best_model"].tolist() == ["free", "immobile"] * 4
    assert found.table["free_D"].between(0.45, 0.55).all()


@pytest.mark.parametrize(
    "options",
    [
        {"priors": {"speed": 2.0, "D": 0.5}, "localization_error": 0.3},
        {"priors": {"speed": bard.Uniform(1, 3)}, "localization_error": bard.LogNormal(0.3, 0.2)},
        {"models": ["brownian", "directed"], "localization_error": "free"},
    ],
)
def test_runs_under_stated_priors(options):
    truth = run_and_pause("brownian", 6, 5)
    frames = segment(truth.tracks, **options).frames
    assert ((frames["p_directed"] > 0.5) == truth.is_run.ravel()).mean() > 0.88


def test_a_velocity_keeps_its_sign_in_stretches_swept_backwards():
    velocity = np.zeros((3, 120, 2))
    velocity[:, 60:, 0] = 2.0
    tracks = record(np.random.default_rng(5), np.ones((3, 120)), velocity)
    right, wrong = (
        segment(tracks, priors={"velocity": [bard.Normal(v, 0.2), bard.Normal(0, 0.2)]}).frames
        for v in (2, -2)
    )
    assert ((right["p_directed"] > 0.5) == (right["frame"] >= 60)).mean() > 0.95
    assert wrong["p_directed"].mean() < 0.05


def test_a_model_without_prior_is_never_chosen(truth):
    found = segment(truth.tracks.select([0, 1]), model_priors=[1, 1, 1, 1, 0])
    assert (found.frames["p_directed"] == 0).all()
    assert found.runs.empty


def test_units_and_workers_change_nothing(truth, found):
    tracks = truth.tracks
    [recording] = tracks.recordings
    scaled = replace(
        tracks,
        positions=tracks.positions * 1e-3 + 7,
        t=tracks.t * 0.02,
        recordings=(replace(recording, frame_interval=0.02),),
    )
    other, columns = segment(scaled), ["start_frame", "end_frame", "motion", "best_model"]
    pd.testing.assert_frame_equal(other.table[columns], found.table[columns])
    np.testing.assert_allclose(other.frames["p_change"], found.frames["p_change"], atol=1e-4)
    pd.testing.assert_frame_equal(segment(tracks, workers=1).table, found.table, check_exact=True)


def test_chosen_tracks_of_several_files_come_out_as_among_all(truth):
    parts = [truth.tracks.select(rows) for rows in (slice(3), slice(3, 6))]
    named = [
        replace(part, recordings=(replace(part.recordings[0], name=name),))
        for part, name in zip(parts, "ba", strict=True)
    ]
    result = bard.analyze(bard.tracks.concatenate(named))
    everything, some = segment(result), segment(result, which=result.table["track_id"].isin([1, 5]))
    expected = everything.table[everything.table["track_id"].isin([1, 5])].reset_index(drop=True)
    pd.testing.assert_frame_equal(some.table, expected, rtol=1e-6)
    none = segment(result, which=np.zeros(6, dtype=bool))
    assert none.table.columns.equals(everything.table.columns)
    assert len(none.table) == len(none.frames) == len(none.runs) == len(none.time_in_motion) == 0


def test_the_camera_is_learned_from_the_stretches():
    result = bard.analyze(run_and_pause("brownian", 24, 6).tracks)
    kept, relearned = (segment(result, relearn_camera=flag) for flag in (None, True))
    assert kept.cameras == result.cameras
    before, after = (each.cameras["switching"].localization_error for each in (kept, relearned))
    assert abs(after - 0.3) < min(0.06, abs(before - 0.3))


def test_a_very_long_track():
    step_sd = np.repeat([1.0, 0.0, 1.0, 2.0, 1.0], [3000, 2500, 2000, 60, 1440])[None]
    found = segment(record(np.random.default_rng(7), step_sd, np.zeros((1, 9000, 2))))
    np.testing.assert_allclose(cuts(found)["end_frame"], [3000, 5500, 7500, 7560], atol=8)


def test_repeated_positions_do_no_harm():
    tracks = bard.simulate("brownian", 2, 90, seed=8)
    positions = tracks.positions.copy()
    positions[30:60] = positions[30]
    positions[90:] = 0.0
    found = segment(replace(tracks, positions=positions))
    assert found.tracks["status"].tolist() == ["ok", "no movement"]
    np.testing.assert_allclose(cuts(found)["end_frame"], [30, 59], atol=2)


def test_summaries_from_a_saved_table(found, tmp_path):
    found.table.to_csv(tmp_path / "segments.csv", index=False)
    saved = pd.read_csv(tmp_path / "segments.csv")
    for summary in (dwell_times, runs, time_in_motion):
        pd.testing.assert_frame_equal(summary(saved), summary(found.table), check_dtype=False)


def test_summaries_by_hand():
    table = pd.DataFrame(
        {
            "motion": ["directed", "immobile", "directed", None],
            "began_by": ["track start", "change", "change", "jump"],
            "ended_by": ["change", "change", "jump", "track end"],
            "duration": [2.0, 5.0, 3.0, 0.1],
            "distance": [4.0, 0.1, 9.0, 0.0],
            "directed_speed": [2.0, 0.0, 3.0, np.nan],
        }
    ).assign(file="", track_id=0, segment=range(4), start_frame=0, end_frame=0)
    table = table.assign(directed_speed_lo=0.0, directed_speed_hi=9.0)
    assert dwell_times(table)["censored"].tolist() == [True, False, True]
    assert time_in_motion(table).loc["directed"].tolist() == [5.0, 0.5, 2, 2, 5.0]
    assert runs(table)[["length", "speed"]].to_numpy().tolist() == [[4.0, 2.0], [9.0, 3.0]]


def test_bad_input_is_named(truth):
    tracks = truth.tracks.select([0])
    result, curves = bard.analyze(tracks), bard.analyze(bard.msd(tracks), likelihood="msd")
    for call, words in [
        (lambda: segment(result, models="brownian"), "pass models to analyze"),
        (lambda: segment(result, which=[0]), "True or False for each"),
        (lambda: segment(result, workers=0), "workers must be"),
        (lambda: segment(curves), "needs the tracks"),
        (lambda: segment(bard.msd(tracks)), "needs the tracks"),
        (lambda: runs(result.table), "not a table of segments"),
    ]:
        with pytest.raises(bard.BardError, match=words):
            call()


@pytest.mark.parametrize("tail", [1, 2, 3])
def test_a_jump_just_before_the_end(tail):
    steps = np.random.default_rng(0).normal(size=(60, 2))
    steps[-tail] += 40
    table = bard.segment(steps.cumsum(axis=0)).table
    assert table[["end_frame", "ended_by"]].iloc[0].tolist() == [59 - tail, "jump"]


def test_which_follows_a_table_that_was_sorted():
    result = bard.analyze(bard.simulate("brownian", 5, 20))
    result = replace(result, table=result.table[::-1])
    found = bard.segment(result, which=result.table["track_id"] == 1)
    assert found.tracks["track_id"].tolist() == [1]
