"""Whether a text without a final line end was cut off in its last row."""

import re
from collections.abc import Set

from bard.readers.layout import split_cells

_TAIL = 1 << 17
_FEWEST_ROWS = 10
"""Fewer say too little about how long a number should be."""


def last_row(body: memoryview, separator: str, used: Set[int]) -> tuple[int, bool]:
    """How many bytes to drop as a broken row, and whether a row that is kept may be broken."""
    tail = bytes(body[-_TAIL:])
    if not tail or tail.endswith((b"\n", b"\r")):
        return 0, False
    *before, line = tail.splitlines()
    *rows, last = (
        split_cells(text.decode(errors="replace"), separator)
        for text in [*before[len(body) > _TAIL :][-200:], line]
    )
    rows = [row for row in rows if any(row)]
    if not any(last):
        return 0, False
    if len(last) < min(map(len, rows), default=max(used) + 1) or line.count(b'"') % 2:
        return len(line), False
    if (end := len(last) - 1) not in used:
        return 0, False
    cells = [row[end] for row in rows if end < len(row) and row[end]]
    return (len(line), False) if _is_too_short(last[end], cells) else (0, True)


def _is_too_short(cell: str, others: list[str]) -> bool:
    """Whether the last number has clearly fewer digits than all of those above it."""
    if not others or not all(other[-1].isdigit() for other in others):
        return False
    if re.fullmatch(r"[-+]|.*\d[eE][-+]?", cell):
        return True
    if len(others) < _FEWEST_ROWS or not re.search(r"\d", cell):
        return False
    for mark in "[eE]", "[.,]":  # the exponent, or else the decimals
        own, *usual = (len("".join(re.split(mark, text)[1:])) for text in (cell, *others))
        if min(usual):
            return own < min(usual) / (1 if min(usual) == max(usual) else 2)
    return all(map(str.isdigit, others)) and len(cell) < min(map(len, others))
