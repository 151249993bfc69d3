"""A folder of small files against the same tracks in one file: time, memory and resuming."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from bard.storage import save_table
from benchmarks.mixture import standard_mixture
from benchmarks.reporting import main
from benchmarks.stopwatch import Cost, of_process

TRACKS_PER_FILE = 200
_WRITE = "import sys; from benchmarks.batches import write_inputs as w; w(*sys.argv[1:])"
_IN_PYTHON = "import sys, bard; bard.analyze(bard.load(sys.argv[1]))"


def write_inputs(folder: str, files: str, points_per_track: str) -> None:
    """The folder `many`, its first tenth as `few`, and all its tracks as one.csv."""
    root, n_files = Path(folder), int(files)
    points = standard_mixture(n_files * TRACKS_PER_FILE, int(points_per_track), 0)[0].to_frame()
    points = points.drop(columns=["file", "t"]).round(4)
    save_table(points, root / "one.csv")
    for number, rows in points.groupby(pd.factorize(points["track_id"])[0] // TRACKS_PER_FILE):
        for name in ("many", "few") if number < n_files // 10 else ("many",):
            save_table(rows, root / name / f"{number:04}.csv")


def compared(one: Cost, many: Cost) -> dict[str, float]:
    return {
        **{f"one_file_{name}": value for name, value in one._asdict().items()},
        **{f"folder_{name}": value for name, value in many._asdict().items()},
        "cpu_ratio": many.cpu_s / one.cpu_s,
        "wall_ratio": many.wall_s / one.wall_s,
    }


def of_batch(n_files: int, n_points: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)

        def command(name: str) -> Cost:
            return of_process(
                "-m", "bard", "analyze", root / name, "--out", root / "out" / Path(name).stem
            )

        # In a process of its own, since a child's peak memory starts from its parent's.
        of_process("-c", _WRITE, root, n_files, n_points)
        command("few/0000.csv")  # It does any compiling.
        through_command = compared(command("one.csv"), command("many"))
        in_python = (of_process("-c", _IN_PYTHON, root / name) for name in ("one.csv", "many"))
        return {
            "command": through_command,
            "Python": compared(*in_python),
            "a tenth of the folder": command("few")._asdict(),
            "the folder again, all reused": command("many")._asdict(),
        }


def measure(quick: bool = False) -> dict[str, Any]:
    """CPU time includes that of worker processes; peak memory is that of the largest process."""
    n_files, n_points = 10 if quick else 1000, 10  # Short tracks show each file's overhead most.
    name = f"{n_files:,} files of {TRACKS_PER_FILE} tracks of {n_points} points"
    return {name: of_batch(n_files, n_points)}


if __name__ == "__main__":
    main(measure)
