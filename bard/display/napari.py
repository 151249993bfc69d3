"""Tracks and their ranking as a napari tracks layer takes them."""

import numpy as np
import pandas as pd

from bard.tracks import Floats, Tracks


def tracks_layer(
    tracks: Tracks, table: pd.DataFrame, models: list[str]
) -> tuple[Floats, pd.DataFrame]:
    """`table` has the tracks' rows, and its index numbers them."""
    coordinates = tracks.positions[:, ::-1]
    if tracks.dim == 1:
        coordinates = np.pad(coordinates, [(0, 0), (1, 0)])
    frame = tracks.frame - min(tracks.frame.min(), 0)  # napari refuses negative times.
    data = np.column_stack([np.repeat(table.index.to_numpy(), tracks.n_points), frame, coordinates])
    # napari colours by numbers only, and keeps the name track_id for the data's first column.
    codes = {name: place for place, name in enumerate(models)}
    features = table.rename(columns={"track_id": "original_id"}).assign(
        **{
            f"{column}_code": table[column].map(codes).fillna(-1).astype(int)
            for column in ("best_model", "verdict")
        }
    )
    return data, features.take(np.repeat(np.arange(len(table)), tracks.n_points)).reset_index(
        drop=True
    )
