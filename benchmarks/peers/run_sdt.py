"""Print the CPU seconds of sdt-python's per-track MSD and Brownian fit."""

import sys

import numpy as np
import pandas as pd
from sdt.motion import Msd
from stopwatch import cpu_seconds


def main(path: str) -> None:
    tracks = np.load(path)
    positions, n_points = tracks["positions"], np.diff(tracks["offsets"])
    axes = ["x", "y", "z"][: positions.shape[1]]
    table = pd.DataFrame(positions, columns=axes).assign(
        frame=tracks["frame"], particle=np.repeat(np.arange(len(n_points)), n_points)
    )
    rate = 1 / float(tracks["frame_interval"])

    def fit(points: pd.DataFrame) -> object:
        curves = Msd(points, rate, n_lag=10, n_boot=0, ensemble=False, columns={"coords": axes})
        return curves.fit("brownian")

    fit(table[table["particle"] < 10])  # Warm up.
    print(cpu_seconds(lambda: fit(table)))


if __name__ == "__main__":
    main(sys.argv[1])
