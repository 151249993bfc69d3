"""Tables with a row for each of some given shapes, read at any ratio D / sigma^2.

Sums over many tracks use these: the error of interpolating between shapes would have one sign for
all tracks, and so add up.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bard.likelihood.grid import Grid, to_series
from bard.tracks import Floats


class Rows(NamedTuple):
    """How a model's table gives its likelihood at each shape (row) and ratio D / sigma^2."""

    to_ratios: Floats
    """Per row, the matrix that interpolates from the table's levels."""
    log_noise_share: Floats


@dataclass(frozen=True)
class Shapes(Grid):
    """A grid whose shapes are given."""

    values: tuple[float, ...] = field(kw_only=True)

    def shapes(self, count: int) -> Floats:
        return np.array(self.values)

    @cached_property
    def n_shapes(self) -> int:
        return len(self.values)

    def rows(self, log_ratios: Floats) -> Rows:
        log_unit, reach, log_diffusion = self.profile(np.array(self.values))
        odds = np.exp(log_ratios + (log_unit - log_diffusion)[:, None])
        z = np.log1p(np.expm1(reach)[:, None] * odds / (1 + odds)) / reach[:, None]
        counts = self.covariances.n_levels
        matrices = np.zeros((len(counts), counts.max(), len(log_ratios)))
        for matrix, own, count in zip(matrices, z, counts, strict=True):
            matrix[:count] = to_series(count) @ chebyshev.chebvander(2 * own - 1, count - 1).T
        return Rows(matrices, -np.log1p(odds))
