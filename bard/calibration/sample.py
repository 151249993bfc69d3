"""The stretches of track that a camera is learned from."""

from dataclasses import replace

import numpy as np

from bard.likelihood.steps import OK, Steps
from bard.tracks import Integers, gather_ranges

MOST_PIECES, _MOST_POINTS = 256, 129
_GOLDEN = (5**0.5 - 1) / 2


def pieces(steps: Steps, most: int) -> tuple[Steps, Integers]:
    """The longest tracks, cut where they are very long, and which pieces can be ranked.

    Long tracks show the error best. Among equals the choice is spread evenly through the file,
    and a track gives a second piece only after each has given its first.
    """
    tracks = steps.tracks
    usable = np.flatnonzero(steps.status == OK)
    n_points = tracks.n_points[usable]
    counts = np.minimum(np.maximum(n_points // _MOST_POINTS, 1), most)
    owner = np.repeat(np.arange(len(usable)), counts)
    number, _ = gather_ranges(np.zeros_like(counts), counts)
    lengths = np.minimum(n_points, _MOST_POINTS)[owner]
    chosen = np.sort(np.lexsort((owner * _GOLDEN % 1, number, -lengths))[:most])
    owner = owner[chosen]
    starts = tracks.offsets[usable[owner]] + number[chosen] * (n_points // counts)[owner]
    rows, offsets = gather_ranges(starts, lengths[chosen])
    sample = replace(
        tracks,
        positions=tracks.positions[rows],
        t=tracks.t[rows],
        frame=tracks.frame[rows],
        offsets=offsets,
        track_id=np.arange(len(chosen)),
        recording_index=np.zeros(len(chosen), dtype=np.int64),
        precision=None,
    )
    # The weights keep the whole file's scale, and so does sigma.
    cut = replace(Steps.of(sample), variances=steps.variances[rows if len(steps.variances) else []])
    return cut, np.flatnonzero(cut.status == OK)
