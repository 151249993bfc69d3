"""Four evidences a track from bayesmsd, with its default integration.

The models are the nearest to bard's among those that it ships, all with full-frame blur. The axes
share one localisation error, as in bard, which spares bayesmsd a dimension.
"""

import sys
from itertools import pairwise

import numpy as np
from bayesmsd import Fit
from bayesmsd.lib import NPFit, TwoLocusHeuristicFit
from exchange import answer, timed

ALPHA = "α (dim 0)"  # noqa: RUF001
LOG_ERROR = "log(σ²) (dim {})"
PRIOR_SD = 3.0


def anomalous(track: np.ndarray) -> Fit:
    return NPFit([track], motion_blur_f=1)


def brownian(track: np.ndarray) -> Fit:
    fit = anomalous(track)
    fit.parameters[ALPHA].fix_to = 1
    return fit


def confined(track: np.ndarray) -> Fit:
    """A linear MSD that levels off, around the track's centre."""
    fit = TwoLocusHeuristicFit([track - np.nanmean(track, axis=0)], motion_blur_f=1)
    fit.parameters[ALPHA].fix_to = 1
    return fit


def directed(track: np.ndarray) -> Fit:
    """Brownian motion with a mean step, free along the net displacement and zero across it.

    Freeing every axis would be nearer to bard's model, but gives bayesmsd a larger integral.
    """
    _, _, rotation = np.linalg.svd(track[-1:] - track[:1])
    fit = brownian(track @ rotation.T)
    fit.parameters["m1 (dim 0)"].fix_to = None
    fit.improper_priors.append("m1 (dim 0)")
    return fit


def evidence(fit: Fit) -> float:
    fit.verbosity = 0
    for axis in range(1, fit.d):
        fit.parameters[LOG_ERROR.format(axis)].fix_to = LOG_ERROR.format(0)
    for name in set(fit.independent_parameters()) & set(fit.improper_priors):
        fit.properized_improper_priors_mean_std[name] = (0.0, PRIOR_SD)
    return fit.evidence()


def rank(tracks: list[np.ndarray]) -> None:
    for track in tracks:
        evidences = [evidence(model(track)) for model in (brownian, anomalous, confined, directed)]
        if not np.isfinite(evidences).all():
            raise RuntimeError(f"bayesmsd gave the log evidences {evidences}")


def read_tracks(path: str) -> list[np.ndarray]:
    """One row per frame, with NaN in the gaps."""
    stored = np.load(path)
    positions, frame = stored["positions"], stored["frame"]
    tracks = []
    for start, stop in pairwise(stored["offsets"]):
        rows = frame[start:stop] - frame[start]
        tracks.append(np.full((rows[-1] + 1, positions.shape[1]), np.nan))
        tracks[-1][rows] = positions[start:stop]
    return tracks


def main(path: str) -> None:
    tracks = read_tracks(path)
    evidence(brownian(tracks[0]))  # Warm up.
    answer(cpu_s=timed(lambda: rank(tracks))[1])


if __name__ == "__main__":
    main(sys.argv[1])
