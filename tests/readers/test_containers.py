"""Workbooks, Parquet, gzip, XML and MAT files."""

import gzip
import io

import h5py
import numpy as np
import pytest
from scipy.sparse import csc_array

from bard.readers import limits, load
from tests.readers import writers
from tests.readers.helpers import assert_same_points, notes, refusal
from tests.readers.writers import FILES, MAT_VARIABLES, ROWS, TABLE, mat, track_xml, workbook

VERSIONS = pytest.mark.parametrize("version", ["7", "7.3"])


def assert_holds_the_rows(tracks):
    assert tracks.n_points.tolist() == [3, 2, 1]
    assert tracks.to_frame()[["frame", "x", "y"]].to_numpy().tolist() == [list(r[1:]) for r in ROWS]
    assert tracks.dim == 2


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_the_format_is_told_from_the_content(write, content):
    tracks = load(write(content, "misnamed.csv"))
    assert_holds_the_rows(tracks)
    assert (tracks.recordings[0].rows_read, tracks.recordings[0].left_out) == (6, {})


@pytest.mark.parametrize(
    ("kind", "units", "interval"),
    [
        ("TrackMate track XML", ("µm", "s"), 0.02),
        ("ISBI", ("file unit", "frame"), 1),
        ("Icy", ("px", "frame"), 1),
        ("Spot-On MAT 7", ("µm", "s"), 0.02),
        ("u-track MAT 7.3", ("px", "frame"), 1),
        ("ADEMScode MAT 7", ("px", "frame"), 1),
    ],
)
def test_units_and_the_options_that_override_them(write, kind, units, interval):
    path = write(FILES[kind])
    tracks = load(path)
    assert (tracks.length_unit, tracks.time_unit) == units
    assert tracks.recordings[0].frame_interval == pytest.approx(interval)
    stated = load(path, pixel_size=2, frame_interval=3)
    assert stated.positions[0, 0] == (1.5 if units[0] == "µm" else 3)
    assert stated.t.tolist() == (3 * tracks.frame).tolist()
    assert load(path, length_unit="nm").positions[0, 0] == pytest.approx(0.0015)


@pytest.mark.parametrize("head", ['frameInterval="0.001" timeUnits="frame"', 'timeUnits="sec"'])
def test_an_interval_that_is_no_time_leaves_frames(write, head):
    tracks = load(write(track_xml(head)))
    assert tracks.time_unit == "frame"
    assert "ignored" in notes(tracks) or "uncalibrated" in notes(tracks)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_xml_saved_again_by_an_editor(write, encoding):
    tracks = load(write(f"\r\n{track_xml()}".encode(encoding)))
    assert_holds_the_rows(tracks)
    assert tracks.length_unit == "µm"


def test_points_that_icy_interpolated_are_gaps(write):
    filler = b'<detection t="3" x="2" y="2" z="0" type="2"/></track>'
    tracks = load(write(FILES["Icy"].replace(b"</track>", filler, 1)))
    assert_holds_the_rows(tracks)
    assert tracks.track_id.tolist() == [1, 2, 3]
    assert tracks.recordings[0].left_out == {"that Icy interpolated": 1}


def test_trackmate_filters_and_loose_spots_are_counted(write):
    spots = [(0, 1, 1), (1, 2, 2), (0, 5, 5), (1, 6, 6), (0, 9, 9)]
    tracks = load(write(writers.model_xml(spots, {4: [(0, 1)], 7: [(3, 2)]}, shown=[7])))
    assert tracks.to_frame().to_numpy()[:, 1:].tolist() == [[7, 0, 0, 5, 5], [7, 1, 0.5, 6, 6]]
    assert (tracks.length_unit, tracks.time_unit) == ("µm", "s")
    (recording,) = tracks.recordings
    assert (recording.rows_read, sorted(recording.left_out.values())) == (5, [1, 2])


def test_an_imaris_workbook_gives_its_position_sheet(write):
    header = ["Position X", "Position Y", "Unit", "Time", "TrackID", "ID"]
    rows = [[x, y, "µm", t, 10**9 + track, i] for i, (track, t, x, y) in enumerate(ROWS)]
    sheets = {"Track Position": [header, rows[0]], "Position": [["Position"], header, *rows]}
    tracks = load(write(workbook(sheets)))
    assert_holds_the_rows(tracks)
    assert (tracks.length_unit, tracks.track_id[0]) == ("µm", 10**9 + 1)
    assert "'Track Position'" in notes(tracks)


def test_each_sheet_of_tracks_is_a_recording(write):
    sheet = [list(TABLE), *ROWS]
    tracks = load(write(workbook({"a": sheet, "empty": [], "b": sheet}), "cells.xlsx"))
    assert [recording.name for recording in tracks.recordings] == ["cells.xlsx: a", "cells.xlsx: b"]
    faulty = workbook({"a": sheet, "b": [*sheet, [3, 3, "lost", 1]]})
    assert "sheet 'b': line 8: 'lost'" in refusal(write(faulty))


def test_a_csv_that_excel_opened_into_one_column(write):
    lines = [[line] for line in TABLE.to_csv().splitlines()]
    assert_holds_the_rows(load(write(workbook({"Sheet1": lines}))))


def test_parquet_keeps_text_ids_and_large_ids(write):
    for ids in TABLE["particle"].map("t{}".format).astype("category"), TABLE["particle"] + 2**60:
        table = TABLE.assign(particle=ids)
        tracks = load(write(table.to_parquet()))
        assert_holds_the_rows(tracks)
        assert tracks.track_id.tolist() == ids.unique().tolist()


@VERSIONS
def test_ademscode_channels_are_recordings(write, version):
    second = writers.ADEMS_SPOTS.copy()
    second[-1, 9] = 0
    tracks = load(write(mat({"SpotsCh1": writers.ADEMS_SPOTS, "SpotsCh2": second}, version), "a"))
    assert [(r.name, r.left_out) for r in tracks.recordings] == [
        ("a: SpotsCh1", {}),
        ("a: SpotsCh2", {"in no track": 1}),
    ]


@VERSIONS
@pytest.mark.parametrize("which", [0, 2])
def test_a_single_struct_is_not_squeezed(write, version, which):
    only = MAT_VARIABLES["Spot-On"]["trackedPar"][which]
    tracks = load(write(mat({"renamed": [only]}, version)))
    assert tracks.positions.tolist() == only["xy"].tolist()


def test_utrack_gives_precision_and_may_be_sparse(write):
    dense = MAT_VARIABLES["u-track matrix"]["result"]
    tracks = load(write(mat({"tracks": csc_array(np.nan_to_num(dense))})))
    assert_same_points(tracks, load(write(mat({"tracks": dense}))))
    assert tracks.precision[0].tolist() == [0.1, 0.2]


@VERSIONS
def test_a_plain_matrix_is_read_through_columns(write, version):
    path = write(mat({"data": np.array(ROWS), "rate": 50.0}, version))
    assert "'data', 'rate'" in refusal(path)
    assert_holds_the_rows(load(path, columns={"track_id": 0, "frame": 1, "x": 2, "y": 3}))


def test_a_mat_file_cannot_point_to_other_files(write):
    other = write(writers.ADEMS_SPOTS.T.tobytes(), "other")
    stream = io.BytesIO(mat({}, "7.3"))
    with h5py.File(stream, "r+") as file:
        file.create_dataset("SpotsCh1", (12, 6), float, external=[(str(other), 0, 576)])
    assert "other files" in refusal(write(stream.getvalue()))


SPOTS = [(0, 1, 1), (1, 2, 2)]
REFUSED = {
    "declares entities": '<!DOCTYPE a [<!ENTITY e "1">]><Tracks>&e;</Tracks>',
    "limit of 64": "<a>" * 100_000,
    "(<OME>) is not from TrackMate": "<OME><Image/></OME>",
    "lacks 'x'": track_xml().replace(' x="9.0"', ""),
    "line 3: an element has a bad number": track_xml().replace('"9.0"', '"nine"'),
    "1.5 in t is not a usable frame": track_xml().replace('t="1"', 't="1.5"'),
    "not linked": writers.model_xml(SPOTS, {}),
    "hide every track": writers.model_xml(SPOTS, {0: [(0, 1)]}, shown=[]),
    "spot 2, which is missing": writers.model_xml(SPOTS, {0: [(0, 2)]}),
    "limit exceeded": workbook({"a": [list(TABLE), *ROWS]}, corner="XFD1048576"),
    "zip archive": writers.archive({"tracks.csv": "x"}),
    "another archive": gzip.compress(FILES["gzip"]),
    "could each be the tracks": mat(dict.fromkeys("ab", MAT_VARIABLES["u-track"]["tracksFinal"])),
    "6 spots, which are not linked": mat({"SpotsCh1": writers.ADEMS_SPOTS * (np.arange(12) != 9)}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_cause(write, cause):
    assert cause in refusal(write(REFUSED[cause]))


def test_limits_on_size(write, monkeypatch):
    with write("frame,x\n").open("ab") as stream:
        monkeypatch.setattr("bard.readers.content.MOST_BYTES", 7)
        assert "the limit is 7" in refusal(stream.name)
    monkeypatch.undo()
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 1000)
    blanks = " " * 2_000_000
    for bomb in gzip.compress(blanks.encode()), writers.archive({"content.xml": blanks}):
        assert "unpacks to more than the limit" in refusal(write(bomb))
