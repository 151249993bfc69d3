"""Tracks in blocks, with their likelihood tabulated for every kind."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bard.compiled.lanes import WIDTH
from bard.ensemble.kinds import LATTICE_STEP, Family, Kinds
from bard.ensemble.lattice import Errors, Mixing, Ratios, Sums, sum_family
from bard.likelihood import exact
from bard.likelihood.grid import Grid, shared
from bard.likelihood.steps import Steps
from bard.tracks import Floats, Integers

ERROR_CELLS = 48
_BLOCK_TRACKS = 128
_CLASS_RATIO = 4  # Between the lengths that share their modes.


@dataclass(frozen=True)
class _CellGrid(Grid):
    """A row for each shape itself. The error of interpolating between shapes would have one sign
    for all tracks, and so add up."""

    cells: tuple[float, ...] = ()

    def shapes(self, count: int) -> Floats:
        return np.array(self.cells)

    @cached_property
    def n_shapes(self) -> int:
        return len(self.cells)


class Posterior(NamedTuple):
    """Of each track in a block, under one population."""

    log_likelihood: Floats
    by_kind: Floats
    """The likelihood under each kind, over the whole."""
    by_cell: Floats
    """Per kind and D; times `cell_scale`, a probability."""
    cell_scale: Floats
    """Per kind."""
    by_error: Floats


@dataclass(frozen=True, eq=False)
class Block:
    file: str
    members: Integers
    n_steps: Integers
    durations: Floats
    log_variances: Floats
    """The file's lattice of errors."""
    tables: list[Floats]
    ratios: list[Ratios]

    def posterior(
        self, kinds: Kinds, weights: Floats, densities: Floats, error_weights: Floats
    ) -> Posterior:
        """Under these probabilities of each kind, of D given the kind, and of the error."""
        count, cells = len(self.members), np.flatnonzero(error_weights)
        errors = self._errors(error_weights, cells, densities.shape[1])
        by_cell = np.empty((count, *densities.shape))
        log_units = np.empty((len(self.tables), count))
        by_error = np.empty((len(self.tables), count, len(errors.inverses)))
        for index, (table, ratios) in enumerate(zip(self.tables, self.ratios, strict=True)):
            mixing = Mixing(weights, densities, int(np.searchsorted(kinds.family, index)))
            out = Sums(log_units[index], by_cell, by_error[index])
            sum_family(table, self.n_steps, ratios, errors, mixing, out)
        log_unit = log_units.max(axis=0)
        units = np.exp(np.maximum(log_units - log_unit, -200.0))
        by_kind = by_cell @ np.ones(densities.shape[1]) * units[kinds.family].T
        likelihood = by_kind @ weights
        units /= likelihood
        of_error = np.zeros((count, len(error_weights)))
        of_error[:, cells[0] : cells[-1] + 1] = np.einsum("fij,fi->ij", by_error, units)
        return Posterior(
            log_unit + np.log(likelihood),
            by_kind / likelihood[:, None],
            by_cell,
            units[kinds.family].T * weights,
            of_error,
        )

    def _errors(self, weights: Floats, cells: Integers, n_diffusions: int) -> Errors:
        used = slice(cells[0], cells[-1] + 1)
        inverses, first = np.exp(-0.5 * self.log_variances[used]), ERROR_CELLS - 1 - int(cells[0])
        at_lowest = first - np.arange(len(self.ratios[0].values))
        ends = np.clip([at_lowest + n_diffusions - 1, at_lowest], 0, len(inverses) - 1)
        return Errors(np.log(weights[used] + 1e-100), inverses, first, inverses[ends])


def cut_into_blocks(steps: Steps, members: Integers) -> Iterator[Integers]:
    """Like tracks together, so that they share their modes and factors."""
    lengths = _length_class(steps.spans[members])
    order = np.lexsort((steps.n_steps[members], steps.is_plain[members], lengths))
    for rows in np.split(members[order], np.flatnonzero(np.diff(lengths[order])) + 1):
        yield from (rows[i : i + _BLOCK_TRACKS] for i in range(0, len(rows), _BLOCK_TRACKS))


def tabulate_block(
    file: str, steps: Steps, members: Integers, kinds: Kinds, log_variances: Floats
) -> Block:
    n_steps, spans = steps.n_steps[members], steps.spans[members]
    most_steps, span = _length_class(np.array([n_steps.max(), max(spans.max(), n_steps.max())]))
    lowest = round(float(kinds.log_diffusions[0] - log_variances[-1]), 10)
    count = len(kinds.log_diffusions) + ERROR_CELLS + WIDTH
    tables, ratios = [], []
    for family in kinds.families:
        grid = shared(
            _CellGrid(family.model, steps.sampling, most_steps, span, (0, 0), cells=family.shapes)
        )
        tables.append(exact.tabulate(steps, members, grid.covariances, family.model.drift))
        ratios.append(_ratios(family, grid, lowest, count))
    return Block(
        file, members, n_steps, spans * steps.frame_interval, log_variances, tables, ratios
    )


def _length_class(lengths: Floats) -> Integers:
    powers = np.ceil(np.log(np.maximum(lengths, 16)) / math.log(_CLASS_RATIO) - 1e-9)
    return _CLASS_RATIO ** powers.astype(np.int64)


@lru_cache(maxsize=128)
def _ratios(family: Family, grid: Grid, lowest: float, count: int) -> Ratios:
    values = np.exp(lowest + LATTICE_STEP * np.arange(count))
    log_unit, reach, log_diffusion = _profile(family, grid)
    odds = np.outer(np.exp(log_unit - log_diffusion), values) * (family.model.msd is not None)
    place = 2 * np.log1p(np.expm1(reach)[:, None] * odds / (1 + odds)) / reach[:, None] - 1
    to_series = grid.levels_to_series
    terms = chebyshev.chebvander(place, to_series.shape[1] - 1)
    interpolation = np.ascontiguousarray(to_series @ terms.transpose(0, 2, 1))
    speeds = np.array(family.speeds)
    return Ratios(interpolation, 1 / (1 + odds), values, speeds, grid.sampling.dim)


@lru_cache(maxsize=128)
def _profile(family: Family, grid: Grid) -> tuple[Floats, Floats, Floats]:
    return grid.profile(np.array(family.shapes))
