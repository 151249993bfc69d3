import json
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bard
from bard import storage
from bard.cli import main

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "data" / "example.csv"
RESULTS = Path("bard-results")


@pytest.fixture(autouse=True)
def tracks(tmp_path, monkeypatch):
    """Every test starts in a folder of its own, which holds these as tracks.csv."""
    monkeypatch.chdir(tmp_path)
    tracks = bard.simulate("brownian", 6, 40, seed=1, D=0.2)
    storage.save_table(storage.labelled_positions(tracks).drop(columns="file"), "tracks.csv")
    return tracks


@pytest.fixture
def run(capsys):
    """Run a command that must succeed, and return what it prints."""

    def run(command, *paths):
        status = main([*shlex.split(command), *map(str, paths)])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return run


@pytest.fixture
def refusal(capsys):
    """Run a command that must fail with one line and change no file, and return that line."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def refusal(command, status=1):
        before = files()
        assert main(shlex.split(command)) == status
        printed = capsys.readouterr()
        [line] = [line for line in printed.err.splitlines() if not line.startswith("Compiling")]
        assert line.startswith("bard: ") and not printed.out
        assert files() == before
        return line

    return refusal


def ranking(folder=RESULTS):
    return pd.read_csv(Path(folder, "ranking.csv"))


def summary():
    return json.loads((RESULTS / "summary.json").read_bytes())


def assert_same_probabilities(table, expected):
    pd.testing.assert_frame_equal(
        table.filter(regex="^p_"), expected.filter(regex="^p_"), atol=1e-6
    )


def test_the_example(run):
    printed = run("analyze", EXAMPLE)
    assert "Read 100 tracks" in printed and "length in µm, time in s" in printed
    assert len(printed.splitlines()) < 35
    table, record = ranking(), summary()
    truth = pd.read_csv(EXAMPLE).groupby("track_id")["true_model"].first()
    assert (table.set_index("track_id")["best_model"] == truth).mean() > 0.7
    np.testing.assert_allclose(table.filter(regex="^p_").sum(axis=1), 1)
    row, _ = [line.split() for line in printed.splitlines() if line.startswith("  brownian")]
    assert row[1:4:2] == [str((table[c] == "brownian").sum()) for c in ("best_model", "verdict")]
    assert record["format_version"] == 1
    assert record["counts"]["verdict"] == table["verdict"].value_counts().to_dict()
    assert record["counts"]["points"] == len(pd.read_csv(RESULTS / "positions.csv"))
    assert record["units"]["brownian_D"] == "µm²/s"
    assert list(record["priors"]["by_file"]["example.csv"]) == record["settings"]["models"]
    error = record["files"]["example.csv"]["camera"]["localization_error"]
    assert error == {"value": pytest.approx(0.02, rel=0.15), "source": "learned"}


def test_the_example_is_what_its_script_makes():
    made = runpy.run_path(str(EXAMPLE.with_name("make_example.py")))["example"]()
    pd.testing.assert_frame_equal(pd.read_csv(EXAMPLE), made, check_dtype=False, atol=1.1e-3)


def test_options_reach_the_library(run, tracks):
    np.savetxt("bare.txt", tracks.to_frame()[["x", "y", "frame", "track_id"]] * [10, 10, 1, 1])
    run(
        "analyze bare.txt --columns track_id=3,frame=2,x=0,y=1 --pixel-size 0.1 --workers 1 "
        "--frame-interval 0.03 --exposure 0.03 --localization-error 0.02"
    )
    expected = bard.analyze(tracks, localization_error=0.02).table
    assert list(ranking()) == list(expected)
    assert_same_probabilities(ranking(), expected)
    np.testing.assert_allclose(ranking()["brownian_D"], expected["brownian_D"], rtol=1e-6)


@pytest.mark.parametrize("models", ["brownian,tethered", "brownian tethered"])
def test_models_may_come_before_the_input(run, models):
    run(f"analyze --models {models} tracks.csv")
    assert summary()["settings"]["models"] == ["brownian", "tethered"]


def test_positions_reload_to_the_same_ranking(run):
    run("simulate confined --n-tracks 5 --missing 0.2 --out other.csv")
    run("analyze tracks.csv other.csv")
    run("analyze bard-results/positions.csv --out again")
    assert set(ranking()["file"]) == {"tracks.csv", "other.csv"}
    pd.testing.assert_frame_equal(ranking("again"), ranking(), atol=1e-6)


def test_priors_from_a_file(run):
    Path("priors.toml").write_text(
        "sigma = 0.02\nD = {log-uniform = [1, 10]}\n[anomalous]\nalpha = 0.5\n"
        "[model_priors]\nbrownian = 3\nanomalous = 1\n"
    )
    run("analyze tracks.csv --priors priors.toml --models brownian,anomalous")
    table = ranking()
    assert (table["brownian_D_lo"] >= 1).all() and (table["anomalous_alpha"] == 0.5).all()
    assert (table["brownian_sigma"] == 0.02).all()
    assert summary()["model_priors"] == {"brownian": 0.75, "anomalous": 0.25}


@pytest.mark.parametrize("weights", ["brownian=9,confined=1", '{"brownian": 9, "confined": 1}'])
def test_model_priors_multiply_the_odds(run, weights):
    run(f"analyze tracks.csv --models brownian,confined --model-priors '{weights}'")
    table = ranking()
    factor = np.exp(table["log_evidence_brownian"] - table["log_evidence_confined"])
    np.testing.assert_allclose(table["p_brownian"] / table["p_confined"], 9 * factor)


@pytest.mark.parametrize(
    ("headings", "scales", "dialect", "options"),
    [
        (("tau [s]", "msd [µm²]"), (1, 1), {}, ""),
        (("Tau (ms)", "MSD (nm^2)"), (1e3, 1e6), {"sep": ";", "decimal": ","}, ""),
        (("tau", "msd"), (1 / 0.03, 100), {"sep": "\t"}, "--frame-interval 0.03 --pixel-size 0.1"),
    ],
)
def test_ready_made_curves(run, refusal, tracks, headings, scales, dialect, options):
    curves = bard.msd(tracks)
    saved = curves[["track_id", "n_pairs"]].copy()
    saved[list(headings)] = (curves[["tau", "msd"]] * list(scales)).round(12)
    saved.to_csv("curves.csv", index=False, **dialect)
    assert "add --likelihood msd" in refusal("analyze curves.csv")
    assert "6 MSD curves" in run(f"analyze curves.csv --likelihood msd --exposure 0.03 {options}")
    expected = bard.analyze(curves, likelihood="msd").table
    assert_same_probabilities(ranking(), expected)
    np.testing.assert_allclose(ranking()["brownian_D"], expected["brownian_D"], rtol=1e-6)
    assert summary()["units"]["brownian_D"] == "µm²/s"
    assert not (RESULTS / "positions.csv").exists()


def test_unrankable_tracks_keep_their_rows(run):
    rows = ["short,0,1", "short,1,2", *(f"still,{i},5" for i in range(6))]
    Path("odd.csv").write_text("\n".join(["track_id,frame,x", *rows]))
    assert "No track could be ranked" in run("analyze odd.csv")
    rows += [f"walk,{frame},{x}" for frame, x in enumerate("27182818")]
    Path("odd.csv").write_text("\n".join(["track_id,frame,x", *rows]))
    printed = run("analyze odd.csv")
    assert "Verdict for track walk" in printed and "Not calibrated" in printed
    table = ranking().set_index("track_id")
    assert table["status"].nunique() == 3
    assert table["p_brownian"].dropna().index.tolist() == ["walk"]
    assert summary()["counts"]["not_ranked"] == dict.fromkeys(table["status"].drop("walk"), 1)


def test_simulate_writes_the_librarys_tracks(run):
    run("simulate directed --n-tracks 2 --n-points 5,8 --D 0.1,0.3 --velocity -1,2 --seed 4")
    expected = bard.simulate("directed", 2, [5, 8], seed=4, D=[0.1, 0.3], velocity=[-1, 2])
    saved = bard.load("simulated.csv")
    np.testing.assert_allclose(saved.positions, expected.positions, rtol=1e-12)
    assert (saved.length_unit, saved.time_unit) == ("µm", "s")


def test_simulate_replaces_a_file_only_on_request(run, refusal):
    assert "--overwrite" in refusal("simulate immobile --out tracks.csv")
    run("simulate immobile --n-tracks 2 --out tracks.csv --overwrite")
    assert len(bard.load("tracks.csv")) == 2


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("analyze", 1, "at least one"),
        ("analyze missing.csv", 1, "missing.csv"),
        ("analyze prose.txt", 1, "prose.txt"),
        ("analyze curves.csv --likelihood msd", 1, "column msd"),
        ("analyze tracks.csv --workers 0", 1, "--workers"),
        ("analyze tracks.csv --pixel-size -1", 1, "--pixel-size"),
        ("analyze tracks.csv --models levy", 1, "levy"),
        ("analyze tracks.csv --columns x", 1, "--columns"),
        ("analyze tracks.csv --model-priors brownian=1,brownian=2", 1, "twice"),
        ("analyze tracks.csv --localization-error small", 1, "--localization-error"),
        ("analyze tracks.csv --max-lag 5", 1, "--likelihood msd"),
        ("analyze tracks.csv --priors missing.toml", 1, "missing.toml"),
        ("analyze tracks.csv --priors prose.txt", 1, "TOML"),
        ("analyze tracks.csv --out tracks.csv", 1, "not a folder"),
        ("analyze tracks.csv --out ''", 1, "empty"),
        ("analyze tracks.csv --workers many", 2, "--workers"),
        ("analyze tracks.csv --colour red", 2, "--colour"),
        ("simulate anomalous --alpha 3", 1, "alpha"),
        ("simulate brownian --out .", 1, "folder"),
        ("rank tracks.csv", 2, "rank"),
    ],
)
def test_bad_input_gets_one_line(refusal, command, status, words):
    Path("prose.txt").write_text("These are not tracks.\n")
    Path("curves.csv").write_text("tau,msd,n_pairs\n1,#VALUE!,9\n")
    assert words in refusal(command, status)


def test_an_input_is_never_replaced(run, refusal):
    run("analyze tracks.csv")
    assert "is an input" in refusal("analyze bard-results/positions.csv")
    Path("tracks.csv").rename("positions.csv")
    assert "is an input" in refusal("analyze . --out .")


def test_an_edited_result_is_never_replaced(run, refusal):
    run("analyze tracks.csv")
    with (RESULTS / "ranking.csv").open("a") as stream:
        stream.write("my own note\n")
    assert "has changed" in refusal("analyze tracks.csv")


def test_results_beside_the_inputs_are_not_read_as_tracks(run):
    assert run("analyze . --out .") == run("analyze . --out .")


@pytest.mark.parametrize("command", [[], ["analyze"], ["simulate"]])
def test_help_imports_neither_numba_nor_pandas(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "bard", *command, "--help"]
    done = subprocess.run(arguments, cwd=ROOT, capture_output=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert b"Usage" in done.stdout and b"cyclopts" in imported
    assert not imported & {b"numba", b"pandas"}


@pytest.mark.parametrize(
    "name", ["trackmate_csv_v7/hendzel_MS2_F1C1.csv", "quot_saspt_csv/saspt_sample_tracks.csv"]
)
def test_real_files_run_end_to_end(run, real_data, name):
    run("analyze", real_data / name)
    table = ranking()
    assert len(table) == len(bard.load(real_data / name))
    assert (table["status"][table["n_points"] >= 4] == "ok").all()
