"""A gradient-boosted classifier that is trained on the standard mixture, beside bard."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import bard
from bard.tracks import Floats, Tracks
from benchmarks.accuracy import CONFIDENT
from benchmarks.mixture import PARAMETERS, mixture
from benchmarks.reporting import main

RECIPES: dict[str, dict[str, Any]] = {
    "standard": {},
    "10% exposure": {"exposure": 0.1},
    "threefold error": {"error": 0.9},
    "alpha 1.3 to 1.7": {"alphas": (1.3, 1.7)},
    "shifted: 30% exposure, twofold error, alpha 0.5 to 0.8": {
        "exposure": 0.3,
        "error": 0.6,
        "alphas": (0.5, 0.8),
    },
}


def features(tracks: Tracks) -> Floats:
    """The MSD's size, shape and slopes, the steps' correlations, and the path's outline."""
    paths = tracks.positions.reshape(len(tracks), -1, 2)
    n_steps, steps = paths.shape[1] - 1, np.diff(paths, axis=1)
    lags = np.unique(np.geomspace(1, n_steps, 16).round().astype(int))
    squares = (((paths[:, lag:] - paths[:, :-lag]) ** 2).sum(axis=2) for lag in lags)
    msd, fourth = np.array([(each.mean(1), (each**2).mean(1)) for each in squares]).swapaxes(0, 1)
    centred = paths - paths.mean(axis=1, keepdims=True)
    radii = (centred**2).sum(axis=2)
    minor, major = np.linalg.eigvalsh(centred.mT @ centred / n_steps).T
    residual = steps - steps.mean(axis=1, keepdims=True)
    detrended = (residual.cumsum(axis=1) ** 2).mean(axis=(1, 2))
    lengths = [minor, major, detrended, radii.max(axis=1)]
    return np.column_stack(
        [
            np.log(msd[0]),
            *np.log(msd[1:] / msd[0]),
            *np.diff(np.log(msd), axis=0),
            *(fourth / msd**2)[:4],
            *((steps[:, k:] * steps[:, :-k]).mean(axis=(1, 2)) / msd[0] for k in range(1, 6)),
            *(length / msd[0] for length in lengths),
            *(length / msd[3] for length in lengths),
            minor / major,
            radii.max(axis=1) / radii.mean(axis=1),
            msd[-1] / detrended,
            (residual * centred[:, :-1]).mean(axis=(1, 2)) / radii.mean(axis=1),
        ]
    )


def drawn(n_tracks: int, n_points: int, seed: int, **recipe: Any) -> tuple[Tracks, np.ndarray]:
    models = np.resize(list(PARAMETERS), n_tracks)
    return mixture(models, n_points, seed, **recipe)[0], models


def side_by_side(n_points: int, n_training: int, n_tracks: int, quick: bool) -> dict[str, Any]:
    tracks, models = drawn(n_training, n_points, 23)
    trees = HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=60 if quick else 500, early_stopping=True, random_state=0
    ).fit(features(tracks), models)
    right, wrong = {}, {}
    for name, recipe in RECIPES.items():
        tracks, models = drawn(n_tracks, n_points, 24, **recipe)
        answers = {
            "classifier": pd.DataFrame(trees.predict_proba(features(tracks)), None, trees.classes_),
            "bard": _probabilities(tracks),
        }
        if not quick:
            answers["bard, learned priors"] = _probabilities(tracks, priors="learned")
        hits = {who: p.idxmax(axis=1) == models for who, p in answers.items()}
        right[name] = {who: hit.mean() for who, hit in hits.items()}
        wrong[name] = {
            who: (~hits[who][p.max(axis=1) > CONFIDENT]).mean() for who, p in answers.items()
        }
    return {"best model right": right, "calls above 0.95 that are wrong": wrong}


def _probabilities(tracks: Tracks, **options: Any) -> pd.DataFrame:
    table = bard.analyze(tracks, **options).table.filter(regex="^p_")
    return table.rename(columns=lambda name: name.removeprefix("p_"))


def measure(quick: bool = False) -> dict[str, Any]:
    n_training, n_tracks = (4000, 400) if quick else (60_000, 2000)
    return {
        "training tracks": n_training,
        "tracks in each test": n_tracks,
        **{
            f"{n_points} points": side_by_side(n_points, n_training, n_tracks, quick)
            for n_points in ([100] if quick else [30, 100])
        },
    }


if __name__ == "__main__":
    main(measure)
