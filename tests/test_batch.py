"""Many inputs in one command."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bard
from bard import parallel, storage
from bard.batch import job
from bard.cli import main
from bard.storage.overview import Median

ROOT = Path(__file__).parents[1]
RESULTS = Path("bard-results")


def write(path, seed=0, n_tracks=12, **options):
    tracks = bard.simulate("brownian", n_tracks, 25, seed, D=0.01, **options)
    storage.save_table(storage.labelled_positions(tracks).drop(columns="file"), path)


@pytest.fixture(autouse=True)
def cells(tmp_path, monkeypatch):
    """Four files with the same track ids and different errors."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("abcd"):
        write(f"cells/{name}.csv", seed, sigma=0.02 * 2**seed)


@pytest.fixture
def analysed(monkeypatch):
    """The names of the files that are analysed from here on."""
    names, analyze = [], job.analyze

    def counting(tracks, **options):
        names.append(tracks.recordings[0].name)
        return analyze(tracks, **options)

    monkeypatch.setattr(job, "analyze", counting)
    return names


def run(*words):
    return main(["analyze", *words])


def summary():
    return json.loads((RESULTS / "summary.json").read_bytes())


def assert_as_in_python(sources, **options):
    expected = bard.analyze(bard.load(sources), **options)
    loaded = bard.load_result(RESULTS)
    pd.testing.assert_frame_equal(loaded.table, expected.table, check_exact=True)
    assert loaded.cameras == expected.cameras
    ranking = pd.read_csv(RESULTS / "ranking.csv").astype({"misfit": object, "note": object})
    ranking = ranking.fillna({"misfit": "", "note": ""})
    pd.testing.assert_frame_equal(ranking, expected.table, check_dtype=False)
    positions = bard.load(RESULTS / "positions.csv").to_frame()
    pd.testing.assert_frame_equal(positions, expected.tracks.to_frame())


@pytest.mark.parametrize("workers", ["1", "2"])
def test_each_file_has_its_own_camera_and_ids(workers):
    assert run("cells", "--workers", workers) == 0
    assert_as_in_python("cells")
    errors = [f["camera"]["localization_error"]["value"] for f in summary()["files"].values()]
    np.testing.assert_allclose(errors, [0.02, 0.04, 0.08, 0.16], rtol=0.25)


def test_a_shared_camera_is_learned_from_all_and_changes_with_any(analysed):
    Path("cells/bad.csv").write_text("These are not tracks.\n")
    assert run("cells", "--share-camera") == 3
    Path("cells/bad.csv").unlink()
    assert_as_in_python("cells", share_camera=True)
    write("cells/d.csv", 9)
    analysed.clear()
    assert run("cells", "--share-camera") == 0
    assert len(analysed) == 4


def test_equal_names_and_equal_contents_are_kept_apart():
    shutil.copytree("cells", "more")
    for name in ("one.csv", "two.csv"):
        storage.save_table(storage.labelled_positions(bard.load("cells")), name)
    sources = ["cells", "more", "one.csv", "two.csv"]
    assert run(*sources) == 0
    assert summary()["counts"]["files"] == 16
    assert_as_in_python(sources)


def test_only_some_files_state_their_precision():
    pd.read_csv("cells/b.csv").assign(x_err=0.02, y_err=0.03).to_csv("cells/b.csv", index=False)
    assert run("cells") == 0
    stated = pd.read_csv(RESULTS / "positions.csv").groupby("file")["y_err [µm]"].count()
    assert stated.to_dict() == {"a.csv": 0, "b.csv": 300, "c.csv": 0, "d.csv": 0}


def test_bad_files_are_reported_and_the_rest_finish(capsys):
    good = sorted(Path("cells").iterdir())
    Path("cells/0 prose.csv").write_text("These are not tracks.\n")
    write("cells/0 solid.csv", dim=3)
    assert run("cells", "missing.csv") == 3
    printed, failed = capsys.readouterr(), summary()["failed"]
    assert set(failed) == {"0 prose.csv", "0 solid.csv", "missing.csv"}
    assert "3-D" in failed["0 solid.csv"] and "Left out 3 inputs" in printed.out
    assert all(f"bard: left out {name}: " in printed.err for name in failed)
    assert_as_in_python(good)


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
def test_a_broken_link_or_a_pipe_is_one_bad_file():
    Path("cells/link.csv").symlink_to("nowhere.csv")
    os.mkfifo("cells/pipe.csv")
    assert run("cells") == 3
    assert len(summary()["failed"]) == 2 and len(summary()["files"]) == 4


def test_a_fault_in_one_file_does_not_end_the_batch(monkeypatch):
    load = job.load
    monkeypatch.setattr(job, "load", lambda path, **_: 1 / 0 if path.stem == "b" else load(path))
    assert run("cells") == 3
    assert "ZeroDivisionError" in summary()["failed"]["b.csv"] and len(summary()["files"]) == 3


def test_earlier_results_stay_when_every_input_fails(capsys):
    run("cells")
    assert run("cells", "--columns", "x=nowhere") == 1
    assert "none of the 4 inputs" in capsys.readouterr().err
    assert_as_in_python("cells")


def test_a_bad_option_is_not_blamed_on_each_file(capsys):
    assert run("cells", "--models", "levy") == 1
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_an_interrupted_batch_resumes(monkeypatch, analysed):
    counting = job.analyze

    def interrupted(tracks, **options):
        if len(analysed) == 2:
            raise KeyboardInterrupt
        return counting(tracks, **options)

    with monkeypatch.context() as patch:
        patch.setattr(job, "analyze", interrupted)
        assert run("cells", "--workers", "1") == 130
    assert not (RESULTS / "ranking.csv").exists()
    assert run("cells") == 0
    assert sorted(analysed) == ["a.csv", "b.csv", "c.csv", "d.csv"]
    assert_as_in_python("cells")


def test_what_changed_is_never_reused(monkeypatch, analysed):
    def redone(*words):
        analysed.clear()
        assert run("cells", *words) == 0
        assert len(list((RESULTS / "bard-parts").iterdir())) == 4
        return sorted(analysed)

    everything = redone()
    assert redone("--workers", "1") == []

    edited, before = Path("cells/b.csv"), Path("cells/b.csv").stat()
    edited.write_bytes(edited.read_bytes().replace(b"77", b"78"))
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert redone() == ["b.csv"]

    part = RESULTS / "bard-parts" / summary()["files"]["c.csv"]["part"]
    part.write_bytes(part.read_bytes()[:3000] + b"damage" + part.read_bytes()[3006:])
    assert redone() == ["c.csv"]

    for value in (0.02, 0.03):
        Path("priors.toml").write_text(f"sigma = {value}")
        assert redone("--priors", "priors.toml") == everything
    assert redone() == redone("--exposure", "0.01") == everything
    monkeypatch.setattr(job, "code_version", lambda: "another")
    assert redone("--exposure", "0.01") == everything


def test_a_file_that_changes_while_it_is_read_is_left_out(monkeypatch):
    load = job.load

    def overtaken(path, **_):
        if path.stem == "b":
            write(path, 9)
        return load(path)

    monkeypatch.setattr(job, "load", overtaken)
    assert run("cells") == 3
    assert "changed" in summary()["failed"]["b.csv"]


def test_a_finished_file_is_not_kept_in_memory(monkeypatch):
    analyze, earlier = job.analyze, []

    def watching(tracks, **options):
        assert not any(reference() is not None for reference in earlier)
        result = analyze(tracks, **options)
        earlier.extend([weakref.ref(tracks.positions), weakref.ref(result.table)])
        return result

    monkeypatch.setattr(job, "analyze", watching)
    assert run("cells", "--workers", "1") == 0
    assert len(earlier) == 8


def test_the_streamed_median():
    values, median = np.random.default_rng(0).lognormal(0, 3, 100_001), Median()
    for piece in np.array_split(np.append(values, np.nan), 300):
        median.add(piece)
    assert median.value == pytest.approx(np.median(values), rel=2e-5)


def test_processes_give_the_same_result(monkeypatch):
    monkeypatch.setattr(parallel, "_FILES_FOR_PROCESSES", 2)
    monkeypatch.setattr(parallel, "_FILES_PER_WORKER", 1)
    assert run("cells", "--workers", "2") == 0
    assert_as_in_python("cells", workers=1)
    assert_as_in_python("cells", workers=2)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_killed_command_resumes(analysed):
    for seed in range(60):
        write(f"cells/more {seed}.csv", seed)
    command = [sys.executable, "-m", "bard", "analyze", "cells", "--workers", "1"]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)}) as process:
        while len(list(RESULTS.glob("*/*.zip"))) < 2 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    finished = len(list(RESULTS.glob("*/*.zip")))
    assert run("cells") == 0
    assert finished >= 2 and len(analysed) == 64 - finished
    assert_as_in_python("cells")


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster(monkeypatch, analysed, capsys, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    good = sorted(Path("cells").iterdir())
    Path("cells/prose.csv").write_text("These are not tracks.\n")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path),
    ) as cluster:
        assert run("cells", "--cluster", cluster.scheduler_address) == 3
        assert not analysed and list(summary()["failed"]) == ["prose.csv"]
        assert_as_in_python(good)

        monkeypatch.setattr("bard.batch.cluster.code_version", lambda: "another")
        assert run("cells", "--cluster", cluster.scheduler_address) == 1
        assert "other versions" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_scheduler_that_does_not_answer(monkeypatch, capsys):
    pytest.importorskip("distributed", reason="needs the dask extra")
    monkeypatch.setattr("bard.batch.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert run("cells", "--cluster", f"tcp://127.0.0.1:{silent.getsockname()[1]}") == 1
    assert "no dask scheduler answers" in capsys.readouterr().err


def test_a_cluster_without_dask_names_the_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert run("cells", "--cluster", "unused") == 1
    assert "bard-spt[dask]" in capsys.readouterr().err
