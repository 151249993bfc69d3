"""The error in D of single Brownian tracks, against the Cramér-Rao bound and beside MSD fits."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import bard
from benchmarks import peers
from benchmarks.accuracy import untold
from benchmarks.peers.run_trackpy import power_laws
from benchmarks.reporting import main

D = 0.5  # A step SD of 1.


def bounds(n_points: int, sigma: float) -> tuple[float, float]:
    """The least relative SD of an unbiased D in 2-D, with sigma unknown and with it known.

    Under full-frame blur the steps' covariance is tridiagonal, so sine waves diagonalise it.
    """
    wave = 1 - np.cos(np.pi * np.arange(1, n_points) / n_points)
    parts = np.array([2 * D * (1 - wave / 3), 2 * sigma**2 * wave])
    slopes = parts / parts.sum(axis=0)  # Of each wave's log variance, in log D and log sigma².
    information = slopes @ slopes.T
    return np.linalg.inv(information)[0, 0] ** 0.5, information[0, 0] ** -0.5


def relative_error(estimates: ArrayLike) -> float:
    return float(np.sqrt(np.mean((np.asarray(estimates) / D - 1) ** 2)))


def errors(n_tracks: int, n_points: int, sigma: float) -> dict[str, Any]:
    tracks = untold(
        bard.simulate("brownian", n_tracks, n_points, 22, frame_interval=1, D=D, sigma=sigma)
    )
    ours, alone = (
        bard.analyze(tracks, localization_error=error).table["brownian_D"]
        for error in (None, "free")
    )
    unknown, known = bounds(n_points, sigma)
    return {
        "bound, error known": known,
        "bound, error unknown": unknown,
        "bard": relative_error(ours),
        "bard, error free": relative_error(alone),
        "sdt-python": peers.skipped("sdt-python")
        or relative_error(peers.run_peer("sdt-python", tracks)["D"]),
        "trackpy, power law": relative_error(
            power_laws(tracks.select(slice(n_tracks // 4)))["A"] / 4
        ),
    }


def measure(quick: bool = False) -> dict[str, Any]:
    n_tracks, lengths = (200, [10, 100]) if quick else (1000, [10, 30, 100, 300])
    return {
        "tracks in each case": n_tracks,
        **{
            f"error of {sigma} step SDs": {
                f"{n} points": errors(n_tracks, n, sigma) for n in lengths
            }
            for sigma in ((0.3, 2) if quick else (0.3, 1, 2))
        },
    }


if __name__ == "__main__":
    main(measure)
