"""The one table reader: columns with roles, from any container, become Tracks."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bard.errors import BardError
from bard.readers.cells import Cells, factorize, rank_ids
from bard.readers.header import Header, interpret_header
from bard.readers.limits import NoTracks
from bard.readers.options import Options
from bard.readers.points import Points, assemble, drop_flat_z
from bard.readers.timing import TimeLabel
from bard.readers.units import LENGTH_UNITS, unit_named
from bard.readers.vocabulary import PRECISIONS
from bard.tracks import AXES, FRAME, SECOND, Floats, Integers, Tracks


@dataclass(frozen=True)
class Table:
    header: Header
    cells: dict[str, Cells]
    """By role."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """The rows that could not be parsed, by reason."""
    stated: Mapping[str, float] = field(default_factory=dict)
    """The pixel_size and frame_interval that stand above the header."""

    @classmethod
    def of(
        cls,
        header: Header,
        column_at: Callable[[int], "pd.Series[Any]"],
        locate: Callable[[int], str],
        decimal: str = ".",
    ) -> "Table":
        cells = {
            role: Cells(column_at(column.position), column, locate, decimal)
            for role, column in header.columns.items()
        }
        return cls(header, cells)


def read_dataframe(frame: pd.DataFrame, name: str, options: Options) -> list[Tracks]:
    # trackpy keeps `frame` both as the index and as a column.
    headings = list(frame.columns)
    levels = [i for i, level in enumerate(frame.index.names) if level and level not in headings]

    def column_at(position: int) -> "pd.Series[Any]":
        if position < frame.shape[1]:
            return frame.iloc[:, position]
        return pd.Series(frame.index.get_level_values(levels[position - frame.shape[1]]))

    headings += [str(frame.index.names[level]) for level in levels]
    header = interpret_header([str(heading) for heading in headings], options)
    return read_table(Table.of(header, column_at, "row {}".format), name, options)


def read_table(table: Table, name: str, options: Options) -> list[Tracks]:
    """One Tracks for each recording in the table."""
    if table.cells["x"].values.empty:
        raise NoTracks("the table has no rows: export the tracks again")
    numbers, units = _numbers(table), _units(table)
    options, stated_notes = _with_stated(table.stated, options)
    notes = [*table.header.notes, *stated_notes, *drop_flat_z(numbers)]
    time = _time_label(table, numbers, units)
    kind = f"{table.header.dialect.name} table"
    columns = {role: c.heading or str(c.position) for role, c in table.header.columns.items()}
    parts: list[Tracks] = []
    for file, rows in _recordings(table, numbers):
        own = {role: values[rows] for role, values in numbers.items()}
        track, ids, id_notes = _track_of_each_row(table, rows, own)
        points = Points(file or name, track, ids, own, units, time, (*notes, *id_notes), kind)
        left_out = {} if parts else table.left_out
        parts.append(assemble(replace(points, columns=columns, left_out=left_out), options))
    return parts


def _with_stated(stated: Mapping[str, float], options: Options) -> tuple[Options, list[str]]:
    """The file's calibration, where the user gives none."""
    notes = []
    if "pixel_size" in stated and not (options.pixel_size or options.length_unit):
        options = replace(options, pixel_size=stated["pixel_size"])
        notes.append(f"The file states a pixel size of {options.pixel_size:g} µm.")
    if "frame_interval" in stated and not options.frame_interval:
        options = replace(options, frame_interval=stated["frame_interval"])
        notes.append(f"The file states a frame interval of {options.frame_interval:g} s.")
    return options, notes


def _numbers(table: Table) -> dict[str, Floats]:
    numbers = {}
    for role, cells in table.cells.items():
        if role == "frame":
            numbers[role] = cells.frames()
        elif role == "t" and (seconds := cells.seconds()) is not None:
            numbers[role] = seconds
        elif role in ("t", *AXES, *PRECISIONS):
            numbers[role] = cells.numbers()
    for role, substitute in ("t", "frame"), ("frame", "t"):
        if role in numbers and substitute in numbers and np.isnan(numbers[role]).all():
            del numbers[role]
    return numbers


def _units(table: Table) -> dict[str, str]:
    units = dict(table.header.units)
    if "t" in table.cells and table.cells["t"].values.dtype.kind in "mM":
        units["t"] = SECOND
    if "unit" in table.cells and "x" not in units:
        stated = {unit_named(str(label)) for label in factorize(table.cells["unit"].values)[1]}
        lengths = [unit for unit in LENGTH_UNITS if unit in stated]
        if len(lengths) > 1:
            raise BardError(f"the rows mix {' and '.join(lengths)}: save one file for each unit")
        if lengths:
            units["x"] = lengths[0]
    return units


def _time_label(table: Table, numbers: dict[str, Floats], units: dict[str, str]) -> TimeLabel:
    if "t" not in numbers:
        return TimeLabel(FRAME)
    column, dialect = table.header.columns["t"], table.header.dialect
    label = TimeLabel(
        units.get("t"),
        default_seconds=not column.chosen and (dialect.default_seconds or column.label == "sec"),
        leads=dialect.t_leads or column.chosen,
    )
    # Judged on the whole table, so that its recordings end in the same unit.
    if label.unit is None and "frame" in numbers and np.array_equal(numbers["t"], numbers["frame"]):
        return replace(label, unit=FRAME)
    return label


def _recordings(
    table: Table, numbers: dict[str, Floats]
) -> Iterator[tuple[str | None, slice | Integers]]:
    """The name and rows of each recording; None names the table itself."""
    if "file" not in table.cells:
        yield None, slice(None)
        return
    codes, distinct = factorize(table.cells["file"].values)
    names = [str(name) for name in distinct]
    if (unnamed := codes < 0).any():
        codes = np.where(unnamed, len(names), codes)
        names.append("")
    if len(names) == 1:
        yield names[0], slice(None)
        return
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    time = numbers.get("t", numbers.get("frame"))
    if time is not None and all(time[own].min() == time[own].max() for own in rows):
        yield None, slice(None)  # the column names the image of each frame
        return
    # `to_frame` writes file after file, forwards in time; other row orders carry no meaning.
    forwards = time is None or np.sign(np.diff(np.nan_to_num(time))).sum() > 0
    as_written = forwards and (codes[1:] >= codes[:-1]).all()
    for code in range(len(names)) if as_written else np.argsort(names):
        yield names[code], rows[code]


def _track_of_each_row(
    table: Table, rows: slice | Integers, numbers: dict[str, Floats]
) -> tuple[Integers, Any, list[str]]:
    n_rows = len(numbers["x"])
    if cells := table.cells.get("track_id"):
        track, ids = rank_ids(cells.values.iloc[rows], cells.decimal)
        for unlinked in np.flatnonzero(ids == table.header.dialect.untracked_id):
            track = np.where(track == unlinked, -1, track)
        numbers_spots = cells.column.name == "id" and not cells.column.chosen and len(ids) == n_rows
        if not numbers_spots:
            return track, ids, []
    times = pd.DataFrame({role: numbers[role] for role in ("frame", "t") if role in numbers})
    if times.dropna().duplicated().any():
        raise NoTracks(
            "there is no track column and times repeat, so the spots are not linked: link them "
            'first, or name the column with columns={"track_id": ...}'
        )
    only_id = np.zeros(1, dtype=np.int64)
    return np.zeros(n_rows, np.int64), only_id, ["With no track column, all rows are one track."]
