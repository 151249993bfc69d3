"""The inputs of a batch, and how to tell that one has changed."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bard.errors import BardError
from bard.movies.files import is_movie, movie_files, tiffs_in
from bard.readers.files import checksum, distinct, expand, input_files, recording_names

_FRAMES_PER_TABLE = 4  # A folder of frames often has a text file of metadata too.


@dataclass(frozen=True)
class Input:
    path: Path
    """Absolute, since other processes open it."""
    name: str
    """Unique within the batch."""
    size: int

    def digest(self) -> str:
        """Of the content: a size and a time can survive an edit, and a time changes in a copy."""
        if not (self.path.is_file() or self.path.is_dir()):
            raise BardError("is a pipe or a device, or is gone: name an ordinary file")
        members = _members(self.path)
        return digest_of(
            [(file.relative_to(self.path).as_posix(), checksum(file)) for file in members]
        )

    def part_name(self, digest: str, key: str) -> str:
        return f"{digest_of([self.path.name, digest, key])}.zip"

    def full_name(self, name: str) -> str:
        """From the name that a file gets when this input is read alone."""
        own = self.path.name
        is_own = name == own or name.startswith(f"{own}: ")
        return self.name + name.removeprefix(own) if is_own else name


def find_inputs(
    sources: Sequence[str | Path], notice: Callable[[str], None]
) -> tuple[list[Input], dict[str, str]]:
    """The inputs, each once; and for each source that gives none, the reason."""
    found, missing = [], {}
    pending = list(sources)
    while pending:
        source = pending.pop(0)
        try:
            found += _movies(source, notice) or input_files(source)
        except BardError as error:
            # One broken link would otherwise take its whole folder with it.
            if members := _within(source):
                pending[:0] = members
            else:
                missing[str(source)] = str(error).removeprefix(f"{source}: ")
    paths = distinct(found)
    return [
        Input(path.absolute(), name, sum(file.stat().st_size for file in _members(path)))
        for path, name in zip(paths, recording_names(paths), strict=True)
    ], missing


def _movies(source: str | Path, notice: Callable[[str], None]) -> list[Path]:
    """A folder as one movie, or the movies in it. Track files come first: they may be its tracks,
    and images beside them its masks."""
    with suppress(OSError, ValueError, RuntimeError):
        folder = Path(source).expanduser()
        if not (source and folder.is_dir() and (tiffs := tiffs_in(folder))):
            return []
        n_tables = len(_within(folder))
        if is_movie(folder) and len(tiffs) > _FRAMES_PER_TABLE * n_tables:
            return [folder]
        if not n_tables:
            return tiffs
        notice(f"{source}: read its track files, and passed over {len(tiffs):,} TIFF file(s).")
    return []


def _within(source: str | Path) -> list[Path]:
    with suppress(OSError, ValueError, RuntimeError):
        path = Path(source).expanduser()
        return [file for file in expand(path) if file != path] if source else []
    return []


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()[:32]


def _members(path: Path) -> list[Path]:
    """Some formats are folders."""
    if is_movie(path):
        return movie_files(path)
    return sorted(filter(Path.is_file, path.rglob("*") if path.is_dir() else [path]))
