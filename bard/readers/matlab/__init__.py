"""The MAT files of Spot-On, u-track and ADEMScode, told apart by their variables."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from bard.errors import BardError
from bard.readers.cells import rank_ids, whole_frames
from bard.readers.limits import decoding
from bard.readers.matlab import utrack, version5
from bard.readers.matlab.variable import Matrix, Structs, Variables
from bard.readers.options import Options
from bard.readers.points import Points, assemble
from bard.readers.table import read_dataframe
from bard.readers.timing import TimeLabel
from bard.tracks import AXES, FRAME, MICROMETRE, PIXEL, SECOND, Floats, Tracks

_HDF5, _HDF5_AT = b"\x89HDF", slice(512, 516)
_CHANNELS = ("SpotsCh1", "SpotsCh2")


def read_mat(data: bytes, name: str, options: Options) -> list[Tracks]:
    with decoding("MAT file"):
        if data[_HDF5_AT] == _HDF5:
            from bard.readers.matlab import version73

            variables = version73.variables(data)
        else:
            variables = version5.variables(data)
        recordings = _known_layout(variables, name, options)
        table = None if recordings else _plain_table(variables, options)
    if table is not None:
        return read_dataframe(pd.DataFrame(table), name, options)
    return [assemble(points, options) for points in recordings]


def _known_layout(variables: Variables, name: str, options: Options) -> list[Points]:
    if spot_on := _structs_with(variables, ("xy", "Frame"), "trackedPar"):
        return [_spot_on(spot_on, name)]
    if tracks := _structs_with(variables, utrack.FIELDS, "tracksFinal"):
        return [utrack.from_structs(tracks, name)]
    matrices = {key: value for key, value in variables.items() if isinstance(value, Matrix)}
    if channels := {key: matrices[key].read() for key in _CHANNELS if key in matrices}:
        return _ademscode(channels, name)
    candidates = {
        key: values
        for key, matrix in matrices.items()
        if not options.columns and len(matrix.shape) == 2
        if matrix.shape[1] > utrack.PER_FRAME and matrix.shape[1] % utrack.PER_FRAME == 0
        if utrack.is_matrix_form(values := matrix.read(), key)
    }
    chosen = _choose(candidates, "trackedFeatureInfo")
    return [utrack.from_matrix(candidates[chosen], name)] if chosen else []


def _structs_with(variables: Variables, fields: Iterable[str], usual: str) -> Structs | None:
    candidates = {
        key: value
        for key, value in variables.items()
        if isinstance(value, Structs) and set(fields) <= set(value.fields)
    }
    return candidates.get(_choose(candidates, usual))


def _choose(names: Iterable[str], usual: str) -> str:
    names = list(names)
    if usual in names:
        return usual
    if len(names) > 1:
        raise BardError(f"{_listed(names)} could each be the tracks: save one to a file of its own")
    return names[0] if names else ""


def _listed(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:40]) for name in list(names)[:8]) or "no numbers"


def _plain_table(variables: Variables, options: Options) -> Floats:
    tables = {
        key: value
        for key, value in variables.items()
        if isinstance(value, Matrix) and len(value.shape) == 2 and value.shape[0] > 1
    }
    if not (options.columns and tables):
        raise BardError(
            f"it holds {_listed(variables)}, but no tracks of Spot-On (trackedPar), u-track "
            "(tracksFinal) or ADEMScode (SpotsCh1): for a matrix with a row for each point, "
            'say which is which with columns, as in {"x": 0, "y": 1}'
        )
    return tables[_choose(tables, "")].read()


def _spot_on(tracks: Structs, name: str) -> Points:
    timed = "TimeStamp" in tracks.fields
    places, frames, *stamps = tracks.read(["xy", "Frame", *["TimeStamp"] * timed])
    lengths = [frame.size for frame in frames]
    for number, (place, length) in enumerate(zip(places, lengths, strict=True), start=1):
        if (len(place) if place.size else 0) != length or (length and place.ndim != 2):
            raise ValueError(f"track {number} does not have a row of xy for each frame")
    if not sum(lengths):
        raise BardError("its list of tracks is empty: export the tracks again")
    numbers = dict(zip(AXES, np.concatenate([p for p in places if p.size]).T, strict=False))
    numbers["frame"] = whole_frames(np.concatenate(frames, axis=None), "Frame")
    if timed and [stamp.size for stamp in stamps[0]] == lengths:
        numbers["t"] = np.concatenate(stamps[0], axis=None)
    track, ids = np.repeat(np.arange(len(lengths)), lengths), np.arange(1, len(lengths) + 1)
    time = TimeLabel(SECOND, default_seconds=True)
    return Points(name, track, ids, numbers, {"x": MICROMETRE}, time, format="Spot-On MAT")


def _ademscode(channels: dict[str, Floats], name: str) -> list[Points]:
    """One recording for each channel that has tracks."""
    recordings, unlinked = {}, 0
    for channel, spots in channels.items():
        if spots.size and (spots.ndim != 2 or spots.shape[1] < 10):
            raise ValueError(f"{channel} has the shape {spots.shape}, not 12 columns")
        if not spots.size or not (spots[:, 9] > 0).any():
            unlinked += len(spots) if spots.any() else 0
            continue
        track, ids = rank_ids(pd.Series(np.where(spots[:, 9] > 0, spots[:, 9], np.nan)))
        numbers = {"frame": whole_frames(spots[:, 8], channel), "x": spots[:, 0], "y": spots[:, 1]}
        recordings[channel] = Points(
            name, track, ids, numbers, {"x": PIXEL}, TimeLabel(FRAME), format="ADEMScode MAT"
        )
    if not recordings:
        raise BardError(f"it has {unlinked:,} spots, which are not linked: link them first")
    if len(recordings) > 1:
        return [replace(points, name=f"{name}: {key}") for key, points in recordings.items()]
    left_out = {"in a channel without tracks": unlinked} if unlinked else {}
    return [replace(points, left_out=left_out) for points in recordings.values()]
