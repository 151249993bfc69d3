import re
import subprocess
import sys
from pathlib import Path

import pytest

import bard
from bard import storage
from bard.cli import main
from bard.report import analysis_report

RESULTS = Path("bard-results")


@pytest.fixture(autouse=True)
def cells(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("abcd"):
        tracks = bard.simulate("confined", 12, [1, *[20] * 11], seed)
        storage.save_table(storage.labelled_positions(tracks).drop(columns="file"), f"{name}.csv")


def contents():
    return {path.name: path.read_bytes() for path in RESULTS.iterdir() if path.is_file()}


def test_the_report_is_rebuilt_as_it_was_first_written():
    assert main(["analyze", "a.csv", "b.csv", "--segment", "--sensitivity"]) == 0
    before = contents()
    assert b"We searched 24 tracks" in before["report.html"]
    (RESULTS / "report.html").unlink()
    assert main(["report", str(RESULTS)]) == 0
    assert contents() == before


def test_stored_and_live_results_give_the_same_data():
    def data(page):
        return re.search(r'<script id="data".*?</script>', page)[0]

    result = bard.analyze(["a.csv", "b.csv"])
    storage.save_result(result, RESULTS)
    assert main(["report", str(RESULTS)]) == 0
    assert data(contents()["report.html"].decode()) == data(analysis_report(result))


def test_figures_are_written_and_go_with_their_results():
    main(["analyze", "a.csv", "b.csv", "--models", "brownian,confined"])
    formats = ["--figures", "svg", "--figures", "pdf"]
    assert main(["report", str(RESULTS), *formats, "--track", "3"]) == 0
    files = contents()
    for name in "fractions", "diffusion", "ensemble_msd", "map-2-b_csv", "file-1-track-3":
        assert b"<text" in files[f"figure-{name}.svg"]
        assert files[f"figure-{name}.pdf"].startswith(b"%PDF")
    main(["analyze", "c.csv"])
    assert not list(RESULTS.glob("figure-*"))


def test_a_comparison_has_a_report_and_figures():
    inputs = ["one=a.csv", "b.csv", "two=c.csv", "d.csv", "--models", "brownian,confined"]
    assert main(["compare", *inputs, "--out", str(RESULTS)]) == 0
    first = contents()["report.html"]
    assert main(["report", str(RESULTS), "--figures", "png"]) == 0
    assert contents()["report.html"] == first
    assert contents()["figure-D.png"].startswith(b"\x89PNG")
    links = re.findall(r'<a href="(.*?)"', first.decode())
    assert len(links) == 2 and all((RESULTS / link).is_file() for link in links)


def test_a_users_model_without_its_curve_still_shows_its_numbers():
    model = bard.Model("own", lambda tau, shape, dim: tau**0.5, amplitude="A")
    storage.save_result(bard.analyze("a.csv", ["brownian", model]), RESULTS)
    assert main(["report", str(RESULTS)]) == 0
    assert b"without charts: the curve of own is not stored" in contents()["report.html"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--track 3", "add --figures"),
        ("--figures svg --track 99", "no track '99'"),
        ("--sheets -1", "sheets must be"),
        ("--figures svg", "figure-map.svg was not written by bard"),
    ],
)
def test_refusals_change_nothing(options, cause, capsys):
    storage.save_result(bard.analyze("a.csv"), RESULTS)
    (RESULTS / "figure-map.svg").write_text("my own")
    before = contents()
    assert main(["report", str(RESULTS), *options.split()]) == 1
    assert cause in capsys.readouterr().err
    assert contents() == before


def test_the_report_needs_no_plotting_library():
    code = "import sys, bard.report; sys.exit('matplotlib' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0
    )
