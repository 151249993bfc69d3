"""MAT files up to version 7, as far as tracks need them.

scipy.io.loadmat trusts the type codes in a file, and one damaged byte can end the process.
"""

import math
import struct
import zlib
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from bard.readers.limits import MOST_BYTES, MOST_ROWS, check_size
from bard.readers.matlab.variable import Matrix, Structs, Variables
from bard.tracks import Floats

_STORED_AS = dict(zip((1, 2, 3, 4, 5, 6, 7, 9, 12, 13), "bBhHiIfdqQ", strict=True))
"""NumPy's code for each of the format's."""
_MATRIX, _COMPRESSED = 14, 15
_STRUCT, _SPARSE, _NUMERIC, _COMPLEX_OR_LOGICAL = 2, 5, range(6, 16), 0xA00
_HEAD = 1 << 16
"""Enough of a variable for its name, shape and field names."""

_Element = tuple[int, memoryview]


def variables(data: bytes) -> Variables:
    order = {b"IM": "<", b"MI": ">"}[data[126:128]]
    found: Variables = {}
    for element in _elements(memoryview(data)[128:], order):
        parts = _elements(_unpacked(element, order, head_only=True), order)
        flags = int(_numbers(next(parts), order)[0])
        if not _is_real(flags) and flags & 0xFF != _STRUCT:
            continue
        shape, name = _shape(next(parts), order), bytes(next(parts)[1]).decode("latin-1")
        if _is_real(flags):
            found[name] = Matrix(shape, partial(_whole_matrix, element, order))
        else:
            found[name] = Structs(_field_names(parts, order), partial(_structs, element, order))
    found.pop("", None)  # MATLAB's own bookkeeping of objects
    return found


def _elements(data: memoryview, order: str) -> Iterator[_Element]:
    """The type and the bytes of each element."""
    start, read_tag = 0, struct.Struct(f"{order}II").unpack_from
    while start < len(data):
        kind, size = read_tag(data, start)
        if kind >> 16:  # up to four bytes share the tag
            yield kind & 0xFFFF, data[start + 4 : start + 8][: kind >> 16]
            start += 8
            continue
        if start + 8 + size > len(data):
            raise EOFError("it ends inside a variable")
        yield kind, data[start + 8 : start + 8 + size]
        start += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _unpacked(element: _Element, order: str, head_only: bool = False) -> memoryview:
    kind, data = element
    if kind == _MATRIX:
        return data
    if kind != _COMPRESSED:
        raise ValueError(f"a variable has the unknown type {kind}")
    if head_only:
        return memoryview(zlib.decompressobj().decompress(data[: 2 * _HEAD], _HEAD))[8:]
    _, size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(data[:_HEAD], 8))
    stream = zlib.decompressobj()
    whole = stream.decompress(data, size + 16)
    if not stream.eof:
        raise ValueError("a variable is not of its stated size")
    return memoryview(whole)[8:]


def _is_real(flags: int) -> bool:
    return not flags & _COMPLEX_OR_LOGICAL and (flags & 0xFF in _NUMERIC or flags & 0xFF == _SPARSE)


def _numbers(element: _Element, order: str) -> np.ndarray:
    return np.frombuffer(element[1], order + _STORED_AS[element[0]])


def _shape(element: _Element, order: str) -> tuple[int, ...]:
    return struct.unpack(f"{order}{len(element[1]) // 4}I", element[1])


def _field_names(parts: Iterator[_Element], order: str) -> list[str]:
    width, names = int(_numbers(next(parts), order)[0]), bytes(next(parts)[1]).decode("latin-1")
    return [names[i : i + width].partition("\0")[0] for i in range(0, len(names), width or 1)]


def _whole_matrix(element: _Element, order: str) -> Floats:
    return _matrix(_unpacked(element, order), order)


def _matrix(data: memoryview, order: str) -> Floats:
    if not data:
        return np.empty((0, 0))
    flags, dimensions, _, *parts = _elements(data, order)
    (kind,), shape = struct.unpack_from(f"{order}I", flags[1]), _shape(dimensions, order)
    if not _is_real(kind):
        raise ValueError("a field does not hold real numbers")
    check_size(8 * math.prod(shape), MOST_BYTES, "bytes in a matrix")
    if kind & 0xFF != _SPARSE:
        return _numbers(parts[0], order).astype(np.float64).reshape(shape, order="F")
    return from_sparse(shape[0], *(_numbers(part, order) for part in parts))


def from_sparse(n_rows: int, rows: np.ndarray, starts: np.ndarray, values: np.ndarray) -> Floats:
    """From compressed columns."""
    check_size(8 * n_rows * (len(starts) - 1), MOST_BYTES, "bytes in a matrix")
    dense = np.zeros((n_rows, len(starts) - 1))
    filled = np.arange(min(int(starts[-1]), len(values)))
    dense[rows[filled], np.searchsorted(starts, filled, side="right") - 1] = values[filled]
    return dense


def _structs(element: _Element, order: str, wanted: Sequence[str]) -> list[list[Floats]]:
    parts = _elements(_unpacked(element, order), order)
    _, n_structs, _ = next(parts), math.prod(_shape(next(parts), order)), next(parts)
    check_size(n_structs, MOST_ROWS, "structs")
    names = _field_names(parts, order)
    columns: dict[str, list[Floats]] = {name: [] for name in wanted}
    for _ in range(n_structs):
        for name in names:
            data = next(parts)[1]
            if name in columns:
                columns[name].append(_matrix(data, order))
    return list(columns.values())
