"""Results and tracks as files: written whole or not at all, and never over a user's own."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
import pandas as pd

from bard.errors import BardError
from bard.readers.files import (
    CELL_START,
    FORMULA_AHEAD,
    POSITIONS,
    RANKING,
    SUMMARY,
    checksum,
    written_by_bard,
)
from bard.tracks import AXES, FILE_UNIT, Tracks

if TYPE_CHECKING:
    from bard.result import AnalysedFile, Result

FORMAT_VERSION = 1
OUTPUTS = (RANKING, POSITIONS, SUMMARY)

_CELLS_PER_CHUNK = 200_000
_FORMULA = re.compile(CELL_START + FORMULA_AHEAD)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LARGEST = orjson.dumps(float(np.finfo(float).max))

_PathLike = str | os.PathLike[str]


def save(
    result: "Result",
    folder: _PathLike,
    tracks: Tracks | None,
    settings: Mapping[str, Any] | None = None,
) -> list[Path]:
    """Write ranking.csv, positions.csv and summary.json, and return their paths.

    Earlier results in `folder` are replaced, unless writing fails. Any other file of the same name
    raises `BardError`.

    Args:
        tracks: The tracks that were analysed, or None for ready-made MSD curves.
        settings: Anything else that summary.json should record of how the analysis was run.
    """
    folder = Path(folder).expanduser()
    check_folder(folder)
    tables = {RANKING: result.table}
    if tracks is not None:
        tables[POSITIONS] = labelled_positions(tracks)
    with _staging(folder, OUTPUTS) as stage:
        for name, table in tables.items():
            _write_csv(table, stage / name)
        record = summary(result, settings)
        record["sha256"] = {name: checksum(stage / name) for name in tables}
        text = json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False, default=str)
        (stage / SUMMARY).write_bytes(_encoded(text + "\n"))
    return [folder / name for name in (*tables, SUMMARY)]


def save_table(table: pd.DataFrame, path: _PathLike) -> None:
    """Write one CSV file, in place of any that is there."""
    path = Path(path).expanduser()
    check_file(path)
    with _staging(path.parent, [path.name]) as stage:
        _write_csv(table, stage / path.name)


def labelled_positions(tracks: Tracks) -> pd.DataFrame:
    """Every point, under headings from which `load` reads the units."""
    lengths = [*AXES, *(f"{axis}_err" for axis in AXES)]
    units = dict.fromkeys(lengths, tracks.length_unit) | {"t": tracks.time_unit}
    labels = {name: f"{name} [{unit}]" for name, unit in units.items() if unit != FILE_UNIT}
    return tracks.to_frame().rename(columns=labels)


def summary(result: "Result", settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """What summary.json says of a result."""
    from bard.evidence.describe import SYMBOLS  # Needs numba, which writing tracks does not.

    table = result.table
    ranked = table["verdict"].notna()
    used = {"models": list(result.model_priors), "likelihood": result.likelihood, "dim": result.dim}
    return {
        "format_version": FORMAT_VERSION,
        "bard_version": version("bard-spt"),
        "settings": {**(settings or {}), **used},
        "units": result.units,
        "counts": {
            "files": len(result.files),
            "tracks": len(table),
            "points": int(table["n_points"].sum()),
            "ranked": int(ranked.sum()),
            "not_ranked": table["status"][~ranked].value_counts().to_dict(),
            "verdict": table["verdict"].value_counts().to_dict(),
            "best_model": table["best_model"].value_counts().to_dict(),
        },
        "model_priors": dict(result.model_priors),
        "priors": {"symbols": SYMBOLS, "by_file": result.priors},
        "files": {name: _file_summary(file) for name, file in result.files.items()},
    }


def _file_summary(file: "AnalysedFile") -> dict[str, Any]:
    camera = file.camera
    return {
        "tracks": len(file.track_id),
        "frame_interval": file.recording.frame_interval,
        "camera": {
            "exposure": {"value": camera.exposure, "source": camera.exposure_source},
            "localization_error": {
                "value": camera.localization_error,
                "source": camera.sigma_source,
            },
            "axial_ratio": {"value": camera.axial_ratio, "source": camera.axial_source},
        },
        "notes": list(file.recording.notes),
    }


def check_folder(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that cannot take results, or where they would replace the wrong file."""
    _check_writable(folder)
    with _explaining(folder):
        present = [folder / name for name in OUTPUTS if os.path.lexists(folder / name)]
        for source in inputs:
            for target in present:
                if target.exists() and target.samefile(source):
                    raise BardError(f"{target} is an input: choose another folder for the results")
        for target in present:
            if target.is_symlink() or not written_by_bard(target):
                raise BardError(
                    f"{target} was not written by bard, or has changed since: move it, "
                    "or choose another folder for the results"
                )


def check_file(path: Path) -> None:
    """Refuse a path where no ordinary file can go."""
    _check_writable(path.parent)
    with _explaining(path):
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise BardError(f"{path} is a folder, a link or a device: name an ordinary file")


def _check_writable(folder: Path) -> None:
    with _explaining(folder):
        nearest = next(
            path for path in (folder, *folder.absolute().parents) if os.path.lexists(path)
        )
        if not folder.is_dir() and not nearest.is_dir():
            raise BardError(f"{nearest} is not a folder: choose another place to write to")
        TemporaryDirectory(prefix=".bard-", dir=nearest).cleanup()


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BardError(f"cannot write to {path} ({error.strerror or error})") from error


@contextmanager
def _staging(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """A place to write files, which then take the place of all `names` in `folder`, or of none."""
    with _explaining(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".bard-", dir=folder) as temporary:
            new, old = Path(temporary, "new"), Path(temporary, "old")
            new.mkdir()
            old.mkdir()
            yield new
            moves = [(folder / name, old / name) for name in names]
            moves += [(new / name, folder / name) for name in names]
            _move_all([(source, target) for source, target in moves if source.exists()])


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    """Floats keep every digit. `to_csv` would take minutes over a million rows of a ranking."""
    header = b",".join(map(_cell, table.columns))
    blocks: list[Any] = []
    is_ascii = header.isascii()
    for are_floats, run in groupby(table.columns, lambda name: table[name].dtype.kind == "f"):
        if are_floats:
            blocks.append([table[name].to_numpy(np.float64) for name in run])
            continue
        for name in run:
            codes, distinct = pd.factorize(table[name])
            cells = [*map(_cell, distinct.tolist()), b""]  # the last serves missing values
            is_ascii &= all(map(bytes.isascii, cells))
            blocks.append(np.array(cells, dtype=object)[codes])
    with path.open("wb") as stream:
        # Excel needs the byte-order mark to read UTF-8; some other programs trip over it.
        stream.write((b"" if is_ascii else "\ufeff".encode()) + header + b"\n")
        step = max(_CELLS_PER_CHUNK // table.shape[1], 1)
        for start in range(0, len(table), step):
            rows = slice(start, start + step)
            parts = [_float_rows(b, rows) if isinstance(b, list) else b[rows] for b in blocks]
            stream.write(b"\n".join(map(b",".join, zip(*parts, strict=True))) + b"\n")
        stream.flush()
        os.fsync(stream.fileno())


def _float_rows(columns: list[np.ndarray], rows: slice) -> list[bytes]:
    values = np.column_stack([column[rows] for column in columns])
    # JSON has only `null` for both NaN and infinity, so infinity travels as the largest float.
    text = orjson.dumps(np.nan_to_num(values, nan=np.nan), option=orjson.OPT_SERIALIZE_NUMPY)
    text = text[2:-2].translate(None, b"nul")
    if np.isinf(values).any():
        text = text.replace(_LARGEST, b"inf")
    return text.split(b"],[")


def _cell(value: Any) -> bytes:
    text = str(value)
    if isinstance(value, str) and not _NUMBER.fullmatch(text):
        text = _FORMULA.sub("'", text)
        if re.search(r'[",;\t\r\n]', text):
            text = '"' + text.replace('"', '""') + '"'
    return _encoded(text)


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # A file's name can hold any bytes.
