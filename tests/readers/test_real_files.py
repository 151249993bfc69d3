"""The public files of BARD_TEST_DATA against their manifest."""

import json
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import bard
from tests.readers.helpers import refusal

MISSING = {
    "palmtracer_legacy_loc.txt": "not linked",
    "trackpy_features_unlinked.xlsx": "not linked",
    "imaris_header_only.csv": "no rows",
}


def track_files(folder):
    for entry in json.loads((folder / "manifest.json").read_text(encoding="utf-8")):
        has_reader = "hmmbayes" not in entry["file"]
        if entry["n_tracks"] and has_reader and (entry["format"] != "geff" or find_spec("zarr")):
            yield folder / entry["file"], entry


def test_every_file_matches_the_manifest(real_data):
    entries = list(track_files(real_data))
    assert len(entries) > 30
    for path, entry in entries:
        tracks = bard.load(path, columns=entry.get("columns"))
        (recording,) = tracks.recordings
        assert (len(tracks.t), tracks.dim) == (entry["n_points"], entry["dim"]), path
        assert recording.tracks_cut or len(tracks) == entry["n_tracks"], path
        assert recording.rows_read == entry["n_points"] + entry["n_untracked"], path
        one_frame = np.diff(tracks.frame) == 1
        one_frame[tracks.offsets[1:-1] - 1] = False
        scale = 1e3 if (entry["length_unit"], tracks.length_unit) == ("nm", "µm") else 1
        steps = np.diff(tracks.positions, axis=0)[one_frame] * scale
        expected = entry.get("mean_sq_step_cut", entry["mean_sq_step"])
        assert (steps**2).sum(axis=1).mean() == pytest.approx(expected, rel=1e-9), path
        assert recording.regular == (entry["format"] != "minflux"), path
        if tracks.time_unit != "frame" and entry["frame_interval_s"]:
            assert recording.frame_interval == pytest.approx(entry["frame_interval_s"]), path


@pytest.mark.parametrize("name", MISSING)
def test_files_without_tracks_say_what_is_missing(real_data, name):
    assert MISSING[name] in refusal(real_data / "no_tracks" / name)


def ranking(path):
    return bard.analyze(bard.load(path)).table.drop(columns=["file", "track_id"])


def test_the_same_tracks_in_three_tables_rank_the_same(real_data):
    first = ranking(real_data / "mosaic/gemspa_Mosaic_Results.csv")
    for name in "trackpy_csv/gemspa_trackpy_tracks.txt", "napari_tracks/gemspa_tracks.txt":
        pd.testing.assert_frame_equal(ranking(real_data / name), first, check_exact=True)


def test_trackmate_csv_and_xml_rank_the_same_up_to_rounding(real_data):
    table = ranking(real_data / "trackmate_csv_legacy/spoton_TrackMate.csv")
    xml = ranking(real_data / "trackmate_tracks_xml/spoton_TrackMate.xml")
    pd.testing.assert_series_equal(table["best_model"], xml["best_model"])
    np.testing.assert_allclose(table.filter(regex="^p_"), xml.filter(regex="^p_"), atol=0.01)
