"""Paths and folders become files with names, and each file goes to the reader of its format."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bard.errors import BardError
from bard.readers.delimited import read_delimited
from bard.readers.options import Options
from bard.readers.table import Table, read_table
from bard.tracks import Tracks

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".trc", ".trxyt")
RANKING, POSITIONS, SUMMARY = "ranking.csv", "positions.csv", "summary.json"

# bard's CSV files put an apostrophe where a spreadsheet could start a cell with a formula.
CELL_START, FORMULA_AHEAD = r"(?:^|(?<=[;\t\r\n]))", r"""(?=['"\s]*[-=+@])"""

_UNREAD_FORMATS = {
    b"MATLAB": "MAT files",
    b"\x89HDF": "HDF5 files",
    b"PK\x03\x04": "Excel workbooks and zip archives",
    b"\xd0\xcf\x11\xe0": "Excel workbooks",
    b"PAR1": "Parquet files",
    b"\x1f\x8b": "gzip files",
    b"\x93NUMPY": "NumPy files",
    b"II*\0": "TIFF movies",
    b"MM\0*": "TIFF movies",
}


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def input_files(source: Any) -> list[Path]:
    """The files that `load(source)` reads, each once; none for data in memory."""
    items = source if isinstance(source, list | tuple) else [source]
    if isinstance(source, set | frozenset):
        items = sorted(filter(is_path, source), key=str)
    files: dict[object, Path] = {}
    for item in filter(is_path, items):
        if not os.fspath(item):  # Path would make it the working folder
            raise BardError("the path is empty: name a file or a folder")
        try:
            for file in _expand(Path(item).expanduser()):
                status = file.stat()
                # Some network drives give every file the number 0.
                identity = (status.st_dev, status.st_ino) if status.st_ino else file.resolve()
                files.setdefault(identity, file)
        except BardError:
            raise
        except (OSError, ValueError, RuntimeError) as error:
            raise BardError(f"{item}: {_cannot_open(error)}") from error
    return list(files.values())


def _expand(path: Path) -> Iterable[Path]:
    if not path.is_dir():
        return [path]
    if path.suffix.lower() in (".geff", ".zarr"):
        raise BardError(f"{path}: GEFF folders cannot be read: export the tracks as CSV")
    tables = [
        file
        for file in sorted(path.iterdir())
        if file.suffix.lower() in TABLE_SUFFIXES
        and not file.name.startswith((".", "~$"))
        and file.name != RANKING
        and not (file.name == POSITIONS and written_by_bard(file))
        and not file.is_dir()
    ]
    if not tables:
        raise BardError(
            f"{path}: the folder has no track tables ({', '.join(TABLE_SUFFIXES)}): "
            "name the files or subfolders themselves"
        )
    return tables


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def written_by_bard(path: Path) -> bool:
    """Whether this is bard's summary, or a file that the summary beside it lists, unchanged."""
    summary = path.with_name(SUMMARY)
    if not (path.is_file() and summary.is_file()):
        return False
    try:
        record = json.loads(summary.read_bytes())
        is_ours = "bard_version" in record and isinstance(record["sha256"], dict)
        return is_ours and (path == summary or record["sha256"][path.name] == checksum(path))
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def recording_names(files: Sequence[Path]) -> list[str]:
    """Each file's name, with as many of its folders as it takes to tell equal names apart."""
    parts = [Path(os.path.normpath(file.absolute())).parts for file in files]
    names = [own[-1] for own in parts]
    for depth in range(2, max(map(len, parts), default=0) + 1):
        uses = Counter(names)
        names = [
            Path(*own[-depth:]).as_posix() if uses[name] > 1 else name
            for name, own in zip(names, parts, strict=True)
        ]
    return names


def read_file(path: Path, name: str, options: Options) -> list[Tracks]:
    """One Tracks for each recording in the file. The format is told from the content."""
    try:
        with path.open("rb", buffering=0) as stream:
            _refuse_unread_format(stream.read(8))  # before reading all of a movie
            stream.seek(0)
            table = read_delimited(stream.readall(), options)
    except OSError as error:
        raise BardError(_cannot_open(error)) from error
    return read_table(_without_formula_guards(table), name, options)


def _without_formula_guards(table: Table) -> Table:
    cells = dict(table.cells)
    for role in cells.keys() & {"file", "track_id"} if table.header.dialect.name == "bard" else ():
        values = cells[role].values
        if values.dtype == object and any("'" in str(text) for text in values.unique()):
            guard = re.compile(f"{CELL_START}'{FORMULA_AHEAD}")
            cells[role] = replace(cells[role], values=values.str.replace(guard, "", regex=True))
    return replace(table, cells=cells)


def _refuse_unread_format(first_bytes: bytes) -> None:
    for magic, files in _UNREAD_FORMATS.items():
        if first_bytes.startswith(magic):
            raise BardError(f"{files} cannot be read: export the tracks as CSV")


def _cannot_open(error: Exception) -> str:
    return f"cannot be opened ({getattr(error, 'strerror', None) or error}): check the path"
