import json
import sys

import numpy as np
import pytest

from bard.readers import load
from tests.readers.helpers import refusal

zarr = pytest.importorskip("zarr", reason="reading GEFF needs the geff extra")

# Nodes 10 and 11 lead to a split into 12 and 13, and 14 is alone.
NODES = {"t": [0, 1, 2, 2, 0], "row": [1.0, 2, 3, 4, 5], "col": [10.0, 20, 30, 40, 50]}
EDGES = [[10, 11], [11, 12], [11, 13]]


def geff(folder, zarr_format=3, time=(), space=()):
    graph = zarr.open_group(folder, mode="w", zarr_format=zarr_format)
    axes = [{"name": "t", "type": "time", **dict(time)}]
    axes += [{"name": name, "type": "space", **dict(space)} for name in ("row", "col")]
    graph.attrs["geff"] = {"directed": True, "axes": axes}
    graph["nodes/ids"] = np.arange(10, 15, dtype=np.uint64)
    graph["edges/ids"] = np.array(EDGES, np.uint64)
    for name, values in NODES.items():
        graph[f"nodes/props/{name}/values"] = np.array(values)
    return graph


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_tracks_come_from_the_edges(tmp_path, zarr_format):
    zarr.open_group(tmp_path, mode="w", zarr_format=zarr_format)
    geff(tmp_path / "tracks", zarr_format, space={"unit": "nanometer"})
    for source in tmp_path, tmp_path / "tracks":
        tracks = load(source)
        assert tracks.n_points.tolist() == [2, 1, 1]
        np.testing.assert_allclose(tracks.positions[:2], [[0.01, 0.001], [0.02, 0.002]])
        assert (tracks.length_unit, tracks.time_unit) == ("µm", "frame")
        assert tracks.recordings[0].left_out == {"in no track": 1}


def test_scales_apply_unless_the_user_states_others(tmp_path):
    time = {"unit": "frame", "scale": 5, "scaled_unit": "minute"}
    geff(tmp_path, 3, time, {"unit": "pixel", "scale": 0.5, "scaled_unit": "micrometer"})
    tracks = load(tmp_path)
    assert (tracks.positions[1].tolist(), tracks.t[1]) == ([10, 1], 300)
    tracks = load(tmp_path, pixel_size=2, frame_interval=7)
    assert (tracks.positions[1].tolist(), tracks.t[1]) == ([40, 4], 7)


def test_missing_values_are_left_out(tmp_path):
    geff(tmp_path)["nodes/props/row/missing"] = np.arange(5) == 3
    assert sum(load(tmp_path).recordings[0].left_out.values()) == 2


def test_nothing_is_unpickled(tmp_path):
    geff(tmp_path, 2)
    metadata = tmp_path / "nodes" / "ids" / ".zarray"
    pickled = {"dtype": "|O", "filters": [{"id": "vlen-utf8"}], "compressor": {"id": "pickle"}}
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | pickled))
    assert "unpickles nothing" in refusal(tmp_path)


def test_a_stated_size_is_checked_before_reading(tmp_path):
    geff(tmp_path)["nodes/ids"].resize((10**12,))
    assert "the limit is" in refusal(tmp_path)


@pytest.mark.parametrize("part", ["edges/ids/zarr.json", "nodes/props/col/values/c/0"])
def test_damage_is_named(tmp_path, part):
    geff(tmp_path)
    (tmp_path / part).write_bytes((tmp_path / part).read_bytes()[:9])
    assert "GEFF folder is damaged" in refusal(tmp_path)


def test_a_lost_chunk_is_not_read_as_zeros(tmp_path):
    geff(tmp_path, space={"min": 1, "max": 50})
    (tmp_path / "nodes/props/col/values/c/0").unlink()
    assert "below its stated minimum" in refusal(tmp_path)


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    geff(tmp_path)
    monkeypatch.setitem(sys.modules, "zarr", None)
    assert "bard-spt[geff]" in refusal(tmp_path)
