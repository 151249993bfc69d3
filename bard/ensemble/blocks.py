"""Tracks in blocks, with their likelihood tabulated for every kind."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bard.compiled.lanes import WIDTH
from bard.ensemble.kinds import LATTICE_STEP, Family, Kinds
from bard.ensemble.lattice import Errors, Mixing, Ratios, Sums, sum_family
from bard.likelihood import exact
from bard.likelihood.grid import Grid, shared
from bard.likelihood.shapes import Shapes
from bard.likelihood.steps import Steps
from bard.tracks import Floats, Integers

ERROR_CELLS = 48
# The lattice cannot make the distributions of D and the error narrower than about this variance in
# their logs. Tracks that are all alike would then favour any model that lets the two average out,
# so the likelihood is narrowed by as much, which leaves the distributions room.
_SLACK = 0.06
_BLOCK_TRACKS = 128
_MOST_ODDS = 3.0  # In logs: one track that follows no model must not decide the exposure.
_CLASS_RATIO = 4  # Between the lengths that share their modes.


class Priors(NamedTuple):
    """What a population says of a file's tracks."""

    weights: Floats
    densities: Floats
    """Per kind, the probability of each D."""
    errors: Floats
    exposure: float
    """In frames."""


class Posterior(NamedTuple):
    """Of each track in a block."""

    log_likelihood: Floats
    by_kind: Floats
    """The likelihood under each kind, over the whole."""
    by_cell: Floats
    """Per kind and D; times `cell_scale`, a probability."""
    cell_scale: Floats
    """Per kind."""
    by_error: Floats

    def mixed_with(self, other: "Posterior", share: float) -> tuple["Posterior", Floats]:
        """If that share of the tracks follows the other; also the log likelihood's slope in it."""
        ratio = np.exp(np.clip(other.log_likelihood - self.log_likelihood, -_MOST_ODDS, _MOST_ODDS))
        whole = 1 - share + share * ratio
        mine, theirs = ((1 - share) / whole)[:, None], (share * ratio / whole)[:, None]
        by_cell = self.by_cell * (mine * self.cell_scale)[:, :, None]
        by_cell += other.by_cell * (theirs * other.cell_scale)[:, :, None]
        mixed = Posterior(
            self.log_likelihood + np.log(whole),
            mine * self.by_kind + theirs * other.by_kind,
            by_cell,
            np.ones_like(self.cell_scale),
            mine * self.by_error + theirs * other.by_error,
        )
        return mixed, (ratio - 1) / whole


class Block:
    """Tracks of one file and about one length. They keep their tables at the latest exposures."""

    def __init__(self, steps: Steps, members: Integers, kinds: Kinds, log_variances: Floats):
        self.steps, self.members, self.kinds = steps, members, kinds
        self.log_variances = log_variances
        self.n_steps, self.spans = steps.n_steps[members], steps.spans[members]
        self._tables: dict[float, list[tuple[Floats, Ratios]]] = {}

    def posterior(self, priors: Priors) -> Posterior:
        weights, densities, family = priors.weights, priors.densities, self.kinds.family
        count, cells = len(self.members), np.flatnonzero(priors.errors)
        used = slice(cells[0], cells[-1] + 1)
        errors, tables = self._errors(priors.errors, used), self._at(priors.exposure)
        by_cell = np.empty((count, *densities.shape))
        log_units = np.empty((len(tables), count))
        by_error = np.empty((len(tables), count, len(errors.inverses)))
        for index, (table, ratios) in enumerate(tables):
            mixing = Mixing(weights, densities, int(np.searchsorted(family, index)))
            out = Sums(log_units[index], by_cell, by_error[index])
            sum_family(table, self.n_steps, ratios, errors, mixing, out)
        log_unit = log_units.max(axis=0)
        units = np.exp(np.maximum(log_units - log_unit, -200.0))
        by_kind = by_cell @ np.ones(densities.shape[1]) * units[family].T
        likelihood = by_kind @ weights
        units /= likelihood
        of_error = np.zeros((count, len(priors.errors)))
        of_error[:, used] = np.einsum("fij,fi->ij", by_error, units)
        return Posterior(
            log_unit + np.log(likelihood),
            by_kind / likelihood[:, None],
            by_cell,
            units[family].T * weights,
            of_error,
        )

    def _errors(self, weights: Floats, used: slice) -> Errors:
        inverses, first = np.exp(-0.5 * self.log_variances[used]), ERROR_CELLS - 1 - int(used.start)
        at_lowest = first - np.arange(self._n_ratios)
        at_highest = at_lowest + len(self.kinds.log_diffusions) - 1
        ends = np.clip([at_highest, at_lowest], 0, len(inverses) - 1)
        return Errors(
            np.log(weights[used] + 1e-100),
            inverses,
            first,
            inverses[ends],
            _SLACK * (len(inverses) > 1),
        )

    @property
    def _n_ratios(self) -> int:
        return len(self.kinds.log_diffusions) + ERROR_CELLS + WIDTH

    def _at(self, exposure: float) -> list[tuple[Floats, Ratios]]:
        tables = self._tables.pop(exposure, None) or list(self._tabulate(exposure))
        self._tables = dict([*self._tables.items(), (exposure, tables)][-2:])
        return tables

    def _tabulate(self, exposure: float) -> Iterator[tuple[Floats, Ratios]]:
        sampling = self.steps.sampling._replace(exposure=exposure)
        longest = self.n_steps.max()
        most_steps, span = _length_class(np.array([longest, max(self.spans.max(), longest)]))
        lowest = round(float(self.kinds.log_diffusions[0] - self.log_variances[-1]), 10)
        for family in self.kinds.families:
            model = family.model
            grid = shared(Shapes(model, sampling, most_steps, span, (0, 0), values=family.shapes))
            table = exact.tabulate(self.steps, self.members, grid.covariances, model.drift)
            yield table, _ratios(family, grid, lowest, self._n_ratios)


def cut_into_blocks(steps: Steps, members: Integers) -> Iterator[Integers]:
    """Like tracks together, so that they share their modes and factors."""
    lengths = _length_class(steps.spans[members])
    order = np.lexsort((steps.n_steps[members], steps.is_plain[members], lengths))
    for rows in np.split(members[order], np.flatnonzero(np.diff(lengths[order])) + 1):
        yield from (rows[i : i + _BLOCK_TRACKS] for i in range(0, len(rows), _BLOCK_TRACKS))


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
