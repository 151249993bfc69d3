"""Tracks with known ground truth, made without any formula of the likelihood."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from bard.errors import BardError
from bard.simulation.arguments import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    Rule,
    per_track,
    random_streams,
    single,
)
from bard.simulation.motion import choose_motion
from bard.simulation.shutter import Shutter
from bard.tracks import MICROMETRE, SECOND, Floats, Integers, Recording, Tracks, gather_ranges

_POINTS_PER_BATCH = 2**17


def simulate(
    model: str,
    n_tracks: int = 100,
    n_points: ArrayLike = 50,
    seed: int = 0,
    *,
    dim: int = 2,
    frame_interval: float = 0.03,
    exposure: float | None = None,
    sigma: ArrayLike = 0.02,
    sigma_z: ArrayLike | None = None,
    missing: float = 0.0,
    substeps: int | None = None,
    **parameters: ArrayLike,
) -> Tracks:
    """Simulate tracks as a camera would record them, in µm and s.

    The models and their `parameters` are immobile; brownian (D); anomalous (K, alpha); confined
    (D, radius); tethered (D, radius or relaxation_time); directed (D, speed or velocity); and
    `<model>+drift`, which adds speed or velocity. All have defaults. Parameters, `n_points`,
    `sigma` and `sigma_z` take one value, or one for each track.

    Each position is the path's mean over `exposure` (by default the whole frame) plus an error of
    SD `sigma` per axis (`sigma_z` in z, if given). The mean is as good as continuous, unless
    `substeps` says how many positions to average. Of a track's `n_points` frames, each but the
    first and last is dropped with probability `missing`.
    """
    n_tracks = int(single("n_tracks", n_tracks, COUNT))
    dim = int(single("dim", dim, Rule("1, 2 or 3", lambda value: np.isin(value, (1, 2, 3)))))
    n_frames = per_track("n_points", n_points, COUNT, n_tracks)
    missing = single("missing", missing, PROBABILITY)
    shutter = _shutter(frame_interval, exposure, substeps)
    # Separate streams keep the paths of a seed the same whatever the error, gaps and drift.
    path_rng, drift_rng, error_rng, gap_rng = random_streams(seed, 4)

    positions, frame = _allocate(n_frames, dim)
    error_sd = _error_sd(sigma, sigma_z, n_tracks, dim)
    motion = choose_motion(model, parameters, n_tracks, dim, drift_rng)
    offsets = np.zeros(n_tracks + 1, dtype=np.int64)
    for batch in _batches(n_frames):
        lengths = n_frames[batch].astype(np.int64)
        frames, bounds = gather_ranges(np.zeros_like(lengths), lengths)
        values = {name: value[batch] for name, value in motion.parameters.items()}
        points = motion.paths(path_rng, shutter, lengths, dim, **values)
        if motion.velocity is not None:
            travel_per_frame = motion.velocity[batch] * shutter.frame_interval
            points += np.repeat(travel_per_frame, lengths, axis=0) * frames[:, None]
        errors = error_rng.standard_normal(points.shape)
        points += np.repeat(error_sd[batch], lengths, axis=0) * errors

        seen = _seen_rows(gap_rng, bounds, missing)
        offsets[batch.start : batch.stop + 1] = offsets[batch.start] + np.searchsorted(seen, bounds)
        rows = slice(offsets[batch.start], offsets[batch.stop])
        positions[rows], frame[rows] = points[seen], frames[seen]

    return Tracks(
        positions=positions[: offsets[-1]],
        t=np.multiply(frame[: offsets[-1]], shutter.frame_interval, dtype=np.float64),
        frame=frame[: offsets[-1]],
        offsets=offsets,
        track_id=np.arange(n_tracks),
        recording_index=np.zeros(n_tracks, dtype=np.int64),
        recordings=(Recording(f"simulated {model}", shutter.frame_interval, shutter.exposure),),
        length_unit=MICROMETRE,
        time_unit=SECOND,
    )


def _shutter(frame_interval: float, exposure: float | None, substeps: int | None) -> Shutter:
    interval = single("frame_interval", frame_interval, POSITIVE)
    within_frame = Rule(
        f"between 0 and the frame interval ({interval:g} s)",
        lambda value: (value >= 0) & (value <= interval),
    )
    return Shutter(
        interval,
        interval if exposure is None else single("exposure", exposure, within_frame),
        None if substeps is None else int(single("substeps", substeps, COUNT)),
    )


def _error_sd(sigma: ArrayLike, sigma_z: ArrayLike | None, n_tracks: int, dim: int) -> Floats:
    columns = [per_track("sigma", sigma, NON_NEGATIVE, n_tracks)] * dim
    if sigma_z is not None:
        if dim != 3:
            raise BardError("sigma_z needs dim=3")
        columns[2] = per_track("sigma_z", sigma_z, NON_NEGATIVE, n_tracks)
    return np.column_stack(columns)


def _allocate(n_frames: Floats, dim: int) -> tuple[Floats, Integers]:
    try:
        n_rows = int(n_frames.copy().sum())  # The copy fails at once if n_tracks alone is absurd.
        return np.empty((n_rows, dim)), np.empty(n_rows, dtype=np.int64)
    except (MemoryError, ValueError):
        raise BardError("the tracks do not fit in memory: lower n_tracks or n_points") from None


def _batches(n_frames: Floats) -> Iterator[slice]:
    """Runs of whole tracks, short enough to keep the working arrays small."""
    _, starts = np.unique(n_frames.cumsum() // _POINTS_PER_BATCH, return_index=True)
    return (slice(start, stop) for start, stop in pairwise([*starts, len(n_frames)]))


def _seen_rows(rng: Generator, bounds: Integers, missing: float) -> Integers:
    seen = rng.random(bounds[-1]) >= missing
    seen[bounds[:-1]] = seen[bounds[1:] - 1] = True
    return np.flatnonzero(seen)
