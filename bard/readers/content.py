"""A file's bytes, unpacked and within the limits, and the kind of container that they are."""

import gzip
import io
import mmap
from pathlib import Path

from bard.errors import BardError
from bard.readers.limits import MOST_BYTES, check_size, check_unpacked, decoding
from bard.readers.text import Bytes

_GZIP = b"\x1f\x8b"
_LARGE = 1 << 24
"""Larger files are mapped, since copying one takes a quarter of the time of parsing it."""
_KINDS = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "Parquet",
}
_EXPORT = "export the tracks as CSV"
_REFUSALS = {
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"): (
        "this is a TIFF movie, not tracks: find its tracks with bard.track, or `bard track`"
    ),
    (b"\x89HDF",): f"HDF5 files other than MAT files cannot be read: {_EXPORT}",
    (b"\x93NUMPY",): "NumPy files cannot be read: pass the array from numpy.load instead",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        f"this is a pickle, which could run code, and bard never opens one: {_EXPORT}"
    ),
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!"): (
        "of compressed files only gzip is read: unpack it first"
    ),
}


def is_zarr(folder: Path) -> bool:
    return (folder / ".zgroup").is_file() or (folder / "zarr.json").is_file()


def contents(path: Path) -> Bytes:
    size = path.stat().st_size
    if not path.is_file():
        raise BardError("not a regular file: save the tracks to a file first")
    with path.open("rb", buffering=0) as stream:
        _refuse_unread(stream.read(8))  # before reading all of a movie
        check_size(size, MOST_BYTES, "bytes")
        stream.seek(0)
        data: Bytes = (
            mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            if size > _LARGE
            else stream.readall()
        )
    if data[:2] == _GZIP:
        data = _unpacked(data[:])
        _refuse_unread(data)
        if data.startswith(_GZIP) or data[257:262] == b"ustar":
            raise BardError("it holds another archive, and one layer is the limit: unpack it first")
    return data


def kind_of(data: bytes) -> str:
    """From the first 128 bytes."""
    if data[124:128] in (b"\0\1IM", b"\1\0MI", b"\0\2IM") or data.startswith(b"MATLAB 5.0 MAT"):
        return "MAT"
    return next((kind for magic, kind in _KINDS.items() if data.startswith(magic)), "text")


def _refuse_unread(data: bytes) -> None:
    for magics, message in _REFUSALS.items():
        if data.startswith(magics):
            raise BardError(message)


def _unpacked(data: bytes) -> bytes:
    unpacked = io.BytesIO()
    with decoding("gzip file"), gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        while block := stream.read(1 << 22):
            unpacked.write(block)
            check_unpacked(unpacked.tell(), len(data))
    return unpacked.getvalue()
