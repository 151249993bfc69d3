"""Are probabilities and intervals honest on tracks drawn from the priors that bard is told?"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import bard
from bard.priors import Prior
from bard.tracks import Floats, Tracks, concatenate
from benchmarks.reference.distributions import draw
from benchmarks.reporting import main

PRIORS: dict[str, Prior] = {
    "D": bard.LogUniform(0.01, 1.0),
    "K": bard.LogNormal(0.1, 1.0),
    "alpha": bard.Uniform(0.2, 1.8),
    "radius": bard.LogUniform(0.1, 1.0),
    "speed": bard.Gamma(2.0, 1.0),
}
PARAMETERS = {
    "immobile": [],
    "brownian": ["D"],
    "anomalous": ["K", "alpha"],
    "confined": ["D", "radius"],
    "directed": ["D", "speed"],
}
ERRORS: dict[str, Prior] = {
    "known error": bard.Fixed(0.03),
    "log-normal error": bard.LogNormal(0.03, 0.3),
}


def from_priors(
    per_model: int, n_points: int, error: Prior, seed: int, **camera: Any
) -> tuple[Tracks, pd.DataFrame]:
    """Tracks of every model, and each one's model and parameters."""
    rng = np.random.default_rng(seed)
    parts, truths = [], []
    for model, names in PARAMETERS.items():
        values: dict[str, Any] = {name: draw(PRIORS[name], per_model, rng) for name in names}
        values["sigma"] = draw(error, per_model, rng)
        parts.append(
            bard.simulate(model, per_model, n_points, int(rng.integers(2**63)), **values, **camera)
        )
        truths.append(pd.DataFrame({"model": model, **values}))
    truth = pd.concat(truths, ignore_index=True)
    tracks = replace(
        concatenate(parts),
        track_id=np.arange(len(truth)),
        recording_index=np.zeros(len(truth), dtype=np.int64),
        recordings=parts[0].recordings,
    )
    return tracks, truth


def calibration_error(probabilities: Floats, happened: Any) -> float:
    """The mean distance between probability and frequency, over ten bins."""
    bins = np.minimum(probabilities * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - happened)).sum() / len(bins))


def score(table: pd.DataFrame, truth: pd.DataFrame) -> dict[str, Any]:
    """Calibration of the best model's probability and of each model's, and interval coverage."""
    probabilities = table[[f"p_{model}" for model in PARAMETERS]].to_numpy()
    covered = {}
    for model, names in PARAMETERS.items():
        rows = truth["model"] == model
        for name in [*names, "sigma"]:
            if truth[name].nunique() > 1:
                low, high = (table[f"{model}_{name}_{end}"] for end in ("lo", "hi"))
                covered[f"{model}_{name}"] = float(truth[name].between(low, high)[rows].mean())
    return {
        "calibration error, best model": calibration_error(
            probabilities.max(axis=1), (table["best_model"] == truth["model"]).to_numpy(bool)
        ),
        "calibration error, worst of the models": max(
            calibration_error(column, (truth["model"] == model).to_numpy(bool))
            for model, column in zip(PARAMETERS, probabilities.T, strict=True)
        ),
        "coverage": covered,
    }


def trial(per_model: int, n_points: int, error: Prior, seed: int, **camera: Any) -> dict[str, Any]:
    tracks, truth = from_priors(per_model, n_points, error, seed, **camera)
    table = bard.analyze(tracks, priors=PRIORS, localization_error=error).table
    ranked = table["status"] != "too short"
    return score(table[ranked], truth[ranked])


def measure(quick: bool = False) -> dict[str, Any]:
    per_model, lengths = (400, [10, 50]) if quick else (2000, [4, 10, 30, 100, 300])
    settings: dict[str, tuple[int, Prior, dict[str, Any]]] = {
        f"{n_points} points, {name}": (n_points, error, {})
        for name, error in ERRORS.items()
        for n_points in lengths
    }
    for name, camera in {"1-D, gaps": {"dim": 1, "missing": 0.2}, "3-D": {"dim": 3}}.items():
        settings[f"50 points, {name}"] = (50, ERRORS["log-normal error"], camera)
    trials = {
        name: trial(per_model, n_points, error, seed, **camera)
        for seed, (name, (n_points, error, camera)) in enumerate(settings.items())
    }
    covered = {name: figures.pop("coverage") for name, figures in trials.items()}
    return {"tracks per model": per_model, "probabilities": trials, "95% intervals cover": covered}


if __name__ == "__main__":
    main(measure)
