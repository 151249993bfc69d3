"""Single files that a command writes: checked before the work, and written whole or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bard.errors import BardError


def check(paths: Sequence[Path], overwrite: bool, inputs: Sequence[Path] = ()) -> None:
    from bard import storage

    if len({str(path.resolve()).casefold() for path in paths}) < len(paths):
        raise BardError(f"two outputs would both be {paths[0]}: give them different names")
    for path in paths:
        storage.check_file(path)
        if path.exists() and any(path.samefile(each) for each in inputs if each.exists()):
            raise BardError(f"{path} is an input: choose another --out")
        if path.exists() and not overwrite:
            raise BardError(f"{path} exists: choose another --out, or add --overwrite")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write what then becomes `path`."""
    from bard.storage.folders import staging

    with staging(path.parent) as stage:
        yield stage / path.name
