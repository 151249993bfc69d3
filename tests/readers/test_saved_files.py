"""Files as people and spreadsheets save them."""

import re

import numpy as np
import pytest

from bard.readers import load
from tests.readers.helpers import TRACKMATE, assert_same_points, notes, refusal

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
    "no last line end": TRACKMATE.replace("\n", ",9\n")
    .replace("E,9", "E,Q")
    .replace(",9\n", ",\n", 3)
    .rstrip(),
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("last_id", ["7", "é"])
def test_large_files_in_any_encoding(write, encoding, last_id):
    rows = "".join(f"{frame},{frame}.5,1\n" for frame in range(20_000))
    tracks = load(write(f"frame,x [µm],track\n{rows}0,1,{last_id}\n".encode(encoding)))
    assert (tracks.length_unit, str(tracks.track_id[-1])) == ("µm", last_id)
    assert tracks.positions[:-1, 0].tolist() == (np.arange(20_000) + 0.5).tolist()


@pytest.mark.parametrize("line_end", ["\n", "\r", "\r\n"])
@pytest.mark.parametrize("last_id", ["9", "07", "9.0", "z", '"two\nlines"'])
def test_large_files_are_mapped_sliced_and_shared_out(write, monkeypatch, line_end, last_id):
    rows = [f"{i % 8},{i // 8},{i / 7 if i < 20 else i}" for i in range(400)]
    path = write(line_end.join(["track,frame,x", *rows, ",0,1", f"{last_id},0,1", ""]))
    whole = load(path)
    for setting in "content._LARGE", "tidy._SLICE", "threads._MANY_ROWS":
        monkeypatch.setattr(f"bard.readers.{setting}", 50)
    assert_same_points(load(path), whole)
    assert sorted(whole.n_points) == [1] + [50] * 8


@pytest.mark.parametrize("style", ["{:.4f}", "{!r}", "{:.6e}"])
def test_a_file_cut_in_its_last_row_says_so(write, style):
    x = np.random.default_rng(0).uniform(10, 99, 30).tolist()
    text = "track,frame,x\n" + "\n".join(f"1,{i},{style.format(v)}" for i, v in enumerate(x))
    whole = load(write(text))
    assert len(whole.t) == 30
    for end in range(text.rindex("\n") + 2, len(text)):
        tracks = load(write(text[:end]))
        (recording,) = tracks.recordings
        assert recording.rows_read == 30
        assert "cut short" in notes(tracks)
        np.testing.assert_allclose(tracks.positions, whole.positions[: len(tracks.t)], atol=1e-5)
