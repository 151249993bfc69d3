"""trackpy's `batch` and `link`, tuned by hand for the movie of `benchmarks.movies`."""

import numpy as np
import pandas as pd
import trackpy


def track(
    frames: np.ndarray,
    diameter: int = 7,
    separation: float = 5,
    minmass: float = 100,
    search_range: float = 5,
    memory: int = 5,
) -> pd.DataFrame:
    """On one core. Columns include frame, x, y and particle."""
    trackpy.quiet()
    spots = trackpy.batch(
        frames, diameter, minmass=minmass, separation=separation, processes=1, characterize=False
    )
    return trackpy.link(spots, search_range, memory=memory)
