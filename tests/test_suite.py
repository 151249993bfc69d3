"""The benchmark suite's runner, verdicts and page."""

import json
import re

import numpy as np
import pytest

from benchmarks import peers, precision, speed
from benchmarks.__main__ import main
from benchmarks.mixture import standard_mixture
from benchmarks.suite import page, running
from benchmarks.suite.stated import TARGETS
from benchmarks.suite.tables import markdown
from benchmarks.suite.targets import Target

FIGURES = {"short": {"right": 0.6, "s": 2}, "long": {"right": 0.8, "s": None}, "peer": "skipped"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    assert main(["invariance", "--out", str(folder), "confusion"]) == 0
    return folder


def test_a_run_leaves_figures_verdicts_and_pictures(folder):
    record = json.loads((folder / "invariance.json").read_text(encoding="utf-8"))
    assert [target["status"] for target in record["targets"]] == ["met", "met"]
    assert record["versions"]["numpy"] == np.__version__
    assert record["hardware"]["cores"] >= 1
    text = (folder / "results.md").read_text(encoding="utf-8")
    assert "2 met, 0 missed" in text
    [picture] = re.findall(r"\]\((.*png)\)", text)
    assert (folder / picture).read_bytes().startswith(b"\x89PNG")


def test_resuming_keeps_records_and_a_failure_is_named(folder, monkeypatch, capsys):
    monkeypatch.setitem(TARGETS, "absent", [])
    before = (folder / "invariance.json").read_bytes()
    assert main(["invariance", "absent", "--resume", "--out", str(folder)]) == 1
    assert "No module named benchmarks.absent" in capsys.readouterr().err
    assert (folder / "invariance.json").read_bytes() == before


def test_only_the_measured_blocks_of_a_page_change(folder, tmp_path):
    kept = "<!-- speed -->\n\n| Gain | ≥ 1.7 | 1.2 | **missed** |\n\n<!-- end -->"
    template = "<!-- summary -->\n<!-- end -->\nMethod.\n<!-- invariance -->\nstale\n<!-- end -->\n"
    template += kept
    records = {"invariance": running.records(folder)["invariance"]}
    text = page.write(tmp_path / "page.md", template, records)
    assert "stale" not in text
    assert all(part in text for part in (kept, "Method.", "2 met, 1 missed", "in speed: Gain"))
    assert page.write(tmp_path / "page.md", text, records) == text


def test_the_manual_has_a_block_for_every_subject():
    text = (running.ROOT / "docs/benchmarks.md").read_text(encoding="utf-8")
    assert set(re.findall(r"<!-- (\w+) -->", text)) == {*TARGETS, "summary", "end"}


@pytest.mark.parametrize(
    ("target", "full", "status"),
    [
        (Target("", "* > right", 0.6), True, "met"),
        (Target("", "* > right", 0.7), True, "missed"),
        (Target("", "* > right", most=0.7), True, "missed"),
        (Target("", "* > right", 0.6), False, "skipped: needs --full"),
        (Target("", "* > right", 0.7, quick=True), False, "missed"),
        (Target("", "* > s", most=3), True, "missed"),
        (Target("", "renamed", most=3), True, "missed"),
        (Target("", "peer*", most=3, needs="saspt"), True, "skipped: needs saspt"),
    ],
)
def test_verdicts(target, full, status):
    assert target.judged(FIGURES, full)["status"] == status


def test_like_rows_share_a_table():
    assert markdown({"case": FIGURES}).splitlines() == [
        "| case | right | s |",
        "| --- | --- | --- |",
        "| short | 0.6 | 2 |",
        "| long | 0.8 | – |",
        "",
        "- case; peer: skipped",
    ]


def test_a_missing_peer_is_skipped_by_name(monkeypatch, tmp_path):
    monkeypatch.setenv("BARD_PEERS", str(tmp_path / "python"))
    figures = speed.beside_peer(standard_mixture(8, 10, 0)[0], "sdt-python")
    assert figures["peer_cpu_s"] == peers.skipped("sdt-python")
    assert "sdt-python is not installed" in figures["peer_cpu_s"]


def test_the_bound_on_d_matches_the_dense_fisher_information():
    n_steps, sigma = 12, 0.7
    same, next_to = np.eye(n_steps), np.eye(n_steps, k=1) + np.eye(n_steps, k=-1)
    parts = [precision.D * (4 * same + next_to) / 3, sigma**2 * (2 * same - next_to)]
    slopes = [np.linalg.solve(sum(parts), part) for part in parts]
    information = np.array([[np.trace(a @ b) for a in slopes] for b in slopes])
    expected = np.linalg.inv(information)[0, 0] ** 0.5, information[0, 0] ** -0.5
    assert precision.bounds(n_steps + 1, sigma) == pytest.approx(expected)
