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
from bard.readers.content import contents, is_zarr, kind_of
from bard.readers.delimited import read_delimited
from bard.readers.options import Options
from bard.readers.table import Table, read_table
from bard.readers.text import as_utf8
from bard.tracks import Tracks

TRACK_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".tab", ".dat", ".trc", ".trxyt"),
    *(".xml", ".mat", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".geff"),
)
"""What is taken from a folder, also with `.gz` after it."""
RANKING, POSITIONS, SUMMARY = "ranking.csv", "positions.csv", "summary.json"

# bard's CSV files put an apostrophe where a spreadsheet could start a cell with a formula.
CELL_START, FORMULA_AHEAD = r"(?:^|(?<=[;\t\r\n]))", r"""(?=['"\s]*[-=+@])"""


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def input_files(source: Any) -> list[Path]:
    """The files that `load(source)` reads, each once; none for data in memory."""
    items = source if isinstance(source, list | tuple) else [source]
    if isinstance(source, set | frozenset):
        items = sorted(filter(is_path, source), key=str)
    files = []
    for item in filter(is_path, items):
        if not os.fspath(item):  # Path would make it the working folder
            raise BardError("the path is empty: name a file or a folder")
        try:
            files += distinct(expand(Path(item).expanduser()))
        except BardError:
            raise
        except (OSError, ValueError, RuntimeError) as error:
            raise BardError(f"{item}: {_cannot_open(error)}") from error
    return distinct(files)


def distinct(paths: Iterable[Path]) -> list[Path]:
    """Each file once, whatever names and links lead to it."""
    files: dict[object, Path] = {}
    for path in paths:
        status = path.stat()
        # Some network drives give every file the number 0.
        files.setdefault((status.st_dev, status.st_ino) if status.st_ino else path.resolve(), path)
    return list(files.values())


def expand(path: Path) -> Iterable[Path]:
    if not path.is_dir() or is_zarr(path):
        return [path]
    outputs = _listed_outputs(path) | {RANKING}
    files = [
        file
        for file in sorted(path.iterdir())
        if not file.name.startswith((".", "~$")) and file.name not in outputs
        if file.name.lower().removesuffix(".gz").endswith(TRACK_SUFFIXES)
        if not file.is_dir() or is_zarr(file)
    ]
    if not files:
        raise BardError(
            f"{path}: the folder has no track files (tables, XML, MAT or GEFF): "
            "name the files, movies or subfolders themselves"
        )
    return files


def _listed_outputs(folder: Path) -> set[str]:
    """The files that a summary of bard's in this folder lists."""
    if not (folder / SUMMARY).is_file():
        return set()
    try:
        record = json.loads((folder / SUMMARY).read_bytes())
        return set(record["sha256"]) if "bard_version" in record else set()
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return set()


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
        if path.is_dir():
            from bard.readers.geff import read_geff

            return read_geff(path, name, options)
        data = contents(path)
    except OSError as error:
        raise BardError(_cannot_open(error)) from error
    # Each format's libraries are imported only when a file needs them.
    match kind_of(data[:128]):
        case "MAT":
            from bard.readers.matlab import read_mat

            return read_mat(data[:], name, options)
        case "workbook":
            from bard.readers.workbook import read_workbook

            return read_workbook(data[:], name, options)
        case "Parquet":
            from bard.readers.parquet import read_parquet

            table = read_parquet(data[:], options)
        case _:
            data = as_utf8(data)
            if re.match(rb"\s*<(\?xml|!|[A-Za-z][\w:.-]*(\s+[\w:.-]+\s*=|\s*/?>\s*(<|$)))", data):
                from bard.readers.markup import read_xml

                return read_xml(data, name, options)
            table = _without_formula_guards(read_delimited(data, options))
    return read_table(table, name, options)


def _without_formula_guards(table: Table) -> Table:
    cells = dict(table.cells)
    for role in cells.keys() & {"file", "track_id"} if table.header.dialect.name == "bard" else ():
        values = cells[role].values
        if values.dtype == object and any("'" in str(text) for text in values.unique()):
            guard = re.compile(f"{CELL_START}'{FORMULA_AHEAD}")
            cells[role] = replace(cells[role], values=values.str.replace(guard, "", regex=True))
    return replace(table, cells=cells)


def _cannot_open(error: Exception) -> str:
    return f"cannot be opened ({getattr(error, 'strerror', None) or error}): check the path"
