"""The data rows of a delimited text: by Arrow where they are tidy, by pandas where they are not."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bard.errors import BardError
from bard.readers.cells import LARGEST_EXACT, MISSING
from bard.readers.header import Header
from bard.readers.layout import WHITESPACE, Layout

_TEXT_ROLES = ("file", "unit", "track_id")
_NULLS = [*MISSING, "NaN", "NA", "None"]


def parse_rows(body: memoryview, layout: Layout, header: Header, decimal: str) -> pd.DataFrame:
    """The columns that have a role, named by position, and `surplus` if rows may be too long."""
    role_at = {str(column.position): role for role, column in header.columns.items()}
    if layout.separator not in (WHITESPACE, decimal):
        try:
            return _tidy_rows(body, layout, role_at, decimal)
        except pa.ArrowInvalid:
            pass
    return _untidy_rows(body, layout, role_at, decimal)


def with_plain_line_ends(text: bytes | memoryview) -> bytes:
    return re.sub(rb"\r(?:\r{0,3}\n)?", b"\n", text)


def _tidy_rows(
    body: memoryview, layout: Layout, role_at: dict[str, str], decimal: str
) -> pd.DataFrame:
    """Every row has every cell, and every number is plain."""
    table = csv.read_csv(
        pa.BufferReader(body),
        csv.ReadOptions(column_names=list(map(str, range(len(layout.headings))))),
        csv.ParseOptions(delimiter=layout.separator, newlines_in_values=layout.quoted),
        csv.ConvertOptions(
            column_types={
                key: pa.string() if role in _TEXT_ROLES else pa.float64()
                for key, role in role_at.items()
            },
            include_columns=list(role_at),
            null_values=_NULLS,
            strings_can_be_null=True,
            decimal_point=decimal,
        ),
    )
    columns = {}
    for key, role in role_at.items():
        cells, table = table[key], table.drop_columns(key)  # so that each is freed in turn
        columns[key] = (
            _labels(cells, role) if role in _TEXT_ROLES else pd.Series(cells.to_numpy(), copy=False)
        )
    return pd.DataFrame(columns, copy=False)


def _untidy_rows(
    body: memoryview, layout: Layout, role_at: dict[str, str], decimal: str
) -> pd.DataFrame:
    # With `usecols` pandas ignores surplus cells; a column beyond the last brings them to light.
    names = [*map(str, range(len(layout.headings))), "surplus"]
    separator = " " if layout.separator == WHITESPACE else layout.separator
    text = separator.join(names).encode() + b"\n" + with_plain_line_ends(body)

    def parse(number_type: type) -> pd.DataFrame:
        types = {k: object if role in _TEXT_ROLES else number_type for k, role in role_at.items()}
        return pd.read_csv(
            io.BytesIO(text),
            sep=layout.separator,
            decimal=decimal,
            usecols=[*role_at, "surplus"],
            dtype={**types, "surplus": object},
            index_col=False,
            skipinitialspace=True,
        )

    try:
        return parse(float)
    except (ValueError, OverflowError):
        pass
    try:
        return parse(object)  # as text, so that the faulty cell can be named
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise BardError(f"not a readable table ({cause}): look for an unclosed quote") from error


def _labels(cells: Any, role: str) -> "pd.Series[Any]":
    """Ids as numbers where that keeps them apart, unlike `1.1` and `1.10`, or `7` and `07`."""
    coded = pc.dictionary_encode(cells, null_encoding="encode").combine_chunks()
    codes = coded.indices.to_numpy()
    if role == "track_id":
        try:
            ids = coded.dictionary.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            pass
        else:
            inexact = (np.abs(ids) >= LARGEST_EXACT) | (np.floor(ids) < ids)
            if not inexact.any() and pd.Index(ids).is_unique:
                return pd.Series(ids[codes], copy=False)
    labels = coded.dictionary.to_numpy(zero_copy_only=False)
    if any("\n" in label for label in labels if label and role != "file"):
        raise pa.ArrowInvalid("an unclosed quote")
    return pd.Series(labels[codes], dtype=object, copy=False)
