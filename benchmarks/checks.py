"""How often the check of the fit and the search for common drift fire, rightly and wrongly."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import bard
from bard.checks import check
from bard.ensemble.drift import without_drift
from bard.tracks import Floats, Tracks, concatenate
from benchmarks.accuracy import load_beads, untold
from benchmarks.mixture import standard_mixture
from benchmarks.reporting import main
from benchmarks.stopwatch import warm

_SUBSTEPS = 4
DRIFTS = {"steady": 0.025, "turning": 0.04, "shaking": 0.06}  # In µm per frame.


def _directions(rng: np.random.Generator, count: int, dim: int) -> Floats:
    vectors = rng.standard_normal((count, dim))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def faulty(fault: str, n_tracks: int, n_points: int = 100, dim: int = 2, seed: int = 0) -> Tracks:
    """Brownian tracks, with the standard mixture's steps and errors, that have one fault each."""
    rng, half = np.random.default_rng(seed), n_points // 2
    sd = np.exp(rng.uniform(np.log(0.5), np.log(5), (n_tracks, 1, 1)))
    steps = sd * rng.standard_normal((n_tracks, n_points * _SUBSTEPS, dim)) / np.sqrt(_SUBSTEPS)
    push = sd * _directions(rng, n_tracks, dim)[:, None]
    frames = np.arange(n_points)[:, None]
    where = rng.integers(2, n_points - 2, (n_tracks, 1, 1))
    gains = {"D rises tenfold": 10.0, "D falls tenfold": 0.1}
    steps[:, half * _SUBSTEPS :] *= np.sqrt(gains.get(fault, 1.0))
    if fault == "unequal axes":
        steps[:, :, 0] *= 3
    points = steps.cumsum(axis=1).reshape(n_tracks, n_points, _SUBSTEPS, dim).mean(axis=2)
    points += {
        "jump": 10 * push * (frames >= where),
        "outlier": 10 * push * (frames == where),
        "run and pause": 2 * push * np.minimum(frames, half),
        "runs and pauses": 2 * push * np.cumsum(frames // 20 % 2, axis=0),
        "oscillation": 3 * push * np.sin(frames),
    }.get(fault, 0.0)
    points += rng.lognormal(np.log(0.3), 0.25, sd.shape) * rng.standard_normal(points.shape)
    blank = bard.simulate("immobile", n_tracks, n_points, dim=dim, frame_interval=1.0)
    return untold(replace(blank, positions=points.reshape(-1, dim)))


def flagged(tracks: Tracks, **options: Any) -> dict[str, Any]:
    table = bard.analyze(tracks, **options).table.query("status == 'ok'")
    causes = table["misfit"][table["misfit"] != ""]
    return {
        "flagged": float((table["verdict"] == "none_fits").mean()),
        "noted": float((table["note"] != "").mean()),
        "commonest cause": "".join(causes.mode()[:1]),
    }


def following_a_model(n_tracks: int, quick: bool) -> dict[str, Any]:
    def mixture(n_points: int, **options: Any) -> Tracks:
        return standard_mixture(n_tracks * 100 // max(n_points, 100), n_points, 1, **options)[0]

    figures = {f"mixture, {n} points": flagged(mixture(n)) for n in (5, 10, 30, 100, 1000)}
    figures["mixture, gaps and strobe"] = flagged(mixture(100, exposure=0.1, missing=0.2))
    figures["mixture, MSD likelihood"] = flagged(mixture(100), likelihood="msd")
    radii, alphas = np.geomspace(0.03, 0.5, n_tracks), np.linspace(0.1, 1.9, n_tracks)
    for dim in (2,) if quick else (1, 2, 3):
        walls = bard.simulate("confined", n_tracks, 100, dim=dim, radius=radii, sigma=0.005)
        figures[f"hard walls, {dim}-D"] = flagged(walls)
    figures["alpha 0.1 to 1.9"] = flagged(bard.simulate("anomalous", n_tracks, 100, alpha=alphas))
    figures["immobile"] = flagged(bard.simulate("immobile", n_tracks, 100))
    if not quick:
        figures["mixture, 100,000 points"] = flagged(standard_mixture(24, 100_000, 1)[0])
    return figures


def drifting(
    tracks: Tracks, kind: str, size: float, n_frames: int, seed: int = 0
) -> tuple[Tracks, Tracks]:
    """The tracks spread over a recording: as they are, and with a drift of `size` per frame."""
    rng, [recording] = np.random.default_rng(seed), tracks.recordings
    starts = rng.integers(0, n_frames - tracks.frame[tracks.offsets[1:] - 1])
    frame = tracks.frame + np.repeat(starts, tracks.n_points)
    angle = np.arange(n_frames) * {"steady": 0, "turning": 4 * np.pi / n_frames}.get(kind, 0)
    if kind == "shaking":
        angle = rng.uniform(0, 2 * np.pi, n_frames)
    path = size * np.column_stack([np.cos(angle + 1), np.sin(angle + 1)]).cumsum(axis=0)
    still = replace(tracks, frame=frame, t=frame * recording.frame_interval)
    return still, replace(still, positions=still.positions + path[frame])


def detected(tracks: Tracks) -> bool:
    [drift] = bard.common_drift(tracks).values()
    return drift.detected


def drift_detection(n_files: int) -> dict[str, Any]:
    """The share of files in which drift is reported. One step SD is 0.077 µm."""
    short = np.random.default_rng(0).geometric(1 / 3, 3000)
    designs = {
        "5 tracks of 100": (5, 100, 100),
        "12 tracks of 100": (12, 100, 100),
        "100 tracks of 50": (100, 50, 200),
        "3,000 tracks of mean length 3": (3000, short, 1000),
    }
    figures = {}
    for name, (n_tracks, n_points, n_frames) in designs.items():
        found = defaultdict(list)
        for seed in range(n_files):
            free = bard.simulate("brownian", n_tracks, n_points, seed)
            directed = bard.simulate("directed", n_tracks, n_points, seed)
            found["no drift"].append(detected(drifting(free, "steady", 0, n_frames, seed)[0]))
            found["independent directed"].append(
                detected(drifting(directed, "steady", 0, n_frames, seed)[0])
            )
            for kind, size in DRIFTS.items():
                found[kind].append(detected(drifting(free, kind, size, n_frames, seed)[1]))
        figures[name] = {case: float(np.mean(hits)) for case, hits in found.items()}
    return figures


def drift_subtraction(n_tracks: int, total: int, kind: str) -> dict[str, str]:
    """Of Brownian tracks: without any drift, with it, and with it subtracted."""
    files = []
    for seed in range(total // n_tracks):
        free = bard.simulate("brownian", n_tracks, 100, seed)
        still, moved = drifting(free, kind, DRIFTS[kind], 100, seed)
        files.append((still, moved, without_drift(moved)))
    figures = defaultdict(list)
    for parts in zip(*files, strict=True):
        joined = replace(files[0][0], **_joined(parts))
        table = bard.analyze(joined, localization_error=bard.LogNormal(0.02, 0.3)).table
        for name in ("brownian", "confined"):
            figures[f"ranked {name}"].append((table["best_model"] == name).mean())
        figures["median alpha"].append(table["anomalous_alpha"].median())
        figures["median D"].append(table["brownian_D"].median())
    return {name: " / ".join(f"{x:.3f}" for x in values) for name, values in figures.items()}


def _joined(parts: Sequence[Tracks]) -> dict[str, Any]:
    whole = concatenate(parts)
    ids = np.arange(len(whole))
    fields = {name: getattr(whole, name) for name in ("positions", "t", "frame", "offsets")}
    return fields | {"track_id": ids, "recording_index": 0 * ids}


def cost() -> dict[str, float]:
    tracks = standard_mixture(10_000, 50, 1)[0]
    result, drifted = bard.analyze(tracks), drifting(tracks, "turning", 1.0, 1000)[1]
    [file] = result.files.values()
    return {
        "check_cpu_s": warm(lambda: check(file.steps, file.plans, result.table, True, 1)).cpu_s,
        "common_drift_cpu_s": warm(lambda: bard.common_drift(tracks)).cpu_s,
        "subtraction_cpu_s": warm(lambda: without_drift(drifted), 1).cpu_s,
    }


FAULTS = (
    "D rises tenfold",
    "D falls tenfold",
    "jump",
    "outlier",
    "run and pause",
    "runs and pauses",
    "oscillation",
    "unequal axes",
)


def measure(quick: bool = False) -> dict[str, Any]:
    n_tracks = 400 if quick else 2000
    figures = {
        "tracks that follow a model": following_a_model(n_tracks, quick),
        "tracks with a fault": {fault: flagged(faulty(fault, n_tracks)) for fault in FAULTS},
        "drift reported": drift_detection(20 if quick else 300),
        "no drift / drift / drift subtracted": {
            f"{count} tracks, {kind}": drift_subtraction(count, n_tracks, kind)
            for count in ((3, 100) if quick else (2, 3, 10, 100))
            for kind in DRIFTS
        },
        "10,000 tracks of 50 points": cost(),
    }
    if folder := os.environ.get("BARD_TEST_DATA"):
        figures["beads in water"] = flagged(load_beads(Path(folder)))
        for name in ("with_drift", "drift_subtracted"):
            [drift] = bard.common_drift(load_beads(Path(folder), name)).values()
            figures[f"beads {name}"] = {"reported": drift.detected, "µm/s": drift.speed}
    return figures


if __name__ == "__main__":
    main(measure)
