import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bard.readers import input_files, load
from tests.readers.helpers import TRACKMATE, assert_same_points, notes, refusal


def names(tracks):
    return [recording.name for recording in tracks.recordings]


def test_a_folder_gives_its_tables(write, tmp_path):
    wanted = [write(TRACKMATE, name) for name in ("a.csv", "b.TXT")]
    for name in ".hidden.csv", "ranking.csv", "summary.json", "movie.tif", "out/c.csv":
        write("not tracks", name)
    assert input_files(tmp_path) == wanted
    assert names(load(tmp_path)) == ["a.csv", "b.TXT"]
    assert names(load(tmp_path.glob("a.*"))) == ["a.csv"]


def test_a_folder_gives_every_format_but_not_what_bard_wrote(write, tmp_path):
    wanted = [write("", name) for name in ("a.xml", "b.mat", "c.xlsx", "d.csv.gz", "e.parquet")]
    wanted.append(write("{}", "f.geff/zarr.json").parent)
    for name in "segments.csv", "positions.csv", "report.html", "movie.tif.gz", "parts.csv/a.csv":
        write("", name)
    write(
        '{"bard_version": "1", "sha256": {"segments.csv": "", "positions.csv": ""}}', "summary.json"
    )
    assert input_files(tmp_path) == wanted
    assert input_files(wanted[-1]) == wanted[-1:]


def test_equal_names_are_told_apart_and_repeats_count_once(write, tmp_path):
    paths = [write(TRACKMATE, name) for name in ("drug/1/a.csv", "control/1/a.csv", "b.csv")]
    tracks = load([*paths, str(tmp_path / "drug" / ".." / "b.csv"), tmp_path])
    assert names(tracks) == ["drug/1/a.csv", "control/1/a.csv", "b.csv"]
    assert len(tracks) == 6


def test_sources_without_tracks(tmp_path):
    assert "missing.csv" in refusal(tmp_path / "missing.csv")
    assert "no track files" in refusal(tmp_path)
    assert "nothing to load" in refusal([])
    assert "path is empty" in refusal("")
    assert "NoneType" in refusal(None)
    assert "mixes" in refusal([tmp_path, np.zeros((5, 2))])
    assert input_files(np.zeros((5, 2))) == []


def test_trackpy_frames_are_read_and_left_alone():
    linked = pd.DataFrame({"y": [2.0, 1.0], "x": [4.0, 3.0], "frame": [1, 0], "particle": 5})
    for drop in False, True:
        source = linked.set_index("frame", drop=drop)
        before = source.copy()
        assert load(source, pixel_size=2).positions.tolist() == [[6, 2], [8, 4]]
        pd.testing.assert_frame_equal(source, before)


def test_tracks_share_no_memory_with_the_source():
    values = np.array([[0, 0, 1.5], [1, 0.5, 2.5]])
    for columns in {"frame": 0, "x": 2}, {"t": 1, "x": 2}:
        tracks = load(values, columns=columns)
        assert not np.shares_memory(tracks.t, values)
        assert not np.shares_memory(tracks.positions, values)


def test_rows_left_out_are_counted():
    table = pd.DataFrame(
        {
            "track": pd.array([1, 1, None, 1, 1], dtype="Int64"),
            "frame": [0, 1, 2, None, 4],
            "x": [0, np.inf, 2, 3, 4],
        }
    )
    tracks = load(table)
    assert tracks.frame.tolist() == [0, 4]
    assert notes(tracks).count("Left out 1 row") == 3
    (recording,) = tracks.recordings
    assert (recording.rows_read, list(recording.left_out.values())) == (5, [1, 1, 1])


def test_text_in_a_dataframe_names_its_row():
    assert "row 1: 'oops'" in refusal(pd.DataFrame({"x": [1.0, "oops"]}))


ROWS = st.tuples(st.integers(-2, 2), st.integers(0, 5), st.integers(0, 3), st.integers(1, 2))


@given(st.lists(ROWS, min_size=1, max_size=25, unique_by=lambda row: row[:2]), st.randoms())
def test_row_order_changes_nothing(rows, random):
    columns = ["track", "frame", "x", "x_err"]
    shuffled = load(pd.DataFrame(random.sample(rows, len(rows)), columns=columns))
    assert_same_points(shuffled, load(pd.DataFrame(sorted(rows), columns=columns)))
    assert shuffled.to_frame()[["track_id", *columns[1:]]].to_numpy().tolist() == sorted(
        map(list, rows)
    )


def test_to_frame_round_trips_with_several_files(write, tmp_path):
    original = load(
        [
            write(TRACKMATE, "regular.csv"),
            write(
                "track,t [s],x [um],y [um],ep\nb,0,1,1,.1\nb,.37,2,2,.2\nb,1,3,3,.1", "uneven.csv"
            ),
            write("track,t [s],x [um],y [um]\n0,0,1,1\n0,1,2,2\n9,0,3,3", "one second.csv"),
        ]
    )
    original.to_frame().to_csv(tmp_path / "all.csv")
    for source in original.to_frame(), tmp_path / "all.csv":
        again = load(source)
        assert_same_points(again, original)
        assert [(r.frame_interval, r.regular) for r in again.recordings] == [
            (r.frame_interval, r.regular) for r in original.recordings
        ]
    assert len(set(names(load([original.to_frame()] * 2)))) == 6


def test_a_file_column_of_single_images_does_not_split_tracks():
    table = pd.DataFrame({"file": ["0.png", "1.png"], "frame": [0, 1], "particle": 0, "x": 1.0})
    assert load(table).n_points.tolist() == [2]


@pytest.mark.parametrize(
    ("source", "n_points", "dim"),
    [
        (np.arange(6), [6], 1),
        ([0.5, 1, 2], [3], 1),
        (np.arange(18).reshape(6, 3), [6], 3),
        ([[0, 1], [2, 3], [4, 5], [6, 7]], [4], 2),
        (np.zeros((3, 5, 2)), [5, 5, 5], 2),
        ([np.zeros((4, 2)), np.zeros((7, 2))], [4, 7], 2),
        ([np.zeros(4), np.zeros(7)], [4, 7], 1),
    ],
)
def test_array_shapes(source, n_points, dim):
    tracks = load(source)
    assert (tracks.n_points.tolist(), tracks.dim) == (n_points, dim)


def test_nan_and_masked_rows_are_gaps_or_padding():
    stack = np.ones((3, 4, 2))
    stack[0, 1] = stack[1] = stack[2, 2:] = np.nan
    for source in stack, np.ma.array(np.nan_to_num(stack), mask=np.isnan(stack)):
        tracks = load(source)
        assert (tracks.track_id.tolist(), tracks.frame.tolist()) == ([0, 2], [0, 2, 3, 0, 1])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros((2, 50)), "transposed"),
        ([np.zeros(50), np.zeros(50)], "transposed"),
        (np.zeros((50, 5)), "ambiguous"),
        (np.zeros((4, 2, 50)), "axes last"),
        ([np.zeros((5, 2)), np.zeros((5, 3))], "2 and 3 axes"),
        (np.zeros((0, 2)), "no points"),
        (np.zeros(5, dtype=complex), "real numbers"),
    ],
)
def test_unclear_arrays_are_refused(source, cause):
    assert cause in refusal(source)


def test_loaded_tracks_pass_through_and_take_options():
    raw = load(np.arange(8.0).reshape(4, 2), exposure=0.5)
    assert load(raw) is raw
    tracks = load(raw, frame_interval=0.1, pixel_size=2)
    assert_same_points(tracks, load(raw.positions, frame_interval=0.1, pixel_size=2))
    assert (tracks.length_unit, tracks.time_unit) == ("µm", "s")
    assert tracks.recordings[0].exposure == 0.05
    assert_same_points(load(tracks, pixel_size=2), tracks)
    assert "already in µm" in refusal(tracks, length_unit="nm")
    assert "columns" in refusal(tracks, columns={"x": 0})


def test_reading_needs_neither_numba_nor_scipy():
    code = "import sys, bard.readers; print(sorted({'numba', 'scipy'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
