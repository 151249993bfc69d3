"""The data rows of a delimited text: by Arrow where they are tidy, by pandas where they are not."""

import io

import pandas as pd

from bard.errors import BardError
from bard.readers.header import Header
from bard.readers.layout import WHITESPACE, Layout
from bard.readers.tidy import TEXT_ROLES, tidy_rows


def parse_rows(body: memoryview, layout: Layout, header: Header, decimal: str) -> pd.DataFrame:
    """The columns that have a role, named by position, and `surplus` if rows may be too long."""
    role_at = {str(column.position): role for role, column in header.columns.items()}
    may_be_tidy = layout.separator not in (WHITESPACE, decimal)
    cells = tidy_rows(body, layout, role_at, decimal) if may_be_tidy else None
    return _untidy_rows(body, layout, role_at, decimal) if cells is None else cells


def with_plain_line_ends(text: bytes | memoryview) -> bytes:
    return bytes(text).replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _untidy_rows(
    body: memoryview, layout: Layout, role_at: dict[str, str], decimal: str
) -> pd.DataFrame:
    # With `usecols` pandas ignores surplus cells; a column beyond the last brings them to light.
    names = [*map(str, range(len(layout.headings))), "surplus"]
    separator = " " if layout.separator == WHITESPACE else layout.separator
    text = separator.join(names).encode() + b"\n" + with_plain_line_ends(body)

    def parse(number_type: type) -> pd.DataFrame:
        types = {k: object if role in TEXT_ROLES else number_type for k, role in role_at.items()}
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
