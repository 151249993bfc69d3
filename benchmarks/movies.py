"""From movies to tracks: localisation, a comparison with trackpy, ranking and memory."""

import os
import tempfile
from dataclasses import replace
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tifffile
from scipy.spatial import KDTree
from scipy.special import ndtr

import bard
from bard.movies.tracking import track_movie
from bard.simulation.movie import RenderedMovie
from bard.tracks import PIXEL, Recording, Tracks, concatenate
from benchmarks import stopwatch
from benchmarks.mixture import PARAMETERS, standard_mixture
from benchmarks.reporting import main

MATCH_RADIUS = 1.5
"""In pixels."""


def brownian_movie(
    n_tracks: int,
    n_frames: int,
    step_sd: float = 1.0,
    seed: int = 0,
    missing=0.0,
    **microscope: Any,
) -> RenderedMovie:
    """With the truth in pixels."""
    tracks = bard.simulate(
        "brownian",
        n_tracks,
        n_frames,
        seed,
        frame_interval=1,
        exposure=0,
        sigma=0,
        missing=missing,
        D=step_sd**2 / 2,
    )
    return bard.render_movie(replace(tracks, length_unit=PIXEL), seed, **microscope)


def points(tracks: Tracks) -> pd.DataFrame:
    return tracks.to_frame().rename(columns={"track_id": "particle"})


def matched(found: pd.DataFrame, truth: Tracks, radius: float = MATCH_RADIUS) -> pd.DataFrame:
    """Each point with its true particle (-1 for none) and its errors. Matches are one to one."""
    found = found.sort_values(["particle", "frame"], ignore_index=True)
    true = points(truth)
    trees = [KDTree(each[["x", "y", "frame"]] * [1, 1, 1e3]) for each in (found, true)]
    pairs = np.sort(
        trees[0].sparse_distance_matrix(trees[1], radius, output_type="ndarray"), order="v"
    )
    row, taken = np.full(len(found), -1), np.zeros(len(true), dtype=bool)
    for i, j, _ in pairs.tolist():
        if row[i] < 0 and not taken[j]:
            row[i], taken[j] = j, True
    twin = true.reindex(row).reset_index(drop=True)
    return found.assign(true=twin["particle"].fillna(-1), dx=found.x - twin.x, dy=found.y - twin.y)


def scores(found: pd.DataFrame, truth: Tracks, radius: float = MATCH_RADIUS) -> dict[str, float]:
    """A link is wrong unless both its ends are the same particle. A break starts a new track."""
    table = matched(found, truth, radius)
    hits = table[table["true"] >= 0]
    links = table["particle"].diff() == 0
    right = (table["true"].diff() == 0) & (table["true"] >= 0)
    return {
        "recall": len(hits) / len(truth.t),
        "precision": len(hits) / len(table),
        "error_px": float(np.sqrt((hits[["dx", "dy"]] ** 2).mean(axis=None))),
        "wrong_links": float(1 - right[links].mean()),
        "tracks": table["particle"].nunique(),
        "pieces_per_particle": float(hits.groupby("true")["particle"].nunique().mean()),
    }


def cramer_rao(photons: float, width: float, background: float, read_noise: float) -> float:
    """Per axis, with everything but the position known, averaged over places in a pixel."""
    edges, variances = np.arange(-40, 42) - 0.5, []
    for x, y in product(np.arange(0.125, 1, 0.25), repeat=2):
        across, down = (np.diff(ndtr((edges - centre) / width)) for centre in (x, y))
        slope = np.diff(np.exp(-0.5 * ((edges - x) / width) ** 2)) / (width * np.sqrt(2 * np.pi))
        variance = photons * np.outer(down, across) + background + read_noise**2
        variances.append(1 / ((photons * np.outer(down, slope)) ** 2 / variance).sum())
    return float(np.sqrt(np.mean(variances)))


def localisation(
    photons: float, width: float, background: float, gain: float, offset: float, n_frames: int = 60
) -> dict[str, float]:
    read_noise = 1.5
    frames, truth = brownian_movie(
        25,
        n_frames,
        0.4,
        shape=160,
        placement="grid",
        photons=photons,
        spot_width=width,
        background=background,
        gain=gain,
        offset=offset,
        read_noise=read_noise,
    )
    hits = matched(points(bard.track(frames)), truth).query("true >= 0")
    error = np.sqrt((hits[["dx", "dy"]] ** 2).mean(axis=None))
    return {
        "recall": len(hits) / len(truth.t),
        "error_over_bound": error / cramer_rao(photons, width, background, read_noise),
        "reported_over_real": np.sqrt((hits[["x_err", "y_err"]] ** 2).mean(axis=None)) / error,
    }


def localisation_range(quick: bool) -> dict[str, Any]:
    cameras = cycle([(10, 1, 100), (2, 0.5, 20), (20, 4, 500), (5, 15, 2000)])
    cases = list(
        zip(product([300, 1000, 10_000], [0.8, 1.0, 1.3, 1.7, 2.2]), cameras, strict=False)
    )
    table = pd.DataFrame(
        localisation(*spot, *camera) for spot, camera in cases[:: 7 if quick else 1]
    )
    return {name: {"least": column.min(), "most": column.max()} for name, column in table.items()}


def beside_trackpy(n_frames: int, step_sd: float = 1.0, repeats: int = 3) -> dict[str, Any]:
    from benchmarks.peers import run_trackpy

    frames, truth = brownian_movie(100, n_frames, step_sd)
    theirs = stopwatch.warm(lambda: run_trackpy.track(frames), repeats)
    ours = stopwatch.warm(lambda: bard.track(frames, workers=2), repeats)
    return {
        "trackpy": scores(run_trackpy.track(frames), truth) | {"cpu_s": theirs.cpu_s},
        "bard": scores(points(bard.track(frames)), truth)
        | {"cpu_s": ours.cpu_s, "wall_s": ours.wall_s},
        "trackpy's CPU time over bard's wall time": theirs.cpu_s / ours.wall_s,
    }


def exact_mixture(n_tracks: int, n_frames: int, seed: int) -> tuple[Tracks, pd.DataFrame]:
    """The standard mixture without its localisation error, and its table of truths."""
    kinds = standard_mixture(n_tracks, n_frames, seed)[1].sort_values("model", ignore_index=True)
    parts = [
        bard.simulate(
            model,
            len(rows),
            n_frames,
            4 * seed + i,
            frame_interval=1,
            sigma=0,
            **rows[PARAMETERS[model]],
        )
        for i, (model, rows) in enumerate(kinds.groupby("model"))
    ]
    tracks = replace(
        concatenate(parts),
        track_id=np.arange(n_tracks),
        recording_index=np.zeros(n_tracks, dtype=np.int64),
        recordings=(Recording("mixture"),),
    )
    return tracks, kinds


def ranking(n_movies: int, n_tracks: int = 36, n_frames: int = 100) -> dict[str, float]:
    """The standard mixture at step SDs of 0.25 to 2.5 px, tracked or with the same error added."""
    tables = []
    for seed in range(n_movies):
        tracks, kinds = exact_mixture(n_tracks, n_frames, seed)
        frames, truth = bard.render_movie(tracks, seed, shape=512, pixel_size=2)
        found = bard.track(frames, frame_interval=1, pixel_size=2)
        table = matched(points(found), truth, 2 * MATCH_RADIUS)
        error = np.sqrt((table[["dx", "dy"]] ** 2).mean(axis=None))
        noise = np.random.default_rng(seed).normal(0, error, truth.positions.shape)
        ideal = bard.analyze(replace(truth, positions=truth.positions + noise)).table
        # Each particle is judged by the track that holds most of its points.
        pieces = table.value_counts(["true", "particle"]).reset_index().drop_duplicates("true")
        longest = pieces.set_index("true")["particle"].reindex(kinds.index)
        ranked = bard.analyze(found).table.set_index("track_id").reindex(longest).reset_index()
        brownian = kinds["model"] == "brownian"
        tables.append(
            pd.DataFrame(
                {
                    "right_from_movie": ranked["best_model"] == kinds["model"],
                    "right_from_truth": ideal["best_model"] == kinds["model"],
                    "D": (ranked["brownian_D"] / kinds["D"]).where(brownian),
                }
            )
        )
    table = pd.concat(tables)
    return table.drop(columns="D").mean().to_dict() | {"median_D_over_truth": table["D"].median()}


def large_movie(gigabytes: float) -> dict[str, float]:
    """`bard track` on 512 × 512 frames of 200 spots, which run forwards and backwards."""
    frames = brownian_movie(200, 40, shape=512).frames
    n_frames = int(np.ceil(gigabytes * 2**30 / frames[0].nbytes))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "movie.tif")
        stream = islice(cycle([*frames, *frames[-2:0:-1]]), n_frames)
        tifffile.imwrite(path, stream, shape=(n_frames, 512, 512), dtype="uint16", bigtiff=True)
        cost = stopwatch.of_process("-m", "bard", "track", path, "--out", path.with_suffix(".csv"))
        return {"file_gb": path.stat().st_size / 1e9, **cost._asdict()}


def real_movie(path: Path) -> dict[str, Any]:
    movie = track_movie(path)
    shown = ("spots", "spot_width", "search_range", "chance_links")
    return {name: movie.settings[name] for name in shown} | {"tracks": len(movie.tracks)}


def measure(quick: bool = False) -> dict[str, Any]:
    figures = {
        "isolated spots": localisation_range(quick),
        "beside trackpy": beside_trackpy(40 if quick else 200, repeats=1 if quick else 3),
        "ranking": ranking(1, n_frames=50) if quick else ranking(12),
        "large movie": large_movie(0.03 if quick else 2),
    }
    if folder := os.environ.get("BARD_TEST_DATA"):
        figures |= {path.name: real_movie(path) for path in sorted(Path(folder).glob("movies/*"))}
    return figures


if __name__ == "__main__":
    main(measure)
