"""Each model's MSD per axis, averaged over the exposures at both ends of the lag."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

import bard
from bard.tracks import Floats

_EIGENMODES = 3000
_FAR_WALL = 1e-6  # D tau / radius^2 below which the eigenmodes converge too slowly.


@dataclass(frozen=True)
class Motion:
    blurred_msd: Callable[[Floats, float, float, int], Floats]
    """For an amplitude of one, from ascending lags, exposure, shape and the number of axes.

    The lags start at 0, and the others are no shorter than the exposure.
    """
    amplitude: str | None = "D"
    shape: str | None = None
    radius_coefficient: Callable[[int], float] | None = None
    """radius^2 / (D relaxation_time)."""


def power_law(lags: Floats, exposure: float, power: float) -> Floats:
    if exposure == 0:
        return lags**power
    terms = np.abs(lags + exposure * np.array([[-1], [0], [1]])) ** (power + 2)
    near = np.array([1, -2, 1]) @ terms / ((power + 1) * (power + 2) * exposure**2)
    # At long lags that difference loses its digits, and its binomial series does not.
    order = np.arange(0, 16, 2)
    series = 2 * special.binom(power, order) / ((order + 1) * (order + 2))
    far = lags**power * np.polyval(series[::-1], (exposure / np.maximum(lags, exposure)) ** 2)
    return np.where(lags > 8 * exposure, far, near)


def relaxations(lags: Floats, exposure: float, rates: Floats, weights: Floats) -> Floats:
    """The sum of weight * (1 - exp(-rate lag)), for ascending rates."""
    x = rates * exposure
    small, safe = x < 0.01, np.maximum(x, 0.01)
    within = np.where(
        small,
        x / 3 - x**2 / 12 + x**3 / 60 - x**4 / 360 + x**5 / 2520,
        1 - 2 * (safe + np.expm1(-safe)) / safe**2,
    )
    # The log of the correlation between two exposures that touch.
    log_between = np.where(small, x**2 / 12 - x**4 / 1440 - x, 2 * np.log(-np.expm1(-safe) / safe))
    apart = np.maximum(lags - exposure, 0)
    msd = np.full(len(lags), weights @ within)
    start = 1
    while start < len(lags):  # In blocks, so that modes that have died out cost nothing.
        block = apart[start : start + min(start, 2000), None]
        alive = np.count_nonzero(log_between - rates * block[0] > -40)
        lost = -np.expm1(log_between[:alive] - rates[:alive] * block)
        msd[start : start + len(block)] = lost @ weights[:alive] + weights[alive:].sum()
        start += len(block)
    return msd


@cache
def wall_wavenumbers(dim: int) -> Floats:
    """Where sin, J1 or j1 has zero slope, by bisection."""
    slope = [np.cos, lambda x: special.jvp(1, x), lambda x: special.spherical_jn(1, x, True)]
    low = (np.arange(_EIGENMODES) + 0.25) * np.pi
    high = low + 0.75 * np.pi
    sign = np.sign(slope[dim - 1](low))
    for _ in range(56):
        middle = (low + high) / 2
        before = np.sign(slope[dim - 1](middle)) == sign
        low, high = np.where(before, middle, low), np.where(before, high, middle)
    return low


def _confined(lags: Floats, exposure: float, relaxation: float, dim: int) -> Floats:
    squares = wall_wavenumbers(dim) ** 2
    radius_squared = squares[0] * relaxation
    if lags[1] < _FAR_WALL * radius_squared:
        wall = 4 / (3 * math.sqrt(math.pi * radius_squared))
        return 2 * (power_law(lags, exposure, 1) - wall * power_law(lags, exposure, 1.5))
    weights = 4 / (squares * (squares - dim + 1))
    weights[-1] += weights[-1] * (_EIGENMODES / 3 - 0.5)  # The rest of a series in 1 / k^4.
    return relaxations(lags, exposure, squares / radius_squared, radius_squared * weights)


def _tethered(lags: Floats, exposure: float, relaxation: float, dim: int) -> Floats:
    return relaxations(lags, exposure, np.array([1 / relaxation]), np.array([2 * relaxation]))


def _brownian(lags: Floats, exposure: float, shape: float, dim: int) -> Floats:
    return 2 * np.where(lags > 0, lags, exposure / 3)


MOTIONS = {
    "immobile": Motion(lambda lags, *_: np.zeros(len(lags)), amplitude=None),
    "brownian": Motion(_brownian),
    "anomalous": Motion(
        lambda lags, exposure, alpha, dim: 2 * power_law(lags, exposure, alpha), "K", "alpha"
    ),
    "confined": Motion(_confined, "D", "relaxation_time", lambda d: wall_wavenumbers(d)[0] ** 2),
    "tethered": Motion(_tethered, "D", "relaxation_time", lambda dim: dim),
    "persistent": Motion(lambda *args: _brownian(*args) - _tethered(*args), "D", "persistence"),
}

# A model from outside the package: the persistent random walk.
PERSISTENT = bard.Model(
    "persistent",
    msd=lambda tau, persistence, dim: 2 * (tau + persistence * np.expm1(-tau / persistence)),
    shape=bard.Shape("persistence", bard.LogUniform(0.01, 1.0), is_time=True),
)


def motion_of(model: str) -> Motion:
    return MOTIONS["brownian" if model == "directed" else model.removesuffix("+drift")]


def drifts(model: str) -> bool:
    return model == "directed" or model.endswith("+drift")


def for_bard(model: str) -> str | bard.Model:
    return PERSISTENT if model == PERSISTENT.name else model
