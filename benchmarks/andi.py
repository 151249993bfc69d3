"""Whole tracks from `andi-datasets`, a generator that shares nothing with bard."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import bard
from bard.tracks import Floats
from benchmarks import peers
from benchmarks.peers.run_trackpy import power_laws
from benchmarks.reporting import main

ERROR = 0.3
"""In step SDs."""
NAMES = {
    "fbm": "fractional Brownian",
    "sbm": "scaled Brownian",
    "ctrw": "continuous-time random walk",
    "attm": "annealed transient time",
    "lw": "Lévy walk",
}


def scores(rows: Floats) -> dict[str, float]:
    """A row is the generator's model and alpha, then all of x, then all of y."""
    alpha, paths = rows[:, 1], rows[:, 2:].reshape(len(rows), 2, -1).mT
    step_sd = np.diff(paths, axis=1).std(axis=(1, 2), keepdims=True)
    noise = np.random.default_rng(25).normal(0, ERROR, paths.shape)
    tracks = bard.load(paths / np.where(step_sd > 0, step_sd, 1) + noise)
    table = bard.analyze(tracks).table
    covered = (table["anomalous_alpha_lo"] <= alpha) & (alpha <= table["anomalous_alpha_hi"])
    return {
        "tracks": len(rows),
        "error in alpha, bard": np.abs(table["anomalous_alpha"] - alpha).mean(),
        "error in alpha, trackpy": np.abs(power_laws(tracks)["n"].to_numpy() - alpha).mean(),
        "95% interval covers": covered.mean(),
        "ranked anomalous": (table["best_model"] == "anomalous").mean(),
        "none fits": (table["verdict"] == "none_fits").mean(),
    }


def measure(quick: bool = False) -> dict[str, Any]:
    if reason := peers.skipped("andi-datasets"):
        return {"andi-datasets": reason}
    figures = {}
    for n_points in [100] if quick else [30, 100, 300]:
        with tempfile.TemporaryDirectory() as folder:
            peers.run_script("andi-datasets", "whole", folder, 8 if quick else 80, n_points)
            figures[f"{n_points} points"] = {
                name: scores(np.load(Path(folder, f"{key}.npy"))) for key, name in NAMES.items()
            }
    return figures


if __name__ == "__main__":
    main(measure)
