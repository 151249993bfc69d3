"""The notebooks run, bear out their text, and get their public files without the network."""

import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import pytest

import bard

for package in ("ipykernel", "nbclient", "pooch"):
    pytest.importorskip(package, reason="install the notebooks extra: pip install '.[notebooks]'")
nbformat = pytest.importorskip("nbformat")

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "notebooks"
# What each notebook's text says, checked in a cell added at its end.
CLAIMS = {
    "1-one-track": """
evidence = brownian.table["log_evidence_brownian"].item()
assert abs(ln_likelihood.max() + np.log(area) - evidence) < 0.02
row = result.table.iloc[0]
assert row.verdict == "confined"
assert row.confined_D_lo < 0.1 < row.confined_D_hi
assert row.confined_radius_lo < 0.25 < row.confined_radius_hi
assert factors["200 points"].iloc[:3].min() > 1e4 and factors["200 points"].iloc[3] < 3
assert factors["30 points"].iloc[0] > 1 > factors["30 points"].iloc[2]
""",
    "2-what-can-be-told-apart": """
right, wrong = summary["right, %"].unstack(), summary["wrong among those, %"].unstack()
assert (right["exact"] > right["msd"]).all()
assert wrong.loc[100:, "exact"].max() < 1 and wrong.loc[100:, "msd"].min() > 8
""",
    "3-published-evidences": """
for name in tracks:
    assert table.loc[name, "difference"].abs().max() < 0.5
    assert table.loc[name].sort_values("published")["bard"].is_monotonic_increasing
assert not tracks or abs(direct - row["bard"]) < 0.02
""",
    "4-movie-to-report": """
assert (result.table["n_points"] == 150).sum() == 9
assert (result.table["verdict"] == "confined").sum() == 4
assert result.table.set_index("track_id").loc[cargo_id, "verdict"] == "none_fits"
assert list(stretches["motion"]) == ["brownian", "directed", "brownian"]
assert np.abs(stretches["start_frame"] - [0, 50, 90]).max() <= 5
assert (folder / "bard-results/report.html").is_file()
""",
    "5-populations": """
drug = differences.loc["immobile", "drug"]
assert drug.differs and drug.lo < 0.25 < drug.hi
assert not differences.loc["D", "differs"].any()
assert not differences.xs("repeat", level="condition")["differs"].any()
if populations:
    assert 7 < populations["HaloTag-NLS"].peaks["D"].max() < 14
    slow = populations["Halo-Sox2"].peaks.iloc[0]
    assert 0.1 < slow.D < 0.3 and 0.35 < slow.fraction < 0.5
""",
}
READ_PUBLIC_FILES = ["3-published-evidences", "5-populations"]


def read(name, folder=FOLDER):
    return nbformat.read(folder / f"{name}.ipynb", as_version=4)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def execute(name, folder, data=""):
    """Run a copy as the README does, offline, and return what it printed."""
    notebook = read(name)
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS[name]))
    nbformat.write(notebook, folder / f"{name}.ipynb")
    shutil.copy(FOLDER / "public_data.py", folder)
    settings = {"BARD_OFFLINE": "1", "BARD_TEST_DATA": str(data), "PYTHONPATH": str(ROOT)}
    run = subprocess.run(
        [sys.executable, "-m", "jupyter", "execute", "--inplace", folder / f"{name}.ipynb"],
        env={key: value for key, value in os.environ.items() if key != "MPLBACKEND"} | settings,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return "".join(output.get("text", "") for output in outputs(read(name, folder)))


def test_every_notebook_is_tested():
    assert sorted(path.stem for path in FOLDER.glob("*.ipynb")) == list(CLAIMS)


@pytest.mark.parametrize("name", CLAIMS)
def test_runs_without_the_public_files(name, tmp_path):
    assert execute(name, tmp_path).count("Missing") == 2 * (name in READ_PUBLIC_FILES)


@pytest.mark.parametrize("name", READ_PUBLIC_FILES)
def test_runs_with_the_public_files(name, tmp_path, real_data):
    assert "Missing" not in execute(name, tmp_path, real_data.resolve())


@pytest.mark.parametrize("name", CLAIMS)
def test_stored_outputs_are_whole_and_clean(name):
    notebook = read(name)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert any("image/png" in output.get("data", {}) for output in outputs(notebook))
    for output in outputs(notebook):
        assert output.output_type != "error" and output.get("name") != "stderr"
        assert not re.search(r"Missing|[Cc]ompil|/(home|tmp|Users)/", output.get("text", ""))
    assert (FOLDER / f"{name}.ipynb").stat().st_size < 500_000


@pytest.mark.parametrize("name", CLAIMS)
def test_names_are_public_and_links_resolve(name):
    text = "\n".join(cell.source for cell in read(name).cells)
    assert not re.search(r"^\s*(from bard|import bard\.)", text, re.MULTILINE)
    assert set(re.findall(r"\bbard\.(\w+)", text)) <= {*bard.__all__, "plots"}
    assert set(re.findall(r"\bbard\.plots\.(\w+)", text)) <= set(bard.plots.__all__)
    for target in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (FOLDER / target).exists()


@pytest.fixture
def served(tmp_path):
    """The one file of a server on this machine, and the server's address."""
    file = tmp_path / "served/owner/repo/commit/tracks.csv"
    file.parent.mkdir(parents=True)
    file.write_bytes(b"x,y")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        thread = Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield file, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
        thread.join()


@pytest.fixture
def public_data(served, tmp_path, monkeypatch):
    """The module, knowing only that server."""
    spec = importlib.util.spec_from_file_location("public_data", FOLDER / "public_data.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    source = module.Source("owner/repo/commit", "tracks.csv", hashlib.sha256(b"x,y").hexdigest())
    module.HOST, module.CACHE, module.FILES = served[1], tmp_path / "cache", {"a/b.csv": source}
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("BARD_OFFLINE", raising=False)
    monkeypatch.setenv("BARD_TEST_DATA", str(tmp_path / "data"))
    return module


def test_a_file_is_downloaded_once(public_data, served, capsys):
    assert public_data.find("a/b.csv").read_bytes() == b"x,y"
    served[0].unlink()
    assert public_data.find("a/b.csv").read_bytes() == b"x,y"
    assert not capsys.readouterr().out


def test_a_failed_download_is_explained(public_data, served, capsys):
    served[0].unlink()
    assert public_data.find("a/b.csv") is None
    message = capsys.readouterr().out
    assert "Missing a/b.csv: the download failed" in message
    assert f"{served[1]}/owner/repo/commit/tracks.csv" in message


def test_a_changed_download_is_refused(public_data, served, capsys):
    served[0].write_bytes(b"other")
    assert public_data.find("a/b.csv") is None
    assert "not the published file" in capsys.readouterr().out
    assert not list(public_data.CACHE.iterdir())


def test_offline_asks_no_server(public_data, monkeypatch, capsys):
    monkeypatch.setenv("BARD_OFFLINE", "1")
    assert public_data.find("a/b.csv") is None
    printed = capsys.readouterr()
    assert "BARD_OFFLINE is set" in printed.out
    assert "GET" not in printed.err


def test_a_local_copy_comes_first_and_is_checked(public_data, tmp_path, capsys):
    copy = tmp_path / "data/a/b.csv"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(b"x,y")
    assert public_data.find("a/b.csv") == copy
    copy.write_bytes(b"other")
    assert public_data.find("a/b.csv") is None
    assert "the copy in BARD_TEST_DATA is not the published file" in capsys.readouterr().out
