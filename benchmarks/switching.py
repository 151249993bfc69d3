"""How well and how fast `segment` finds changes of motion."""

import json
import math
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat

import bard
from bard.likelihood.steps import FEWEST_STEPS
from bard.switching import Segmentation, segment
from bard.switching.candidates import Cells, suspect_jumps
from bard.switching.group import groups
from bard.switching.inference import independent, thinned
from bard.switching.partitions import Hypothesis, Partitions
from bard.switching.posterior import summarise
from bard.tracks import Tracks
from benchmarks import peers
from benchmarks.mixture import standard_mixture
from benchmarks.reporting import main
from benchmarks.stopwatch import warm
from benchmarks.switching_tracks import CHANGES, PAUSES, SPEED, one_change, run_and_pause


def found_once(kind: str, n_tracks: int, seed: int = 11) -> float:
    """The share of tracks with exactly one cut, a change within 5 frames of the true one."""
    truth = one_change(kind, n_tracks, seed)
    found = segment(truth.tracks)
    first = found.table[found.table["segment"] == 0]
    near = np.abs(first["end_frame"].to_numpy() - truth.stretch.argmax(axis=1)) <= 5
    once = (found.tracks["n_segments"] == 2) & (found.tracks["n_changes"] == 1)
    return float((near & once).mean())


def split_share(n_tracks: int, n_points: int, seed: int = 12) -> float:
    found = segment(standard_mixture(n_tracks, n_points, seed)[0]).tracks
    return float((found["n_changes"] + found["n_jumps"] > 0).mean())


def runs_and_pauses(pause: str, n_tracks: int, seed: int = 13) -> dict[str, float]:
    """The share of points rightly called run or pause, in three ways; and the speed of runs."""
    truth = run_and_pause(pause, n_tracks, seed)
    found = segment(truth.tracks)
    labels = found.table[["track_id", "segment", "motion", "best_model"]]
    points = found.frames.merge(labels, how="left")
    calls = {
        "right_by_motion": points["motion"] == "directed",
        "right_by_frame": points["p_directed"] > 0.5,
        "right_by_best_model": points["best_model"] == "directed",
    }
    figures = {name: float((call == truth.is_run.ravel()).mean()) for name, call in calls.items()}
    return figures | {"speed_over_true": float(found.runs["speed"].median() / SPEED)}


def exhaustive(hypothesis: Hypothesis) -> Partitions:
    """The exact sum: every point is a cell, and every stretch is integrated."""
    group = hypothesis.stretches.group
    points, jumps = np.arange(len(group.rows)), suspect_jumps(group)
    edge = np.isin(points, np.r_[group.firsts, group.lasts, jumps.starts, jumps.starts + 1])
    left, right = np.nonzero(np.triu(group.track[:, None] == group.track, 1))
    kept = (right - left >= FEWEST_STEPS) | edge[left] & edge[right]
    cells = Cells(points, points, points, np.zeros(len(points)))
    return Partitions(hypothesis, cells, jumps, (left[kept], right[kept]))


def against_exact(tracks: Tracks) -> dict[str, float]:
    """How far the thinned sum over independent stretches is from the exact one, over tracks."""
    [file] = bard.analyze(tracks).files.values()
    assert file.steps
    [group] = groups(file.steps, np.arange(len(tracks)))
    hypothesis = independent(group, list(file.plans.values()), np.full(5, 0.2))
    thin, exact = summarise(thinned(hypothesis)), summarise(exhaustive(hypothesis))
    in_evidence = np.abs(thin.log_evidence - exact.log_evidence)
    return {
        "log_evidence_median": float(np.median(in_evidence)),
        "log_evidence_worst": float(in_evidence.max()),
        "p_switch_worst": float(np.abs(thin.p_switch - exact.p_switch).max()),
        "p_model_mean": float(np.abs(thin.p_models - exact.p_models).sum(axis=1).mean() / 2),
        "p_change_per_track": float(np.abs(thin.p_change - exact.p_change).sum() / len(tracks) / 2),
    }


def hmm_bayes_track(folder: str | Path) -> Segmentation:
    padded = loadmat(Path(folder, "known_answer", "hmmbayes_fig1_track.mat"))["track_fig1"]
    table = pd.DataFrame(padded.T[:, :2], columns=["x", "y"]).rename_axis("frame").dropna()
    return segment(table.reset_index().assign(track_id=0))


def real_track() -> dict[str, Any]:
    if not (folder := os.environ.get("BARD_TEST_DATA")):
        return {"hmmbayes_fig1_track.mat": "skipped: BARD_TEST_DATA is not set"}
    table = hmm_bayes_track(folder).table
    names = table["start_frame"].astype(str) + " to " + table["end_frame"].astype(str)
    return dict(zip(names, table["motion"] + " (best " + table["best_model"] + ")", strict=True))


def cpu_ms(tracks: Tracks, repeats: int = 1) -> float:
    """Per track, with the analysis of the whole tracks."""
    return 1e3 * warm(lambda: segment(tracks, workers=1), repeats).cpu_s / len(tracks)


def growth(longest: int) -> dict[str, Any]:
    makers = {
        "brownian": lambda n: bard.simulate("brownian", 1, n, seed=14),
        "one change": lambda n: one_change("tenfold D", 1, 14, n).tracks,
        "run and pause": lambda n: run_and_pause("brownian", 1, 14, n).tracks,
    }
    n_log_n = longest * math.log(longest) / (1000 * math.log(1000))
    figures = {}
    for name, make in makers.items():
        short, long = cpu_ms(make(1000), 3), cpu_ms(make(longest))
        figures[name] = {
            "CPU ms": long,
            "at 1,000 points": short,
            "growth over N log N": long / short / n_log_n,
        }
    return figures


def andi(n_fields: int) -> dict[str, Any]:
    """Each segment gives the anomalous model's alpha and K, or zeros if it is immobile."""
    if reason := peers.skipped("andi-datasets"):
        return {"andi-datasets": reason}
    with tempfile.TemporaryDirectory() as folder:
        peers.run_script("andi-datasets", "make", folder, n_fields)
        found = {path.stem: _andi_answers(path) for path in Path(folder).glob("*.csv")}
        Path(folder, "found.json").write_text(json.dumps(found), encoding="utf-8")
        return peers.run_script("andi-datasets", "score", folder)


def _andi_answers(path: Path) -> list[list[list[float]]]:
    table = segment(pd.read_csv(path).rename(columns={"traj_idx": "track_id"}), exposure=0).table
    table["end"] = table["end_frame"] - table.groupby("track_id")["start_frame"].transform("min")
    table = table[table["status"] == "ok"].assign(state=0)
    table.loc[table["motion"] == "immobile", ["anomalous_K", "anomalous_alpha"]] = 0.0
    columns = ["anomalous_K", "anomalous_alpha", "state", "end"]
    return [rows[columns].to_numpy().tolist() for _, rows in table.groupby("track_id")]


def measure(quick: bool = False) -> dict[str, Any]:
    n, n_exact = (16, 1) if quick else (200, 12)
    batch = 16 if quick else 100
    figures = {
        "one change, found within 5 frames": {kind: found_once(kind, n) for kind in CHANGES},
        "standard mixture, share split": {
            "100 points": split_share(4 * n, 100),
            "1,000 points": split_share(n, 1000),
        },
        "run and pause, by the pauses' motion": {kind: runs_and_pauses(kind, n) for kind in PAUSES},
        "real track": real_track(),
        "CPU ms for a track of 200 points": {
            "standard mixture": cpu_ms(standard_mixture(batch, 200, 15)[0]),
            "one change": cpu_ms(one_change("directed", batch, 15).tracks),
            "run and pause": cpu_ms(run_and_pause("immobile", batch, 15).tracks),
        },
        "thinned against exact, 100 points": {
            "standard mixture": against_exact(standard_mixture(n_exact, 100, 16)[0]),
            "one change": against_exact(one_change("directed", n_exact, 16, 100).tracks),
            "run and pause": against_exact(run_and_pause("slow", n_exact, 16, 100).tracks),
        },
    }
    if quick:
        return figures
    return figures | {"one track of 100,000 points": growth(100_000), "AnDi 2": andi(3)}


if __name__ == "__main__":
    main(measure)
