import json

from bard.cli import main
from tests.readers.helpers import TRACKMATE


def test_inspect_shows_what_was_read(write, capsys):
    assert main(["inspect", str(write(TRACKMATE))]) == 0
    shown = capsys.readouterr().out
    for fact in "TrackMate", "5 read: 4 kept, 1 left out", "2 in 2-D", "every 0.5 s", "no track":
        assert fact in shown


def test_one_bad_file_fails_the_command_but_not_the_others(write, tmp_path, capsys):
    write("1 2\n3 4\n", "a.txt")
    write(TRACKMATE, "b.csv")
    assert main(["inspect", str(tmp_path), "--json", "--frame-interval", "2"]) == 1
    shown = capsys.readouterr()
    bad, good = json.loads(shown.out)
    assert "no x column" in bad["error"]
    assert """--columns '{"x": 0, "y": 1}'""" in shown.err
    assert (good["rows_read"], good["n_points"], good["left_out"]) == (5, 4, {"in no track": 1})
    assert good["frame_interval"] == 2
