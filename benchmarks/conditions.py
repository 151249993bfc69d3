"""How often conditions are called different, when they are and when they are not."""

from typing import Any

import numpy as np
from scipy import special

import bard
from bard.tracks import Tracks
from benchmarks.mixture import mixture
from benchmarks.reporting import main


def cells(
    rng: np.random.Generator,
    n_cells: int,
    model: str,
    fraction: float,
    n_tracks: int,
    mean_points: int,
    error: float = 0.3,
) -> list[Tracks]:
    """Brownian tracks and those of `model`. Cells vary in that fraction, in D and in their size."""
    files = []
    for _ in range(n_cells):
        own = special.expit(special.logit(fraction) + 0.3 * rng.standard_normal())
        count, scale = round(n_tracks * rng.lognormal(0, 0.3)), rng.lognormal(0, 0.1)
        tracks, _ = mixture(
            np.where(rng.random(count) < own, model, "brownian"),
            1 + rng.geometric(1 / (mean_points - 1), count),
            int(rng.integers(2**32)),
            step_sds=(0.7 * scale, 3 * scale),
            error=error,
            typical_points=mean_points,
        )
        files.append(tracks)
    return files


def called_different(
    trials: int, model: str, drug: tuple[float, float], n_cells: int, **size: int
) -> dict[str, float]:
    """The control has 40% of `model` and an error of 0.3; `drug` gives its fraction and error."""
    anything, that = [], []
    for seed in range(trials):
        rng = np.random.default_rng([seed, n_cells, *size.values()])
        control = cells(rng, n_cells, model, 0.4, **size)
        treated = cells(rng, n_cells, model, drug[0], **size, error=drug[1])
        differs = bard.compare({"control": control, "drug": treated}).differences
        anything.append(differs["differs"].any())
        that.append(differs.set_index("quantity")["differs"][model])
    return {"trials": trials, "anything": np.mean(anything), f"{model} fraction": np.mean(that)}


def measure(quick: bool = False) -> dict[str, Any]:
    trials = 1 if quick else 40
    short, long = {"n_tracks": 200, "mean_points": 8}, {"n_tracks": 100, "mean_points": 50}
    return {
        "alike, long tracks": called_different(trials, "confined", (0.4, 0.3), 5, **long),
        "alike but for a twofold error, long tracks": called_different(
            trials, "confined", (0.4, 0.6), 5, **long
        ),
        "alike but for a twofold error, short tracks": called_different(
            trials, "immobile", (0.4, 0.6), 5, **short
        ),
        "confined halved": called_different(trials, "confined", (0.2, 0.3), 10, **long),
        "immobile halved": called_different(trials, "immobile", (0.2, 0.3), 10, **short),
    }


if __name__ == "__main__":
    main(measure)
