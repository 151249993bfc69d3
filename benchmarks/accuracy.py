"""How often the default analysis is right, on simulated tracks whose camera it is not told."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import bard
from bard.tracks import Tracks
from benchmarks.mixture import standard_mixture
from benchmarks.reporting import main

CONFIDENT = 0.95


def untold(tracks: Tracks) -> Tracks:
    return replace(tracks, recordings=(replace(tracks.recordings[0], exposure=None),))


def ranked_mixture(
    n_tracks: int, n_points: int, seeds: range, exposure: float = 1.0, **options: Any
) -> pd.DataFrame:
    """One file for each seed: the result beside the truth."""
    tables = []
    for seed in seeds:
        tracks, truth = standard_mixture(n_tracks, n_points, seed, exposure)
        table = bard.analyze(tracks, **options).table
        right = table["best_model"] == truth["model"]
        sure = table.filter(regex="^p_").max(axis=1) > CONFIDENT
        ratio = (table["brownian_D"] / truth["D"]).where(truth["model"] == "brownian")
        tables.append(pd.DataFrame({"seed": seed, "right": right, "sure": sure, "D_ratio": ratio}))
    return pd.concat(tables)


def scores(ranked: pd.DataFrame) -> dict[str, float]:
    by_file = ranked.groupby("seed")["right"].mean()
    return {
        "right": float(ranked["right"].mean()),
        "worst_file": float(by_file.min()),
        "confident": float(ranked["sure"].mean()),
        "wrong_when_confident": float(1 - ranked["right"][ranked["sure"]].mean()),
        "median_D_over_truth": float(ranked["D_ratio"].median()),
    }


def slow_brownian(n_tracks: int) -> float:
    """The share ranked Brownian of 300-point tracks whose step SD is a sixth of the error."""
    tracks = bard.simulate("brownian", n_tracks, 300, frame_interval=1, D=0.5 / 36, sigma=1)
    return float((bard.analyze(untold(tracks)).table["best_model"] == "brownian").mean())


def load_beads(folder: Path, name: str = "drift_subtracted") -> Tracks:
    """Beads of 1 µm in water, tracked in the movie of trackpy's walkthrough."""
    path = folder / f"known_answer/bulk_water_tracks_{name}.csv"
    return bard.load(path, frame_interval=1 / 24, pixel_size=1 / 2.85)


def beads(folder: Path) -> dict[str, Any]:
    table = bard.analyze(load_beads(folder)).table.query("status == 'ok'")
    others = table.filter(regex="^p_").drop(columns="p_brownian").max(axis=1)
    return {
        "commonest": table["best_model"].mode()[0],
        "brownian": float((table["best_model"] == "brownian").mean()),
        "confidently_other": float((others > CONFIDENT).mean()),
        "median_D": float(table["brownian_D"].median()),
    }


def measure(quick: bool = False) -> dict[str, Any]:
    n_tracks, seeds = (2000, range(1)) if quick else (4000, range(10))
    figures: dict[str, Any] = {
        f"{n_points} points, exposure {exposure:.0%}": scores(
            ranked_mixture(n_tracks, n_points, seeds, exposure)
        )
        for exposure in (1.0, 0.1)
        for n_points in (30, 100)
    }
    for likelihood in ("exact", "msd"):
        ranked = ranked_mixture(n_tracks // 4, 300, range(1), likelihood=likelihood)
        figures[f"300 points, {likelihood} likelihood"] = scores(ranked)
    if folder := os.environ.get("BARD_TEST_DATA"):
        figures["beads in water"] = beads(Path(folder))
    return figures | {"slow Brownian ranked Brownian": slow_brownian(n_tracks // 4)}


if __name__ == "__main__":
    main(measure)
