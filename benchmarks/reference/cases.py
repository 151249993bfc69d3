"""Tracks drawn from the dense Gaussian, as various cameras would record them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bard.tracks import Floats, Recording, Tracks
from benchmarks.reference.gaussian import draw_positions, split
from benchmarks.reference.motions import drifts, motion_of

FRAME_INTERVAL, SIGMA = 0.03, 0.03

Truth = tuple[str, dict[str, Any]]
"""A model's name and its parameters, sigma among them."""


@dataclass(frozen=True)
class Filming:
    dim: int = 2
    blur: float = 1.0
    """The exposure over the shortest step."""
    missing: float = 0.0
    uneven: bool = False
    point_errors: bool = False
    axial_ratio: float = 1.0

    def record(self, truths: list[Truth], n_points: int, rng: np.random.Generator) -> Tracks:
        """One track for each truth. They share times and errors, which spares the reference."""
        frame = np.append(0, rng.geometric(1 - self.missing, n_points - 1).cumsum())
        t = FRAME_INTERVAL * (frame + self.uneven * rng.uniform(-0.3, 0.3, n_points))
        shortest = min(np.diff(t).min(), FRAME_INTERVAL) if self.uneven else FRAME_INTERVAL
        count, precision = len(truths), None
        if self.point_errors:
            precision = np.tile(SIGMA * rng.lognormal(0, 0.5, (n_points, 1)), (count, self.dim))
        blank = Tracks(
            positions=np.zeros((count * n_points, self.dim)),
            t=np.tile(t, count),
            frame=np.tile(frame, count),
            offsets=n_points * np.arange(count + 1),
            track_id=np.arange(count),
            recording_index=np.zeros(count, dtype=np.int64),
            recordings=(Recording("drawn", FRAME_INTERVAL, self.blur * shortest, not self.uneven),),
            precision=precision,
        )
        like = split(blank, self.blur * shortest, self.axial_ratio)[0]
        paths = [draw_positions(like, rng, model, **values) for model, values in truths]
        return replace(blank, positions=np.vstack(paths))


def draw_truth(model: str, n_points: int, dim: int, rng: np.random.Generator) -> Truth:
    """From motion that the error hides to motion that dwarfs it."""

    def log_uniform(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    motion, duration = motion_of(model), n_points * FRAME_INTERVAL
    diffusion = (SIGMA * log_uniform(0.3, 30)) ** 2 / (2 * FRAME_INTERVAL)
    values: dict[str, Any] = {"sigma": SIGMA * rng.lognormal(0, 0.2)}
    if motion.shape == "alpha":
        values["alpha"] = rng.uniform(0.2, 1.8)
        values["K"] = diffusion * FRAME_INTERVAL ** (1 - values["alpha"])
    elif motion.amplitude:
        values["D"] = diffusion
    if motion.radius_coefficient:
        relaxation = log_uniform(FRAME_INTERVAL / 2, duration / 2)
        values["radius"] = np.sqrt(motion.radius_coefficient(dim) * diffusion * relaxation)
    elif motion.shape == "persistence":
        values["persistence"] = log_uniform(0.01, 1.0)
    if drifts(model):
        direction: Floats = rng.standard_normal(dim)
        speed = np.sqrt(4 * diffusion / duration * log_uniform(1, 100))
        values["velocity"] = speed * direction / np.linalg.norm(direction)
    return model, values
