"""What tracks say about a population near a guess: sums of their scores, and of their products."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bard.calibration.sample import GOLDEN
from bard.ensemble.blocks import Block, Posterior, Priors, cut_into_blocks
from bard.ensemble.census import Census, members_of, steps_of
from bard.ensemble.hierarchy import MOST_FILES, CameraPrior, Hierarchy
from bard.ensemble.kinds import Kinds
from bard.result import AnalysedFile
from bard.tracks import Floats, Integers

_FEWEST_PER_FILE = 64


class Piece(NamedTuple):
    file: str
    block: Block
    camera: CameraPrior


def pieces_among(
    name: str, file: AnalysedFile, kinds: Kinds, members: Integers, copy: bool = False
) -> Iterator[Piece]:
    """With `copy`, the pieces number their tracks anew and let the file's memory go."""
    steps, camera = steps_of(file), CameraPrior.of(file, kinds)
    if copy:
        steps = steps.pieces(steps.tracks.offsets[members], steps.tracks.n_points[members])
        members = np.arange(len(members))
    for rows in cut_into_blocks(steps, members):
        yield Piece(name, Block(steps, rows, kinds, camera.log_variances), camera)


def sample_pieces(
    files: Mapping[str, AnalysedFile], census: Census, kinds: Kinds, size: int
) -> list[Piece]:
    """About `size` tracks, spread evenly through the files, or through some if there are many."""
    names, pieces, taken = list(census.counts), list[Piece](), 0
    fewest = _FEWEST_PER_FILE * (len(names) > MOST_FILES)
    for name in (names[index] for index in _spread(len(names))):
        count = census.counts[name]
        sample = np.sort(_spread(count)[: max(-(-size * count // census.n_tracks), fewest)])
        file = files[name]
        pieces += pieces_among(name, file, kinds, members_of(file)[sample], copy=True)
        taken += len(sample)
        if fewest and taken >= size:
            break
    return pieces


def _spread(count: int) -> Integers:
    """An order of which every beginning is even throughout the range, and follows no period."""
    return np.argsort(np.arange(count) * GOLDEN % 1)


@dataclass(frozen=True, eq=False)
class Guess:
    """One population. Its scores are slopes in the kinds' weights, then in the coefficients."""

    hierarchy: Hierarchy
    weights: Floats
    coefficients: Floats

    @cached_property
    def _diffusion(self) -> tuple[Floats, Floats]:
        return self.hierarchy.diffusion(self.coefficients)

    @property
    def basis(self) -> Floats:
        """Per model, D and coefficient: the slope of the log density, but for a constant."""
        return self._diffusion[1]

    @cached_property
    def densities(self) -> Floats:
        """Per kind, the probability of each D."""
        masses = self._diffusion[0][self.hierarchy.kinds.label] * self.hierarchy.kinds.visible
        return masses / masses.sum(axis=1, keepdims=True)

    @cached_property
    def mean_basis(self) -> Floats:
        """Per kind, the constant that keeps the probabilities' sum at one."""
        return np.einsum("kd,kdp->kp", self.densities, self.basis[self.hierarchy.kinds.label])

    def expected(self, counts: Floats) -> Floats:
        """How many tracks it would put at each kind and D, beside those that it finds there."""
        return counts.sum(axis=1, keepdims=True) * self.densities

    def posterior(self, piece: Piece) -> tuple[Posterior, Floats]:
        """Also each track's slopes in the camera's coefficients."""
        errors, error_slopes = self.hierarchy.error(self.coefficients, piece.file, piece.camera)
        exposures, share, slopes = self.hierarchy.exposures(self.coefficients, piece.camera)
        posterior, *others = (
            piece.block.posterior(Priors(self.weights, self.densities, errors, exposure))
            for exposure in exposures
        )
        if not others:
            return posterior, posterior.by_error @ error_slopes
        posterior, by_share = posterior.mixed_with(others[0], share)
        return posterior, posterior.by_error @ error_slopes + np.outer(by_share, slopes)

    def scores(self, posterior: Posterior, slopes: Floats) -> Floats:
        basis = self.basis
        in_label = self.hierarchy.kinds.in_label * posterior.cell_scale[:, None, :]
        by_label = (in_label @ posterior.by_cell).reshape(len(in_label), -1)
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
        posterior, camera_slopes = guess.posterior(piece)
        scores = guess.scores(posterior, camera_slopes)
        powers = (piece.block.spans * piece.block.steps.frame_interval) ** np.arange(3)[:, None]
        scales = posterior.cell_scale.T[:, None, :] * powers[:2]
        counts = (scales @ posterior.by_cell.transpose(1, 0, 2)).transpose(1, 0, 2)
        by_model = (posterior.by_kind * guess.weights) @ guess.hierarchy.kinds.in_label.T
        log_likelihood = float(posterior.log_likelihood.sum())
        totals = (log_likelihood, scores.sum(axis=0), scores.T @ scores, counts)
        return cls(*totals, powers @ by_model**2), scores

    @classmethod
    def sum(cls, parts: Iterable["Totals"]) -> Self:
        return cls._make(map(sum, zip(*parts, strict=True)))
