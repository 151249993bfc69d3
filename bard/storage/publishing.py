"""From parts to a folder of results: the CSV files and the summary, a file at a time."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bard.readers.files import POSITIONS, RANKING, SUMMARY, checksum, written_by_bard
from bard.result import Result, check_result
from bard.storage import parts
from bard.storage.archive import Archive, plain
from bard.storage.folders import PARTS, PathLike, check_folder, durable, encoded, staging
from bard.storage.overview import Overview
from bard.storage.parts import RANKING_TABLE, Kind
from bard.storage.sheets import Columns, with_units, write_csv
from bard.storage.stored import FORMAT_VERSION, Address, Stored, read_summary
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
    check_result(result, "save_result")
    folder = Path(folder).expanduser()
    check_folder(folder)
    has_tracks = next(iter(result.files.values())).steps is not None
    kind = Kind(result.dim, result.length_unit, result.time_unit, has_tracks)
    part = parts.new_name()
    addresses = {name: Address(part, place) for place, name in enumerate(result.files)}
    method = (result.models, result.model_priors, result.likelihood, result.learned_priors)
    stored = Stored(folder, addresses, kind, *method)
    try:
        parts.write_part(stored.path(part), kind, _entries(result))
        with publishing(stored, settings or {}) as draft:
            pass
    except BaseException:
        stored.path(part).unlink(missing_ok=True)
        raise
    if isinstance(result.files, Stored) and result.files.folder.resolve() == folder.resolve():
        result.files.addresses.update(addresses)  # The parts that it was loaded from are gone.
    return draft.written


def _entries(result: Result) -> Iterator[parts.Entry]:
    """A result that was loaded keeps its other tables, findings and pictures."""
    for name, entry in zip(result.files, parts.by_file(result), strict=True):
        if isinstance(result.files, Stored):
            kept = result.files.entry(name)
            entry = kept._replace(tables={**kept.tables, **entry.tables})
        yield entry


@contextmanager
def publishing(
    stored: Stored, settings: Mapping[str, Any], keep: Iterable[str] = ()
) -> Iterator[Draft]:
    """Write each table as NAME.csv, the positions and the summary; then drop all other parts but
    those to `keep`."""
    folder, overview, summary = stored.folder, Overview(stored), dict[str, Any]()
    written: list[Path] = []
    with summarised(folder, summary, written) as stage:
        for table, names in stored.tables.items():
            pieces = overview.gather() if table == RANKING_TABLE else stored.rows(table)
            write_csv(stage / f"{table}.csv", names, pieces)
        if stored.kind.has_tracks:
            _write_positions(stage / POSITIONS, stored)
        summary |= overview.record(dict(settings))
        yield Draft(stage, overview, summary, written)
    used = {*keep, *(address.part for address in stored.addresses.values())}
    for path in (folder / PARTS).iterdir():
        is_ours = parts.PART_NAME.fullmatch(path.name) or parts.UNFINISHED_NAME.fullmatch(path.name)
        if is_ours and path.name not in used:
            with suppress(OSError):  # The results are whole without this.
                path.unlink()


@contextmanager
def summarised(folder: Path, summary: Mapping[str, Any], written: list[Path]) -> Iterator[Path]:
    """A place for files that, with the summary as it is by then, replace a folder's results."""
    with staging(folder, _earlier_results(folder)) as stage:
        yield stage
        names = _seal(folder, stage, summary, {})
    written += [folder / name for name in names]


@contextmanager
def amending(folder: Path) -> Iterator[Path]:
    """A place for files that join a folder's results, or replace some of them."""
    summary = read_summary(folder)
    with staging(folder) as stage:
        yield stage
        _seal(folder, stage, summary, summary.get("sha256", {}))


def _seal(
    folder: Path, stage: Path, summary: Mapping[str, Any], listed: Mapping[str, str]
) -> list[str]:
    """Write the summary, which lists the staged files as bard's own. Returns all their names."""
    names = sorted((path.name for path in stage.iterdir()), key=lambda n: (n != RANKING, n))
    sums = {**listed, **{name: checksum(stage / name) for name in names}}
    record = {"format_version": FORMAT_VERSION, "bard_version": version("bard-spt")}
    record |= {**summary, "sha256": sums}
    text = json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False, default=plain)
    with durable(stage / SUMMARY) as stream:
        stream.write(encoded(text + "\n"))
    check_folder(folder, names=[*names, SUMMARY])
    return [*names, SUMMARY]


def _earlier_results(folder: Path) -> list[str]:
    """Those that are unchanged, so that none outlives the summary that lists it."""
    if not written_by_bard(folder / SUMMARY):
        return []
    listed = json.loads((folder / SUMMARY).read_bytes())["sha256"]
    return [path.name for path in folder.iterdir() if path.name in listed and written_by_bard(path)]


def _write_positions(path: Path, stored: Stored) -> None:
    def points(part: Archive, place: int, name: str) -> Columns:
        return parts.read_tracks(part, place, Recording(name), kind).to_columns()

    kind, axes = stored.kind, AXES[: stored.kind.dim]
    names = ["file", "track_id", "frame", "t", *axes]
    if any(each.has_precision for each in stored.contents):
        names += [f"{axis}_err" for axis in axes]
    write_csv(path, names, stored.each(points), with_units(names, kind.length_unit, kind.time_unit))
