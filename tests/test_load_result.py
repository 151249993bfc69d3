"""A result that is opened again is whole."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bard
from bard.storage import save_result

TRACKS = bard.simulate("confined", 12, [2, *[30] * 11], seed=0, missing=0.05)
POINTS = TRACKS.to_frame()
OWN = bard.Model(
    "own",
    lambda tau, time, dim: 2 * time * -np.expm1(-tau / time),
    shape=bard.Shape("time", lambda frame, duration: bard.LogUniform(frame / 2, duration)),
)
STATED = {"D": bard.LogNormal(0.1, 1), "alpha": 0.5, "velocity": bard.Uniform(-5, 5)}
CASES = {
    "default": (TRACKS, {}),
    "stated": (TRACKS, {"priors": STATED, "model_priors": range(1, 6), "localization_error": 0.02}),
    "other models": (TRACKS, {"models": ["brownian", "tethered+drift"]}),
    "3-D": (bard.simulate("brownian", 12, 30, dim=3, sigma=0.03, sigma_z=0.2), {}),
    "precision": (POINTS.assign(x_err=0.02 + POINTS["t"] / 50, y_err=0.03), {}),
    "uneven": (POINTS.drop(columns="frame").assign(t=POINTS["t"] ** 1.1), {"models": "brownian"}),
    "mixed ids": ([POINTS, POINTS.assign(track_id="=" + POINTS["track_id"].astype(str))], {}),
    "msd": (TRACKS, {"likelihood": "msd", "max_lag": 5}),
    "curves": (bard.msd(TRACKS), {"likelihood": "msd"}),
    "nothing ranked": (POINTS[POINTS["frame"] < 2], {}),
}


@pytest.fixture
def saved(tmp_path):
    save_result(bard.analyze(TRACKS, "brownian"), tmp_path)
    return tmp_path


def assert_same_posterior(one, other, model):
    for row in one.table.query("status == 'ok'").tail(1).itertuples():
        first, second = (each.posterior(row.track_id, model, row.file) for each in (one, other))
        assert list(first) == list(second)
        assert all(first[name].equals(second[name]) for name in first)


@pytest.mark.parametrize("case", CASES)
def test_everything_comes_back(tmp_path, case):
    source, options = CASES[case]
    result = bard.analyze(source, **options)
    save_result(result, tmp_path)
    loaded = bard.load_result(tmp_path)
    pd.testing.assert_frame_equal(loaded.table, result.table, check_exact=True)
    for name in ("models", "model_priors", "likelihood", "dim", "cameras", "priors", "units"):
        assert getattr(loaded, name) == getattr(result, name)
    for model in result.model_priors:
        assert loaded.bayes_factor(model, "brownian").equals(result.bayes_factor(model, "brownian"))
        assert_same_posterior(loaded, result, model)
    assert [f.recording for f in loaded.files.values()] == [
        f.recording for f in result.files.values()
    ]
    if case == "curves":
        with pytest.raises(bard.BardError, match="no tracks"):
            _ = loaded.tracks
    else:
        pd.testing.assert_frame_equal(loaded.tracks.to_frame(), bard.load(source).to_frame())


def test_a_users_model_can_be_supplied(tmp_path):
    result = bard.analyze(TRACKS, ["brownian", OWN])
    save_result(result, tmp_path)
    without = bard.load_result(tmp_path)
    assert without.table.equals(result.table)
    assert (without.priors, without.units) == (result.priors, result.units)
    assert_same_posterior(without, result, "brownian")
    with pytest.raises(bard.BardError, match="pass it to load_result"):
        without.posterior(1, "own")
    assert_same_posterior(bard.load_result(tmp_path, models=[OWN]), result, "own")
    with pytest.raises(bard.BardError, match="other parameters"):
        bard.load_result(tmp_path, models=replace(OWN, drift=True))


def test_a_loaded_result_can_be_saved_over_itself(saved):
    loaded = bard.load_result(saved)
    save_result(loaded, saved)
    assert_same_posterior(loaded, bard.load_result(saved), "brownian")


def test_edits_to_the_csv_files_do_not_matter(saved):
    table = bard.load_result(saved).table
    (saved / "ranking.csv").write_text("mine")
    (saved / "positions.csv").unlink()
    assert bard.load_result(saved).table.equals(table)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 2}, "upgrade bard"),
        ({"files": {"a": {"part": "../summary.json", "place": 0}}}, "damaged"),
        ({"files": {"a": {"part": "0" * 32 + ".zip", "place": 0}}}, "missing"),
        ({"models": 3}, "damaged"),
    ],
)
def test_a_summary_that_cannot_be_used(saved, change, words):
    path = saved / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(bard.BardError, match=words):
        bard.load_result(saved)


def test_a_folder_without_results(tmp_path):
    with pytest.raises(bard.BardError, match="no summary"):
        bard.load_result(tmp_path)


def test_a_damaged_part_gives_an_error_or_the_same_result(saved):
    [part] = (saved / "bard-parts").iterdir()
    whole, table = part.read_bytes(), bard.load_result(saved).table
    for at in np.random.default_rng(0).integers(len(whole), size=40):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 255]) + whole[at + 1 :]):
            part.write_bytes(damaged)
            try:
                loaded = bard.load_result(saved)
                assert loaded.tracks.to_frame().equals(POINTS) and loaded.table.equals(table)
            except bard.BardError as error:
                assert "damaged" in str(error)


def test_nothing_is_unpickled(saved):
    class Touches:
        def __reduce__(self):
            return Path.touch, (saved / "touched",)

    pickled, [part] = io.BytesIO(), (saved / "bard-parts").iterdir()
    np.save(pickled, np.array([Touches()]))
    with zipfile.ZipFile(io.BytesIO(part.read_bytes())) as old, zipfile.ZipFile(part, "w") as new:
        for name in old.namelist():
            new.writestr(name, pickled.getvalue() if name.endswith(".npy") else old.read(name))
    with pytest.raises(bard.BardError, match="damaged"):
        bard.load_result(saved)
    assert not (saved / "touched").exists()


def test_format_1_opens_whole():
    """These files stand for users' stored results: never write them again."""
    folder = Path(__file__).parent / "stored" / "format-1"
    result, written = bard.load_result(folder), pd.read_csv(folder / "ranking.csv")
    numbers = written.select_dtypes(float).dropna(axis=1, how="all")
    pd.testing.assert_frame_equal(result.table[list(numbers)], numbers)
    assert result.tracks.n_points.tolist() == [1, 3, 20, 40]
    assert result.learned_priors.n_tracks == 3
    assert len(result.files.table("segments")) == len(pd.read_csv(folder / "segments.csv"))
    radius = result.posterior(3, "confined")["radius"]
    peak = radius["value"][radius["density"].idxmax()]
    assert written["confined_radius_lo"][3] < peak < written["confined_radius_hi"][3]
