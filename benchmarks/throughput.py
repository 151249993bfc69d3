"""Microseconds of CPU per point, for every kind of input, through Python and the command.

A small input is a new file each time, with a frame interval of its own, so it pays for its modes.
The command also reads the file, fits the population and writes the report; its start is left out.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import bard
from bard.tracks import Tracks
from benchmarks.mixture import as_one_file
from benchmarks.reporting import main
from benchmarks.stopwatch import of_process, warm

PLAIN_LIMIT_US, WIDER_LIMIT_US = 15, 50
_INTERVAL, _SIGMA = 0.03, 0.02
_MOTIONS = ("brownian", "anomalous", "confined", "directed")


class Case(NamedTuple):
    """Tracks of `lengths` points (one number, or the ends of a range), and how they are ranked."""

    lengths: int | tuple[int, int] = (4, 200)
    dim: int = 2
    missing: float = 0.0
    times: str = "even"
    precision: bool = False
    options: Mapping[str, Any] = {}
    """Of `analyze`, with priors as a TOML file states them."""

    @property
    def limit_us(self) -> int:
        stated = {"priors", "localization_error"} & set(self.options)
        return WIDER_LIMIT_US if self.dim == 3 or stated else PLAIN_LIMIT_US


def _stating(**priors: Any) -> Case:
    return Case(options={"priors": priors})


_EVERY_PRIOR = {
    "D": {"log-uniform": [0.001, 10]},
    "radius": {"uniform": [0.02, 1]},
    "speed": {"exponential": [1]},
    "sigma": {"log-normal": [_SIGMA, 0.3]},
}
CASES = {
    "4 points": Case(4),
    "10 points": Case(10),
    "50 points": Case(50),
    "2,000 points": Case(2000),
    "mixed lengths": Case(),
    "gaps": Case(missing=0.1),
    "gaps, 2,000 points": Case(2000, missing=0.1),
    "jittered times": Case(times="jittered"),
    "MINFLUX-like times": Case((50, 2000), times="photons"),
    "1-D": Case(dim=1),
    "3-D": Case(dim=3),
    "3-D, 10 points": Case(10, dim=3),
    "per-point errors": Case(precision=True),
    "3-D, gaps, per-point errors": Case(dim=3, missing=0.1, precision=True),
    **{f"prior on {name}": _stating(**{name: prior}) for name, prior in _EVERY_PRIOR.items()},
    "prior on velocity": _stating(velocity={"normal": [0, 1]}),
    "priors on all four": _stating(**_EVERY_PRIOR),
    "prior on D, 10 points": _stating(D=_EVERY_PRIOR["D"])._replace(lengths=10),
    "prior on D, 4 points": _stating(D=_EVERY_PRIOR["D"])._replace(lengths=4),
    "stated error": Case(options={"localization_error": _SIGMA}),
    "msd likelihood": Case(options={"likelihood": "msd"}),
    "msd likelihood, 10 points": Case(10, options={"likelihood": "msd"}),
    "extra models": Case(options={"models": ["immobile", *_MOTIONS, "tethered", "confined+drift"]}),
}
_THROUGH_THE_COMMAND = ("10 points", "mixed lengths", "gaps", "3-D", "prior on D", "msd likelihood")


def tracks_of(case: Case, n_points: int, seed: int = 0) -> Tracks:
    """About so many points, of four kinds of motion, from a camera that tells nothing."""
    rng = np.random.default_rng(seed)
    low, high = np.broadcast_to(case.lengths, 2)
    lengths = np.round(low * (high / low) ** rng.random(n_points // low + 4)).astype(int)
    lengths = lengths[: max(np.searchsorted(lengths.cumsum(), n_points), len(_MOTIONS))]
    # A photon-counting clock is a fine grid, most of whose ticks see nothing.
    ticks = 4 if case.times == "photons" else 1
    camera: dict[str, Any] = {
        "dim": case.dim,
        "frame_interval": _INTERVAL / ticks,
        "sigma": 0.0,
        "missing": case.missing or 1 - 1 / ticks,
    }
    shares = np.array_split(lengths * ticks, len(_MOTIONS))
    parts = [
        bard.simulate(model, len(own), own, int(rng.integers(2**63)), **camera)
        for model, own in zip(_MOTIONS, shares, strict=True)
    ]
    tracks = as_one_file(parts)
    sds = rng.lognormal(np.log(_SIGMA), 0.3 * case.precision, (len(tracks.t), 1))
    errors = rng.normal(0, sds * [1, 1, 2.5][: case.dim])
    tracks = replace(tracks, positions=tracks.positions + errors, track_id=np.arange(len(lengths)))
    if case.times == "even" and not case.precision:
        return tracks
    table = tracks.to_frame().drop(columns=["file", "frame"])
    if case.times != "even":
        table["t"] += rng.uniform(-0.2, 0.2, len(table)) * _INTERVAL / ticks
    if case.precision:
        table["precision"] = sds[:, 0]
    return bard.load(table, length_unit="um")


def through_python(case: Case, n_points: int, new_files: bool) -> float:
    tracks, runs = tracks_of(case, n_points), count(1)

    def analyze() -> None:
        stretch = 1 + 1e-4 * next(runs) * new_files
        [recording] = tracks.recordings
        recording = replace(recording, frame_interval=stretch * recording.frame_interval)
        bard.analyze(replace(tracks, t=stretch * tracks.t, recordings=(recording,)), **case.options)

    return 1e6 * warm(analyze, 1).cpu_s / len(tracks.t)


def through_command(case: Case, n_points: int, folder: Path) -> float:
    """Less the cost of a file of four tracks, which is that of starting."""
    arguments = ["-m", "bard", "analyze", "--length-unit", "um"]
    if priors := case.options.get("priors"):
        lines = (
            f"{name}.{kind} = {json.dumps(values)}\n"
            for name, prior in priors.items()
            for kind, values in prior.items()
        )
        (folder / "priors.toml").write_text("".join(lines), encoding="utf-8")
        arguments += ["--priors", str(folder / "priors.toml")]
    arguments += ["--likelihood", case.options.get("likelihood", "exact")]

    def cost(table: pd.DataFrame) -> tuple[float, int]:
        table.drop(columns="file").to_csv(folder / "tracks.csv", index=False)
        with TemporaryDirectory(dir=folder) as out:
            return of_process(*arguments, folder / "tracks.csv", "--out", out).cpu_s, len(table)

    cost(few := tracks_of(case, 1).to_frame())
    seconds, points = np.subtract(cost(tracks_of(case, n_points).to_frame()), cost(few))
    return float(1e6 * seconds / points)


def measure(quick: bool = False) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name, case in CASES.items():
        row = figures[name] = {"limit_us": case.limit_us}
        if quick:
            row["small_us"] = through_python(case, 10_000, new_files=True)
            continue
        row["small_us"] = through_python(case, 10_000, new_files=True)
        row["large_us"] = through_python(case, 200_000, new_files=False)
        if name in _THROUGH_THE_COMMAND:
            with TemporaryDirectory() as folder:
                row["command_us"] = through_command(case, 200_000, Path(folder))
    return figures


if __name__ == "__main__":
    main(measure)
