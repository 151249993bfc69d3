"""How far a change of units, origin, direction or row order moves any model's probability."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import bard
from benchmarks.mixture import standard_mixture
from benchmarks.reporting import main

Change = Callable[[pd.DataFrame], pd.DataFrame]


def _mapped(factor: complex, shift: complex = 0) -> Change:
    def change(rows: pd.DataFrame) -> pd.DataFrame:
        moved = (rows["x"].to_numpy() + 1j * rows["y"].to_numpy()) * factor + shift
        return rows.assign(x=moved.real, y=moved.imag)

    return change


CHANGES: dict[str, Change] = {
    "length 1e-6": _mapped(1e-6),
    "length 1e3": _mapped(1e3),
    "time 1e-3": lambda rows: rows.assign(t=rows["t"] * 1e-3),
    "time 60": lambda rows: rows.assign(t=rows["t"] * 60 + 7),
    "shift": _mapped(1, 1e4 - 3e3j),
    "rotation": _mapped(np.exp(0.7j)),
    "shuffle": lambda rows: rows.sample(frac=1, random_state=0),
}


def points(n_tracks: int, n_points: int, seed: int, missing: float = 0.0) -> pd.DataFrame:
    return standard_mixture(n_tracks, n_points, seed, missing=missing)[0].to_frame()


def largest_move(rows: pd.DataFrame, change: Change, **options: Any) -> float:
    before, after = (
        bard.analyze(table, **options).table.filter(regex="^p_").to_numpy()
        for table in (rows, change(rows))
    )
    return float(np.nanmax(np.abs(after - before)))


def between_workers(rows: pd.DataFrame) -> float:
    one, three = (bard.analyze(rows, workers=n).table.select_dtypes(float) for n in (1, 3))
    return float((one - three).abs().max(axis=None))


def measure(quick: bool = False) -> dict[str, Any]:
    figures = {}
    for n_points, missing in [(6, 0.0), (30, 0.1), (100, 0.0)]:
        rows = points(200 if quick else 2000, n_points, n_points, missing)
        moves = {name: largest_move(rows, change) for name, change in CHANGES.items()}
        figures[f"{n_points} points, {missing:.0%} missing"] = moves | {
            "workers": between_workers(rows)
        }
    return figures


if __name__ == "__main__":
    main(measure)
