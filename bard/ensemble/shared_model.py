"""The evidence that a group of tracks shares one model, and one value of its parameter."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from scipy.interpolate import PchipInterpolator

from bard.ensemble.census import Census
from bard.ensemble.hierarchy import Hierarchy
from bard.ensemble.inference import MOST_INFORMATION
from bard.ensemble.kinds import Family, Kinds, shape_range, speed_range
from bard.ensemble.scores import Guess, Piece, sample_pieces
from bard.ensemble.search import climb, quadratic, totals_of
from bard.models import Model
from bard.result import AnalysedFile
from bard.tracks import Floats

_BEYOND = (2, 9)  # Cells past the default priors: one radius or speed must suit every track's D.
_TIE = 0.55  # The tracks' spread around the shared value, in cells.
_FIRST_NODES, _MOST_NODES, _SUBDIVISIONS = 7, 40, 8
_BULK, _STEEPEST = 4.0, 3.0  # In logs: which nodes count, and how far neighbours may differ.


@dataclass(frozen=True, eq=False)
class _Tied(Guess):
    """A population in which D picks the kind. Its weights are all one."""

    ties: Floats
    """Per kind and D, the probability of the kind given D."""

    @cached_property
    def densities(self) -> Floats:
        return self.ties * self._diffusion[0][0]

    @cached_property
    def mean_basis(self) -> Floats:
        return np.tile(self._diffusion[0][0] @ self.basis[0], (len(self.ties), 1))

    def expected(self, counts: Floats) -> Floats:
        return counts.sum() * self.densities


class _Node(NamedTuple):
    """A model at one value of its shared parameter."""

    guess: Guess
    log_evidences: Floats
    """After each track."""
    nearly_brownian: float


class SharedFit(NamedTuple):
    log_evidences: Floats
    too_small: Floats
    estimate: dict[str, Any]


def fit_shared(
    model: Model,
    files: Mapping[str, AnalysedFile],
    census: Census,
    tolerance: float,
    pool: Executor,
) -> SharedFit:
    kinds = Kinds((Family.of(model, census.scales, _BEYOND),), census.scales, tolerance)
    hierarchy = Hierarchy(kinds, list(census.counts))
    pieces = sample_pieces(files, census, kinds, MOST_INFORMATION)
    start = np.zeros(len(hierarchy))

    def node(ties: Floats, coefficients: Floats) -> _Node:
        return _node(_Tied(hierarchy, np.ones(len(kinds)), coefficients, ties), pieces, pool)

    if not (parameters := kinds.parameters(model)):
        evidences = node(np.ones((1, len(kinds.log_diffusions))), start).log_evidences
        return SharedFit(evidences, np.zeros_like(evidences), {"parameter": ""})

    name, values = next(iter(parameters.items()))
    is_bounded = bool(model.shape and math.isfinite(model.shape.upper))
    places = values if is_bounded else np.log(values)
    low, high = _prior_range(model, kinds) if is_bounded else np.log(_prior_range(model, kinds))
    width = _TIE * np.diff(np.unique(places[:, 0])).max(initial=1e-9)
    nodes: dict[float, _Node] = {}
    wanted = sorted(np.linspace(low, high, _FIRST_NODES), key=lambda at: abs(2 * at - low - high))
    while wanted and len(nodes) < _MOST_NODES:
        for place in wanted:
            ties = special.softmax(-0.5 * ((places - place) / width) ** 2, axis=0)
            ties[ties < 1e-3 * ties.max(axis=0)] = 0.0
            nearest = min(nodes, key=lambda at: abs(at - place), default=None)
            near = start if nearest is None else nodes[nearest].guess.coefficients
            nodes[place] = node(ties / ties.sum(axis=0), near)
        nodes = dict(sorted(nodes.items()))
        wanted = _between(nodes)
    evidences, too_small, quantiles = _integrate(nodes)
    median, lo, hi = quantiles if is_bounded else np.exp(quantiles)
    return SharedFit(
        evidences, too_small, {"parameter": name, "median": median, "lo": lo, "hi": hi}
    )


def _prior_range(model: Model, kinds: Kinds) -> Floats:
    """The default prior's, from that of a slow track to that of the fastest."""
    scales = kinds.scales
    diffusions = np.exp(scales.log_steps[1:]) / (2 * scales.frame_interval)
    if model.shape is None:
        return np.array(speed_range(scales)) * np.sqrt(diffusions * [0.25, 1.0])
    shapes = np.array(shape_range(model, scales))
    return (
        np.sqrt(model.size.coefficient(scales.dim) * shapes * diffusions) if model.size else shapes
    )


def _node(guess: _Tied, pieces: Sequence[Piece], pool: Executor) -> _Node:
    """Laplace's integral over the coefficients. The tracks share its penalty equally."""
    best, totals = climb(guess, np.empty(0), lambda guess: totals_of(guess, pieces, pool))
    slope, curvature = quadratic(best, totals)
    slope, curvature = slope[len(guess.ties) :], curvature[len(guess.ties) :, len(guess.ties) :]
    left = slope @ np.linalg.solve(curvature, slope)
    penalty = np.linalg.slogdet(curvature)[1] + best.coefficients @ best.coefficients - min(left, 1)
    files = list(guess.hierarchy.files)
    order = [(files.index(piece.file), track) for piece in pieces for track in piece.block.members]
    by_piece = pool.map(lambda piece: best.posterior(piece)[0].log_likelihood, pieces)
    by_track = np.concatenate(list(by_piece))[np.lexsort(np.array(order).T[::-1])]
    share = best.densities[guess.hierarchy.kinds.nearly_brownian].sum()
    return _Node(best, np.cumsum(by_track - 0.5 * penalty / len(by_track)), share)


def _between(nodes: Mapping[float, _Node]) -> list[float]:
    """The middles of the intervals that are too coarse for the posterior's bulk."""
    places, heights = np.array([(at, node.log_evidences[-1]) for at, node in nodes.items()]).T
    counts = np.maximum(heights[1:], heights[:-1]) > heights.max() - _BULK
    steep = counts & (np.abs(np.diff(heights)) > _STEEPEST)
    # Two nodes of one height may straddle a peak, which steep neighbours on both sides betray.
    steep[1:-1] |= counts[1:-1] & steep[2:] & steep[:-2]
    return ((places[1:] + places[:-1]) / 2)[steep].tolist()


def _integrate(nodes: Mapping[float, _Node]) -> tuple[Floats, Floats, Floats]:
    """After each track, the log evidence and the nearly Brownian share; the last quantiles."""
    places = np.array(list(nodes))
    edges = np.interp(
        np.arange((len(places) - 1) * _SUBDIVISIONS + 1) / _SUBDIVISIONS,
        np.arange(len(places)),
        places,
    )
    middles = (edges[1:] + edges[:-1]) / 2
    logs = PchipInterpolator(places, [node.log_evidences for node in nodes.values()])(middles).T
    logs += np.log(np.diff(edges) / (edges[-1] - edges[0]))
    masses = special.softmax(logs, axis=1)
    near = np.interp(middles, places, [node.nearly_brownian for node in nodes.values()]) > 0.5
    quantiles = np.interp([0.5, 0.025, 0.975], np.append(0, np.cumsum(masses[-1])), edges)
    return special.logsumexp(logs, axis=1), masses @ near, quantiles
