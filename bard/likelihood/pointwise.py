"""The exact log-likelihood at stated values of the parameters."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bard.compiled.lanes import WIDTH
from bard.errors import BardError
from bard.likelihood import exact
from bard.likelihood.grid import camera_modes
from bard.likelihood.steps import Steps, typical_precision
from bard.likelihood.whitening import Covariances
from bard.models import Model, find_model
from bard.priors import is_number
from bard.readers import load
from bard.tracks import Floats, Tracks


def log_likelihood(
    tracks: Any,
    model: str | Model,
    *,
    sigma: float | None = None,
    sigma_z: float | None = None,
    **parameters: Any,
) -> Floats:
    """The natural log of the density of each track's displacements.

    Drift is given as `velocity`, one value per axis. Where a file states each point's precision,
    `sigma` scales it so that its median is sigma; left out, the stated precision counts as it is,
    and elsewhere the error is zero. There is blur if the tracks state an exposure. A single point
    gives 0, and a track with repeated times or overlapping exposures NaN.
    """
    tracks, model = load(tracks), find_model(model)
    velocity = _velocity(model, parameters, tracks.dim)
    for name, value in {"sigma": sigma, "sigma_z": sigma_z, **parameters}.items():
        if not (is_number(value) and value >= 0) and (value is not None or name in parameters):
            raise BardError(f"{name} must be a number, zero or more, not {value!r}")
    if sigma_z is not None and tracks.dim != 3:
        raise BardError(f"sigma_z needs 3-D tracks, and these are {tracks.dim}-D")
    amplitude, shape = _amplitude_and_shape(model, parameters, tracks.dim)
    return np.concatenate(
        [
            _of_recording(part, model, amplitude, shape, velocity, sigma, sigma_z)
            for part in tracks.by_recording()
        ]
    )


def _velocity(model: Model, parameters: dict[str, Any], dim: int) -> Floats:
    if not model.drift:
        return np.zeros(dim)
    stated = np.atleast_1d(parameters.pop("velocity", None)).tolist()
    if len(stated) not in (1, dim) or not all(map(is_number, stated)):
        raise BardError(f"model {model.name} needs velocity, with a number for each of {dim} axes")
    return np.broadcast_to(stated, dim).astype(float)


def _amplitude_and_shape(model: Model, values: dict[str, float], dim: int) -> tuple[float, float]:
    bends = [part.name for part in (model.size, model.shape) if part]
    amplitudes = [model.amplitude] if model.msd else []
    if set(values) not in [{*amplitudes, bend} for bend in bends] + [set(amplitudes)] * (not bends):
        wanted = ", ".join([*amplitudes, *bends[:1], *["velocity"] * model.drift, "sigma"])
        raise BardError(f"model {model.name} takes {wanted}, but got {', '.join(values) or 'none'}")
    amplitude = values.get(model.amplitude, 0.0)
    if model.shape is None or amplitude == 0:
        return amplitude, 0.0
    if model.size and model.size.name in values:
        shape = model.shape_for_size(values[model.size.name], amplitude, dim)
    else:
        shape = values[model.shape.name]
    if not 0 < shape < model.shape.upper:
        raise BardError(f"{bends[0]} must lie strictly between 0 and {model.shape.upper:g}")
    return amplitude, shape


def _of_recording(
    tracks: Tracks,
    model: Model,
    amplitude: float,
    shape: float,
    velocity: Floats,
    sigma: float | None,
    sigma_z: float | None,
) -> Floats:
    [recording] = tracks.recordings
    if sigma is None:
        sigma = 0.0 if tracks.precision is None else typical_precision(tracks)
    if not (amplitude or sigma):
        raise BardError(f"model {model.name} with no motion and sigma = 0 has no density")
    steps = Steps.of(tracks)
    elapsed = steps.times * recording.frame_interval
    # The kernel works in units of the step's own variance, with z's error relative to sigma.
    diffusion = amplitude and amplitude * model.apparent_diffusion(
        shape, recording.frame_interval, tracks.dim
    )
    unit = diffusion * recording.frame_interval + sigma**2
    sigma = max(sigma, 1e-15 * math.sqrt(unit))
    steps = replace(
        steps,
        positions=steps.positions - np.outer(elapsed, velocity),
        axial_ratio=1.0 if sigma_z is None else max(sigma_z / sigma, 1e-15),
    )

    values = np.where(steps.n_steps == 0, 0.0, np.nan)
    members = np.flatnonzero((steps.n_steps > 0) & (steps.shortest_steps > 0) & ~steps.overlapping)
    if not len(members):
        return values
    members = members[np.argsort(steps.n_steps[members], kind="stable")]
    moving = model if amplitude else replace(model, msd=None)
    span = max(steps.spans[members].max(), 8.0)
    modes = camera_modes(moving, shape, steps.sampling, span, 0.0, unit / (amplitude or 1.0))
    lanes = np.ones((1, WIDTH))
    covariances = Covariances.of([modes], lanes * sigma**2 / unit, lanes * unit, np.array([WIDTH]))
    table = exact.tabulate(steps, members, covariances, drift=False)[:, :, 0, 0]
    values[members] = -0.5 * (
        np.exp(table[:, exact.LOG_QUADRATIC])
        + table[:, exact.LOG_DETERMINANT]
        + steps.n_steps[members] * tracks.dim * math.log(2 * math.pi)
    )
    return values
