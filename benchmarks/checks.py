"""How often the check of the fit and the search for common drift fire, rightly and wrongly."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import bard
from bard.checks import check
from bard.tracks import Floats, Tracks
from benchmarks.accuracy import load_beads, untold
from benchmarks.mixture import standard_mixture
from benchmarks.reporting import main
from benchmarks.stopwatch import warm

_SUBSTEPS = 4


def _directions(rng: np.random.Generator, count: int, dim: int) -> Floats:
    vectors = rng.standard_normal((count, dim))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def faulty(fault: str, n_tracks: int, n_points: int = 100, dim: int = 2, seed: int = 0) -> Tracks:
    """Brownian tracks, with the standard mixture's steps and errors, that have one fault each."""
    rng, half = np.random.default_rng(seed), n_points // 2
    sd = np.exp(rng.uniform(np.log(0.5), np.log(5), (n_tracks, 1, 1)))
    steps = sd * rng.standard_normal((n_tracks, n_points * _SUBSTEPS, dim)) / np.sqrt(_SUBSTEPS)
    push = sd * _directions(rng, n_tracks, dim)[:, None]
    frames = np.arange(n_points)[:, None]
    where = rng.integers(2, n_points - 2, (n_tracks, 1, 1))
    gains = {"D rises tenfold": 10.0, "D falls tenfold": 0.1}
    steps[:, half * _SUBSTEPS :] *= np.sqrt(gains.get(fault, 1.0))
    if fault == "unequal axes":
        steps[:, :, 0] *= 3
    points = steps.cumsum(axis=1).reshape(n_tracks, n_points, _SUBSTEPS, dim).mean(axis=2)
    points += {
        "jump": 10 * push * (frames >= where),
        "outlier": 10 * push * (frames == where),
        "run and pause": 2 * push * np.minimum(frames, half),
        "runs and pauses": 2 * push * np.cumsum(frames // 20 % 2, axis=0),
        "oscillation": 3 * push * np.sin(frames),
    }.get(fault, 0.0)
    points += rng.lognormal(np.log(0.3), 0.25, sd.shape) * rng.standard_normal(points.shape)
    blank = bard.simulate("immobile", n_tracks, n_points, dim=dim, frame_interval=1.0)
    return untold(replace(blank, positions=points.reshape(-1, dim)))


def flagged(tracks: Tracks, **options: Any) -> dict[str, Any]:
    table = bard.analyze(tracks, **options).table.query("status == 'ok'")
    causes = table["misfit"][table["misfit"] != ""].value_counts(normalize=True)
    figures = {
        "flagged": float((table["verdict"] == "none_fits").mean()),
        "noted": float((table["note"] != "").mean()),
    }
    return figures | {f"of those, '{cause}'": share for cause, share in causes.head(1).items()}


def following_a_model(n_tracks: int, quick: bool) -> dict[str, Any]:
    def mixture(n_points: int, **options: Any) -> Tracks:
        return standard_mixture(n_tracks * 100 // max(n_points, 100), n_points, 1, **options)[0]

    figures = {f"mixture, {n} points": flagged(mixture(n)) for n in (5, 10, 30, 100, 1000)}
    figures["mixture, gaps and strobe"] = flagged(mixture(100, exposure=0.1, missing=0.2))
    figures["mixture, MSD likelihood"] = flagged(mixture(100), likelihood="msd")
    radii, alphas = np.geomspace(0.03, 0.5, n_tracks), np.linspace(0.1, 1.9, n_tracks)
    for dim in (2,) if quick else (1, 2, 3):
        walls = bard.simulate("confined", n_tracks, 100, dim=dim, radius=radii, sigma=0.005)
        figures[f"hard walls, {dim}-D"] = flagged(walls)
    figures["alpha 0.1 to 1.9"] = flagged(bard.simulate("anomalous", n_tracks, 100, alpha=alphas))
    figures["immobile"] = flagged(bard.simulate("immobile", n_tracks, 100))
    if not quick:
        figures["mixture, 100,000 points"] = flagged(standard_mixture(24, 100_000, 1)[0])
    return figures


def cost() -> dict[str, float]:
    tracks = standard_mixture(10_000, 50, 1)[0]
    result = bard.analyze(tracks)
    [file] = result.files.values()
    return {
        "check_cpu_s": warm(lambda: check(file.steps, file.plans, result.table, True, 1)).cpu_s,
        "common_drift_cpu_s": warm(lambda: bard.common_drift(tracks)).cpu_s,
    }


FAULTS = (
    "D rises tenfold",
    "D falls tenfold",
    "jump",
    "outlier",
    "run and pause",
    "runs and pauses",
    "oscillation",
    "unequal axes",
)


def measure(quick: bool = False) -> dict[str, Any]:
    n_tracks = 400 if quick else 2000
    figures = {
        "tracks that follow a model": following_a_model(n_tracks, quick),
        "tracks with a fault": {fault: flagged(faulty(fault, n_tracks)) for fault in FAULTS},
        "10,000 tracks of 50 points": cost(),
    }
    if folder := os.environ.get("BARD_TEST_DATA"):
        figures["beads in water"] = flagged(load_beads(Path(folder)))
    return figures


if __name__ == "__main__":
    main(measure)
