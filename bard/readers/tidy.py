"""Rows that all have every cell, with plain numbers, parsed by Arrow on all cores.

Slices are parsed in turn and copied to their place, so that no second copy of the table is held.
"""

import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from bard.readers.cells import LARGEST_EXACT, MISSING
from bard.readers.layout import Layout

TEXT_ROLES = ("file", "unit", "track_id")
_NULLS = [*MISSING, "NaN", "NA", "None"]
_SLICE = 1 << 21
_LINE_END = re.compile(rb"[\r\n]|\Z")


def tidy_rows(
    body: memoryview, layout: Layout, role_at: Mapping[str, str], decimal: str
) -> pd.DataFrame | None:
    """The columns that have a role, or None if the rows are not tidy."""
    types = {k: pa.string() if role in TEXT_ROLES else pa.float64() for k, role in role_at.items()}
    settings = (
        csv.ReadOptions(
            column_names=list(map(str, range(len(layout.headings)))),
            use_threads=False,
            block_size=1 << 23,
        ),
        csv.ParseOptions(delimiter=layout.separator, newlines_in_values=layout.quoted),
        csv.ConvertOptions(
            column_types=types,
            include_columns=list(role_at),
            null_values=_NULLS,
            strings_can_be_null=True,
            decimal_point=decimal,
            check_utf8=False,
        ),
    )

    def parse(rows: memoryview) -> dict[str, Any]:
        if layout.quoted and np.count_nonzero(np.frombuffer(rows, np.uint8) == ord('"')) % 2:
            raise pa.ArrowInvalid("the slice ends inside quotes")
        table = csv.read_csv(pa.BufferReader(rows), *settings)
        return {
            key: _compact(table[key]) if role == "track_id" else table[key]
            for key, role in role_at.items()
        }

    n_slices = len(body) // _SLICE + 1
    columns = {key: _Column(role, n_slices) for key, role in role_at.items()}
    pool = ThreadPoolExecutor(pa.cpu_count())
    try:
        for part in (pool.map if len(body) > _SLICE else map)(parse, _slices(body)):
            for key, cells in part.items():
                columns[key].append(cells)
    except pa.ArrowInvalid:
        return None
    finally:
        pool.shutdown(cancel_futures=True)
    return pd.DataFrame({key: column.series() for key, column in columns.items()}, copy=False)


def _slices(body: memoryview) -> Iterator[memoryview]:
    start = 0
    while start < len(body):
        line_end = _LINE_END.search(body, start + _SLICE)
        assert line_end is not None
        yield body[start : line_end.end()]
        start = line_end.end()


def _compact(ids: Any) -> Any:
    """Ids as integers where that loses nothing, unlike `07`; this spares hashing their text."""
    try:
        integers = ids.cast(pa.int64())
    except pa.ArrowInvalid:
        return ids
    n_from_zero = pc.sum(pc.starts_with(ids, "0")).as_py()
    return integers if n_from_zero == pc.sum(pc.equal(integers, 0)).as_py() else ids


class _Column:
    def __init__(self, role: str, n_slices: int) -> None:
        self._role, self._n_slices = role, n_slices
        self._numbers, self._n_rows = np.empty(0), 0
        self._chunks: list[Any] = []

    def append(self, cells: Any) -> None:
        if self._role in TEXT_ROLES:
            self._chunks += cells.chunks
            return
        end = self._n_rows + len(cells)
        if end > len(self._numbers):
            # Room to spare costs nothing until it is written to.
            grown = np.empty(max(2 * end, len(cells) * self._n_slices))
            grown[: self._n_rows] = self._numbers[: self._n_rows]
            self._numbers = grown
        self._numbers[self._n_rows : end] = cells.to_numpy()
        self._n_rows = end

    def series(self) -> "pd.Series[Any]":
        if self._role not in TEXT_ROLES:
            return pd.Series(self._numbers[: self._n_rows], copy=False)
        chunks = self._chunks
        if chunks and all(chunk.type == pa.int64() and not chunk.null_count for chunk in chunks):
            return pd.Series(np.concatenate(chunks), copy=False)
        text = pa.chunked_array([chunk.cast(pa.string()) for chunk in chunks], pa.string())
        coded = pc.dictionary_encode(text, null_encoding="encode").combine_chunks()
        labels = _as_numbers(coded.dictionary) if self._role == "track_id" else None
        if labels is None:
            labels = coded.dictionary.to_numpy(zero_copy_only=False)
        return pd.Series(labels[coded.indices.to_numpy()], dtype=labels.dtype, copy=False)


def _as_numbers(distinct: Any) -> NDArray[Any] | None:
    """Where that keeps the ids apart, unlike `1.1` and `1.10`, or `7` and `07`."""
    try:
        ids = distinct.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    inexact = (np.abs(ids) >= LARGEST_EXACT) | (np.floor(ids) < ids)
    return ids if not inexact.any() and pd.Index(ids).is_unique else None
