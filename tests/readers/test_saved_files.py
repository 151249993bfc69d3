"""Files as people and spreadsheets save them."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bard.errors import BardError
from bard.readers import load
from tests.readers.helpers import TRACKMATE, assert_same_points, refusal

SAVED = {
    "decimal commas": TRACKMATE.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": TRACKMATE.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', TRACKMATE),
    "lower case": TRACKMATE.lower(),
    "upper case": TRACKMATE.upper(),
    "spaces": TRACKMATE.replace(",", " , "),
    "titles": "sep=,\nTracks in x, y and time\nframe,12\n,,,,,,,\n" + TRACKMATE,
    "empty rows": TRACKMATE.replace("\n", "\n\n,,,,,,,\n  \n"),
    "trailing separators": TRACKMATE.replace("\n", ",,\n").replace("FRAME,,", "FRAME"),
    "no last line end": TRACKMATE.rstrip(),
    "CR": TRACKMATE.replace("\n", "\r"),
    "CR LF": TRACKMATE.replace("\n", "\r\n"),
    "CR CR LF": TRACKMATE.replace("\n", "\r\r\n"),
    **{name: TRACKMATE.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_same_result_as_the_clean_file(write, content):
    clean, saved = load(write(TRACKMATE)), load(write(content))
    assert_same_points(saved, clean)
    assert (saved.length_unit, saved.recordings) == (clean.length_unit, clean.recordings)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r\r\n"])
def test_a_fault_deep_in_a_file_names_its_line(write, line_end):
    rows = ["title", "", "frame,x", *(f"{i},{i}.5" for i in range(1000))]
    rows[500:502] = ["", ","]
    rows[899] = "896,#DIV/0!"
    assert "line 900: '#DIV/0!'" in refusal(write(line_end.join(rows)))


@pytest.mark.parametrize(
    ("written", "ids"),
    [
        (["10", "2", "-1"], [-1, 2, 10]),
        (["1.0", "2.0", "1"], [1, 2]),
        (["001", "002"], [1, 2]),
        (["9007199254740993", "9007199254740992", ""], [2**53, 2**53 + 1]),
        (["7", "07"], ["07", "7"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["1_2", "12"], ["12", "1_2"]),
        (["b", "a ", "a", "None"], ["a", "b"]),
    ],
)
def test_distinct_ids_stay_distinct(write, written, ids):
    rows = "".join(f"{name},{frame},1.5\n" for frame, name in enumerate(written))
    tracks = load(write("track,frame,x\n" + rows))
    assert tracks.track_id.tolist() == ids
    assert (tracks.track_id.dtype == np.int64) == isinstance(ids[0], int)


@settings(max_examples=150)
@given(
    st.sampled_from(list(SAVED.values())),
    st.lists(st.tuples(st.integers(0, 400), st.integers(0, 30), st.binary(max_size=3)), max_size=3),
)
def test_damaged_files_load_or_are_refused(tmp_path_factory, content, damage):
    data = bytearray(content if isinstance(content, bytes) else content.encode())
    for start, length, replacement in damage:
        data[start : start + length] = replacement
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(data)
    try:
        tracks = load(path)
    except BardError as error:
        assert re.fullmatch(r"damaged\.csv: .+", str(error))
    else:
        assert np.isfinite(tracks.positions).all()
        assert tracks.n_points.sum() == len(tracks.t)
