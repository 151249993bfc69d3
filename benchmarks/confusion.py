"""Which kinds of motion are taken for which, against the tracks' length and noise."""

from typing import Any

import numpy as np
import pandas as pd

import bard
from benchmarks.mixture import PARAMETERS, mixture
from benchmarks.reporting import main

CALLS = [*PARAMETERS, "immobile"]


def confusion(n_tracks: int, n_points: int, error: float) -> pd.DataFrame:
    """For each true model, the share of its tracks that each model wins."""
    tracks, truth = mixture(np.resize(list(PARAMETERS), n_tracks), n_points, 21, error=error)
    shares = pd.crosstab(
        truth["model"], bard.analyze(tracks).table["best_model"], normalize="index"
    )
    return shares.reindex(index=list(PARAMETERS), columns=CALLS, fill_value=0.0)


def measure(quick: bool = False) -> dict[str, Any]:
    n_tracks, lengths = (400, [10, 30, 100]) if quick else (2000, [5, 10, 30, 100, 300, 1000])
    matrices = {
        f"error {error}": {f"{n} points": confusion(n_tracks, n, error) for n in lengths}
        for error in (0.1, 0.3, 1.0, 3.0)
    }
    return {
        "tracks in each case": n_tracks,
        "best model right": {
            error: {length: np.diag(matrix).mean() for length, matrix in row.items()}
            for error, row in matrices.items()
        },
        "right by true model, error 0.3": {
            length: dict(zip(PARAMETERS, np.diag(matrix), strict=True))
            for length, matrix in matrices["error 0.3"].items()
        },
        "details": {
            error: {length: matrix.to_dict("index") for length, matrix in row.items()}
            for error, row in matrices.items()
        },
    }


if __name__ == "__main__":
    main(measure)
