"""A result on disk, read a file at a time."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from bard.ensemble.population import Population
from bard.errors import BardError
from bard.models import Model, find_models
from bard.readers.files import SUMMARY
from bard.result import AnalysedFile, Result
from bard.storage import parts, records
from bard.storage.archive import Archive, reading
from bard.storage.folders import PARTS, PathLike
from bard.storage.parts import RANKING_TABLE, Entry, Kind
from bard.storage.sheets import Columns

FORMAT_VERSION = 1

_Out = TypeVar("_Out")


class Address(NamedTuple):
    part: str
    """Its name in the folder of parts."""
    place: int


@dataclass(frozen=True, eq=False, repr=False)
class Stored(Mapping[str, AnalysedFile]):
    """The files of a result, by name. Each is read when it is asked for, and is not kept."""

    folder: Path
    addresses: dict[str, Address]
    kind: Kind
    models: tuple[Model, ...]
    model_priors: Mapping[str, float]
    likelihood: str
    learned_priors: Population | None = None

    def __len__(self) -> int:
        return len(self.addresses)

    def __iter__(self) -> Iterator[str]:
        return iter(self.addresses)

    def __contains__(self, name: object) -> bool:
        return name in self.addresses

    def __getitem__(self, name: str) -> AnalysedFile:
        with self._opened(name) as (part, place):
            return parts.read_file(part, place, name, self.models, self.kind)

    def overlay(self, name: str) -> bytes | None:
        """For a movie, a PNG of its tracks over a frame."""
        with self._opened(name) as (part, place):
            return parts.read_overlay(part, place)

    def entry(self, name: str) -> Entry:
        with self._opened(name) as (part, place):
            own = [table for table in self.tables if parts.has_table(part, place, table)]
            tables = {table: parts.read_table(part, place, name, table) for table in own}
            file = parts.read_file(part, place, name, self.models, self.kind)
            findings, overlay = part.json(f"{place}/findings"), parts.read_overlay(part, place)
            return Entry(file, tables, findings, overlay)

    @contextmanager
    def _opened(self, name: str) -> Iterator[tuple[Archive, int]]:
        part, place = self.addresses[name]
        with parts.explaining_damage(self.path(part)), reading(self.path(part)) as archive:
            yield archive, place

    @cached_property
    def contents(self) -> list[parts.Contents]:
        """Of each part."""
        used = dict.fromkeys(address.part for address in self.addresses.values())
        return [parts.read_contents(self.path(part)) for part in used]

    @cached_property
    def tables(self) -> dict[str, list[str]]:
        """By table, the columns that any file has."""
        tables: dict[str, dict[str, None]] = {}
        for each in self.contents:
            for table, names in each.columns.items():
                tables.setdefault(table, {"file": None}).update(dict.fromkeys(names))
        return {table: list(names) for table, names in tables.items()}

    def path(self, part: str) -> Path:
        return self.folder / PARTS / part

    def each(self, read: Callable[[Archive, int, str], _Out]) -> Iterator[_Out]:
        """`read(part, place, name)` for each file in turn."""
        for part, names in groupby(self, lambda name: self.addresses[name].part):
            with parts.explaining_damage(self.path(part)), reading(self.path(part)) as archive:
                yield from (read(archive, self.addresses[name].place, name) for name in names)

    def rows(self, table: str = RANKING_TABLE) -> Iterator[Columns]:
        """In turn, the rows of each file that has this table."""

        def read(part: Archive, place: int, name: str) -> Columns | None:
            has_it = table == RANKING_TABLE or parts.has_table(part, place, table)
            return parts.read_table(part, place, name, table) if has_it else None

        return filter(None, self.each(read))

    def table(self, table: str = RANKING_TABLE) -> pd.DataFrame:
        """The rows of all files at once."""
        return joined(list(self.rows(table)))

    def result(self) -> Result:
        settings = (self.models, self.model_priors, self.likelihood)
        return Result(self.table(), *settings, *self.kind[:3], self, self.learned_priors)


def load_result(folder: PathLike, models: Model | Iterable[Model] | None = None) -> Result:
    """Open the results that `bard analyze` or `save_result` wrote to a folder.

    The table is read now. Tracks are read when they are needed, so the folder must stay in place.

    Args:
        models: Your own `Model` objects, whose curves cannot be stored. Only posteriors and
            further analyses need them.
    """
    return open_stored(folder, models)[0].result()


def open_stored(
    folder: PathLike, models: Model | Iterable[Model] | None = None
) -> tuple[Stored, dict[str, Any]]:
    """A folder's files, none of them read yet, and its summary."""
    folder, summary = Path(folder).expanduser().absolute(), read_summary(folder)
    if "comparison" in summary:
        raise BardError(f"{folder} holds a comparison: each condition's results are a folder in it")
    supplied = {model.name: model for model in find_models(models)} if models else {}
    with parts.explaining_damage(folder / SUMMARY):
        return _from_summary(folder, summary, supplied), summary


def read_summary(folder: PathLike) -> dict[str, Any]:
    path = Path(folder).expanduser() / SUMMARY
    if not path.is_file():
        raise BardError(f"{path.parent} is not a folder of finished results: it has no {SUMMARY}")
    with parts.explaining_damage(path):
        summary = json.loads(path.read_bytes())
        if (version := summary["format_version"]) != FORMAT_VERSION:
            raise BardError(
                f"{path.parent} is in format {version!r}, and this bard reads format "
                f"{FORMAT_VERSION}: upgrade bard"
            )
    return summary


def _from_summary(folder: Path, summary: Any, supplied: Mapping[str, Model]) -> Stored:
    addresses = {
        name: Address(file["part"], file["place"]) for name, file in summary["files"].items()
    }
    if not addresses or not all(parts.PART_NAME.fullmatch(part) for part, _ in addresses.values()):
        raise ValueError("it does not name its parts")
    settings, units = summary["settings"], summary["units"]
    return Stored(
        folder,
        addresses,
        Kind(settings["dim"], units["length"], units["time"], summary["has_tracks"]),
        tuple(records.to_model(name, own, supplied) for name, own in summary["models"].items()),
        summary["model_priors"],
        settings["likelihood"],
        Population.from_dict(summary["population"]) if summary["priors"]["learned"] else None,
    )


def joined(pieces: list[Columns]) -> pd.DataFrame:
    names = dict.fromkeys(name for piece in pieces for name in piece)
    return pd.DataFrame({name: _joined(pieces, name) for name in names}, copy=False)


def _joined(pieces: list[Columns], name: str) -> Any:
    arrays = [p[name] if name in p else np.full(len(p["file"]), np.nan) for p in pieces]
    # Whole numbers beside fractions would otherwise lose digits, or turn into them.
    alike = len({array.dtype for array in arrays}) == 1
    return np.concatenate(arrays, dtype=None if alike else object)
