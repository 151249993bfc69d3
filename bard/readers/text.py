"""Bytes in any of the usual encodings become UTF-8."""

from mmap import mmap

import charset_normalizer
import numpy as np

from bard.errors import BardError
from bard.readers.limits import NoTracks

Bytes = bytes | mmap

_HEAD = 1 << 16


def decode(data: bytes) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None or "\0" in (text := str(match)):
        raise BardError(
            "not a format that bard reads, and not text in UTF-8, UTF-16 or cp1252: "
            "save the table as a UTF-8 CSV"
        )
    if not text or text.isspace():
        raise NoTracks("the file is empty: export the tracks again")
    return text


def as_utf8(data: Bytes) -> Bytes:
    """Most large files are ASCII below their header, and that part needs no decoding."""
    tail = np.frombuffer(data, np.int8)[_HEAD - 1 :]
    if len(tail) < _HEAD or tail.min() <= 0 or b"\0" in data[:_HEAD]:
        return decode(data[:]).encode()
    head = data[:_HEAD] if data[:_HEAD].isascii() else decode(data[:_HEAD]).encode()
    return data if head == data[:_HEAD] else head + memoryview(data)[_HEAD:]
