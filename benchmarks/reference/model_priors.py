"""One model's priors for one track: those that were stated, and the defaults for the rest."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import bard
from bard.priors import Prior, as_prior
from benchmarks.reference.distributions import LogLaw, log_law, positive_quantile
from benchmarks.reference.gaussian import Track
from benchmarks.reference.motions import PERSISTENT, drifts, motion_of


def default_priors(track: Track, step: float, stated_sigma: Prior | None) -> dict[str, Prior]:
    """All of bard's defaults. `step` is the mean squared step per axis."""
    dt, duration = track.frame_interval, track.times[-1] - track.times[0]
    floor = 12 / (2 * len(track.times) * duration)
    typical = positive_quantile(stated_sigma, 0.5) ** 2 if stated_sigma else step
    typical = np.clip(typical, step / 1e6, step / 2)
    assert PERSISTENT.shape
    return {
        "D / sigma^2": bard.LogUniform(floor, 1e6 / (2 * dt)),
        "D, given a stated sigma": bard.LogUniform(floor * typical, 1e3 * step / (2 * dt)),
        "sigma": bard.LogUniform(math.sqrt(1e-12 * step), math.sqrt(1e6 * step)),
        "alpha": bard.Uniform(0.1, 1.9),
        "relaxation_time": bard.LogUniform(dt / 2, max(duration / 2, dt)),
        "persistence": PERSISTENT.shape.default_prior(dt, duration),
        "speed / sqrt(D)": bard.LogUniform(math.sqrt(4 / duration), 10 * math.sqrt(2 / dt)),
        "speed / sigma": bard.LogUniform(1 / duration, 1e3 / dt),
    }


@dataclass(frozen=True)
class ModelPriors:
    amplitude: LogLaw
    """Of K where that was stated, and else of D, which for a power law is apparent at one frame."""
    on_k: bool
    relative: bool
    """Whether `amplitude` is of the ratio to sigma^2."""
    variance: LogLaw
    shape: LogLaw | None
    """None where the radius has the prior."""
    squared_radius: LogLaw | None
    speed: LogLaw | None
    speed_unit: str | None
    velocity: list[Prior]

    @classmethod
    def of(
        cls,
        model: str,
        track: Track,
        step: float,
        statements: Mapping[str, Any],
        learned_sigma: Prior | None = None,
    ) -> "ModelPriors":
        motion = motion_of(model)
        stated = {name: as_prior(each) for name, each in statements.items() if name != "velocity"}
        defaults = default_priors(track, step, stated.get("sigma"))
        on_k = motion.amplitude == "K" and "K" in stated
        amplitude = stated.get("K" if on_k else "D") if motion.amplitude else bard.Fixed(0.0)
        relative = amplitude is None and "sigma" not in stated
        amplitude = amplitude or defaults["D / sigma^2" if relative else "D, given a stated sigma"]

        shape, squared_radius = LogLaw(0.0, 0.0), None
        if motion.radius_coefficient and "radius" in stated:
            squared_radius = log_law(stated["radius"]).squared()
        elif motion.shape:
            upper = 2.0 if motion.shape == "alpha" else math.inf
            shape = log_law(stated.get(motion.shape, defaults[motion.shape]), upper)

        speed, unit, velocity = None, None, []
        if drifts(model) and "velocity" in statements:
            axes = np.broadcast_to(np.array(statements["velocity"], dtype=object), track.dim)
            velocity = list(map(as_prior, axes))
        elif drifts(model):
            if "speed" not in stated:
                unit = "sigma" if amplitude == bard.Fixed(0.0) else "sqrt(D)"
            speed = log_law(defaults[f"speed / {unit}"] if unit else stated["speed"])
        return cls(
            log_law(amplitude),
            on_k,
            relative,
            log_law(stated.get("sigma", learned_sigma or defaults["sigma"])).squared(),
            None if squared_radius else shape,
            squared_radius,
            speed,
            unit,
            velocity,
        )
