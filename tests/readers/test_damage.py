"""Truncated and damaged files give a clear error or a stated partial read."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bard.errors import BardError
from bard.readers import load
from tests.readers.helpers import notes
from tests.readers.test_saved_files import SAVED
from tests.readers.writers import FILES, model_xml

GRAPH = model_xml([(0, 1, 1), (1, 2, 2), (2, 3, 3), (2, 4, 4)], {0: [(0, 1), (1, 2), (1, 3)]})
CONTAINERS = FILES | {"TrackMate model XML": GRAPH.encode()}
EVERY = CONTAINERS | {
    name: text if isinstance(text, bytes) else text.encode() for name, text in SAVED.items()
}
PLACES = st.integers(0, 10**6).map(lambda n: n * 7919)
BYTES = st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b"e99", b"-", b"\xff" * 4])


def outcome(tmp_path_factory, data):
    """The tracks, which must be sound, or None after a one-line refusal."""
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(data)
    try:
        tracks = load(path)
    except BardError as error:
        assert re.fullmatch(r"damaged: .+", str(error))
        return None
    assert np.isfinite(tracks.positions).all()
    assert np.isfinite(tracks.t).all()
    counted = sum(r.rows_read - sum(r.left_out.values()) for r in tracks.recordings)
    assert tracks.n_points.sum() == len(tracks.t) == counted
    return tracks


@pytest.mark.parametrize("kind", EVERY)
@given(st.lists(st.tuples(PLACES, st.none() | st.integers(0, 30), BYTES), min_size=1, max_size=3))
def test_damaged_files_load_or_are_refused(tmp_path_factory, kind, damage):
    data = bytearray(EVERY[kind])
    for place, length, replacement in damage:
        start = place % len(data)
        data[start : start + (len(replacement) if length is None else length)] = replacement
    outcome(tmp_path_factory, data)


@pytest.mark.parametrize("kind", CONTAINERS)
@given(PLACES)
def test_truncation_is_never_silent(tmp_path_factory, kind, place):
    whole = CONTAINERS[kind]
    data = whole[: place % len(whole)]
    tracks = outcome(tmp_path_factory, data)
    # Nothing can show a cut between two lines of a table.
    if tracks is not None and not (kind == "CSV" and data.endswith(b"\n")):
        assert "cut short" in notes(tracks) or len(tracks.t) == 6
