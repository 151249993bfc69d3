"""Spots become tracks: first from frame to frame, then across ever longer gaps.

Each pass is one matching of loose ends to loose starts. Pairs of frames are laid side by side
along a third axis, so that a pass is a single problem, and trackpy gets only its contested part.
"""

import threading
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bard.movies.search_range import BETWEEN_FRAMES, Pairs, close_pairs, survey_links
from bard.tracks import Floats, Integers

_SPOTS_PER_BATCH = 50_000
_MOST_RIVALS = 10
# trackpy numbers its tracks with a counter that all linkers share.
_TRACKPY = threading.Lock()


@dataclass(frozen=True)
class Links:
    track: Integers
    """Per spot, numbered in order of first appearance."""
    search_range: float
    chance_share: float
    """The estimated share of links from frame to frame that join different particles."""


def link(
    frame: Integers,
    positions: Floats,
    shape: tuple[int, int],
    spot_width: float,
    search_range: float | None,
    max_gap: int,
) -> Links:
    """Spots must be in order of frame. Lengths are in pixels."""
    previous, has_next = np.full(len(frame), -1), np.zeros(len(frame), dtype=bool)
    reach, chance_share = search_range or 2 * spot_width, 0.0
    for lag in range(1, max_gap + 2):
        ends, starts = np.flatnonzero(~has_next), np.flatnonzero(previous < 0)
        sources = np.column_stack([positions[ends], (frame[ends] + lag) * BETWEEN_FRAMES])
        targets = np.column_stack([positions[starts], frame[starts] * BETWEEN_FRAMES])
        if lag == 1:
            survey = survey_links(sources, targets, shape, search_range, gaps=False)
            reach = radius = search_range or max(survey.step_range(), reach)
            chance_share = survey.chance_share(reach, 1.5 * spot_width)
        else:
            radius = (
                search_range
                or survey_links(sources, targets, shape, reach * lag**0.5, gaps=True).gap_range()
            )
        source, target = match(sources, targets, radius)
        previous[starts[target]], has_next[ends[source]] = ends[source], True
    return Links(_numbered(previous), float(reach), chance_share)


def _numbered(previous: Integers) -> Integers:
    first = np.where(previous < 0, np.arange(len(previous)), previous)
    while not np.array_equal(further := first[first], first):
        first = further
    return (np.cumsum(previous < 0) - 1)[first]


def match(sources: Floats, targets: Floats, radius: float) -> tuple[Integers, Integers]:
    """The links of least total squared length, where a source left over counts as `radius`."""
    found = [np.empty((2, 0), dtype=np.int64)]
    cuts = [*np.unique(sources[::_SPOTS_PER_BATCH, 2]), np.inf]
    source_cuts, target_cuts = (np.searchsorted(each[:, 2], cuts) for each in (sources, targets))
    for i in range(len(cuts) - 1):
        first = np.array([[source_cuts[i]], [target_cuts[i]]])
        batch = sources[slice(*source_cuts[i : i + 2])], targets[slice(*target_cuts[i : i + 2])]
        found.append(first + _match_batch(*batch, radius))
    source, target = np.hstack(found)
    return source, target


def _match_batch(sources: Floats, targets: Floats, radius: float) -> Integers:
    pairs = close_pairs(sources, targets, radius)
    nearest = np.unique(pairs.source, return_index=True)[1]
    links = np.stack([pairs.source[nearest], pairs.target[nearest]])
    # Where no two sources of a cluster want the same target, nothing beats giving each its wish.
    source_cluster, target_cluster = _clusters(pairs, len(sources), len(targets))
    contested = target_cluster[np.bincount(links[1], minlength=len(targets)) > 1]
    if not len(contested):
        return links
    rivals = np.flatnonzero(np.isin(source_cluster, contested))
    prizes = np.flatnonzero(np.isin(target_cluster, contested))
    source, target = _trackpy_links(sources[rivals], targets[prizes], radius)
    plain = links[:, ~np.isin(source_cluster[links[0]], contested)]
    return np.hstack([plain, [rivals[source], prizes[target]]])


def _clusters(pairs: Pairs, n_sources: int, n_targets: int) -> tuple[Integers, Integers]:
    edges = np.ones(len(pairs.source)), (pairs.source, n_sources + pairs.target)
    graph = coo_array(edges, shape=(n_sources + n_targets,) * 2)
    labels = connected_components(graph, directed=False)[1].astype(np.int64)
    return labels[:n_sources], labels[n_sources:]


def _trackpy_links(sources: Floats, targets: Floats, radius: float) -> tuple[Integers, Integers]:
    from trackpy.linking import Linker  # slow to import, and a sparse movie never gets here

    class SmallClusterLinker(Linker):
        """The search is exponential, so larger clusters are parted by a shorter range."""

        MAX_SUB_NET_SIZE_ADAPTIVE = _MOST_RIVALS

    # The default strategy would compile for seconds in every process.
    linker = SmallClusterLinker(
        radius, link_strategy="recursive", adaptive_stop=radius * 1e-6, adaptive_step=0.9
    )
    with _TRACKPY:
        linker.init_level(sources, 0)
        before = linker.particle_ids
        linker.next_level(targets, 1)
        _, source, target = np.intersect1d(before, linker.particle_ids, return_indices=True)
    return source, target
