"""How long `bard.load` takes, against pandas and against the size of the file."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import bard
from benchmarks.reporting import main
from benchmarks.stopwatch import warm

POINTS_PER_TRACK = 20
ORDERS = ("by track", "by frame", "shuffled")

# VmHWM, unlike ru_maxrss, does not inherit the peak of the process that starts this one.
_MEMORY_PROBE = """
import re, sys, pathlib, bard
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
bard.load(sys.argv[1])
before = peak()
bard.load(sys.argv[2])
print((peak() - before) / 1e3)
"""


def walks(n_rows: int, order: str = "by track") -> pd.DataFrame:
    random = np.random.default_rng(0)
    n_tracks = n_rows // POINTS_PER_TRACK
    frame = np.sort(random.integers(0, 10_000, n_tracks))[:, None] + np.arange(POINTS_PER_TRACK)
    x, y = random.uniform(0, 512, (2, n_tracks, 1)) + random.normal(size=(2, *frame.shape)).cumsum(
        2
    )
    particle = np.repeat(np.arange(n_tracks), POINTS_PER_TRACK)
    table = pd.DataFrame(
        {"frame": frame.ravel(), "particle": particle, "x": x.ravel(), "y": y.ravel()}
    )
    if order == "shuffled":
        return table.sample(frac=1, random_state=0)
    return table.sort_values("frame", kind="stable") if order == "by frame" else table


def write_csv(table: pd.DataFrame, path: Path) -> Path:
    options = csv.WriteOptions(include_header=False)
    with path.open("wb") as stream:
        stream.write(",".join(table.columns).encode() + b"\n")
        csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), stream, options)
    return path


def write_xml(table: pd.DataFrame, path: Path) -> Path:
    """As TrackMate saves its model."""
    with path.open("w", encoding="utf-8") as stream:
        stream.write('<TrackMate><Model spatialunits="µm" timeunits="s"><AllSpots>\n')
        stream.writelines(
            f'<Spot ID="{i}" FRAME="{frame}" POSITION_T="{frame / 50}" POSITION_X="{x}" '
            f'POSITION_Y="{y}" POSITION_Z="0.0" QUALITY="1.0" RADIUS="0.25" VISIBILITY="1"/>\n'
            for i, frame, _, x, y in table.itertuples()
        )
        stream.write("</AllSpots><AllTracks>\n")
        for first in range(0, len(table), POINTS_PER_TRACK):
            edges = (
                f'<Edge SPOT_SOURCE_ID="{i}" SPOT_TARGET_ID="{i + 1}" LINK_COST="1.0"/>\n'
                for i in range(first, first + POINTS_PER_TRACK - 1)
            )
            stream.write(f'<Track TRACK_ID="{first}">{"".join(edges)}</Track>\n')
        stream.write("</AllTracks></Model></TrackMate>")
    return path


def against_pandas(path: Path) -> dict[str, float]:
    ours, bare = warm(lambda: bard.load(path), 2), warm(lambda: pd.read_csv(path), 2)
    return {
        "load_cpu_s": ours.cpu_s,
        "read_csv_cpu_s": bare.cpu_s,
        "cpu_ratio": ours.cpu_s / bare.cpu_s,
        "wall_ratio": ours.wall_s / bare.wall_s,
    }


def growth(write: Any, n_rows: int, folder: Path) -> dict[str, float]:
    """From a tenth of the rows to all of them: 10 is linear."""
    tiny, small, large = (write(walks(n), folder / str(n)) for n in (100, n_rows // 10, n_rows))
    seconds = [warm(lambda path=path: bard.load(path), 1).cpu_s for path in (small, large)]
    megabytes = [
        float(subprocess.check_output([sys.executable, "-c", _MEMORY_PROBE, tiny, path]))
        for path in (small, large)
    ]
    return {
        "file_mb": large.stat().st_size / 1e6,
        "cpu_s": seconds[1],
        "memory_mb": megabytes[1],
        "time_growth": seconds[1] / seconds[0],
        "memory_growth": megabytes[1] / megabytes[0],
    }


def measure(quick: bool = False) -> dict[str, Any]:
    n_rows, n_spots = (1_000_000, 100_000) if quick else (5_000_000, 1_000_000)
    figures = {}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for order in ORDERS[1:2] if quick else ORDERS:
            path = write_csv(walks(n_rows, order), folder / "tracks.csv")
            figures[f"{n_rows:,} rows {order}"] = against_pandas(path)
        figures[f"CSV, up to {n_rows:,} rows"] = growth(write_csv, n_rows, folder)
        figures[f"XML, up to {n_spots:,} spots"] = growth(write_xml, n_spots, folder)
    return figures


if __name__ == "__main__":
    main(measure)
