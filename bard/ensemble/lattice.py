"""Each track's likelihood at every kind, D and error, summed over the error.

The kernel's table depends on D and the error only through their ratio, which has a lattice of its
own. What is left is a closed form in the error.
"""

import math
from typing import NamedTuple

import numpy as np

from bard.compiled import inlined, jit
from bard.compiled.lanes import (
    WIDTH,
    Lanes,
    at_least,
    clip,
    exp,
    largest,
    load,
    log,
    spread,
    sqrt,
    store,
    total,
)
from bard.compiled.special import log_direction_average
from bard.likelihood.exact import DRIFT, LOG_DETERMINANT, LOG_QUADRATIC, interpolated
from bard.tracks import Floats, Integers

# A long track's likelihood is narrower than the lattice. Beyond this many data it is widened along
# the overall scale, keeping its integral; beyond this many steps it is tempered in every direction.
_SCALE_DATA, _MOST_STEPS = 40, 500
_SPEED_SPREAD = 0.2  # Of the velocity within a kind, which fills the space between kinds.
_NEGLIGIBLE, _FLOOR = 13.0, 1e-7  # Below the family's best cell: in logs, and as a ratio.
_CONSTANT, _SQUARE, _PULL = 0, 1, 2


class Ratios(NamedTuple):
    """One family's rows on the lattice of D / sigma^2."""

    interpolation: Floats
    """Per row, level and ratio."""
    noise_shares: Floats
    """Per row and ratio: sigma^2 over the scale of the table."""
    values: Floats
    speeds: Floats
    dim: int


class Errors(NamedTuple):
    """The cells of the error that have any weight."""

    log_weights: Floats
    inverses: Floats
    """One over sigma."""
    first_ratio: int
    """The ratio at the lowest D and the first error; it falls by one with each error."""
    limits: Floats
    """Per ratio, the least and the greatest inverse that the lattice holds."""
    slack: float
    """The variance, in the log of the scale, by which a short track's likelihood is narrowed."""


class Sums(NamedTuple):
    """Per track, relative to `exp(log_unit)`."""

    log_unit: Floats
    by_cell: Floats
    """Per kind and D: the likelihood times the probability of that D."""
    by_error: Floats
    """Per error, over all kinds by their weights."""


class Mixing(NamedTuple):
    weights: Floats
    densities: Floats
    """Per kind and D."""
    first_kind: int
    """The family's place among the kinds."""


@jit
def sum_family(
    tables: Floats, n_steps: Integers, ratios: Ratios, errors: Errors, mixing: Mixing, out: Sums
) -> None:
    n_speeds, n_errors = len(ratios.speeds), len(errors.inverses)
    n_kinds, n_diffusions = tables.shape[2] * n_speeds, mixing.densities.shape[1]
    start, stop = errors.first_ratio - n_errors + 1, errors.first_ratio + n_diffusions
    cells = np.zeros((n_kinds, 3, len(ratios.values)))
    peaks = np.full((n_kinds, (stop - start + WIDTH - 1) // WIDTH), -np.inf)
    by_error, log_inverses = np.empty((n_errors, WIDTH)), np.log(errors.inverses)
    wanted = np.zeros((n_kinds, n_diffusions // WIDTH), np.bool_)
    wanted_rows = np.zeros(tables.shape[2], np.bool_)
    for kind in range(n_kinds):
        for block in range(wanted.shape[1]):
            most = largest(load(mixing.densities, (mixing.first_kind + kind, block * WIDTH)))
            wanted[kind, block] = most > 0
            wanted_rows[kind // n_speeds] |= most > 0
    for track in range(len(tables)):
        n_data = float(n_steps[track] * ratios.dim)
        heat = min(1.0, _MOST_STEPS / n_steps[track])
        powers = (n_data, heat, 1 / max(1 - 0.5 * errors.slack * n_data, n_data / _SCALE_DATA))
        best = -math.inf
        for row in range(tables.shape[2]):
            for block in range(peaks.shape[1] * wanted_rows[row]):
                place = (row, start + block * WIDTH, block)
                peak = _fill_cells(tables[track], ratios, errors, powers, place, cells, peaks)
                best = max(best, peak)
        out.log_unit[track] = best
        for j in range(n_errors):
            store(by_error, j, 0.0)
        for kind in range(n_kinds):
            low, high, own = stop, -stop, mixing.first_kind + kind
            for block in range(peaks.shape[1]):
                if peaks[kind, block] > best - _NEGLIGIBLE:
                    low, high = min(low, start + block * WIDTH), start + (block + 1) * WIDTH
            for d in range(0, n_diffusions, WIDTH):
                density, summed = load(mixing.densities, (own, d)), spread(0.0)
                weight, first = density * mixing.weights[own], errors.first_ratio + d
                last = min(n_errors, first + WIDTH - low) * wanted[kind, d // WIDTH]
                for j in range(max(0, first - high + 1), last):
                    inverse = errors.inverses[j]
                    value = load(cells, (kind, _CONSTANT, first - j))
                    value -= load(cells, (kind, _SQUARE, first - j)) * (inverse * inverse)
                    value += errors.log_weights[j] + powers[2] * n_data * log_inverses[j] - best
                    if ratios.speeds[0] > 0:
                        pull = load(cells, (kind, _PULL, first - j)) * inverse
                        value += powers[2] * _log_pull(pull, ratios.dim)
                    value = exp(at_least(value, -200.0))  # Products stay clear of the subnormals.
                    summed += value
                    store(by_error, j, load(by_error, j) + weight * value)
                store(out.by_cell, (track, own, d), density * (summed + _FLOOR))
        for j in range(n_errors):
            out.by_error[track, j] = total(load(by_error, j))


@inlined
def _log_pull(pull: Lanes, dim: int) -> Lanes:
    return pull + log_direction_average(pull, dim)


@inlined
def _fill_cells(
    table: Floats,
    ratios: Ratios,
    errors: Errors,
    powers: tuple[float, float, float],
    place: tuple[int, int, int],
    cells: Floats,
    peaks: Floats,
) -> float:
    """With y = 1 / sigma, ln L = constant + n ln y - square y^2 + log_pull(pull y).

    Stores those terms at twelve ratios for each speed, and the most that they reach.
    """
    (n_data, heat, sharpness), (row, ratio, block), dim = powers, place, ratios.dim
    share = load(ratios.noise_shares, (row, ratio))
    log_determinant = interpolated(
        table, np.int64(LOG_DETERMINANT), ratios.interpolation, row, ratio
    )
    base = 0.5 * (n_data * log(share / (2 * math.pi)) - log_determinant)
    residual = exp(interpolated(table, np.int64(LOG_QUADRATIC), ratios.interpolation, row, ratio))
    information, significance, drifts = spread(0.0), spread(0.0), ratios.speeds[0] > 0
    for axis in range(dim * drifts):
        on_axis = exp(interpolated(table, DRIFT + axis, ratios.interpolation, row, ratio))
        estimate = interpolated(table, DRIFT + dim + axis, ratios.interpolation, row, ratio)
        information += on_axis / dim
        significance += on_axis * estimate * estimate
    least, greatest = load(errors.limits, (0, ratio)), load(errors.limits, (1, ratio))
    highest = -math.inf
    for index in range(len(ratios.speeds)):
        constant, square, pull = base, 0.5 * share * residual, spread(0.0)
        if drifts:
            expected = ratios.speeds[index] ** 2 * load(ratios.values, ratio) * share * information
            kept = 1.0 / (1.0 + _SPEED_SPREAD**2 * expected)
            constant += 0.5 * (dim * log(kept) - kept * expected)
            square += 0.5 * share * kept * significance
            pull = kept * sqrt(share * significance * expected)
        mode = sqrt(0.5 * n_data / square)
        for _ in range(2 * drifts):
            felt = pull * (pull * mode) / sqrt(pull * mode * (pull * mode + dim - 1.0) + dim * dim)
            mode = (felt + sqrt(felt * felt + 8.0 * n_data * square)) / (4.0 * square)
        held = clip(mode, least, greatest)
        at_mode = n_data * log(mode) - square * mode * mode
        at_held = n_data * log(held) - square * held * held
        if drifts:
            at_mode += _log_pull(pull * mode, dim)
            at_held += _log_pull(pull * held, dim)
        constant = heat * constant + (heat - sharpness) * at_mode + 0.5 * math.log(sharpness / heat)
        kind = row * len(ratios.speeds) + index
        store(cells, (kind, _CONSTANT, ratio), constant)
        store(cells, (kind, _SQUARE, ratio), sharpness * square)
        store(cells, (kind, _PULL, ratio), pull)
        peaks[kind, block] = largest(constant + sharpness * at_held)
        highest = max(highest, peaks[kind, block])
    return highest
