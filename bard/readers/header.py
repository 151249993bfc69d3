"""Which column plays which role, and in what unit."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bard.errors import BardError
from bard.readers.limits import NoTracks
from bard.readers.options import Options
from bard.readers.units import MICROMETRES_PER, SECONDS_PER, fold, split_heading, unit_named
from bard.readers.vocabulary import NAMES, PRECISIONS, Dialect, dialect_of, units_for


@dataclass(frozen=True)
class Column:
    position: int
    heading: str
    name: str
    label: str | None
    """The unit as the file spells it."""
    chosen: bool = False
    """Whether the user named it in `columns`."""

    def __str__(self) -> str:
        return f"column {self.heading!r}" if self.heading else f"column {self.position}"


@dataclass(frozen=True)
class Header:
    columns: dict[str, Column]
    """By role."""
    units: dict[str, str]
    """By role, where known."""
    dialect: Dialect
    notes: tuple[str, ...]


def interpret_header(
    headings: Sequence[str], options: Options, first_lines: Sequence[str] = ()
) -> Header:
    """Give roles to the columns: first as the user says, then by name."""
    every = [Column(i, text.strip(), *split_heading(text)) for i, text in enumerate(headings)]
    names = {column.name for column in every if not _is_row_number(column)}
    dialect = dialect_of(names)
    columns = _chosen_columns(every, options)
    for role in NAMES:
        if role not in options.columns:
            taken = {column.position for column in columns.values()}
            free = [column for column in every if column.position not in taken]
            if found := _column_by_name(role, free, dialect):
                columns[role] = found
    for axis, needed in ("x", "x"), ("y", "x"), ("z", "y"):
        if needed not in columns and (axis == "x" or axis in columns):
            shown = " / ".join(repr(_shortened(line)) for line in first_lines)
            raise NoTracks(
                f"no {needed} column {_among(every)}{shown and f' (it begins {shown})'}: "
                f"say which is which with columns, as in {_example(every, columns)}"
            )
    notes = _drop_spot_width(columns, names)
    units = {}
    for role, column in columns.items():
        label = options.column_units.get(role) or column.label or dialect.units.get(column.name)
        if (unit := unit_named(label)) is not None and unit in units_for(role):
            units[role] = unit
        elif column.label and units_for(role):
            notes.append(f"The unit of {column} is not one that bard knows, and was ignored.")
    return Header(columns, units, dialect, tuple(notes))


def _is_row_number(column: Column) -> bool:
    return not column.name or column.name.startswith("unnamed")


def _among(every: list[Column]) -> str:
    headings = [repr(column.heading[:30]) for column in every if column.heading]
    if not headings:
        return f"among {len(every)} columns without a header"
    return "among " + ", ".join(headings[:12]) + (", ..." if len(headings) > 12 else "")


def _shortened(line: str) -> str:
    line = " ".join(line.split())
    return line if len(line) <= 70 else line[:67] + "..."


def _example(every: list[Column], found: dict[str, Column]) -> str:
    """A value of `columns` that has the right form for this table. Its order is only a guess."""
    taken = {column.position for column in found.values()}
    free = [column.position for column in every if column.position not in taken]
    known = {*found, *(["frame"] if "t" in found else [])}
    roles = [role for role in ("x", "y", "frame", "track_id") if role not in known][: len(free)]
    roles.sort(key=list(NAMES).index)
    return json.dumps(dict(zip(roles, free, strict=False)) or {"x": 0})


def _chosen_columns(every: list[Column], options: Options) -> dict[str, Column]:
    roles: dict[int, str] = {}
    for role, key in options.columns.items():
        if key is None:
            continue
        column = _column_by_key(key, every)
        if column is None:
            raise NoTracks(
                f"no column {key!r} for {role} {_among(every)}: "
                f"give columns a name or a position from 0 to {len(every) - 1}"
            )
        other = roles.get(column.position)
        if other is not None and not {role, other} <= set(PRECISIONS):
            raise BardError(f"columns gives {column} to both {other} and {role}: keep one")
        roles[column.position] = role
    return {
        role: replace(column, chosen=True)
        for role, key in options.columns.items()
        if key is not None and (column := _column_by_key(key, every))
    }


def _column_by_key(key: str | int, every: list[Column]) -> Column | None:
    if isinstance(key, str):
        name, label = split_heading(key)
        matches = (
            [column for column in every if column.heading == key]
            or [column for column in every if fold(column.heading) == fold(key)]
            or [c for c in every if name and c.name == name and label in (None, c.label)]
        )
        if matches or not key.isdecimal():
            return _only(matches)
    return every[int(key)] if int(key) < len(every) else None


def _column_by_name(role: str, free: list[Column], dialect: Dialect) -> Column | None:
    unusual = [c for c in free if c.label is None and dialect.roles.get(c.name) == role]
    for name in NAMES[role]:
        if matches := [column for column in free if column.name == name]:
            if role == "frame":
                return matches[-1]  # trackpy saves it twice: as the index, then as a column
            physical = [c for c in matches if unit_named(c.label) in MICROMETRES_PER | SECONDS_PER]
            verbatim = [column for column in matches if column.heading == name]
            return _only(physical[:1] or verbatim or matches)
    return _only(unusual)


def _only(matches: list[Column]) -> Column | None:
    if len(matches) > 1:
        raise BardError(
            f"columns {matches[0].position} and {matches[1].position} are both called "
            f"{matches[0].heading!r}: pick one by its position with columns"
        )
    return matches[0] if matches else None


def _drop_spot_width(columns: dict[str, Column], names: set[str]) -> list[str]:
    """Spot fitters call the width of a spot `sigma`; their tables have photometry beside it."""
    sigma = columns.get("precision")
    if sigma is None or sigma.name != "sigma" or sigma.chosen:
        return []
    if names <= {column.name for column in columns.values()}:
        return []
    del columns["precision"]
    return [
        f"Ignored {sigma}, which is often a spot's width; if it is the localisation error, "
        f'pass columns={{"precision": "{sigma.heading}"}}.'
    ]
