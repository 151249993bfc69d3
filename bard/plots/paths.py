"""Where tracks went: one track's path and time line, and the map of a file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bard.display import printable, words
from bard.display.palette import FAINT, INK, NOT_RANKED, colours
from bard.plots.chart import Axis, Chart, Mark, spread_out
from bard.result import Result
from bard.tracks import Floats, Integers, Tracks, gather_ranges

_MOST_MAP_POINTS, _FEW_TRACKS = 1_000_000, 500


@dataclass(slots=True)
class Stretch:
    """A segment of a track."""

    start_frame: int
    end_frame: int
    motion: str
    colour: str
    estimates: str
    after_jump: bool


class Paths(NamedTuple):
    """Some of a file's tracks in the plane of the map."""

    members: Integers
    points: Floats
    offsets: Integers
    is_thinned: bool


def stretches(result: Result, segments: pd.DataFrame) -> dict[Any, list[Stretch]]:
    """By track id, from one file's segments. A track that was left whole has none."""
    palette, found = colours(result.model_priors), defaultdict(list)
    models = {model.name: model for model in result.models}
    rows: list[Any] = segments[is_split(segments)].to_dict("records")
    for row in rows:
        motion, estimates = row["motion"] if row["motion"] in models else NOT_RANKED, []
        if model := models.get(motion):
            estimates = [
                words.estimate(row, model, each)[0]
                for each in words.parameters(model, result.length_unit, result.time_unit)
                if each.name != "sigma"
            ]
        found[row["track_id"]].append(
            Stretch(
                row["start_frame"],
                row["end_frame"],
                words.verdict(motion),
                palette[motion],
                ", ".join(estimates),
                row["began_by"] == "jump",
            )
        )
    return found


def is_split(segments: pd.DataFrame) -> "pd.Series[bool]":
    return segments[["began_by", "ended_by"]].isin(["change", "jump"]).any(axis=1)


def plane(tracks: Tracks) -> tuple[Axis, Axis]:
    """The axes of a map: y runs down, as in an image. With one axis, it is drawn against time."""
    x, y = (f"{axis} ({tracks.length_unit})" for axis in "xy")
    if tracks.dim == 1:
        return Axis(f"time ({tracks.time_unit})"), Axis(x)
    return Axis(x), Axis(y, reverse=True)


def _in_plane(tracks: Tracks, rows: Any) -> Floats:
    if tracks.dim == 1:
        return np.array([tracks.t[rows], tracks.positions[rows, 0]])
    return tracks.positions[rows, :2].T


def path_charts(
    tracks: Tracks, place: int, colour: str, segments: Sequence[Stretch], most_points: int
) -> tuple[Chart, Chart | None]:
    """The path and, where it adds something, the time line."""
    start, end = tracks.offsets[place : place + 2]
    rows = start + spread_out(end - start, most_points)
    if segments and len(rows) < end - start:
        ends = [frame for each in segments for frame in (each.start_frame, each.end_frame)]
        rows = np.union1d(rows, start + np.searchsorted(tracks.frame[start:end], ends))
    frames, (x, y) = tracks.frame[rows], map(_to_drawn_precision, _in_plane(tracks, rows))
    marks = [
        *_lines(x, y, frames, colour, segments),
        Mark("points", x[:1], y[:1], INK, 3.5, label="start"),
    ]
    note = f"{len(rows):,} of {end - start:,} points" * int(len(rows) < end - start)
    title = "Path, seen along z" if tracks.dim == 3 else "Path"
    path = Chart(title, *plane(tracks), marks, note, equal=tracks.dim > 1)
    if not segments and tracks.dim < 3:
        return path, None

    title, label, values = "Depth", "z", tracks.positions[rows, -1]
    if segments:
        title, label = "Segments in time", "from start"
        values = np.linalg.norm(tracks.positions[rows] - tracks.positions[start], axis=1)
    t, values = _to_drawn_precision(tracks.t[rows]), _to_drawn_precision(values)
    marks = [*_shading(t, values, frames, segments), *_lines(t, values, frames, colour, segments)]
    return path, Chart(
        title, Axis(f"time ({tracks.time_unit})"), Axis(f"{label} ({tracks.length_unit})"), marks
    )


def _to_drawn_precision(values: Floats) -> Floats:
    extent = values.max() - values.min()
    return values.round(3 - int(np.floor(np.log10(extent)))) if extent else values.copy()


def _spans(frames: Integers, segments: Sequence[Stretch]) -> Iterator[tuple[Stretch, int, int]]:
    for each in segments:
        first, last = np.searchsorted(frames, [each.start_frame, each.end_frame]).tolist()
        yield each, first, min(last, len(frames) - 1)


def _lines(
    x: Floats, y: Floats, frames: Integers, colour: str, segments: Sequence[Stretch]
) -> Iterator[Mark]:
    """Jumps belong to no segment, and stay faint."""
    yield Mark("line", x, y, FAINT if segments else colour, 1.3)
    for each, first, last in _spans(frames, segments):
        yield Mark(
            "line", x[first : last + 1], y[first : last + 1], each.colour, 1.7, label=each.motion
        )


def _shading(t: Floats, y: Floats, frames: Integers, segments: Sequence[Stretch]) -> Iterator[Mark]:
    top = [1.05 * float(y.max())]
    for each, first, last in _spans(frames, segments):
        yield Mark(
            "boxes", t[first : first + 1], [0], each.colour, 0, 0.14, x2=t[last : last + 1], y2=top
        )


def map_paths(tracks: Tracks, places: Integers, is_ranked: np.ndarray, most_points: int) -> Paths:
    """As many of the tracks at these places as fit, the ranked ones first; long ones thinned."""
    lengths = np.minimum(tracks.n_points, max(most_points // max(len(places), 1), 2000))
    chosen, room = [], most_points
    for group in places[is_ranked], places[~is_ranked]:
        if len(group) and room > 0:
            chosen.append(group[spread_out(len(group), max(int(room / lengths[group].mean()), 1))])
            room -= lengths[chosen[-1]].sum()
    members = np.sort(np.concatenate(chosen))
    kept, whole = lengths[members], tracks.n_points[members]
    steps, offsets = gather_ranges(np.zeros_like(kept), kept)
    strides = np.repeat((whole - 1) / np.maximum(kept - 1, 1), kept)
    rows = np.repeat(tracks.offsets[members], kept) + np.round(steps * strides).astype(int)
    return Paths(members, _in_plane(tracks, rows), offsets, bool((kept < whole).any()))


def map_note(paths: Paths, tracks: Tracks) -> str:
    notes = {
        f"{len(paths.members):,} of {len(tracks):,} tracks, evenly chosen": len(paths.members)
        < len(tracks),
        "long tracks are thinned": paths.is_thinned,
        "seen along z": tracks.dim == 3,
    }
    return "; ".join(note for note, holds in notes.items() if holds)


def map_chart(result: Result, tracks: Tracks, labels: "pd.Series[Any]") -> Chart:
    """`labels` is a column of the table, indexed by the tracks' places in their file."""
    paths = map_paths(tracks, labels.index.to_numpy(), labels.notna().to_numpy(), _MOST_MAP_POINTS)
    title = f"{printable(tracks.recordings[0].name)}, by {str(labels.name).replace('_', ' ')}"
    shown = labels.fillna(NOT_RANKED).reindex(paths.members).to_numpy()
    lengths, palette = np.diff(paths.offsets), colours(result.model_priors)
    broken = np.insert(paths.points, paths.offsets[1:], np.nan, axis=1)
    chart = Chart(title, *plane(tracks), note=map_note(paths, tracks), equal=tracks.dim > 1)
    has_dot = (lengths == 1) | (len(lengths) < _FEW_TRACKS)  # Or an immobile one would not show.
    for name, colour in reversed(palette.items()):  # The models end up on top.
        own = shown == name
        if (dots := paths.offsets[:-1][own & has_dot]).size:
            x, y = paths.points[:, dots]
            chart.marks.append(Mark("points", x, y, colour, 1.5 if has_dot.all() else 0.8))
        if own.any():
            x, y = broken[:, np.repeat(own, lengths + 1)]
            chart.marks.append(Mark("line", x, y, colour, 1.0, label=words.verdict(name)))
    return chart
