"""sdt-python's per-track MSD and Brownian fit."""

import sys

import pandas as pd
from exchange import answer, read_points, timed
from sdt.motion import Msd


def main(path: str) -> None:
    table, interval = read_points(path)

    def fit(points: pd.DataFrame) -> object:
        return Msd(points, 1 / interval, n_lag=10, n_boot=0, ensemble=False).fit("brownian")

    fit(table[table["particle"] < 10])  # Warm up.
    fitted, seconds = timed(lambda: fit(table))
    answer(cpu_s=seconds, D=fitted.get_results()[0]["D"].tolist())


if __name__ == "__main__":
    main(sys.argv[1])
