"""The layout of a delimited text, from its first lines: separator, header and first data row."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from bard.errors import BardError
from bard.readers.cells import MISSING
from bard.readers.limits import NoTracks
from bard.readers.options import Options
from bard.readers.units import split_heading, unit_named
from bard.readers.vocabulary import KNOWN_NAMES, STATED_ABOVE

WHITESPACE = r"\s+"
SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_WORD = re.compile(r'"[^"]*"|\S+(?:\s+[(\[][^)\]]{0,40}[)\]])?')
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Layout:
    separator: str
    headings: list[str]
    """One per column, with the unit from a units row; empty where there is no header."""
    first_data_line: int
    """0-based."""
    sample: list[list[str]]
    """The cells of the first data rows."""
    preview: list[str]
    """The first lines from the header on, to show in an error."""
    stated: dict[str, float]
    """The options that metadata above the header supply."""
    quoted: bool = True
    """Whether any cell may be in quotes."""

    def decimal_mark(self, positions: Sequence[int]) -> str:
        """The decimal mark of the columns that hold measurements."""
        cells = [row[i] for row in self.sample for i in positions if i < len(row)]
        numbers = [cell for cell in cells if ("," in cell or "." in cell) and _is_number(cell)]
        with_comma = [cell for cell in numbers if "," in cell]
        if 2 * len(with_comma) <= len(numbers):
            return "."
        anywhere = (cell for row in self.sample for cell in row if "," in cell and _is_number(cell))
        if self.separator != ";" and all(_THOUSANDS.fullmatch(cell) for cell in anywhere):
            raise BardError(
                f"the comma in {with_comma[0]!r} may mark decimals or thousands: save the file "
                "with decimal points, or with semicolons between the columns"
            )
        return ","


def find_layout(lines: Sequence[str], options: Options) -> Layout:
    wanted = {split_heading(key)[0] for key in options.columns.values() if isinstance(key, str)}
    named = _named_header(lines, KNOWN_NAMES | wanted)
    separator, header_line = named or _header_by_shape(lines)
    rows = [split_cells(line, separator) for line in lines]
    start = header_line + 1
    headings = _heading_cells(lines[header_line], separator) if header_line >= 0 else []
    if not named and len(headings) < _usual_width(rows[start:]):
        headings = []  # a title
    # Rows without a number between header and data are more header, whoever has deleted some.
    while start < len(rows) and not any(map(_is_number, rows[start])):
        headings = _with_units(headings, rows[start])
        start += 1
    sample = [row for row in rows[start:] if any(row)]
    width = _usual_width(sample)
    if not any(headings):
        ends_in_separator = not any(row[-1] for row in sample)
        headings = [""] * (max(map(len, sample), default=0) - ends_in_separator)
    elif width == len(headings) + 1 and sample[0][-1] and lines[start].startswith('"'):
        headings = ["", *headings]  # R writes no heading above its quoted row names
    preview = [line for line in lines[max(header_line, 0) :] if line.strip()][:3]
    return Layout(separator, headings, start, sample, preview, _stated(rows[: max(header_line, 0)]))


def _stated(rows: list[list[str]]) -> dict[str, float]:
    stated = {}
    for headings, values in pairwise(filter(any, rows)):
        for heading, value in zip(headings, values, strict=False):
            name, label = split_heading(heading)
            option = STATED_ABOVE.get((name, unit_named(label) or ""))
            if option and _is_number(value):
                stated[option] = float(value.replace(",", ".").replace("−", "-"))
    return {option: value for option, value in stated.items() if 0 < value < 1e12}


def split_cells(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        return [word.strip('"') for word in _WORD.findall(line)]
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _heading_cells(line: str, separator: str) -> list[str]:
    return split_cells(re.sub(r"^[#%]+ +", "", line), separator)


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _named_header(lines: Sequence[str], known: frozenset[str]) -> tuple[str, int] | None:
    """The separator and line that yield the most known names, which titles and metadata do not."""
    most, best = 0, None
    for number, line in enumerate(lines):
        if best and 2 <= most <= sum(map(_is_number, split_cells(line, best[0]))):
            break  # the data have begun
        for separator in SEPARATORS:
            cells = _heading_cells(line, separator)
            count = len({split_heading(c)[0] for c in cells if not _is_number(c)} & known)
            if count > most and _fits_data(lines, separator, len(cells), sure=count > 1):
                most, best = count, (separator, number)
    return best


def _fits_data(lines: Sequence[str], separator: str, width: int, sure: bool) -> bool:
    """Whether the last lines split as this header does, unlike a title that mentions `x`."""
    last = [split_cells(line, separator) for line in lines[-12:] if line.strip()]
    if not any(re.search(r"\b\d", cell) for row in last for cell in row):
        return True  # a header without rows
    numeric = [row for row in last if any(map(_is_number, row))]
    if sure and separator != WHITESPACE:
        return bool(numeric)
    return bool(numeric) and abs(_usual_width(numeric) - width) <= sure


def _header_by_shape(lines: Sequence[str]) -> tuple[str, int]:
    """With no known name: the separator that gives most numbers, and the line above the data."""

    def numbers_found(separator: str) -> float:
        cells = [cell for line in lines[-12:] for cell in split_cells(line, separator) if cell]
        return sum(1 if _is_number(cell) else -0.1 for cell in cells)

    separator = max(SEPARATORS, key=numbers_found)
    rows = [split_cells(line, separator) for line in lines]
    numeric = [row for row in rows if any(map(_is_number, row))]
    width = _usual_width([[cell for cell in row if cell] for row in numeric])
    usual_words = _usual_width([_words(row) for row in numeric])
    for number, row in enumerate(rows):
        # One odd cell does not make a row a title: it must be reported, not skipped.
        like_data = len(row) >= width and len(_words(row)) <= usual_words + 1
        if like_data and any(map(_is_number, row)) and not row[0].startswith(("#", "%")):
            return separator, max((i for i in range(number) if _words(rows[i])), default=-1)
    raise NoTracks("found no rows of numbers: give a table of tracks, saved as CSV")


def _words(row: list[str]) -> list[str]:
    return [cell for cell in row if not _is_number(cell) and cell.lower() not in MISSING]


def _usual_width(rows: list[list[str]]) -> int:
    return sorted(map(len, rows))[len(rows) // 2] if rows else 0


def _with_units(headings: list[str], row: list[str]) -> list[str]:
    labelled = list(headings)
    for i, (heading, cell) in enumerate(zip(headings, row, strict=False)):
        label = cell.strip("()[] ")
        # TrackMate repeats `Frame` as a caption, which is no unit.
        is_unit = cell.startswith(("(", "[")) or (unit_named(label) and cell != "Frame")
        if is_unit and split_heading(heading)[1] is None:
            labelled[i] = f"{heading} [{label}]"
    return labelled
