"""The data rows of a delimited text, parsed by pandas at its full speed where that is safe."""

import io

import numpy as np
import pandas as pd

from bard.errors import BardError
from bard.readers.cells import LARGEST_EXACT
from bard.readers.header import Header
from bard.readers.layout import WHITESPACE, Layout

_CHUNK = 1 << 18


def parse_rows(text: str, start: int, layout: Layout, header: Header, decimal: str) -> pd.DataFrame:
    """From `text[start:]`, the columns that have a role, named by position, and one more.

    With `usecols` pandas ignores surplus cells; the column beyond the last brings them to light.
    """
    width = len(layout.headings)
    separator = " " if layout.separator == WHITESPACE else layout.separator
    role_at = {str(column.position): role for role, column in header.columns.items()}
    role_at[str(width)] = "surplus"

    def parse(*text_roles: str) -> pd.DataFrame:
        return pd.read_csv(
            _Rows(separator.join(map(str, range(width + 1))) + "\n", text, start),
            sep=layout.separator,
            decimal=decimal,
            usecols=list(role_at),
            dtype={key: object if role in text_roles else float for key, role in role_at.items()},
            index_col=False,
            skipinitialspace=True,
        )

    for ids_as_text in False, True:
        try:
            cells = parse("file", "unit", *["track_id"] * ids_as_text)
        except (ValueError, OverflowError):
            continue
        ids = [cells[key] for key, role in role_at.items() if role == "track_id"]
        if ids_as_text or not ids or _ids_survived(ids[0], text, start, separator):
            return cells
    try:
        return parse(*role_at.values())  # as text, so that the faulty cell can be named
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise BardError(f"not a readable table ({cause}): look for an unclosed quote") from error


def _ids_survived(ids: "pd.Series[float]", text: str, start: int, separator: str) -> bool:
    """Whether floats kept distinct ids apart, unlike `1.1` and `1.10`, or `7` and `07`."""
    values = ids.to_numpy()
    if (np.abs(values) >= LARGEST_EXACT).any() or (np.floor(values) < values).any():
        return False
    for first in range(start, len(text), _CHUNK):
        chunk = (text[first - 1] if first else "\n") + text[first : first + _CHUNK + 1]
        codes = np.frombuffer(chunk.encode(), np.uint8)
        before, after = codes[:-2], codes[2:]
        starts_cell = (before == ord(separator)) | (before <= ord('"'))  # or space, tab, line end
        if (starts_cell & (codes[1:-1] == ord("0")) & (after - np.uint8(ord("0")) < 10)).any():
            return False
    return True


class _Rows(io.StringIO):
    """A header line, then `text[start:]`, without the copies that would double a large read."""

    def __init__(self, header_line: str, text: str, start: int) -> None:
        super().__init__(header_line)
        self._text, self._next = text, start

    def read(self, size: int | None = -1, /) -> str:
        first = self._next
        self._next = len(self._text) if size is None or size < 0 else first + size
        return super().read() + self._text[first : self._next]
