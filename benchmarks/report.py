"""The report's size and speed, and how often its MSD bands hold the true curve."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import bard
from bard.plots.bands import msd_bands
from bard.plots.posteriors import Posteriors
from bard.report import analysis_report
from benchmarks import chromium
from benchmarks.mixture import standard_mixture
from benchmarks.reporting import main
from benchmarks.speed import EXAMPLE
from benchmarks.stopwatch import of_process

_TIMED = """
import pathlib, sys, time, bard
result = bard.analyze(sys.argv[1])
population = bard.population(result)
start = time.perf_counter()
from bard.report import analysis_report
analysis_report(result, population)
pathlib.Path(sys.argv[2]).write_text(str(time.perf_counter() - start))
"""


def on_the_example(folder: Path) -> dict[str, float]:
    """What the report adds to a fresh process, its imports included."""
    seconds = []
    for _ in range(2):
        of_process("-c", _TIMED, EXAMPLE, folder / "seconds")
        seconds.append(float((folder / "seconds").read_text()))
    return {"wall_s": min(seconds)}


def many(folder: Path, n_tracks: int, n_points: int) -> dict[str, Any]:
    result, path = bard.analyze(standard_mixture(n_tracks, n_points, 0)[0]), folder / "report.html"
    cpu, wall = time.process_time(), time.perf_counter()
    path.write_text(analysis_report(result), encoding="utf-8")
    figures: dict[str, Any] = {
        "megabytes": path.stat().st_size / 1e6,
        "written_cpu_s": time.process_time() - cpu,
        "written_wall_s": time.perf_counter() - wall,
    }
    if reason := chromium.why_not():
        return figures | {"usable": f"skipped: {reason}"}
    with chromium.chromium() as browser:
        start = time.perf_counter()
        with chromium.opened(browser, path) as page:
            figures["usable_wall_s"], start = time.perf_counter() - start, time.perf_counter()
            page.click('th[data-key="D"]')
            chromium.painted(page)
            figures["sorted_wall_s"] = time.perf_counter() - start
    return figures


def band_coverage(n_tracks: int) -> dict[str, dict[str, float]]:
    """Without blur, the true curves are simple. 100 points, D or K 0.1, error 0.03 µm."""
    lags, figures = np.array([1.0, 5.0, 25.0]), {}
    tau = 0.03 * lags
    cases: dict[str, Any] = {
        "brownian": ({"D": 0.1}, 0.4 * tau),
        "anomalous": ({"K": 0.1, "alpha": 0.6}, 0.4 * tau**0.6),
        "tethered": ({"D": 0.1, "relaxation_time": 0.2}, -0.08 * np.expm1(-tau / 0.2)),
        "directed": ({"D": 0.1, "speed": 1.0}, 0.4 * tau + tau**2),
    }
    for model, (truth, curve) in cases.items():
        tracks = bard.simulate(model, n_tracks, 100, exposure=0, sigma=0.03, **truth)
        [file], members = bard.analyze(tracks, model).files.values(), np.arange(n_tracks)
        posteriors = Posteriors.of(file.data, members, file.plans[model])
        _, low, high = msd_bands(posteriors, file.data, members, lags)
        held = ((low <= curve + 4 * 0.03**2) & (curve + 4 * 0.03**2 <= high)).mean(axis=0)
        figures[model] = {f"lag_{lag:.0f}": float(p) for lag, p in zip(lags, held, strict=True)}
    return figures


def measure(quick: bool = False) -> dict[str, Any]:
    n_tracks = 10_000 if quick else 100_000
    with tempfile.TemporaryDirectory() as folder:
        return {
            "the example": on_the_example(Path(folder)),
            f"{n_tracks:,} tracks of 30 points": many(Path(folder), n_tracks, 30),
            "the true MSD within the 95% band": band_coverage(100 if quick else 1000),
        }


if __name__ == "__main__":
    main(measure)
