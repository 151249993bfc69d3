"""Tracks that change their motion, simulated at 10 substeps a frame and averaged over the frame.

The step SD per axis of the first kind of motion is 1, and the localisation error is 0.3.
"""

from typing import NamedTuple

import numpy as np

from bard.tracks import Floats, Integers, Recording, Tracks

SUBSTEPS, ERROR, SPEED = 10, 0.3, 2.0
# The step SD and the speed after a change.
CHANGES = {"tenfold D": (10**0.5, 0.0), "directed": (1.0, SPEED), "immobile": (0.0, 0.0)}
PAUSES = {"brownian": 1.0, "slow": 0.3, "immobile": 0.0}


class Switching(NamedTuple):
    tracks: Tracks
    stretch: Integers
    """Per track and point, the number of the stretch that it lies in."""
    is_run: np.ndarray


def record(rng: np.random.Generator, step_sd: Floats, velocity: Floats) -> Tracks:
    """From the step SD per track and frame, and the velocity per track, frame and axis."""
    n_tracks, n_points, dim = velocity.shape
    moves = rng.standard_normal((n_tracks, n_points, SUBSTEPS, dim)) / SUBSTEPS**0.5
    moves = moves * step_sd[..., None, None] + velocity[:, :, None] / SUBSTEPS
    path = moves.reshape(n_tracks, -1, dim).cumsum(axis=1).reshape(moves.shape).mean(axis=2)
    frame = np.tile(np.arange(n_points), n_tracks)
    return Tracks(
        positions=(path + ERROR * rng.standard_normal(path.shape)).reshape(-1, dim),
        t=frame.astype(float),
        frame=frame,
        offsets=np.arange(n_tracks + 1) * n_points,
        track_id=np.arange(n_tracks),
        recording_index=np.zeros(n_tracks, dtype=np.int64),
        recordings=(Recording("switching"),),
    )


def _directions(rng: np.random.Generator, *shape: int) -> Floats:
    vectors = rng.standard_normal(shape)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def one_change(kind: str, n_tracks: int, seed: int, n_points: int = 200, dim: int = 2) -> Switching:
    """Brownian motion that changes once, in the middle three fifths of the track."""
    rng, (step_sd, speed) = np.random.default_rng(seed), CHANGES[kind]
    after = np.arange(n_points) >= rng.integers(n_points // 5, 4 * n_points // 5, (n_tracks, 1))
    velocity = after[..., None] * speed * _directions(rng, n_tracks, 1, dim)
    tracks = record(rng, np.where(after, step_sd, 1.0), velocity)
    return Switching(tracks, after.astype(np.int64), after & (speed > 0))


def run_and_pause(
    pause: str, n_tracks: int, seed: int, n_points: int = 200, dim: int = 2, mean_frames: int = 20
) -> Switching:
    """Runs, each in a new direction, and pauses, of geometrically distributed lengths."""
    rng = np.random.default_rng(seed)
    stretch = (rng.random((n_tracks, n_points)) < 1 / mean_frames).cumsum(axis=1)
    is_run = (stretch + rng.integers(2, size=(n_tracks, 1))) % 2 == 1
    directions = _directions(rng, n_tracks, stretch.max() + 1, dim)
    velocity = SPEED * is_run[..., None] * directions[np.arange(n_tracks)[:, None], stretch]
    return Switching(record(rng, np.where(is_run, 1.0, PAUSES[pause]), velocity), stretch, is_run)
