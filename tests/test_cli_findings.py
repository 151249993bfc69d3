"""The command's population, segments, drift, movies and comparisons."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile

import bard
from bard.cli import main
from bard.storage import labelled_positions, open_stored, save_table
from benchmarks.mixture import as_one_file


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, *parts):
    tracks = as_one_file(parts)
    table = labelled_positions(replace(tracks, track_id=np.arange(len(tracks))))
    save_table(table.drop(columns="file"), path)


def cell(path, n_still, seed):
    moving = bard.simulate("brownian", 60 - n_still, 20, seed, D=0.5)
    write(path, bard.simulate("immobile", n_still, 20, seed), moving)


def summary(folder="bard-results"):
    return open_stored(folder)[1]


def test_the_population_is_that_of_the_library(capsys):
    cell("cells/a.csv", 20, 1)
    cell("cells/b.csv", 25, 2)
    assert main(["analyze", "cells", "--focal-depth", "0.7"]) == 0
    stored = bard.Population.from_dict(summary()["population"])
    direct = bard.population(bard.analyze("cells"), focal_depth=0.7)
    pd.testing.assert_frame_equal(stored.fractions, direct.fractions)
    assert stored.fractions_of_molecules is not None
    assert "of tracks" in capsys.readouterr().out


def test_learned_priors_are_stored_and_spare_the_first_ranking(capsys):
    cell("a.csv", 20, 1)
    for _ in range(2):
        assert main(["analyze", "a.csv", "--priors", "learned"]) == 0
    assert "Reused 1 of 1" in capsys.readouterr().err
    loaded, direct = bard.load_result("bard-results"), bard.analyze("a.csv", priors="learned")
    pd.testing.assert_frame_equal(loaded.table, direct.table)
    assert loaded.model_priors == direct.model_priors
    assert repr(loaded.learned_priors) == repr(direct.learned_priors)
    bard.save_result(loaded, "copy")
    assert repr(bard.load_result("copy").learned_priors) == repr(direct.learned_priors)


def test_a_track_that_changes_is_segmented_and_left_out_of_the_population(capsys):
    changing = bard.simulate("brownian", 1, 200, D=0.05)
    steps = np.diff(changing.positions, axis=0, prepend=0) * np.repeat([1, 6], 100)[:, None]
    changing = replace(changing, positions=steps.cumsum(axis=0))
    write("cells/a.csv", changing, bard.simulate("brownian", 30, 20, D=0.05))
    cell("cells/b.csv", 20, 1)
    assert main(["analyze", "cells", "--sensitivity"]) == 0
    segments = pd.read_csv("bard-results/segments.csv").query("file == 'a.csv' and track_id == 0")
    assert segments["end_frame"].tolist() == pytest.approx([100, 199], abs=3)
    assert summary()["population"]["left_out"]["no single model fits"] >= 1
    assert len(pd.read_csv("bard-results/sensitivity.csv")) == 91
    assert " with a change of motion" in capsys.readouterr().out
    bard.save_result(bard.load_result("bard-results"), "copy")
    assert pd.read_csv("copy/segments.csv").equals(pd.read_csv("bard-results/segments.csv"))

    assert main(["analyze", "cells/a.csv", "--segment"]) == 0
    assert pd.read_csv("bard-results/segments.csv")["track_id"].nunique() == 31
    assert "sensitivity.csv" not in summary()["sha256"]


def test_drift_is_reported_and_removed_only_on_request(capsys):
    write("a.csv", bard.simulate("directed", 40, 60, D=0.05, velocity=[0.8, 0.0]))
    for options, detected, commonest in [
        ([], True, "directed"),
        (["--subtract-drift"], False, "brownian"),
    ]:
        assert main(["analyze", "a.csv", *options]) == 0
        assert summary()["files"]["a.csv"]["drift"]["detected"] == detected
        assert ("only with --subtract-drift" in capsys.readouterr().out) == detected
        fractions = bard.Population.from_dict(summary()["population"]).fractions
        assert fractions["fraction"].idxmax() == commonest


@pytest.fixture(scope="module")
def frames():
    tracks = bard.simulate("brownian", 8, 40, D=0.05, sigma=0.0)
    return bard.render_movie(tracks, pixel_size=0.1)[0]


def test_a_movie_goes_to_ranked_tracks(frames, tmp_path):
    tifffile.imwrite("movie.tif", frames)
    (tmp_path / "frames").mkdir()
    (tmp_path / "frames/metadata.txt").write_text("gain 300")
    for number, frame in enumerate(frames):
        tifffile.imwrite(f"frames/{number}.tif", frame)
    units = ["--pixel-size", "0.1", "--frame-interval", "0.03"]
    assert main(["analyze", "movie.tif", "frames", *units]) == 0
    stored, record = open_stored("bard-results")
    assert stored.overlay("movie.tif").startswith(b"\x89PNG")
    assert record["files"]["frames"]["tracking"]["frames"] == 40
    medians = stored.table().groupby("file")["brownian_D"].median()
    assert medians["frames"] == medians["movie.tif"] == pytest.approx(0.05, rel=0.25)


def test_a_folder_gives_its_movies_unless_it_has_track_files(frames, tmp_path, capsys):
    (tmp_path / "cells").mkdir()
    tifffile.imwrite("cells/a.tif", frames)
    assert main(["analyze", "cells"]) == 0
    assert list(summary()["files"]) == ["a.tif"]
    cell("cells/a.csv", 20, 1)
    assert main(["analyze", "cells"]) == 0
    assert list(summary()["files"]) == ["a.csv"]
    assert "passed over 1 TIFF" in capsys.readouterr().err


def test_compare(tmp_path, capsys):
    for seed, (control, drug) in enumerate([(40, 10), (44, 14), (36, 12), (42, 8)]):
        cell(f"control/{seed}.csv", control, seed)
        cell(f"drug/{seed}.csv", drug, seed + 10)
    assert main(["compare", "control", "drug", "--models", "immobile,brownian"]) == 0
    assert "The immobile fraction is" in capsys.readouterr().out
    direct = bard.compare({"control": "control", "drug": "drug"}, models=["immobile", "brownian"])
    written = pd.read_csv("bard-comparison/differences.csv")
    assert written["estimate"].tolist() == pytest.approx(direct.differences["estimate"].tolist())
    assert len(bard.load_result("bard-comparison/2-drug").files) == 4

    words = ["wt=control/0.csv", "control/1.csv", "../+1=", "drug/0.csv", "drug/1.csv"]
    assert main(["compare", *words, "--out", "named"]) == 0
    record = json.loads((tmp_path / "named/summary.json").read_text(encoding="utf-8"))
    assert record["folders"] == {"wt": "1-wt", "../+1": "2-_1"}
    assert record["comparison"]["files"]["condition"] == ["wt", "wt", "../+1", "../+1"]


def test_compare_spares_its_inputs_and_names_what_an_earlier_one_left(tmp_path, capsys):
    cell("a.csv", 20, 1)
    cell("b.csv", 30, 2)
    assert main(["analyze", "a.csv", "--out", "out"]) == 0
    assert main(["compare", "a=out/positions.csv", "b=b.csv", "--out", "out"]) == 1
    assert "is an input" in capsys.readouterr().err
    assert (tmp_path / "out/positions.csv").exists()
    for second in ("b=b.csv", "c=b.csv"):
        assert main(["compare", "a=a.csv", second, "--out", "out"]) == 0
    assert "Not part of this comparison, and kept: 2-b\n" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["compare", "a.csv"], "two conditions"),
        (["compare", "a.csv", "b=a.csv"], "belongs to no condition"),
        (["compare", "a=a.csv", "b=missing.csv"], "b: missing.csv"),
        (["compare", "a=a.csv", "--models", "brownian", "a.csv", "--seed", "1", "b="], "first"),
        (["analyze", "a.csv", "--focal-depth", "-1"], "--focal-depth"),
        (["analyze", "a.csv", "--priors", "learned", "--sensitivity"], "learned"),
        (["analyze", "a.csv", "--priors", "learned", "--likelihood", "msd"], "--likelihood exact"),
    ],
)
def test_bad_options_get_one_line(words, cause, capsys):
    cell("a.csv", 20, 1)
    assert main(words) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
