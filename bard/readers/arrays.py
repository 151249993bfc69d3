"""Arrays of coordinates become Tracks."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bard.errors import BardError
from bard.readers.options import Options
from bard.readers.points import Points, assemble
from bard.readers.table import read_dataframe
from bard.readers.timing import TimeLabel
from bard.tracks import AXES, FRAME, Floats, Integers, Tracks

_SHAPES = "(points,), (points, axes) or (tracks, points, axes), with at most 3 axes"


def read_arrays(source: Any, name: str, options: Options) -> list[Tracks]:
    """One track, a stack or list of tracks, or with `columns` a table."""
    if isinstance(source, np.ndarray) and source.dtype.names:
        return read_dataframe(pd.DataFrame(source.ravel()), name, options)
    if options.columns:
        table = _floats(source)
        if table.ndim != 2:
            raise BardError(f"columns needs a 2-D array, not shape {table.shape}: leave it out")
        return read_dataframe(pd.DataFrame(table, copy=False), name, options)

    positions, lengths = _end_to_end(source)
    if not positions.size:
        raise BardError(f"there are no points: give an array of shape {_SHAPES}")
    ids = np.arange(len(lengths))
    frame = np.arange(len(positions), dtype=np.float64)
    frame -= np.repeat(np.cumsum(lengths) - lengths, lengths)
    numbers = {"frame": frame, **dict(zip(AXES, positions.T, strict=False))}
    points = Points(
        name, np.repeat(ids, lengths), ids, numbers, {}, TimeLabel(FRAME), format="array"
    )
    return [assemble(points, options)]


def _end_to_end(source: Any) -> tuple[Floats, Integers]:
    """The points of all tracks, and how many each track has."""
    is_list = isinstance(source, list | tuple) or (source.dtype == object and source.ndim == 1)
    if is_list and len(source) and not np.isscalar(source[0]):
        arrays = [_floats(item) for item in source]
        shapes = {array.shape for array in arrays}
        # Equal flat lists may be points or axes, so they are judged as the 2-D array they form.
        if len(shapes) > 1 or arrays[0].ndim != 1 or not _may_be_one_track(arrays):
            tracks = [_one_track(array) for array in arrays]
            if len(dimensions := {track.shape[1] for track in tracks}) > 1:
                raise BardError(
                    f"the tracks have {min(dimensions)} and {max(dimensions)} axes: "
                    "give each the shape (points, axes)"
                )
            return np.concatenate(tracks), np.array([len(track) for track in tracks])
    array = _floats(source)
    if array.ndim == 3 and 1 <= array.shape[2] <= len(AXES):
        return array.reshape(-1, array.shape[2]), np.full(len(array), array.shape[1])
    return _one_track(array), np.array([len(array)])


def _may_be_one_track(rows: list[Floats]) -> bool:
    return len(rows[0]) <= len(AXES) or 1 < len(rows) <= len(AXES)


def _one_track(array: Floats) -> Floats:
    if array.ndim == 1:
        return array[:, None]
    if array.ndim != 2:
        raise BardError(f"shape {array.shape} is not {_SHAPES}: move the axes last")
    if array.shape[1] <= len(AXES):
        return array
    if len(array) <= len(AXES):
        raise BardError(
            f"shape {array.shape} looks transposed: pass array.T for one track, "
            "or array[..., None] for 1-D tracks"
        )
    raise BardError(
        f"shape {array.shape} is ambiguous: pass columns if it is a table, "
        "or array[..., None] for 1-D tracks"
    )


def _floats(source: Any) -> Floats:
    try:
        array: NDArray[Any] = np.asanyarray(source)
        if array.dtype.kind in "iufO":
            return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError, OverflowError):
        pass
    raise BardError(f"not an array of real numbers: give numbers in the shape {_SHAPES}")
