import csv
import errno
import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bard
from bard import storage


@pytest.fixture(scope="module")
def tracks():
    return bard.simulate("brownian", 3, [20, 30, 2], seed=0)


@pytest.fixture(scope="module")
def result(tracks):
    return bard.analyze(tracks, ["immobile", "brownian"], localization_error=0.02)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_exactly(path, like):
    """The float parser of older pandas versions can be off in the last digit."""
    floats = like.select_dtypes(float).columns
    return pd.read_csv(path, converters=dict.fromkeys(floats, lambda text: float(text or "nan")))


def test_the_ranking_keeps_every_digit(tmp_path, result):
    written = storage.save_result(result, tmp_path / "new" / "folder")
    assert sorted(written) == sorted((tmp_path / "new" / "folder").glob("*.*"))
    saved = read_exactly(written[0], result.table)
    expected = result.table.replace("", np.nan)
    pd.testing.assert_frame_equal(saved, expected, check_dtype=False, check_exact=True)


def test_extreme_floats_survive_across_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(storage.sheets, "_CELLS_PER_CHUNK", 8)
    values = np.array([np.nan, np.inf, -np.inf, 5e-324, -1e300, 0.1 + 0.2, 0.0])
    table = pd.DataFrame({"a": values, "b": values[::-1], "n": range(7), "c": values})
    storage.save_table(table, tmp_path / "table.csv")
    saved = read_exactly(tmp_path / "table.csv", table)
    pd.testing.assert_frame_equal(saved, table, check_exact=True)


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("+a", "'+a"),
        (" -a", "' -a"),
        ("a;=1", "a;'=1"),
        ("-1.5", "-1.5"),
        ('say "a", b', 'say "a", b'),
        ("two\nlines", "two\nlines"),
        ("Zelle ä", "Zelle ä"),
    ],
)
def test_text_never_becomes_a_formula(tmp_path, text, cell):
    storage.save_table(pd.DataFrame({text: [text]}), tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert list(csv.reader(stream)) == [[cell], [cell]]


@pytest.mark.parametrize("units", [{}, {"pixel_size": 0.1, "frame_interval": 0.02}])
def test_positions_reload_with_their_ids_and_units(tmp_path, units):
    ids = ["=A1", "'=A1", "-x", "a,b"]
    x = np.random.default_rng(0).normal(size=12)
    table = pd.DataFrame({"track_id": np.repeat(ids, 3), "frame": [0, 1, 3] * 4, "x": x})
    tracks = bard.load(table, **units)
    storage.save_table(storage.labelled_positions(tracks), tmp_path / "saved.csv")
    again = bard.load(tmp_path / "saved.csv")
    pd.testing.assert_frame_equal(again.to_frame(), tracks.to_frame())
    assert (again.length_unit, again.time_unit) == (tracks.length_unit, tracks.time_unit)


def test_new_results_replace_all_of_the_old(tmp_path, result, tracks):
    (tmp_path / "notes.txt").write_text("mine")
    storage.save_result(result, tmp_path)
    storage.save_result(bard.analyze(bard.msd(tracks), likelihood="msd"), tmp_path, {"run": 2})
    [part] = (tmp_path / "bard-parts").iterdir()
    assert set(contents(tmp_path)) == {"notes.txt", "ranking.csv", "summary.json", part.name}
    assert json.loads((tmp_path / "summary.json").read_bytes())["settings"]["run"] == 2


@pytest.mark.parametrize("name", storage.OUTPUTS)
@pytest.mark.parametrize("beside_results", [False, True])
def test_a_users_file_is_never_replaced(tmp_path, result, name, beside_results):
    if beside_results:
        storage.save_result(result, tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(bard.BardError, match="not written by bard"):
        storage.save_result(result, tmp_path)
    assert contents(tmp_path) == before


def test_a_link_is_not_written_through(tmp_path, result):
    mine, link = tmp_path / "mine.csv", tmp_path / "ranking.csv"
    mine.write_text("mine")
    link.symlink_to(mine)
    with pytest.raises(bard.BardError):
        storage.save_result(result, tmp_path)
    with pytest.raises(bard.BardError):
        storage.save_table(result.table, link)
    assert link.is_symlink() and mine.read_text() == "mine"


STEPS = [(os, "fsync", n) for n in range(4)] + [(Path, "replace", n) for n in range(7)]


@pytest.mark.parametrize(("owner", "name", "successes"), STEPS)
@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "disk full"), bard.BardError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_a_failure_midway_leaves_earlier_results_whole(
    tmp_path, monkeypatch, result, owner, name, successes, fault, raised
):
    storage.save_result(result, tmp_path)
    before, original, calls = contents(tmp_path), getattr(owner, name), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == successes + 1:
            raise fault
        return original(*arguments)

    monkeypatch.setattr(owner, name, failing)
    with pytest.raises(raised):
        storage.save_result(replace(result, table=result.table.assign(note="changed")), tmp_path)
    assert contents(tmp_path) == before
