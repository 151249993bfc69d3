"""Diffusion within reflecting walls: an interval of half-width `radius`, a disc or a ball."""

from functools import cache

import numpy as np
from scipy import special

from bard.models.model import Model, Shape, Size
from bard.priors import LogUniform
from bard.tracks import Floats

# Below this D tau / radius^2 the short-time series is used, and above it the eigenmodes.
# With these numbers of terms both are good to rounding error there.
_CROSSOVER = 0.02
_EIGENMODES = 14
_SHORT_TIME_TERMS = 20


@cache
def _wavenumbers(dim: int) -> Floats:
    """Where the first odd radial mode (sin, J1 or j1) has zero slope."""
    order = np.arange(1, _EIGENMODES + 1, dtype=np.float64)
    if dim == 1:
        return (order - 0.5) * np.pi
    if dim == 2:
        return special.jnp_zeros(1, _EIGENMODES)
    roots = order * np.pi
    for _ in range(100):  # j1'(x) = 0 is tan x = 2 x / (2 - x^2).
        roots = order * np.pi - np.arctan2(2 * roots, roots**2 - 2)
    return roots


@cache
def _short_time_series(dim: int) -> Floats:
    """MSD / (2 D tau) in powers of sqrt(D tau) / radius.

    The MSD's Laplace transform is 2 D (1 - 1 / g) / s^2, where q = radius sqrt(s / D) and g solves
    q g' + g^2 + (dim - 2) g = q^2 + dim - 1. Expand g / q in 1 / q and invert term by term.
    """
    g, reciprocal = [1.0], [1.0]
    for k in range(1, _SHORT_TIME_TERMS):
        cross = sum(g[j] * g[k - j] for j in range(1, k))
        g.append(((dim - 1) * (k == 2) - (dim - k) * g[k - 1] - cross) / 2)
        reciprocal.append(-sum(g[j] * reciprocal[k - j] for j in range(1, k + 1)))
    terms = np.array([1.0, *(-r for r in reciprocal)])
    return terms / special.gamma(2 + np.arange(len(terms)) / 2)


def _radius_coefficient(dim: int) -> float:
    return float(_wavenumbers(dim)[0] ** 2)


def _msd(tau: Floats, relaxation: float, dim: int) -> Floats:
    radius_squared = _radius_coefficient(dim) * relaxation
    reduced = tau / radius_squared
    early = reduced < _CROSSOVER
    rates = _wavenumbers(dim) ** 2
    remaining = np.exp(-reduced[~early, None] * rates) / (rates * (rates - dim + 1))
    msd = np.empty_like(reduced)
    msd[~early] = radius_squared * (2 / (dim + 2) - 4 * remaining.sum(axis=-1))
    msd[early] = 2 * tau[early] * np.polyval(_short_time_series(dim)[::-1], np.sqrt(reduced[early]))
    return msd


RELAXATION_TIME = Shape(
    "relaxation_time",
    lambda frame_interval, duration: LogUniform(
        frame_interval / 2, max(duration / 2, frame_interval)
    ),
    is_time=True,
    description="log-uniform, from half a frame to half the track's duration",
)
CONFINED = Model("confined", _msd, shape=RELAXATION_TIME, size=Size("radius", _radius_coefficient))
