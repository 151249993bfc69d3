"""Sums over the pairs of one long, evenly sampled track, as correlations of masked series."""

from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bard.features.pairs import LAG, N_PAIRS, pool
from bard.tracks import Floats, Integers

# Rough costs, counted in visits to one pair of points.
_COST_PER_FRAME = 100
_COST_PER_CORRELATION = 100_000
_LONGEST_SPARSE_SPAN = 2**21

FEWEST_POINTS = 500
"""Below this, visiting every pair is always cheaper."""


class _Stretch(NamedTuple):
    """A part of a track with no huge gap."""

    frame: Integers
    positions: Floats

    @property
    def span(self) -> int:
        return int(self.frame[-1] - self.frame[0]) + 1


def is_cheaper(frame: Integers, max_lag: float) -> bool:
    """Whether transforms beat visiting every pair, within a modest amount of memory."""
    bounds = _stretch_bounds(frame)
    span = float(np.sum(frame[bounds[1:] - 1] - frame[bounds[:-1]] + 1))
    if span > max(_LONGEST_SPARSE_SPAN, 4 * len(frame)):
        return False
    n_stretches = len(bounds) - 1
    cost = n_stretches * (span * _COST_PER_FRAME + n_stretches * _COST_PER_CORRELATION)
    reach = np.searchsorted(frame, frame + max_lag, side="right")
    return bool(cost < np.sum(reach - np.arange(len(frame))))


def correlate_pairs(positions: Floats, frame: Integers, max_lag: float) -> Floats:
    """The track's table of sums. It is cut at huge gaps, which then cost nothing."""
    stretches = [_Stretch(frame[a:b], positions[a:b]) for a, b in pairwise(_stretch_bounds(frame))]
    rows = np.concatenate(
        [
            _sums_between(early, late)
            for early, late in combinations_with_replacement(stretches, 2)
            if late.frame[0] - early.frame[-1] <= max_lag
        ]
    )
    return pool(rows[(rows[:, N_PAIRS] > 0) & (rows[:, LAG] > 0) & (rows[:, LAG] <= max_lag)])


def _stretch_bounds(frame: Integers) -> Integers:
    return np.r_[0, np.flatnonzero(np.diff(frame) > len(frame)) + 1, len(frame)]


def _sums_between(early: _Stretch, late: _Stretch) -> Floats:
    # Offset and drift would swamp the short lags in rounding error, so only the residuals from
    # a straight line are transformed, and the line's share is added back exactly.
    longer = max(early, late, key=lambda stretch: stretch.span)
    velocity = (longer.positions[-1] - longer.positions[0]) / max(longer.span - 1, 1)
    size = 1 << (early.span + late.span).bit_length()
    before = _spectra(early, velocity, size).conj()
    after = before.conj() if late is early else _spectra(late, velocity, size)
    shift = np.arange(1 - early.span, late.span)

    def correlation(spectrum: NDArray[np.complex128]) -> Floats:
        return np.fft.irfft(spectrum, size)[..., shift]

    n_pairs = np.rint(correlation(before[0] * after[0]))
    cross_term = np.sum(before[2:] * after[2:], axis=0)
    squares = correlation(before[0] * after[1] + before[1] * after[0] - 2 * cross_term)
    steps = correlation(before[0] * after[2:] - before[2:] * after[0])
    line = (late.positions[0] - early.positions[0])[:, None] + np.outer(velocity, shift)
    squares += np.sum(line * (2 * steps + n_pairs * line), axis=0)
    lag = late.frame[0] - early.frame[0] + shift
    return np.column_stack([lag, n_pairs, squares.clip(min=0), lag * n_pairs])


def _spectra(stretch: _Stretch, velocity: Floats, size: int) -> NDArray[np.complex128]:
    """Transforms of the mask, the squared residual, and the residual along each axis."""
    frame = stretch.frame - stretch.frame[0]
    residual = stretch.positions - stretch.positions[0] - np.outer(frame, velocity)
    series = [np.ones(len(frame)), np.sum(residual**2, axis=1), *residual.T]
    return np.fft.rfft([np.bincount(frame, values) for values in series], size)
