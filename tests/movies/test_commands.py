import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import trackpy
from matplotlib.figure import Figure
from matplotlib.image import imread
from tifffile import imwrite

import bard
from bard.cli import main
from bard.movies.tracking import track_movie
from bard.plots.overlay import plot_overlay
from benchmarks.movies import points, scores


@pytest.fixture(autouse=True)
def movie(tmp_path, monkeypatch, frames):
    monkeypatch.chdir(tmp_path)
    imwrite("cell.tif", frames)


def run(command):
    return main(shlex.split(command))


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # within trackpy
@pytest.mark.parametrize("units", [{}, {"pixel_size": 0.1, "frame_interval": 0.02}])
def test_bard_and_trackpy_read_the_table(units, frames):
    options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in units.items())
    assert run(f"track cell.tif {options}") == 0
    loaded, direct = bard.load("cell_tracks.csv"), bard.track(frames, **units)
    assert (loaded.length_unit, loaded.time_unit) == (direct.length_unit, direct.time_unit)
    for name in "positions", "precision", "t", "frame", "offsets":
        np.testing.assert_allclose(getattr(loaded, name), getattr(direct, name))
    assert trackpy.imsd(pd.read_csv("cell_tracks.csv"), 1, 1).shape[1] == len(direct)
    assert imread("cell_tracks.png").std() > 0


def test_a_simulated_movie_is_tracked_back_to_its_truth():
    options = "--n-tracks 4 --n-points 20 --exposure 0.01 --shape 100,140 --pixel-size 0.12"
    assert run(f"simulate brownian --movie a.tif --out truth.csv {options}") == 0
    tracks = bard.track("a.tif")
    figures = scores(points(tracks), bard.load("truth.csv"), 0.1)
    assert figures["recall"] == 1 and figures["error_px"] < 0.015
    [recording] = tracks.recordings
    assert (recording.frame_interval, recording.exposure) == (0.03, 0.01)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("track cell.tif --out cell.tif --overwrite", "--out names the table"),
        ("track cell.dat --out cell.dat --overwrite", "is an input"),
        ("track cell.tif --out old.csv", "old.png exists"),
        ("track cell.tif --threshold 1000", "no tracks found"),
        ("track cell.tif --spot-width 0", "--spot-width must be"),
        ("track absent.tif", "cannot be opened"),
        ("simulate brownian --photons 100", "--photons needs --movie"),
        ("simulate brownian --movie cell.tif", "cell.tif exists"),
        ("simulate brownian --movie a.csv --out a.csv", "different names"),
        ("simulate brownian --movie a.tif --dim 3", "2-D tracks"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(command, message, capsys):
    Path("cell.dat").write_bytes(Path("cell.tif").read_bytes())
    Path("old.png").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run(command) != 0
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_overlay_circles_the_spots_of_its_frame(frames):
    movie = track_movie(frames, pixel_size=0.1)
    ax = Figure().add_subplot()
    assert plot_overlay(movie, ax) is ax
    assert ax.get_xlabel() == "x (µm)" and ax.get_xlim() == pytest.approx((-0.05, 6.35))
    columns, rows = np.rint(ax.collections[0].get_offsets() / 0.1).astype(int).T
    assert len(rows) == 6 and (ax.images[0].get_array()[rows, columns] > 125).all()
    assert json.loads(json.dumps(movie.settings)) == movie.settings
