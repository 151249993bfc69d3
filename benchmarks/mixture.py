"""The standard mixture of four kinds of motion, to which the accuracy figures refer."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bard.simulation import simulate
from bard.tracks import Recording, Tracks, concatenate

PARAMETERS = {
    "brownian": ["D"],
    "anomalous": ["K", "alpha"],
    "confined": ["D", "radius"],
    "directed": ["D", "speed"],
}


def standard_mixture(
    n_tracks: int, n_points: int, seed: int, exposure: float = 1.0, missing: float = 0.0
) -> tuple[Tracks, pd.DataFrame]:
    """2-D tracks at a frame interval of 1, and a table of each one's true model and parameters.

    The models take turns, so any run of tracks is itself a mixture. The recording does not tell
    its exposure, over which each position averages 10 substeps.
    """
    rng = np.random.default_rng(seed)
    truth = _draw_truth(rng, n_tracks, n_points)
    parts = []
    for model, rows in truth.groupby("model", sort=False):
        names = [*PARAMETERS[str(model)], "sigma"]
        values: dict[str, Any] = {name: rows[name].to_numpy() for name in names}
        part = simulate(
            str(model),
            len(rows),
            n_points,
            seed=int(rng.integers(2**63)),
            frame_interval=1.0,
            exposure=exposure,
            missing=missing,
            substeps=10,
            **values,
        )
        parts.append(replace(part, track_id=rows["track_id"].to_numpy()))
    tracks = replace(
        concatenate(parts),
        recording_index=np.zeros(n_tracks, dtype=np.int64),
        recordings=(Recording("standard mixture"),),
    )
    return tracks.select(np.argsort(tracks.track_id)), truth


def _draw_truth(rng: np.random.Generator, n_tracks: int, n_points: int) -> pd.DataFrame:
    """One row per track, with NaN for the parameters that its model lacks."""
    models = np.resize(list(PARAMETERS), n_tracks)
    step_sd = np.exp(rng.uniform(np.log(0.5), np.log(5), n_tracks))
    D = step_sd**2 / 2
    draws = {
        "D": D,
        "K": D,
        "alpha": rng.uniform(0.3, 0.7, n_tracks),
        "radius": np.sqrt(D * n_points / rng.uniform(1, 6, n_tracks)),
        "speed": np.sqrt(4 * D * rng.uniform(1, 17, n_tracks) / n_points),
    }
    truth = pd.DataFrame({"track_id": np.arange(n_tracks), "model": models})
    for name, values in draws.items():
        owners = [model for model, names in PARAMETERS.items() if name in names]
        truth[name] = np.where(np.isin(models, owners), values, np.nan)
    truth["sigma"] = rng.lognormal(np.log(0.3), 0.25, n_tracks)
    return truth
