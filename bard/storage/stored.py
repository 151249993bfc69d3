"""A result on disk, read a file at a time."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from bard.errors import BardError
from bard.models import Model, find_models
from bard.readers.files import SUMMARY
from bard.result import AnalysedFile, Result
from bard.storage import parts, records
from bard.storage.archive import Archive
from bard.storage.folders import PARTS, PathLike
from bard.storage.parts import RANKING_TABLE, Kind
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

    def __len__(self) -> int:
        return len(self.addresses)

    def __iter__(self) -> Iterator[str]:
        return iter(self.addresses)

    def __contains__(self, name: object) -> bool:
        return name in self.addresses

    def __getitem__(self, name: str) -> AnalysedFile:
        part, place = self.addresses[name]
        with parts.explaining_damage(self.path(part)), Archive(self.path(part)) as archive:
            return parts.read_file(archive, place, name, self.models, self.kind)

    def path(self, part: str) -> Path:
        return self.folder / PARTS / part

    def each(self, read: Callable[[Archive, int, str], _Out]) -> Iterator[_Out]:
        """`read(part, place, name)` for each file in turn."""
        for part, names in groupby(self, lambda name: self.addresses[name].part):
            with parts.explaining_damage(self.path(part)), Archive(self.path(part)) as archive:
                yield from (read(archive, self.addresses[name].place, name) for name in names)

    def rows(self, table: str = RANKING_TABLE) -> Iterator[Columns]:
        """Each file's rows of a table, in turn."""
        return self.each(lambda part, place, name: parts.read_table(part, place, name, table))

    def table(self, table: str = RANKING_TABLE) -> pd.DataFrame:
        """The rows of all files at once."""
        pieces = list(self.rows(table))
        names = dict.fromkeys(name for piece in pieces for name in piece)
        return pd.DataFrame({name: _joined(pieces, name) for name in names}, copy=False)

    def result(self) -> Result:
        settings = (self.models, self.model_priors, self.likelihood)
        return Result(self.table(), *settings, *self.kind[:3], self)


def load_result(folder: PathLike, models: Model | Iterable[Model] | None = None) -> Result:
    """Open the results that `bard analyze` or `save_result` wrote to a folder.

    The table is read now. Tracks are read when they are needed, so the folder must stay in place.

    Args:
        models: Your own `Model` objects, whose curves cannot be stored. Only posteriors and
            further analyses need them.
    """
    folder = Path(folder).expanduser().absolute()
    supplied = {model.name: model for model in find_models(models)} if models else {}
    if not (folder / SUMMARY).is_file():
        raise BardError(f"{folder} is not a folder of finished results: it has no {SUMMARY}")
    with parts.explaining_damage(folder / SUMMARY):
        stored = _from_summary(folder, json.loads((folder / SUMMARY).read_bytes()), supplied)
    return stored.result()


def _from_summary(folder: Path, summary: Any, supplied: Mapping[str, Model]) -> Stored:
    if (version := summary["format_version"]) != FORMAT_VERSION:
        raise BardError(
            f"{folder} is in format {version!r}, and this bard reads format {FORMAT_VERSION}: "
            "upgrade bard"
        )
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
    )


def _joined(pieces: list[Columns], name: str) -> Any:
    arrays = [p[name] if name in p else np.full(len(p["file"]), np.nan) for p in pieces]
    # Whole numbers beside fractions would otherwise lose digits, or turn into them.
    alike = len({array.dtype for array in arrays}) == 1
    return np.concatenate(arrays, dtype=None if alike else object)
