"""Figures. Each takes an optional matplotlib axes, draws on it and returns it."""

from bard.plots.figures import (
    conditions,
    diffusion,
    distribution,
    dwell_times,
    ensemble_msd,
    fractions,
    posterior,
    probabilities,
    runs,
    track_map,
    track_msd,
    track_path,
    track_sheet,
)

__all__ = [
    "conditions",
    "diffusion",
    "distribution",
    "dwell_times",
    "ensemble_msd",
    "fractions",
    "posterior",
    "probabilities",
    "runs",
    "track_map",
    "track_msd",
    "track_path",
    "track_sheet",
]
