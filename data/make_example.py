"""Write example.csv beside this script: twenty simulated tracks for each default model."""

from pathlib import Path

import numpy as np
import pandas as pd

import bard
from bard import storage

TRACKS_PER_MODEL = 20
RANGES = {
    "immobile": {},
    "brownian": {"D": (0.05, 0.5)},
    "anomalous": {"K": (0.05, 0.2), "alpha": (0.3, 0.6)},
    "confined": {"D": (0.1, 0.3), "radius": (0.2, 0.35)},
    "directed": {"D": (0.02, 0.1), "speed": (1.0, 2.0)},
}


def example() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    tables = []
    for number, (model, ranges) in enumerate(RANGES.items()):
        parameters = {name: rng.uniform(*ends, TRACKS_PER_MODEL) for name, ends in ranges.items()}
        n_points = rng.integers(30, 101, TRACKS_PER_MODEL)
        tracks = bard.simulate(
            model, TRACKS_PER_MODEL, n_points, number, frame_interval=0.03, sigma=0.02, **parameters
        )
        table = storage.labelled_positions(tracks).drop(columns="file")
        table[["x [µm]", "y [µm]"]] += rng.uniform(5, 25, (TRACKS_PER_MODEL, 2))[table["track_id"]]
        table["track_id"] += number * TRACKS_PER_MODEL
        tables.append(table.round(3).assign(true_model=model))
    return pd.concat(tables, ignore_index=True)


if __name__ == "__main__":
    storage.save_table(example(), Path(__file__).with_name("example.csv"))
