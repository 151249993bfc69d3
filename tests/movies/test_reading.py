import json
import subprocess
import sys

import numpy as np
import pytest
from tifffile import TiffWriter, imwrite

import bard
from bard.movies import is_movie


def page_by_page(path, frames, **options):
    with TiffWriter(path) as tiff:
        for frame in frames:
            tiff.write(frame, **options)


def in_pieces(path, frames):
    for piece in frames[:5], frames[5:]:
        imwrite(path, piece, append=True)


WRITERS = {
    "plain": imwrite,
    "bare": lambda path, frames: imwrite(path, frames, metadata=None),
    "big": lambda path, frames: imwrite(path, frames, bigtiff=True),
    "big-endian": lambda path, frames: imwrite(path, frames, byteorder=">"),
    "deflated": lambda path, frames: imwrite(path, frames, compression="zlib"),
    "lzw": lambda path, frames: imwrite(path, frames, compression="lzw"),
    "tiled": lambda path, frames: imwrite(path, frames, tile=(16, 16)),
    "imagej": lambda path, frames: imwrite(path, frames, imagej=True, metadata={"axes": "TYX"}),
    "slices": lambda path, frames: imwrite(path, frames, imagej=True, metadata={"axes": "ZYX"}),
    "imagej without axes": lambda path, frames: imwrite(path, frames, imagej=True),
    "one page listed": lambda path, frames: imwrite(
        path, frames, imagej=True, truncate=True, metadata={"axes": "TYX"}
    ),
    "ome": lambda path, frames: imwrite(path, frames, ome=True, metadata={"axes": "TYX"}),
    "ome without axes": lambda path, frames: imwrite(path, frames, ome=True),
    "page by page": page_by_page,
    "bare pages": lambda path, frames: page_by_page(path, frames, metadata=None),
    "in pieces": in_pieces,
    "grey as rgb": lambda path, frames: imwrite(path, np.stack([frames] * 3, -1)),
    "green as rgb": lambda path, frames: imwrite(
        path, np.stack([0 * frames, frames, 0 * frames], -1)
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "movie.tif"


@pytest.mark.parametrize("kind", WRITERS)
def test_every_kind_of_stack_gives_the_same_tracks(kind, path, frames, expected):
    WRITERS[kind](path, frames)
    tracks = bard.track(path)
    np.testing.assert_array_equal(tracks.positions, expected.positions)
    assert (tracks.length_unit, tracks.time_unit) == ("px", "frame")
    assert is_movie(path)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_truncated_file_is_refused_or_whole(kind, path, frames, expected, caplog):
    WRITERS[kind](path, frames)
    content = path.read_bytes()
    for size in [4, 8, 100, *np.linspace(0, len(content), 14, dtype=int)[1:-1], -700, -40]:
        path.write_bytes(content[:size])
        try:
            tracks = bard.track(path)
        except bard.BardError as error:
            assert "movie.tif: the TIFF is truncated" in str(error), size
        else:
            assert size < 0
            np.testing.assert_array_equal(tracks.positions, expected.positions)
    assert not caplog.records


@pytest.mark.parametrize("format_", ["imagej", "ome"])
def test_channels_and_z_stacks(format_, path, frames, expected):
    both = np.stack([frames[::-1], frames], axis=1)
    imwrite(path, both, metadata={"axes": "TCYX"}, **{format_: True})
    for movie in path, both:
        np.testing.assert_array_equal(bard.track(movie, channel=1).positions, expected.positions)
        with pytest.raises(bard.BardError, match="2 channels: choose a channel, from 0 to 1"):
            bard.track(movie)
        with pytest.raises(bard.BardError, match="no channel 2"):
            bard.track(movie, channel=2)
    imwrite(path, both, metadata={"axes": "TZYX"}, **{format_: True})
    with pytest.raises(bard.BardError, match="z-stack over time"):
        bard.track(path)


def test_stage_positions_are_not_strung_together(path, frames, expected):
    with TiffWriter(path, ome=True) as tiff:
        for movie in frames[::-1], frames:
            tiff.write(movie, metadata={"axes": "TYX"})
    with pytest.raises(bard.BardError, match="2 series"):
        bard.track(path)
    np.testing.assert_array_equal(bard.track(path, series=1).positions, expected.positions)


def test_imagej_calibration(path, frames, expected):
    about = {"axes": "TYX", "unit": "\\u00B5m", "finterval": 20, "tunit": "ms"}
    imwrite(path, frames, imagej=True, resolution=(6.25, 5), metadata=about)
    tracks = bard.track(path)
    np.testing.assert_allclose(tracks.positions, expected.positions * [0.16, 0.2])
    np.testing.assert_allclose(tracks.precision, expected.precision * [0.16, 0.2])
    np.testing.assert_allclose(tracks.t, 0.02 * expected.frame)
    stated = bard.track(path, frame_interval=0.5, pixel_size=2, exposure=0.1)
    np.testing.assert_allclose(stated.positions, 2 * expected.positions)
    [recording] = stated.recordings
    assert (recording.frame_interval, recording.exposure) == (0.5, 0.1)
    assert "pixel_size overrides the file's 0.16 µm." in recording.notes


def test_micromanager_calibration(path, frames, expected):
    about = json.dumps({"PixelSizeUm": 0.107, "Exposure-ms": 20})
    imwrite(path, frames, metadata=None, extratags=[(51123, "s", 0, about, False)])
    tracks = bard.track(path, frame_interval=0.05)
    np.testing.assert_allclose(tracks.positions, 0.107 * expected.positions)
    assert tracks.recordings[0].exposure == 0.02
    assert bard.track(path).recordings[0].exposure is None  # Time is still in frames.


def test_ome_calibration_from_time_stamps(path, frames, expected):
    n = len(frames)
    planes = {"DeltaT": list(0.05 * np.arange(n)), "ExposureTime": [10] * n}
    about = {"axes": "TYX", "PhysicalSizeX": 110, "PhysicalSizeXUnit": "nm", "TimeIncrement": 0.01}
    imwrite(
        path,
        frames,
        ome=True,
        metadata=about | {"Plane": planes | {"ExposureTimeUnit": ["ms"] * n}},
    )
    tracks = bard.track(path)
    np.testing.assert_allclose(tracks.positions, 0.11 * expected.positions)
    [recording] = tracks.recordings
    assert (recording.frame_interval, recording.exposure) == pytest.approx((0.05, 0.01))


@pytest.mark.parametrize(
    ("resolution", "unit", "length_unit"),
    [(72, "inch", "px"), (118, "centimeter", "px"), (1e5, "centimeter", "µm")],
)
def test_a_printers_resolution_is_no_pixel_size(resolution, unit, length_unit, path, frames):
    imwrite(path, frames, resolution=(resolution, resolution), resolutionunit=unit)
    assert bard.track(path).length_unit == length_unit


def test_a_folder_is_read_in_numerical_order(tmp_path, frames, expected):
    for index, frame in enumerate(frames):
        imwrite(tmp_path / f"cell2_t{index}.TIF", frame, bigtiff=index == 0)
    (tmp_path / "metadata.txt").write_text("{}")
    (tmp_path / "._cell2_t0.TIF").write_bytes(b"junk")
    assert is_movie(tmp_path)
    np.testing.assert_array_equal(bard.track(tmp_path).positions, expected.positions)
    imwrite(tmp_path / "cell2_t12.TIF", frames[0, :20])
    with pytest.raises(bard.BardError, match="frame 12 has the shape"):
        bard.track(tmp_path)


@pytest.mark.parametrize(
    ("names", "message"),
    [("c0_t0 c0_t1 c1_t0 c1_t1", "by more than time"), ("gfp1 gfp2 rfp1", "not frames of one")],
)
def test_a_folder_of_mixed_frames_is_refused(names, message, tmp_path, frames):
    for name in names.split():
        imwrite(tmp_path / f"{name}.tif", frames[0])
    with pytest.raises(bard.BardError, match=message):
        bard.track(tmp_path)


def test_what_is_not_a_movie(tmp_path, frames):
    table = tmp_path / "table.tif"
    table.write_text("x,y\n1,2\n")
    stacks = tmp_path / "stacks"
    stacks.mkdir()
    for name in "cell1.tif", "cell2.tif":
        imwrite(stacks / name, frames)
    for source, message in {
        table: "not a TIFF",
        stacks: "a stack, not a single frame",
        tmp_path / "absent.tif": "cannot be opened",
    }.items():
        assert not is_movie(source)
        with pytest.raises(bard.BardError, match=message):
            bard.track(source)


@pytest.mark.parametrize(
    ("movie", "options", "message"),
    [
        (np.ones((20, 20)), {}, "no tracks found in 1 frame"),
        (np.ones((0, 20, 20)), {}, "no tracks found in 0 frame"),
        (np.ones((3, 20, 20)), {}, "no tracks found: the frames are blank"),
        (np.full((3, 20, 20), np.nan), {}, "no tracks found: the frames are blank"),
        (np.ones((3, 2, 20)), {}, "too small"),
        (np.ones((3, 20, 20), complex), {}, "real numbers"),
        (None, {}, r"a \(T, Y, X\) array"),
        ([np.ones((9, 9)), np.ones((9, 8))], {}, "differ in size"),
        (np.ones((3, 20, 20)), {"channel": 1}, "no channel 1"),
        (None, {"spot_width": 0}, "spot_width must be"),
        (None, {"search_range": float("nan")}, "search_range must be"),
        (None, {"max_gap": 1.5}, "max_gap must be a whole number"),
        (None, {"diameter": 7}, "no option 'diameter'"),
        (None, {"workers": 0}, "workers must be"),
        (None, {"pixel_size": -1}, "pixel_size must be"),
    ],
)
def test_bad_input_is_named(movie, options, message):
    with pytest.raises(bard.BardError, match=message):
        bard.track(movie, **options)


def test_telling_a_movie_imports_nothing_heavy():
    code = "import sys, bard.movies; sys.exit(bool({'numpy', 'tifffile'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
