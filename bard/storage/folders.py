"""Where files may be written, and how they take the place of earlier ones."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from bard.errors import BardError
from bard.readers.files import POSITIONS, RANKING, SUMMARY, written_by_bard

REPORT = "report.html"
OUTPUTS = (RANKING, POSITIONS, SUMMARY, REPORT)
PARTS = "bard-parts"

PathLike = str | os.PathLike[str]


def check_folder(folder: Path, inputs: Iterable[Path] = (), names: Iterable[str] = OUTPUTS) -> None:
    """Refuse a folder that cannot take results, or where they would replace the wrong file."""
    _check_writable(folder)
    _check_writable(folder / PARTS)
    with explaining(folder):
        present = [folder / name for name in names if os.path.lexists(folder / name)]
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
    with explaining(path):
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise BardError(f"{path} is a folder, a link or a device: name an ordinary file")


def _check_writable(folder: Path) -> None:
    with explaining(folder):
        nearest = next(
            path for path in (folder, *folder.absolute().parents) if os.path.lexists(path)
        )
        if not folder.is_dir() and not nearest.is_dir():
            raise BardError(f"{nearest} is not a folder: choose another place to write to")
        TemporaryDirectory(prefix=".bard-", dir=nearest).cleanup()


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BardError(f"cannot write to {path} ({error.strerror or error})") from error


@contextmanager
def staging(folder: Path, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """A place to write files. Then all of them enter `folder` and the outdated go, or none."""
    with explaining(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".bard-", dir=folder) as temporary:
            new, old = Path(temporary, "new"), Path(temporary, "old")
            new.mkdir()
            old.mkdir()
            yield new
            # The summary vouches for the others, so it is the last to come.
            names = sorted((path.name for path in new.iterdir()), key=SUMMARY.__eq__)
            moves = [(folder / name, old / name) for name in dict.fromkeys([*outdated, *names])]
            moves += [(new / name, folder / name) for name in names]
            _move_all([(source, target) for source, target in moves if source.exists()])


@contextmanager
def durable(path: Path) -> Iterator[BinaryIO]:
    """A new file, which is on the disk before anything can rely on it."""
    with path.open("wb") as stream:
        yield stream
        stream.flush()
        os.fsync(stream.fileno())


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # A file's name can hold any bytes.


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
