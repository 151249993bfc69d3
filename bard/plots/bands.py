"""The MSD that a model expects of a track, as the camera sees it, with its credible band."""

from collections.abc import Mapping

import numpy as np

from bard.evidence.plan import Data
from bard.likelihood.grid import camera_curve
from bard.likelihood.steps import Sampling, Steps
from bard.models import Model
from bard.plots.posteriors import Posteriors
from bard.tracks import Floats, Integers

_SHAPE_STEP, _MOST_SHAPES = 0.25, 48


def msd_bands(posteriors: Posteriors, data: Data, members: Integers, lags: Floats) -> Floats:
    """The median, and the ends of the central 95%: each per track and lag (in frames)."""
    model, sampling, draws = posteriors.plan.model, data.sampling, posteriors.draws()
    noise = 2 * draws["sigma"] ** 2 * _error_variances(data, members)[:, None]
    curves = np.repeat(noise[:, None], len(lags), axis=1)
    if model.msd and posteriors.plan.moves:
        curves += sampling.dim * _motion(model, draws, sampling, lags)
    if model.drift:
        curves += (draws["speed"][:, None] * (lags * sampling.frame_interval)[:, None]) ** 2
    curves.sort(axis=2)
    # The draws stand at the middles of equal shares of the probability.
    places = np.array([0.5, 0.025, 0.975]) * curves.shape[2] - 0.5
    below, part = places.astype(int), places % 1
    bands = curves[..., below] * (1 - part) + curves[..., below + 1] * part
    bands[~posteriors.possible] = np.nan
    return np.moveaxis(bands, 2, 0)


def _motion(model: Model, draws: Mapping[str, Floats], sampling: Sampling, lags: Floats) -> Floats:
    """Per track, lag and draw, for one axis. Curves are interpolated between a few shapes."""
    height = "D" if "D" in draws else model.amplitude

    def log_curve(shape: float) -> Floats:
        curve = camera_curve(model, shape, sampling, lags)
        if height == "D":
            curve = curve / model.apparent_diffusion(shape, sampling.frame_interval, sampling.dim)
        return np.log(curve.clip(min=1e-300))

    if model.shape is None:
        return draws[height][:, None] * np.exp(log_curve(0.0))[:, None]
    shapes = draws[(model.size or model.shape).name]
    if model.size:
        shapes = shapes**2 / (model.size.coefficient(sampling.dim) * draws["D"])
    coordinates = model.shape.coordinate(np.log(shapes))
    low, high = coordinates.min(), coordinates.max() + 1e-9
    nodes = np.linspace(low, high, int(np.clip((high - low) / _SHAPE_STEP + 2, 4, _MOST_SHAPES)))
    table = np.array([log_curve(shape) for shape in model.shape.value(nodes)]).T
    places = (coordinates - low) / (nodes[1] - nodes[0])
    below = np.minimum(places.astype(int), len(nodes) - 2)
    logs = table[:, below] + (places - below) * np.diff(table)[:, below]
    return draws[height][:, None] * np.exp(logs).swapaxes(0, 1)


def _error_variances(data: Data, members: Integers) -> Floats:
    """Per track: summed over the axes, and relative to sigma^2."""
    if not isinstance(data, Steps):
        return data.error_variances[members]
    if not len(data.variances):
        return np.full(len(members), data.axis_variances.sum())
    sums = np.add.reduceat(data.variances @ data.axis_variances, data.tracks.offsets[:-1])
    return (sums / data.tracks.n_points)[members]
