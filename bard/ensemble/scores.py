"""What tracks say about a population near a guess: sums of their scores, and of their products."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bard.ensemble.blocks import Block, Posterior, cut_into_blocks, tabulate_block
from bard.ensemble.census import Census, members_of, steps_of
from bard.ensemble.hierarchy import MOST_FILES, ErrorPrior, Hierarchy
from bard.result import AnalysedFile
from bard.tracks import Floats, Integers

_FEWEST_PER_FILE = 64
_GOLDEN = (5**0.5 - 1) / 2


class Piece(NamedTuple):
    block: Block
    error: ErrorPrior


def pieces_of(
    name: str, file: AnalysedFile, members: Integers, hierarchy: Hierarchy
) -> Iterator[Callable[[], Piece]]:
    """Calls that each tabulate one block of the file."""
    steps, error = steps_of(file), ErrorPrior.of(file.camera, hierarchy.kinds)
    for rows in cut_into_blocks(steps, members):
        yield lambda rows=rows: Piece(  # type: ignore[misc]
            tabulate_block(name, steps, rows, hierarchy.kinds, error.log_variances), error
        )


def sample_pieces(
    files: Mapping[str, AnalysedFile],
    census: Census,
    hierarchy: Hierarchy,
    size: int,
    pool: Executor,
) -> list[Piece]:
    """About `size` tracks, spread evenly through the files. Few files give many each."""
    names, pieces, taken = list(census.counts), list[Piece](), 0
    fewest = _FEWEST_PER_FILE * (len(names) > MOST_FILES)
    for name in (names[index] for index in _spread(len(names))):
        file, count = files[name], census.counts[name]
        wanted = max(-(-size * count // census.n_tracks), fewest)
        members = members_of(file)[np.sort(_spread(count)[:wanted])]
        pieces += pool.map(lambda call: call(), pieces_of(name, file, members, hierarchy))
        taken += len(members)
        if fewest and taken >= size:
            break
    return pieces


def _spread(count: int) -> Integers:
    """An order of which every beginning is even throughout the range, and follows no period."""
    return np.argsort(np.arange(count) * _GOLDEN % 1)


@dataclass(frozen=True, eq=False)
class Guess:
    """One population. Its scores are slopes in the kinds' weights, then in the coefficients."""

    hierarchy: Hierarchy
    weights: Floats
    coefficients: Floats

    @cached_property
    def densities(self) -> Floats:
        return self.hierarchy.densities(self.coefficients)

    @cached_property
    def mean_basis(self) -> Floats:
        """Per kind, the mean over D of each coefficient's term."""
        basis = self.hierarchy.basis[self.hierarchy.kinds.label]
        return np.einsum("kd,kdp->kp", self.densities, basis)

    def posterior(self, piece: Piece) -> tuple[Posterior, Floats]:
        """Also the slopes of the error's log probabilities."""
        block, hierarchy = piece.block, self.hierarchy
        errors, slopes = hierarchy.error(self.coefficients, block.file, piece.error)
        return block.posterior(hierarchy.kinds, self.weights, self.densities, errors), slopes

    def scores(self, posterior: Posterior, error_slopes: Floats) -> Floats:
        basis = self.hierarchy.basis
        in_label = self.hierarchy.kinds.in_label * posterior.cell_scale[:, None, :]
        by_label = (in_label @ posterior.by_cell).reshape(len(in_label), -1)
        slopes = posterior.by_error @ error_slopes
        slopes[:, : basis.shape[2]] += by_label @ basis.reshape(by_label.shape[1], -1)
        slopes[:, : basis.shape[2]] -= (posterior.by_kind * self.weights) @ self.mean_basis
        return np.hstack([posterior.by_kind, slopes])


class Totals(NamedTuple):
    """Sums over tracks."""

    log_likelihood: float
    scores: Floats
    products: Floats
    counts: Floats
    """Per kind and D: the expected number of tracks, and their time."""
    spread_of_time: Floats
    """Per model: the sums of p^2, p^2 t and p^2 t^2, for probability p and duration t."""

    @classmethod
    def of(cls, guess: Guess, piece: Piece) -> tuple[Self, Floats]:
        """Also each track's scores."""
        posterior, error_slopes = guess.posterior(piece)
        scores = guess.scores(posterior, error_slopes)
        powers = piece.block.durations ** np.arange(3)[:, None]
        scales = posterior.cell_scale.T[:, None, :] * powers[:2]
        counts = (scales @ posterior.by_cell.transpose(1, 0, 2)).transpose(1, 0, 2)
        by_model = (posterior.by_kind * guess.weights) @ guess.hierarchy.kinds.in_label.T
        log_likelihood = float(posterior.log_likelihood.sum())
        totals = (log_likelihood, scores.sum(axis=0), scores.T @ scores, counts)
        return cls(*totals, powers @ by_model**2), scores

    @classmethod
    def sum(cls, parts: Iterable["Totals"]) -> Self:
        return cls._make(map(sum, zip(*parts, strict=True)))
