"""The fixed nodes over which calibration sums each kind of motion. Times are in frames.

A ranking needs each evidence to a few percent, and adapts its nodes to each track. A camera comes
from a sum over hundreds of tracks, under a wide distribution of errors, so one rule serves all.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bard.compiled.lanes import WIDTH
from bard.evidence.plan import MOST_SIGNAL_TO_NOISE, VISIBLE
from bard.likelihood.shapes import Rows, Shapes
from bard.likelihood.steps import Sampling
from bard.models import ANOMALOUS
from bard.models.brownian import BROWNIAN
from bard.models.confined import CONFINED
from bard.tracks import Floats

# Error mimics subdiffusion, so how common that is must be learned apart from superdiffusion.
SUBDIFFUSIVE, SUPERDIFFUSIVE = (0.1, 1.0), (1.0, 1.9)
LOG_CEILING = math.log(MOST_SIGNAL_TO_NOISE / 2)
LOG_FASTEST_RELAXATION = math.log(0.5)

# The spacing of nodes times the root of the number of data, which is about twice a posterior's SD;
# and the widest spacing.
_ALPHA_SPACING, _RELAXATION_SPACING, _RATIO_SPACING = (2.4, 0.3), (14.0, 1.5), (9.5, 1.0)


class Nodes(NamedTuple):
    grids: tuple[Shapes, Shapes, Shapes]
    """Brownian, anomalous and confined."""
    rows: tuple[Rows, ...]
    at_rest: Rows
    """The Brownian table's limit of no motion."""
    log_ratios: Floats
    relaxation_cell: float
    """The width of each confined row, in the log of the relaxation time."""


@lru_cache(maxsize=256)
def nodes_for(sampling: Sampling, n_steps: int, span: int) -> Nodes:
    """For tracks of up to `n_steps` steps and `span` frames."""

    def midpoints(low: float, high: float, spacing: tuple[float, float], unit: int = 1) -> Floats:
        widest = min(spacing[0] / math.sqrt(n_steps * sampling.dim), spacing[1])
        count = unit * math.ceil((high - low) / widest / unit - 1e-9)
        return low + (np.arange(count) + 0.5) * (high - low) / count

    alphas = [midpoints(*limits, _ALPHA_SPACING) for limits in (SUBDIFFUSIVE, SUPERDIFFUSIVE)]
    log_times = midpoints(LOG_FASTEST_RELAXATION, math.log(span / 2), _RELAXATION_SPACING)
    log_floor = math.log(VISIBLE / (2 * (n_steps + 1) * span))
    log_ratios = midpoints(log_floor, LOG_CEILING, _RATIO_SPACING, WIDTH)
    shapes = {BROWNIAN: np.zeros(1), ANOMALOUS: np.concatenate(alphas), CONFINED: np.exp(log_times)}
    brownian, anomalous, confined = (
        Shapes(model, sampling, n_steps, span, (0.0, 0.0), values=tuple(values))
        for model, values in shapes.items()
    )
    grids = (brownian, anomalous, confined)
    rows = tuple(grid.rows(log_ratios) for grid in grids)
    at_rest = brownian.rows(np.full(WIDTH, -np.inf))
    return Nodes(grids, rows, at_rest, log_ratios, log_times[1] - log_times[0])
