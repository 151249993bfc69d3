"""Delimited text becomes a Table."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from bard.errors import BardError
from bard.readers.ending import last_row
from bard.readers.header import Header, interpret_header
from bard.readers.layout import Layout, find_layout
from bard.readers.options import Options
from bard.readers.rows import parse_rows, with_plain_line_ends
from bard.readers.table import Table
from bard.readers.text import Bytes
from bard.readers.vocabulary import units_for

HEAD_LINES = 200
"""The header must lie within this many lines that are not blank."""
LONGEST_LINE = 100_000
HEAD_LINES_WITH_BLANKS = 20_000

_LINE = re.compile(rb"(?!\Z)[^\r\n]{0,%d}(?:\r{0,2}\n|\r)?" % (LONGEST_LINE + 1))


def read_delimited(text: Bytes, options: Options) -> Table:
    """From UTF-8."""
    lines = _first_lines(text)
    try:
        layout = find_layout([line.decode().rstrip("\r\n") for line in lines], options)
        header = interpret_header(layout.headings, options, layout.preview)
        body = memoryview(text)[sum(map(len, lines[: layout.first_data_line])) :]
        used = {column.position for column in header.columns.values()}
        n_broken, may_be_broken = last_row(body, layout.separator, used)
    except csv.Error as error:
        raise BardError(f"not a readable table ({error}): save it again as CSV") from error
    layout = replace(layout, quoted=text.find(b'"', len(text) - len(body)) >= 0)
    table = _table(body[: len(body) - n_broken], layout, header)
    if may_be_broken:
        note = (
            "The last line has no line end: if the file was cut short, its last value may be too."
        )
        table = replace(table, header=replace(header, notes=(*header.notes, note)))
    left_out = {"cut short at the end of the file": 1} if n_broken else {}
    return replace(table, left_out=left_out, stated=layout.stated)


def _table(body: memoryview, layout: Layout, header: Header) -> Table:
    measured = [column.position for role, column in header.columns.items() if units_for(role)]
    decimal = layout.decimal_mark(measured)

    def locate(row: int) -> str:
        records = _record_lines(with_plain_line_ends(body).decode(), layout.separator)
        return f"line {layout.first_data_line + next(islice(records, row, None), row + 1)}"

    cells = parse_rows(body, layout, header, decimal)
    if "surplus" in cells and len(surplus := _filled(cells["surplus"])):
        raise BardError(
            f"{locate(surplus.index[0])} has more cells than the {len(layout.headings)} columns: "
            "look for a stray separator, or for decimal commas between commas"
        )
    # A spreadsheet's empty rows keep their separators. Where rows are frames, they are gaps.
    if header.columns.keys() & {"frame", "t"} and cells[str(header.columns["x"].position)].hasnans:
        cells = cells.dropna(how="all")
    index = cells.index
    return Table.of(header, lambda i: cells[str(i)], lambda row: locate(index[row]), decimal)


def _filled(cells: "pd.Series[Any]") -> "pd.Series[str]":
    text = cells.dropna().astype(str).str.strip()
    return text[text != ""]


def _first_lines(text: Bytes) -> list[bytes]:
    lines: list[bytes] = []
    filled = 0
    for match in islice(_LINE.finditer(text), HEAD_LINES_WITH_BLANKS):
        if len(match[0]) > LONGEST_LINE:
            raise BardError(
                f"line {len(lines) + 1} is too long for a table (the limit is {LONGEST_LINE:,} "
                "bytes): save it again as CSV"
            )
        lines.append(match[0])
        filled += bool(match[0].strip(b" \t\r\n,;"))
        if filled == HEAD_LINES:
            break
    while len(lines) > 1 and not lines[-1].strip(b" \t\r\n,;"):
        lines.pop()
    return lines


def _record_lines(body: str, separator: str) -> Iterator[int]:
    """The 1-based line of each row that is parsed: blank lines are skipped and quotes joined."""
    blank = " " if separator == "\t" else " \t"
    in_quotes = False
    for number, line in enumerate(body.split("\n"), start=1):
        if not in_quotes and line.strip(blank):
            yield number
        in_quotes ^= line.count('"') % 2 == 1
