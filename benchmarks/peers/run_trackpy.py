"""trackpy's tracking and MSD fit. bard depends on trackpy, so they share an environment."""

import numpy as np
import pandas as pd
import trackpy

from bard.tracks import Tracks


def track(
    frames: np.ndarray,
    diameter: int = 7,
    separation: float = 5,
    minmass: float = 100,
    search_range: float = 5,
    memory: int = 5,
) -> pd.DataFrame:
    """Tuned for the movie of `benchmarks.movies`, on one core. Gives frame, x, y, particle."""
    trackpy.quiet()
    spots = trackpy.batch(
        frames, diameter, minmass=minmass, separation=separation, processes=1, characterize=False
    )
    return trackpy.link(spots, search_range, memory=memory)


def power_laws(tracks: Tracks) -> pd.DataFrame:
    """Each track's `A` and `n` in MSD = A tau^n, from 10 lags or a third of a short track."""
    points = tracks.to_frame().rename(columns={"track_id": "particle"})
    n_lags = min(10, int(tracks.n_points.min()) // 3)
    curves = trackpy.imsd(points[["particle", "frame", "x", "y"]], 1, 1, n_lags)
    return trackpy.utils.fit_powerlaw(curves, plot=False).astype(float)
