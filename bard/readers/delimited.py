"""Delimited text becomes a Table."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

import charset_normalizer

from bard.errors import BardError
from bard.readers.header import interpret_header
from bard.readers.layout import find_layout
from bard.readers.options import Options
from bard.readers.rows import parse_rows
from bard.readers.table import Table
from bard.readers.vocabulary import units_for

HEAD_LINES = 200
"""The header must lie within this many lines that are not blank."""
LONGEST_LINE = 100_000


def read_delimited(data: bytes, options: Options) -> Table:
    text = decode(data)
    lines = _first_lines(text)
    try:
        layout = find_layout([line.rstrip("\r\n") for line in lines], options)
    except csv.Error as error:
        raise BardError(f"not a readable table ({error}): save it again as CSV") from error
    header = interpret_header(layout.headings, options)
    measured = [column.position for role, column in header.columns.items() if units_for(role)]
    decimal = layout.decimal_mark(measured)
    start = sum(map(len, lines[: layout.first_data_line]))

    def locate(row: int) -> str:
        records = _record_lines(text[start:], layout.separator)
        return f"line {layout.first_data_line + next(islice(records, row, None), row + 1)}"

    cells = parse_rows(text, start, layout, header, decimal)
    surplus = cells.pop(cells.columns[-1]).dropna().astype(str).str.strip()
    if len(surplus := surplus[surplus != ""]):
        raise BardError(
            f"{locate(surplus.index[0])} has more cells than the {len(layout.headings)} columns: "
            "look for a stray separator, or for decimal commas between commas"
        )
    # A spreadsheet's empty rows keep their separators. Where rows are frames, they are gaps.
    if header.columns.keys() & {"frame", "t"} and cells[str(header.columns["x"].position)].hasnans:
        cells = cells.dropna(how="all")
    index = cells.index
    return Table.of(header, lambda i: cells[str(i)], lambda row: locate(index[row]), decimal)


def decode(data: bytes) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None or "\0" in (text := str(match)):
        raise BardError("not text in UTF-8, UTF-16 or cp1252: save the table as a UTF-8 CSV")
    if not text or text.isspace():
        raise BardError("the file is empty: export the tracks again")
    if text[:1000].lstrip().startswith("<"):
        raise BardError("XML files cannot be read: export the spots table as CSV")
    # pandas reads CR LF as it is, which spares large files a copy.
    if "\r" in text and text.count("\r") != text.count("\r\n"):
        text = re.sub(r"\r+\n|\r", "\n", text)
    return text


def _first_lines(text: str) -> list[str]:
    lines: list[str] = []
    filled = 0
    for match in re.finditer(r"[^\n]*\n|[^\n]+", text):
        if len(match[0]) > LONGEST_LINE:
            raise BardError(f"line {len(lines) + 1} is too long for a table: save it again as CSV")
        lines.append(match[0])
        filled += bool(match[0].strip(" \t\r\n,;"))
        if filled == HEAD_LINES:
            break
    while len(lines) > 1 and not lines[-1].strip(" \t\r\n,;"):
        lines.pop()
    return lines


def _record_lines(body: str, separator: str) -> Iterator[int]:
    """The 1-based line of each row that pandas returns: it skips blank lines and joins quotes."""
    blank = " \r" if separator == "\t" else " \t\r"
    in_quotes = False
    for number, line in enumerate(body.split("\n"), start=1):
        if not in_quotes and line.strip(blank):
            yield number
        in_quotes ^= line.count('"') % 2 == 1
