"""The inputs of a batch, and how to tell that one has changed."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bard.errors import BardError
from bard.readers.files import checksum, expand, input_files, recording_names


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


def find_inputs(sources: Sequence[str | Path]) -> tuple[list[Input], dict[str, str]]:
    """The inputs, each once; and for each source that gives none, the reason."""
    found, missing = [], {}
    pending = list(sources)
    while pending:
        source = pending.pop(0)
        try:
            found += input_files(source)
        except BardError as error:
            # One broken link would otherwise take its whole folder with it.
            if members := _within(source):
                pending[:0] = members
            else:
                missing[str(source)] = str(error).removeprefix(f"{source}: ")
    paths = input_files(found)
    return [
        Input(path.absolute(), name, sum(file.stat().st_size for file in _members(path)))
        for path, name in zip(paths, recording_names(paths), strict=True)
    ], missing


def _within(source: str | Path) -> list[Path]:
    with suppress(OSError, ValueError, RuntimeError):
        path = Path(source).expanduser()
        return [file for file in expand(path) if file != path] if source else []
    return []


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()[:32]


def _members(path: Path) -> list[Path]:
    """Some formats are folders."""
    return sorted(filter(Path.is_file, path.rglob("*") if path.is_dir() else [path]))
