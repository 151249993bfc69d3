import numpy as np
import pytest

from bard.readers import load
from tests.readers.helpers import TRACKMATE, notes, refusal

# Each table holds track 3 at (1.5, 2.5) and then (4.5, 6.5).
FORMATS = {
    "old TrackMate": (
        " ,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_T,FRAME\n"
        "1,8,3,1.5,2.5,0,0\n2,9,3,4.5,6.5,20,1\n3,10,None,7,7,20,1",
        "file unit",
        "frame",
    ),
    "trackpy": ("frame,y,x,frame,particle\n0,2.5,1.5,0,3\n1,6.5,4.5,1,3", "px", "frame"),
    "quot": ("y,x,frame,trajectory\n2.5,1.5,0,3\n6.5,4.5,1,3\n9,9,1,-1", "px", "frame"),
    "Spot-On": (",frame,t,trajectory,x,y\n0,1,0.01,3,1.5,2.5\n1,2,0.02,3,4.5,6.5", "µm", "s"),
    "MOSAIC from R": (
        '"Trajectory","Frame","x","y","z"\n"1","3",1,1.5,2.5,1\n"2","3",2,4.5,6.5,1',
        "px",
        "frame",
    ),
    "Imaris": (
        "\nPosition\n ==== \nPosition X,Position Y,Position Z,Unit,Time,TrackID,ID,\n"
        "1.5,2.5,0,um,1,3,10,\n4.5,6.5,0,um,2,3,11,",
        "µm",
        "frame",
    ),
    "pooled Imaris": (
        "Position X,Position Y,Unit,Birth [s],TrackID,ID\n1.5,2.5,um,0,3,1\n4.5,6.5,um,1,3,2",
        "µm",
        "frame",
    ),
    "napari": (
        "\ttrack_id\tt\ty\tx\n0\t3.0\t4\t2.5\t1.5\n1\t3.0\t5\t6.5\t4.5",
        "file unit",
        "frame",
    ),
    "swift": (
        "id,frame,x [nm],y [nm],dt,id,seg.id,track.id\n"
        "1,1,1500,2500,1,0,5,3\n2,2,4500,6500,1,1,6,3",
        "µm",
        "frame",
    ),
    "older PALMTracer": (
        "Width\tHeight\n256\t256\nTrack\tPlane\tCentroidX(px)\tCentroidY(px)\t"
        "CentroidZ(um)\n3\t1\t1.5\t2.5\t0\n3\t2\t4.5\t6.5\t0",
        "px",
        "frame",
    ),
    "TRAIT2D": ("t,x,y,id\n0.5,1.5,2.5,3\n1,4.5,6.5,3", "file unit", "file unit"),
    "MINFLUX": ("tid,tim,x,y\n3,0.1,1.5,2.5\n3,0.13,4.5,6.5", "file unit", "s"),
    "Manual Tracking": (
        "Track n°\tSlice n°\tX\tY\n3\t1\t1.5\t2.5\n3\t2\t4.5\t6.5".encode("cp1252"),
        "px",
        "frame",
    ),
    "bard simulate": (
        "track_id,frame,t [s],x [µm],y [µm],model\n3,0,0,1.5,2.5,brownian\n3,1,1,4.5,6.5,brownian",
        "µm",
        "s",
    ),
    "numpy.savetxt": ("# track t (ms) x (um) y (um)\n3 0 1.5 2.5\n3 20 4.5 6.5", "µm", "s"),
    "unit suffixes": ("track,time_s,x_um,y_um\n3,0,1.5,2.5\n3,0.02,4.5,6.5", "µm", "s"),
}


@pytest.mark.parametrize(("text", "length_unit", "time_unit"), FORMATS.values(), ids=FORMATS)
def test_known_formats(write, text, length_unit, time_unit):
    tracks = load(write(text))
    assert tracks.track_id.tolist() == [3]
    np.testing.assert_allclose(tracks.positions, [[1.5, 2.5], [4.5, 6.5]])
    assert np.diff(tracks.frame).tolist() == [1]
    assert (tracks.length_unit, tracks.time_unit) == (length_unit, time_unit)


@pytest.mark.parametrize("kept", [(0, 1, 2, 3), (0, 3), (1, 2, 3)])
def test_trackmate_units_are_found_by_content(write, kept):
    lines = TRACKMATE.splitlines()
    tracks = load(write("\n".join([lines[i] for i in kept] + lines[4:])))
    assert (tracks.length_unit, tracks.time_unit) == ("µm", "s")
    assert tracks.t.tolist() == [0, 0.5, 1.5, 0.5]
    assert tracks.positions[:, 0].tolist() == [1.5, 1.75, 1.125, 7.25]
    assert "1 row in no track" in notes(tracks)


@pytest.mark.parametrize(
    "above", ["", "Optical trap, run 7\n\n", "# in volts\n", "a b\n", "time\n"]
)
def test_columns_by_position_make_rows_frames(write, above):
    path = write(f"{above}  0.0e+00\t 1.0e+00\t\n NaN\t NaN\t\n -2.5e+01\t 3.0e+00\t\n")
    tracks = load(path, columns={"x": 0, "y": 1})
    assert tracks.frame.tolist() == [0, 2]
    assert tracks.positions.tolist() == [[0, 1], [-25, 3]]


def test_columns_take_names_state_units_and_leave_out(write):
    path = write("cell;clock;u;v;z\n1;0;1,5;2;0\n1;20;2,5;3;1\n")
    columns = {"track_id": "Cell", "t [ms]": "clock", "x": "u", "y": "3", "z": None}
    tracks = load(path, columns=columns)
    assert tracks.positions.tolist() == [[1.5, 2], [2.5, 3]]
    assert (tracks.t.tolist(), tracks.time_unit) == ([0, 0.02], "s")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("frame,x,y,particle\n", "no rows"),
        ("1,2\n3,4\n", "columns"),
        ("a,b\n1,2\n", "'a', 'b'"),
        ("frame,x,y\n0,1,1\n0,2,2\n", "not linked"),
        ("id,frame,x,y\n1,0,1,1\n2,0,2,2\n", "not linked"),
        ("frame,x,x\n0,1,1\n", "both called"),
        ("frame,x\n0,1\n\n1,about 2\n", "line 4: 'about 2'"),
        ("frame,x\n0,1\n1.5,2\n", "line 3: '1.5'"),
        ("frame,x\n0,1\n1e30,2\n", "line 3"),
        ("frame,x\n0,1,5\n1,2,5\n", "line 2 has more cells"),
        ("frame\tx\n0\t1,500\n1\t2,500\n", "decimals or thousands"),
        ("frame;x\n0;1,5\n1;2,5\n2;1.250\n", "line 4: '1.250'"),
        ('frame,x\n0,"1\n1,2\n', "quote"),
        ("frame,x\n0,nan\n", "no usable points"),
        ("<?xml version='1.0'?><Tracks/>", "XML"),
        (b"MATLAB 5.0 MAT-file", "MAT"),
        (b"PK\x03\x04", "workbook is damaged"),
        (b"PAR1\x15", "Parquet file is damaged"),
        (b"II*\0", "bard.track"),
        (b"\x80\x04\x95", "pickle"),
        ("1 2\n3 4\n", """begins '1 2' / '3 4'): say which is which with columns"""),
        ("1\t2\t\n3\t4\t\n", '{"x": 0, "y": 1}'),
        ("0,1,2\n1,3,4\n", '{"frame": 0, "x": 1, "y": 2}'),
        ("u,frame,v\n1,3,4\n", '{"x": 0, "y": 2}'),
        pytest.param("1" * 90_000 + "x\n", "no rows of numbers", id="long number"),
        pytest.param("a" + " " * 90_000 + "(x\n", "no rows", id="long heading"),
        pytest.param("x," * 60_000, "limit is 100,000 bytes", id="long line"),
        (bytes(range(256)), "not text"),
    ],
)
def test_bad_files_name_the_file_and_the_cause(write, content, cause):
    message = refusal(write(content))
    assert message.startswith("tracks.csv: ")
    assert cause in message


def test_palmtracer_states_its_calibration_and_the_user_overrides_it(write):
    path = write(
        "Width\tPixel_Size(um)\tFrame_Duration(s)\n256\t0.5\t0.02\n"
        "Track\tPlane\tCentroidX(px)\tCentroidY(px)\tCentroidZ(um)\n"
        " 3\t 1\t 2\t 4\t 0.25\n 3\t 2\t 6\t 8\t 0.5\n"
    )
    tracks = load(path)
    assert tracks.positions.tolist() == [[1, 2, 0.25], [3, 4, 0.5]]
    assert (tracks.t.tolist(), tracks.length_unit) == ([0.02, 0.04], "µm")
    tracks = load(path, pixel_size=2, frame_interval=1)
    assert (tracks.positions[0].tolist(), tracks.t.tolist()) == ([4, 8, 0.25], [1, 2])


def test_real_tracks_without_a_header(real_data):
    path = real_data / "krog2018" / "subdiffusive_track.txt"
    tracks = load(path, columns={"x": 0, "y": 1})
    np.testing.assert_allclose(tracks.positions, np.loadtxt(path), rtol=1e-14)
    assert tracks.frame.tolist() == list(range(201))


def test_an_unknown_unit_is_noted_and_not_guessed(write):
    tracks = load(write(TRACKMATE.replace("µm", "inch")))
    assert tracks.length_unit == "file unit"
    assert "[inch]' is not one that bard knows" in notes(tracks)
