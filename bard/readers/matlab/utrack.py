"""u-track's results: for each segment and frame x, y, z, amplitude and their four SDs."""

import numpy as np

from bard.readers.branches import name_pieces
from bard.readers.cells import whole_frames
from bard.readers.matlab.variable import Structs
from bard.readers.points import Points
from bard.readers.timing import TimeLabel
from bard.tracks import FRAME, PIXEL, Floats, Integers

FIELDS = ("tracksCoordAmpCG", "seqOfEvents")
PER_FRAME = 8
_PLACE_OF = {"x": 0, "y": 1, "z": 2, "x_err": 4, "y_err": 5, "z_err": 6}
_STARTS = 1


def from_structs(tracks: Structs, name: str) -> Points:
    """Each struct is a track, whose segments may split from and merge into each other."""
    spots: list[Floats] = [np.empty((0, PER_FRAME))]
    frames, labels = [np.empty(0)], [np.empty((2, 0), np.int64)]
    matrices, event_lists = tracks.read(FIELDS)
    for number, (matrix, events) in enumerate(zip(matrices, event_lists, strict=True)):
        if not matrix.size:
            continue
        segment, step, values = _spots(matrix)
        spots.append(values)
        frames.append(step + events[:, 0].min())
        labels.append(np.stack([np.full(len(step), number), _pieces(segment, step, events)]))
    track, piece = np.concatenate(labels, axis=1)
    frame = whole_frames(np.concatenate(frames), "seqOfEvents")
    points = _points(name, track, len(matrices), frame, np.concatenate(spots))
    return points.cut(name_pieces(track, points.ids, piece, frame, "at splits and merges"))


def from_matrix(matrix: Floats, name: str) -> Points:
    track, step, values = _spots(matrix)
    return _points(name, track, len(matrix), (step + 1).astype(np.float64), values)


def is_matrix_form(matrix: Floats, variable: str) -> bool:
    """An image can have the same shape, but neither an empty z nor gaps of whole frames."""
    x, y, z = (matrix[:, axis::PER_FRAME] for axis in range(3))
    gaps = np.isnan(x)
    if not np.array_equal(gaps, np.isnan(y)) or not (np.abs(x) > 0).any():
        return False
    has_gaps = gaps.any() or (x == 0).any()
    return not (np.abs(z) > 0).any() or ("track" in variable.lower() and bool(has_gaps))


def _spots(matrix: Floats) -> tuple[Integers, Integers, Floats]:
    """The row, the step in time and the values of each spot. Gaps are NaN, or 0 if sparse."""
    if matrix.ndim != 2 or matrix.shape[1] % PER_FRAME:
        raise ValueError(f"a track has the shape {matrix.shape}, not 8 columns for each frame")
    x, y, amplitude = (matrix[:, place::PER_FRAME] for place in (0, 1, 3))
    row, step = np.nonzero(~np.isnan(x) & ((x != 0) | (y != 0) | (amplitude != 0)))
    return row, step, matrix[row[:, None], step[:, None] * PER_FRAME + np.arange(PER_FRAME)]


def _pieces(segment: Integers, step: Integers, events: Floats) -> Integers:
    """A new piece begins with each segment, and wherever another leaves or joins it."""
    begins = np.diff(segment, prepend=-1) != 0
    for _, kind, own, partner in events[events[:, 3] > 0]:
        if len(own_steps := step[segment == own - 1]):
            boundary = own_steps[0] if kind == _STARTS else own_steps[-1] + 1
            begins[np.flatnonzero((segment == partner - 1) & (step >= boundary))[:1]] = True
    return np.cumsum(begins)


def _points(name: str, track: Integers, n_tracks: int, frame: Floats, spots: Floats) -> Points:
    numbers = {"frame": frame, **{role: spots[:, place] for role, place in _PLACE_OF.items()}}
    ids = np.arange(1, n_tracks + 1)
    return Points(name, track, ids, numbers, {"x": PIXEL}, TimeLabel(FRAME), format="u-track MAT")
