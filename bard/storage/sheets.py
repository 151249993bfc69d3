"""Tables as CSV files that keep every digit and hold no formula, written a piece at a time."""

import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
from numpy.typing import NDArray

from bard.readers.files import CELL_START, FORMULA_AHEAD
from bard.storage.folders import PathLike, check_file, durable, encoded, staging
from bard.tracks import AXES, FILE_UNIT, Tracks

Columns = Mapping[str, NDArray[Any]]
"""A table without the cost of a DataFrame, which adds up over a thousand files."""

_CELLS_PER_CHUNK = 200_000
_FORMULA = re.compile(CELL_START + FORMULA_AHEAD)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LARGEST = orjson.dumps(float(np.finfo(float).max))
# Excel needs it to read UTF-8; some other programs trip over it.
_BYTE_ORDER_MARK = "\ufeff".encode()


def save_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write one CSV file, in place of any that is there."""
    path = Path(path).expanduser()
    check_file(path)
    with staging(path.parent) as stage:
        columns = columns_of(table)
        write_csv(stage / path.name, list(columns), [columns])


def columns_of(table: pd.DataFrame) -> dict[str, NDArray[Any]]:
    return {str(name): column.to_numpy() for name, column in table.items()}


def labelled_positions(tracks: Tracks) -> pd.DataFrame:
    """Every point, under headings from which `load` reads the units."""
    table = tracks.to_frame()
    return table.set_axis(with_units(table, tracks.length_unit, tracks.time_unit), axis=1)


def with_units(names: Iterable[Any], length_unit: str, time_unit: str) -> list[str]:
    lengths = [*AXES, *(f"{axis}_err" for axis in AXES)]
    units = dict.fromkeys(lengths, length_unit) | {"t": time_unit}
    labels = {name: f"{name} [{unit}]" for name, unit in units.items() if unit != FILE_UNIT}
    return [labels.get(name, name) for name in names]


def write_csv(
    path: Path, names: Sequence[str], pieces: Iterable[Columns], headings: Sequence[str] = ()
) -> None:
    """A piece may lack columns. `to_csv` would take minutes over a million rows of a ranking."""
    header = b",".join(map(_cell, headings or names)) + b"\n"
    marked, is_ascii = not header.isascii(), True
    step = max(_CELLS_PER_CHUNK // len(names), 1)
    with durable(path) as stream:
        stream.write(_BYTE_ORDER_MARK * marked + header)
        for piece in pieces:
            nothing = np.full(len(piece[names[0]]), np.nan)
            for start in range(0, len(nothing), step):
                text = _rows([piece.get(name, nothing)[start : start + step] for name in names])
                is_ascii &= text.isascii()
                stream.write(text)
    if not (marked or is_ascii):
        unmarked = path.rename(path.with_suffix(".unmarked"))
        with unmarked.open("rb") as source, durable(path) as stream:
            stream.write(_BYTE_ORDER_MARK)
            shutil.copyfileobj(source, stream)
        unmarked.unlink()


def _rows(columns: list[NDArray[Any]]) -> bytes:
    blocks: list[list[bytes]] = []
    for dtype, run in groupby(columns, lambda column: column.dtype):
        if dtype.kind in "fiu":
            blocks.append(_numbers(np.column_stack(list(run))))
        else:
            blocks += map(_texts, run)
    return b"\n".join(map(b",".join, zip(*blocks, strict=True))) + b"\n"


def _numbers(values: NDArray[Any]) -> list[bytes]:
    # JSON has only `null` for both NaN and infinity, so infinity travels as the largest float.
    infinite = np.isinf(values).any()
    if values.dtype.kind == "f":
        values = np.nan_to_num(values.astype(float), nan=np.nan) if infinite else values
    text = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].translate(None, b"nul")
    return (text.replace(_LARGEST, b"inf") if infinite else text).split(b"],[")


def _texts(column: NDArray[Any]) -> list[bytes]:
    codes, distinct = pd.factorize(column)
    cells = [*map(_cell, distinct.tolist()), b""]  # the last serves missing values
    return np.array(cells, dtype=object)[codes].tolist()


def _cell(value: Any) -> bytes:
    text = str(value)
    if isinstance(value, str) and not _NUMBER.fullmatch(text):
        text = _FORMULA.sub("'", text)
        if re.search(r'[",;\t\r\n]', text):
            text = '"' + text.replace('"', '""') + '"'
    return encoded(text)
