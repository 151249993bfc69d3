"""Files of ready-made MSD curves, as the table that `analyze` takes."""

import io
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bard.errors import BardError
from bard.readers.files import recording_names
from bard.readers.layout import SEPARATORS, split_cells
from bard.readers.options import Options
from bard.readers.text import decode
from bard.readers.units import LENGTH_UNITS, SECONDS_PER, length_scale, split_heading, unit_named
from bard.tracks import FILE_UNIT, FRAME, SECOND

_COLUMNS = {
    name.replace("_", ""): name
    for name in ("file", "track_id", "tau", "msd", "n_pairs", "msd_error")
}


def curve_separator(file: Path) -> str | None:
    """The separator with which the first line names tau and msd, if there is one."""
    if not file.is_file():
        return None
    with file.open("rb") as stream:
        start = stream.read(4096).replace(b"\0", b"").decode("ascii", errors="ignore")
    header = start.lstrip().replace("\r", "\n").partition("\n")[0]
    for separator in SEPARATORS:
        if {"tau", "msd"} <= {split_heading(cell)[0] for cell in split_cells(header, separator)}:
            return separator
    return None


def read_curves(files: Sequence[Path], options: Options) -> pd.DataFrame:
    """All files' curves in one table, with the units in its `attrs`."""
    tables: list[pd.DataFrame] = []
    for file, name in zip(files, recording_names(files), strict=True):
        try:
            table = _read(file, options)
        except (ValueError, TypeError) as error:
            raise BardError(f"{name}: {' '.join(str(error).split())}") from error
        if "file" not in table:
            table["file"] = name
        elif len(files) > 1:  # Two inputs may use the same name in their `file` columns.
            table["file"] = f"{name}: " + table["file"].astype(str)
        if tables and (table.attrs, set(table)) != (tables[0].attrs, set(tables[0])):
            raise BardError(f"{name} has other units or columns than {files[0]}: analyse it apart")
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _read(file: Path, options: Options) -> pd.DataFrame:
    if (separator := curve_separator(file)) is None:
        raise BardError("has no tau and msd columns: analyse tracks and MSD curves separately")
    text = decode(file.read_bytes())
    decimal = "," if separator == ";" and "," in text else "."
    cells = pd.read_csv(
        io.StringIO(text, newline=None), sep=separator, decimal=decimal, low_memory=False
    )
    table, labels = pd.DataFrame(), {}
    for heading in cells:
        bare, label = split_heading(str(heading))
        if name := _COLUMNS.get(bare):
            table[name], labels[name] = cells[heading], label
            if name not in ("file", "track_id"):
                table[name] = _numbers(cells[heading])
    if not {"tau", "msd"} <= labels.keys():
        raise BardError("the first line must name the columns tau and msd")
    table = table.dropna(how="all").assign(track_id=lambda rows: rows.get("track_id", 0))

    for name in labels.keys() & {"msd_error", "msd"}:
        label = labels[name] or labels["msd"]
        unit = options.length_unit or unit_named(label and label.rstrip("*^2"))
        factor, length = length_scale(unit if unit in LENGTH_UNITS else None, options.pixel_size)
        table[name] *= factor**2
        if name == "msd":
            table.attrs["length_unit"] = length
    factor, table.attrs["time_unit"] = _time_scale(table["tau"], labels["tau"], options)
    table["tau"] *= factor
    return table


def _numbers(cells: pd.Series) -> pd.Series:
    try:
        return pd.to_numeric(cells)
    except ValueError as error:
        raise BardError(f"column {cells.name} must hold only numbers ({error})") from error


def _time_scale(tau: "pd.Series[float]", label: str | None, options: Options) -> tuple[float, str]:
    unit, interval = unit_named(label), options.frame_interval
    if interval is None:
        if unit in SECONDS_PER:
            return SECONDS_PER[unit], SECOND
        return 1.0, FRAME if unit == FRAME else FILE_UNIT
    factor = SECONDS_PER.get(unit or "", 1.0)
    if unit != FRAME and abs(tau[tau > 0].min() * factor / interval - 1) < 0.01:
        return factor, SECOND
    if unit not in SECONDS_PER and (tau.dropna() % 1 == 0).all():
        return interval, SECOND
    raise BardError(
        "tau neither counts frames nor starts at frame_interval: leave that option out, "
        "and state the unit in the heading, as in `tau [s]`"
    )
