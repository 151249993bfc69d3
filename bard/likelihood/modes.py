"""Write any MSD curve as a line plus relaxing modes, the form that the exact kernel takes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bard.errors import BardError
from bard.tracks import Floats

_LAG_RATIO = 1.5
_ROUNDING = 3e-13
# A faster mode is gone within the shortest step, and its weight would cost the kernel digits.
_FASTEST = 20.0
# Off a grid, a step can follow an exposure so closely that faster modes still show. Slower ones
# stand in for them, with large weights of both signs, so these must stay further from the limit.
_STAND_INS = np.linspace(5.0, 18.0, 8)
_WORST_FIT = 1e-3


class Modes(NamedTuple):
    """MSD(tau) = white + slope tau + sum(weights (1 - exp(-rates tau))), from one step on."""

    white: float
    slope: float
    weights: Floats
    rates: Floats


def fit_modes(
    curve: Callable[[Floats], Floats], shortest: float, span: float, on_grid: bool, tolerance: float
) -> Modes:
    """The fewest modes whose step spectrum is within a relative `tolerance` of the curve's.

    Lags run from `shortest` to `span`; `on_grid` says that they are multiples of the shortest.
    """
    shift = shortest if on_grid else shortest / 8
    lags, values, rates_of_order, rank = _realisation(curve, shortest, shift, span / 2)

    def candidate(rates: Floats) -> Floats:
        return np.unique(np.clip(rates, 1e-4 / span, _FASTEST / shortest))

    def basis(rates: Floats) -> Floats:
        anchored = -np.expm1(-np.outer(lags - shortest, rates))
        return np.column_stack([np.ones_like(lags), lags, anchored]) / values[:, None]

    rates = candidate(rates_of_order(rank))
    if not on_grid and (rates >= _FASTEST / shortest).any():
        rates = np.append(rates[rates < _STAND_INS[-1] / shortest], _STAND_INS / shortest)
    terms, misfit = _least_squares(basis(rates))
    if misfit > 1e-6:  # Ritz rates fail where the curve's own are complex or repeated.
        ladder = 0.05 / span * 2.0 ** np.arange(np.log2(100 * span / shortest))
        rates = candidate(np.concatenate([rates, ladder]))
        terms, misfit = _least_squares(basis(rates))

    frequencies = np.pi * np.geomspace(min(shortest / span, 0.5), 1, 24)
    spectrum = _spectra(rates, shortest, frequencies) @ terms
    if not misfit < _WORST_FIT or (tolerance and spectrum.min() <= 0):
        raise BardError(
            "its MSD curve is not a smooth sum of relaxations: it has a kink, oscillates, "
            "or grows faster than tau^2"
        )
    # A long track has many more high frequencies than low ones, and resolves them better.
    within = lags <= max(span, 4 * shortest)
    emphasis = np.sqrt(np.append(frequencies / np.pi, shortest / lags[within] / 4))
    for order in range(rank if tolerance else 0):
        fewer = candidate(rates_of_order(order))
        spectra = _spectra(fewer, shortest, frequencies) / spectrum[:, None]
        rows = np.vstack([spectra, basis(fewer)[within]])
        fewer_terms, misfit = _least_squares(rows, emphasis)
        if misfit < tolerance and np.abs(rows @ fewer_terms - 1).max() < 0.1:
            rates, terms = fewer, fewer_terms
            break
    weights = terms[2:] * np.exp(rates * shortest)
    return Modes(terms[0] + (terms[2:] - weights).sum(), terms[1], weights, rates)


def _realisation(
    curve: Callable[[Floats], Floats], shortest: float, shift: float, reach: float
) -> tuple[Floats, Floats, Callable[[int], Floats], int]:
    """The curve's best rates of each order, from how past displacements predict future ones.

    The covariance between a stretch of the past and one of the future has one rank for each mode,
    and moving them apart by `shift` multiplies each mode by exp(-rate shift).
    """
    count = max(int(np.log(reach / shift) / np.log(_LAG_RATIO)) + 2, 8)
    edges = shift * np.unique(np.append(0, np.round(_LAG_RATIO ** np.arange(count))))
    apart = shortest + np.add.outer(edges, edges)
    lags, where = np.unique(np.stack([apart, apart + shift]), return_inverse=True)
    values = curve(lags)
    if not (np.isfinite(values).all() and values.min() > 0):
        raise BardError("its MSD curve must be positive and finite at every positive lag")
    msd = values[where].reshape(2, *apart.shape)
    scale = np.sqrt(msd[0, 0, 1:])
    covariance, shifted = np.diff(np.diff(msd, axis=1), axis=2) / np.outer(scale, scale)
    strengths, directions = np.linalg.eigh(covariance)
    order = np.argsort(-np.abs(strengths))
    rank = int((np.abs(strengths) > _ROUNDING).sum())
    strengths, directions = strengths[order[:rank]], directions[:, order[:rank]]
    directions = directions / np.sqrt(np.abs(strengths))
    decay = np.sign(strengths)[:, None] * (directions.T @ (covariance - shifted) @ directions)

    def rates_of_order(order: int) -> Floats:
        lost = np.linalg.eigvals(decay[:order, :order]).real
        return -np.log1p(-np.clip(lost, 0, 1 - 1e-12)) / shift

    return lags, values, rates_of_order, rank


def _spectra(rates: Floats, step: float, frequencies: Floats) -> Floats:
    """The spectrum of evenly spaced steps, for the constant, the line and each anchored mode."""
    white = 2 * np.sin(frequencies / 2)[:, None] ** 2
    kept, lost = np.exp(-rates * step), -np.expm1(-rates * step)
    modes = white * lost * (2 + lost - 2 * white) / (lost**2 + 2 * kept * white)
    return np.hstack([white, np.full_like(white, step), modes])


def _least_squares(rows: Floats, weights: Floats | None = None) -> tuple[Floats, float]:
    """The terms that bring `rows @ terms` closest to one, and the RMS of what is left."""
    weights = np.ones(len(rows)) if weights is None else weights
    weighted = rows * weights[:, None]
    norms = np.linalg.norm(weighted, axis=0)
    terms = np.linalg.lstsq(weighted / norms, weights, rcond=1e-13)[0] / norms
    return terms, float(np.linalg.norm(weighted @ terms - weights) / np.linalg.norm(weights))
