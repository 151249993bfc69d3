"""How far a link may reach: as far as loose ends meet loose starts more often than by chance.

Spots are paired greedily, nearest first, in rings of growing radius. Two controls tell how many of
a ring's links are coincidences: pairs of loose spots that are much farther apart, and pairs from
unrelated frames. They follow the local density, and assume nothing about the motion.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from bard.compiled import jit
from bard.tracks import Floats, Integers

BETWEEN_FRAMES = 1e4
"""In pixels along a third axis: beyond the reach of any link."""
_MOST_SOURCES = 4000
_LONGEST = 50.0
_RING_RATIO, _N_RINGS = 1.2, 22
_CONTROL, _FARTHEST_CONTROL = (2.3, 3.5), 2.0
"""The ring that measures chance, in radii of the ring of links; and its limit, in longest links."""


class Pairs(NamedTuple):
    source: Integers
    target: Integers
    distance: Floats


def close_pairs(sources: Floats, targets: Floats, radius: float) -> Pairs:
    """Nearest first."""
    first, second = (KDTree(each, balanced_tree=False) for each in (sources, targets))
    pairs = first.sparse_distance_matrix(second, radius, output_type="ndarray")
    order = np.argsort(pairs["v"])
    return Pairs(pairs["i"][order], pairs["j"][order], pairs["v"][order])


@dataclass(frozen=True)
class Survey:
    """Per ring: its outer radius, its links, and the pairs per px² that chance gives."""

    radii: Floats
    links: Floats
    loose_density: Floats
    """Of pairs whose spots are both loose when the ring begins."""
    neighbour_density: Floats
    """Of all targets around one source, well beyond the ring."""
    rival_density: Floats
    """Of the targets within the ring, other than a source's own."""

    @property
    def _gain(self) -> Floats:
        """True links less false ones."""
        return self.links - 2 * self.loose_density * _ring_areas(self.radii)

    def step_range(self) -> float:
        """A ring must earn its place. For the tail that the sample lacks, one or two are added."""
        gain = np.cumsum(self._gain - 0.5)
        last = int(np.argmax(gain))
        harmless = (self.links - self._gain)[last + 1 : last + 3].sum() < 0.002 * self.links.sum()
        return float(self.radii[last] * _RING_RATIO ** (1 + harmless)) if gain[last] > 0 else 0.0

    def gap_range(self) -> float:
        """Gaps are few, so here a ring stays unless it does harm."""
        return float(self.radii[np.argmax(np.cumsum(self._gain + 0.1))])

    def chance_share(self, radius: float, resolution: float) -> float:
        """Of links within `radius`: those between strangers, or with one nearer or unresolved."""
        n = int(np.searchsorted(self.radii, radius * 1.001))
        links, areas = self.links[:n], np.pi * self.radii[:n] ** 2
        if not links.any():
            return 0.0
        strangers = self.loose_density[min(n, _N_RINGS - 1)] * areas[-1]
        density = np.maximum(self.neighbour_density[n - 1], self.rival_density[:n])
        swapped = links @ -np.expm1(-density * (areas + np.pi * resolution**2))
        return min(float((strangers + swapped) / links.sum()), 1.0)


def survey_links(
    sources: Floats, targets: Floats, shape: tuple[int, int], longest: float | None, gaps: bool
) -> Survey:
    """Rows are x, y and the frame in which a link would end, times `BETWEEN_FRAMES`."""
    last = max(sources[:, 2].max(initial=0), targets[:, 2].max(initial=0))
    slots = np.arange(0, last + 1, BETWEEN_FRAMES * max(len(sources) // _MOST_SOURCES, 1))
    sources, targets = (each[np.isin(each[:, 2], slots)] for each in (sources, targets))
    per_frame = max(len(targets), 1) / max(len(np.unique(targets[:, 2])), 1)
    spacing = np.sqrt(shape[0] * shape[1] / per_frame)
    longest = longest or min(0.7 * spacing, max(shape) / 4, _LONGEST)
    radii = longest / _RING_RATIO ** np.arange(_N_RINGS)[::-1]
    pairs = close_pairs(sources, targets, _FARTHEST_CONTROL * longest)
    outer = np.minimum(_CONTROL[1] * radii, _FARTHEST_CONTROL * longest)
    inner = outer * _CONTROL[0] / _CONTROL[1]
    controls = np.searchsorted(pairs.distance, np.stack([inner, outer]))
    areas = np.pi * (outer**2 - inner**2)
    linked_in = np.full(len(sources) + len(targets), _N_RINGS)
    _link_greedily(pairs.source, pairs.target, np.searchsorted(radii, pairs.distance), linked_in)
    source_ring, target_ring = linked_in[: len(sources)], linked_in[len(sources) :][::-1]
    links = _per_ring(source_ring)

    loose_until = np.minimum(source_ring[pairs.source], target_ring[pairs.target])
    far = [np.count_nonzero(loose_until[a:b] >= ring) for ring, (a, b) in enumerate(controls.T)]
    unrelated = _unrelated_pairs(sources, targets, slots, radii, source_ring, target_ring)
    if not gaps:  # At short range, a particle that stays in place meets itself in any frame.
        unrelated[np.cumsum(links) < 0.5 * links.sum()] = 0
    density = np.maximum(far / areas, unrelated / _ring_areas(radii))
    neighbours = (controls[1] - controls[0]) / areas
    rivals = (np.searchsorted(pairs.distance, radii, "right") - links.cumsum()) / (np.pi * radii**2)
    n_sources = max(len(sources), 1)
    return Survey(radii, links, density, neighbours / n_sources, rivals / n_sources)


def _ring_areas(radii: Floats) -> Floats:
    return np.pi * np.diff(radii**2, prepend=0)


def _per_ring(rings: Integers) -> Floats:
    return np.bincount(rings, minlength=_N_RINGS)[:_N_RINGS].astype(np.float64)


def _unrelated_pairs(
    sources: Floats,
    targets: Floats,
    slots: Floats,
    radii: Floats,
    source_ring: Integers,
    target_ring: Integers,
) -> Floats:
    """Per ring, the loose pairs that remain when the targets are moved to other frames."""
    n_shifts = int(np.clip(_MOST_SOURCES // max(len(targets), 1), 1, 16))
    shifts = np.unique(
        np.linspace(0, min(len(slots), 12 * (n_shifts + 1)), n_shifts + 2)[1:-1].astype(int)
    )
    shifts = shifts[(shifts > 2) & (shifts < len(slots) - 2)]
    if not len(shifts):
        return np.zeros(_N_RINGS)
    moved = np.tile(targets, (len(shifts), 1))
    places = np.searchsorted(slots, targets[:, 2]) + shifts[:, None]
    moved[:, 2] = slots[places.ravel() % len(slots)]
    source, target, distance = close_pairs(sources, moved, radii[-1])
    ring = np.searchsorted(radii, distance)
    loose = np.minimum(source_ring[source], target_ring[target % len(targets)]) >= ring
    return _per_ring(ring[loose]) / len(shifts)


@jit
def _link_greedily(source: Integers, target: Integers, ring: Integers, linked_in: Integers) -> None:
    """Note the ring in which each spot is linked: sources from the front, targets from the back."""
    for pair in range(len(ring)):
        first, second = source[pair], len(linked_in) - 1 - target[pair]
        if min(linked_in[first], linked_in[second]) == _N_RINGS:
            linked_in[first] = linked_in[second] = ring[pair]
