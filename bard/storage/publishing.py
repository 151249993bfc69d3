"""From parts to a folder of results: the CSV files and the summary, a file at a time."""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bard.readers.files import POSITIONS, RANKING, SUMMARY, checksum, written_by_bard
from bard.result import Result
from bard.storage import parts
from bard.storage.archive import Archive, plain
from bard.storage.folders import PARTS, PathLike, check_folder, durable, encoded, staging
from bard.storage.overview import Overview
from bard.storage.parts import RANKING_TABLE, Kind
from bard.storage.sheets import Columns, with_units, write_csv
from bard.storage.stored import Address, Stored
from bard.tracks import AXES, Recording


@dataclass
class Draft:
    """Results that are about to take the place of the earlier ones."""

    stage: Path
    """Any further file that is written here is published with them."""
    overview: Overview
    summary: dict[str, Any]
    """Becomes summary.json."""
    written: list[Path] = field(default_factory=list)
    """Once they are published, their paths."""


def save_result(
    result: Result, folder: PathLike, settings: Mapping[str, Any] | None = None
) -> list[Path]:
    """Write a result as `bard analyze` does, for `load_result` to open. Returns the files' paths.

    Earlier results in `folder` are replaced, unless writing fails. Any other file of the same name
    raises `BardError`.

    Args:
        settings: Anything else that summary.json should record of how the analysis was run.
    """
    folder = Path(folder).expanduser()
    check_folder(folder)
    has_tracks = next(iter(result.files.values())).steps is not None
    kind = Kind(result.dim, result.length_unit, result.time_unit, has_tracks)
    part = f"{secrets.token_hex(16)}.zip"
    addresses = {name: Address(part, place) for place, name in enumerate(result.files)}
    stored = Stored(folder, addresses, kind, result.models, result.model_priors, result.likelihood)
    try:
        parts.write_part(stored.path(part), kind, parts.by_file(result))
        with publishing(stored, settings or {}) as draft:
            pass
    except BaseException:
        stored.path(part).unlink(missing_ok=True)
        raise
    if isinstance(result.files, Stored) and result.files.folder.resolve() == folder.resolve():
        result.files.addresses.update(addresses)  # The parts that it was loaded from are gone.
    return draft.written


@contextmanager
def publishing(stored: Stored, settings: Mapping[str, Any]) -> Iterator[Draft]:
    """Write each table as NAME.csv, the positions and the summary; then drop all other parts."""
    folder, overview = stored.folder, Overview(stored)
    used = dict.fromkeys(address.part for address in stored.addresses.values())
    columns, has_precision = _columns(parts.read_contents(stored.path(part)) for part in used)
    with staging(folder, _earlier_results(folder)) as stage:
        for table, names in columns.items():
            pieces = overview.gather() if table == RANKING_TABLE else stored.rows(table)
            write_csv(stage / f"{table}.csv", names, pieces)
        if stored.kind.has_tracks:
            _write_positions(stage / POSITIONS, stored, has_precision)
        draft = Draft(stage, overview, overview.record(dict(settings)))
        yield draft
        names = sorted((path.name for path in stage.iterdir()), key=lambda n: (n != RANKING, n))
        summary = draft.summary | {"sha256": {name: checksum(stage / name) for name in names}}
        text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False, default=plain)
        with durable(stage / SUMMARY) as stream:
            stream.write(encoded(text + "\n"))
        check_folder(folder, names=[*names, SUMMARY])
    draft.written += [folder / name for name in (*names, SUMMARY)]
    for path in (folder / PARTS).iterdir():
        is_ours = parts.PART_NAME.fullmatch(path.name) or parts.UNFINISHED_NAME.fullmatch(path.name)
        if is_ours and path.name not in used:
            with suppress(OSError):  # The results are whole without this.
                path.unlink()


def _earlier_results(folder: Path) -> list[str]:
    """Those that are unchanged, so that none outlives the summary that lists it."""
    if not written_by_bard(folder / SUMMARY):
        return []
    listed = json.loads((folder / SUMMARY).read_bytes())["sha256"]
    return [path.name for path in folder.iterdir() if path.name in listed and written_by_bard(path)]


def _columns(contents: Iterable[parts.Contents]) -> tuple[dict[str, list[str]], bool]:
    """By table, the columns of any part; and whether any has a precision for its points."""
    tables: dict[str, dict[str, None]] = {}
    has_precision = False
    for each in contents:
        has_precision |= each.has_precision
        for table, names in each.columns.items():
            tables.setdefault(table, {"file": None}).update(dict.fromkeys(names))
    return {table: list(names) for table, names in tables.items()}, has_precision


def _write_positions(path: Path, stored: Stored, has_precision: bool) -> None:
    def points(part: Archive, place: int, name: str) -> Columns:
        return parts.read_tracks(part, place, Recording(name), kind).to_columns()

    kind, axes = stored.kind, AXES[: stored.kind.dim]
    names = ["file", "track_id", "frame", "t", *axes]
    names += [f"{axis}_err" for axis in axes if has_precision]
    write_csv(path, names, stored.each(points), with_units(names, kind.length_unit, kind.time_unit))
