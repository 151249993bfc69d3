"""The stretches of track that a camera is learned from."""

from typing import NamedTuple

import numpy as np

from bard.likelihood.steps import OK, Steps
from bard.tracks import Integers, gather_ranges

_MOST_POINTS = 129
GOLDEN = (5**0.5 - 1) / 2


class Sample(NamedTuple):
    steps: Steps
    members: Integers
    """The pieces that can be ranked, with like ones adjacent."""
    longest_exposure: float
    """In frames."""
    is_complete: bool
    """Whether it holds every piece of its file."""

    def seen_with(self, share: float, axial_ratio: float) -> Steps:
        """With an exposure that is this share of the longest, unless the recording states one."""
        stated = self.steps.tracks.recordings[0].exposure is not None
        exposure = self.steps.exposure if stated else share * self.longest_exposure
        return self.steps.with_camera(exposure, axial_ratio)


def count_usable(steps: Steps) -> int:
    return int((steps.status == OK).sum())


def draw(steps: Steps, n_usable: int, most_pieces: int, most_steps: int) -> list[Sample]:
    """A file's share of a sample from `n_usable` tracks in all; none if it has nothing to give."""
    rows = np.flatnonzero(steps.status == OK)
    if not len(rows):
        return []
    most = -(-most_pieces * len(rows) // n_usable)
    sample = _pieces(steps, rows, most, most_steps * len(rows) / n_usable)
    return [sample] if len(sample.members) else []


def _pieces(steps: Steps, usable: Integers, most: int, most_steps: float) -> Sample:
    """The longest tracks, cut where they are very long.

    Long tracks show the error best. Among equals the choice is spread evenly through the file,
    and a track gives a second piece only after each has given its first.
    """
    tracks = steps.tracks
    n_points = tracks.n_points[usable]
    counts = np.minimum(np.maximum(n_points // _MOST_POINTS, 1), most)
    owner = np.repeat(np.arange(len(usable)), counts)
    number, _ = gather_ranges(np.zeros_like(counts), counts)
    lengths = np.minimum(n_points, _MOST_POINTS)[owner]
    chosen = np.lexsort((owner * GOLDEN % 1, number, -lengths))[:most]
    chosen = np.sort(chosen[: np.searchsorted(np.cumsum(lengths[chosen]), most_steps) + 1])
    owner = owner[chosen]
    starts = tracks.offsets[usable[owner]] + number[chosen] * (n_points // counts)[owner]
    cut = steps.pieces(starts, lengths[chosen])
    members = np.flatnonzero(cut.status == OK)
    members = members[np.lexsort((cut.n_steps[members], cut.is_plain[members]))]
    is_complete = len(chosen) == len(number) and counts.max() < most
    return Sample(cut, members, steps.shortest_step, bool(is_complete))
