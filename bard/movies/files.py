"""Which paths are movies, told from a few bytes and without importing any library."""

import os
import re
import struct
from pathlib import Path

_BYTE_ORDERS = {b"II*\0": "<", b"MM\0*": ">", b"II+\0": "<", b"MM\0+": ">"}
_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8")


def is_movie(path: str | os.PathLike[str]) -> bool:
    """Whether this is a TIFF, or a folder of two or more TIFFs that are single frames."""
    path = Path(path)
    try:
        if not path.is_dir():
            return path.is_file() and is_tiff(path)
        frames = tiffs_in(path)
        return len(frames) > 1 and all(map(_is_single_image, (frames[0], frames[-1])))
    except (OSError, ValueError, struct.error):
        return False


def movie_files(path: Path) -> list[Path]:
    """The files that make up a movie."""
    return tiffs_in(path) if path.is_dir() else [path]


def is_tiff(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) in _BYTE_ORDERS


def tiffs_in(folder: Path) -> list[Path]:
    """In the order of their numbers, so that frame2 comes before frame10."""

    def order(file: Path) -> list[str | int]:
        parts = re.split(r"(\d+)", file.name.lower())
        return [int(part) if place % 2 else part for place, part in enumerate(parts)]

    files = (file for file in folder.iterdir() if file.suffix.lower() in _SUFFIXES)
    return sorted((file for file in files if not file.name.startswith(".")), key=order)


def _is_single_image(file: Path) -> bool:
    with file.open("rb") as stream:
        header = stream.read(4)
        if header not in _BYTE_ORDERS:
            return False

        def number(code: str) -> int:
            code = _BYTE_ORDERS[header] + code
            return struct.unpack(code, stream.read(struct.calcsize(code)))[0]

        start, offset, count, tag_size = (8, "Q", "Q", 20) if b"+" in header else (4, "I", "H", 12)
        stream.seek(start)
        stream.seek(number(offset))
        stream.seek(number(count) * tag_size, os.SEEK_CUR)
        # ImageJ lists only the first image of a stack above 4 GB.
        return number(offset) == 0 and file.stat().st_size < 2**31
