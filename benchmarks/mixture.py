"""The standard mixture of four kinds of motion, to which the accuracy figures refer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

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
    """The models take turns, so any run of tracks is itself a mixture."""
    return mixture(np.resize(list(PARAMETERS), n_tracks), n_points, seed, exposure, missing)


def mixture(
    models: ArrayLike,
    n_points: ArrayLike,
    seed: int,
    exposure: float = 1.0,
    missing: float = 0.0,
    **recipe: Any,
) -> tuple[Tracks, pd.DataFrame]:
    """A 2-D track of each model at a frame interval of 1, and a table of the true parameters.

    The recording does not tell its exposure, over which each position averages 10 substeps.
    """
    rng = np.random.default_rng(seed)
    lengths = np.broadcast_to(n_points, np.shape(models))
    truth = _draw_truth(rng, np.asarray(models), lengths, **recipe)
    parts = []
    for model, rows in truth.groupby("model", sort=False):
        names = [*PARAMETERS.get(str(model), []), "sigma"]
        values: dict[str, Any] = {name: rows[name].to_numpy() for name in names}
        part = simulate(
            str(model),
            len(rows),
            lengths[rows.index],
            seed=int(rng.integers(2**63)),
            frame_interval=1.0,
            exposure=exposure,
            missing=missing,
            substeps=10,
            **values,
        )
        parts.append(replace(part, track_id=rows["track_id"].to_numpy()))
    tracks = as_one_file(parts, "standard mixture")
    return tracks.select(np.argsort(tracks.track_id)), truth


def as_one_file(parts: Sequence[Tracks], name: str = "simulated") -> Tracks:
    """A recording that does not tell its exposure."""
    tracks = concatenate(parts)
    return replace(
        tracks,
        recording_index=np.zeros(len(tracks), dtype=np.int64),
        recordings=(Recording(name, parts[0].recordings[0].frame_interval),),
    )


def _draw_truth(
    rng: np.random.Generator,
    models: np.ndarray,
    n_points: np.ndarray,
    step_sds: tuple[float, float] = (0.5, 5.0),
    alphas: tuple[float, float] = (0.3, 0.7),
    error: float = 0.3,
    typical_points: int | None = None,
) -> pd.DataFrame:
    """One row per track, with NaN for the parameters that its model lacks.

    Radius and speed go with each track's own length, or else with `typical_points`.
    """
    n_tracks, length = len(models), typical_points or n_points
    D = np.exp(rng.uniform(*np.log(step_sds), n_tracks)) ** 2 / 2
    draws = {
        "D": D,
        "K": D,
        "alpha": rng.uniform(*alphas, n_tracks),
        "radius": np.sqrt(D * length / rng.uniform(1, 6, n_tracks)),
        "speed": np.sqrt(4 * D * rng.uniform(1, 17, n_tracks) / length),
    }
    truth = pd.DataFrame({"track_id": np.arange(n_tracks), "model": models})
    for name, values in draws.items():
        owners = [model for model, names in PARAMETERS.items() if name in names]
        truth[name] = np.where(np.isin(models, owners), values, np.nan)
    truth["sigma"] = rng.lognormal(np.log(error), 0.25, n_tracks)
    return truth
