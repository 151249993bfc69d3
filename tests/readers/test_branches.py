"""Splits, merges and repeated frames."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bard.readers import load
from tests.readers import writers
from tests.readers.helpers import assert_same_points, notes


def paths(tracks):
    """The x of each track's points, by id."""
    pieces = np.split(tracks.positions[:, 0], tracks.offsets[1:-1])
    return dict(zip(tracks.track_id.tolist(), (piece.tolist() for piece in pieces), strict=True))


EDGES = st.tuples(st.integers(0, 17), st.integers(0, 17)).filter(lambda e: e[0] // 3 != e[1] // 3)


@given(st.lists(EDGES, min_size=1, max_size=15))
def test_exactly_the_edges_away_from_splits_and_merges_become_steps(tmp_path_factory, edges):
    path = tmp_path_factory.getbasetemp() / "graph.xml"
    path.write_text(writers.model_xml([(i // 3, i, 0) for i in range(18)], {5: edges}))
    forwards = {tuple(sorted(edge)) for edge in edges}
    leaving, entering = (Counter(ends) for ends in zip(*forwards, strict=True))
    found = paths(load(path)).values()
    steps = {step for spots in found for step in pairwise(spots)}
    assert steps == {(a, b) for a, b in forwards if leaving[a] == entering[b] == 1}
    assert sorted(spot for spots in found for spot in spots) == sorted({*leaving, *entering})


def test_utrack_segments_are_cut_where_they_meet(write):
    main = writers.utrack_row([(frame, frame, 1) for frame in range(3, 11)], 3, 10)
    side = writers.utrack_row([(5, 50, 1), (6, 60, 1)], 3, 10)
    events = np.array([[3, 1, 1, np.nan], [5, 1, 2, 1], [7, 2, 2, 1], [10, 2, 1, np.nan]])
    compound = {"tracksCoordAmpCG": np.array([main, side]), "seqOfEvents": events}
    tracks = load(write(writers.mat({"tracksFinal": [compound]})))
    assert paths(tracks) == {1001: [3, 4], 2001: [5, 6], 3001: [50, 60], 4001: [7, 8, 9, 10]}


def table(frames, track=7):
    return pd.DataFrame({"track": track, "frame": frames, "x": np.arange(len(frames), dtype=float)})


@pytest.mark.parametrize("time", ["frame", "t"])
def test_the_stretches_between_repeated_frames_are_kept(time):
    rows = table([0, 1, 2, 2, 3, 3, 4, 5, 0, 1], [7] * 8 + [8] * 2).rename(columns={"frame": time})
    tracks = load(rows)
    assert paths(tracks) == {8: [8, 9], 1007: [0, 1], 2007: [6, 7]}
    (recording,) = tracks.recordings
    assert (recording.rows_read, sum(recording.left_out.values())) == (10, 4)
    assert recording.tracks_cut == 1
    assert "track 7 are 1007, 2007" in notes(tracks)
    assert_same_points(load(rows[::-1]), tracks)


def test_pieces_of_named_tracks_take_no_other_name():
    tracks = load(table([0, 1, 1, 2, 0], ["a", "a", "a", "a", "a_1"]))
    assert paths(tracks) == {"a_1": [4], "a__1": [0], "a__2": [3]}


def test_a_copied_row_cuts_nothing():
    rows = table([0, 1, 2])
    tracks = load(pd.concat([rows, rows[1:]]))
    assert paths(tracks) == {7: [0, 1, 2]}
    assert tracks.recordings[0].left_out == {"repeating another row": 2}
