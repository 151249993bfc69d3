"""Nested figures as Markdown."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

DETAILS = "details"
"""What is under this key goes to the JSON and the pictures, and into no table."""
_WORDS = {
    "cpu s": "CPU s",
    "cpu": "CPU",
    "gb": "GB",
    "mb": "MB",
    "rmse": "RMSE",
    "mae": "MAE",
    "msle": "MSLE",
    "us": "µs",
}


def number(value: Any, digits: int = 3) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return "–"
    if not isinstance(value, int | float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 10**digits - 1 else f"{value:.{digits}g}"


def label(key: str) -> str:
    words = key if "." in key else key.replace("_", " ")  # File names stay as they are.
    return re.sub(rf"\b({'|'.join(_WORDS)})\b", lambda word: _WORDS[word[0]], words)


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def markdown(figures: Mapping[str, Any]) -> str:
    return re.sub(r"(?m)^(- .*)\n(?=\n- )", r"\1", "\n\n".join(_blocks(figures, "")))


def _blocks(figures: Mapping[str, Any], title: str) -> Iterator[str]:
    """Neighbours with like columns share a table, whose corner holds the title."""
    rows: dict[str, Mapping[str, Any]] = {}
    for name, value in figures.items():
        if name == DETAILS:
            continue
        nested = isinstance(value, Mapping)
        flat = nested and not any(isinstance(inner, Mapping) for inner in value.values())
        if rows and not (flat and _alike(value, next(iter(rows.values())))):
            yield _rows(rows, title)
            rows = {}
        if flat:
            rows[name] = value
        elif nested:
            yield from _blocks(value, _joined(title, name))
        else:
            yield f"- {_joined(title, name)}: {number(value)}"
    if rows:
        yield _rows(rows, title)


def _alike(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return one.keys() <= other.keys() or other.keys() <= one.keys()


def _joined(title: str, name: str) -> str:
    return f"{title}; {label(name)}" if title else label(name)


def _rows(rows: Mapping[str, Mapping[str, Any]], title: str) -> str:
    if len(rows) == 1:
        [(name, row)] = rows.items()
        cells = "; ".join(f"{label(key)} **{number(value)}**" for key, value in row.items())
        return f"- {_joined(title, name)}: {cells}"
    columns = list(dict.fromkeys(key for row in rows.values() for key in row))
    return table(
        [title, *map(label, columns)],
        ([label(name), *(number(row.get(c, "")) for c in columns)] for name, row in rows.items()),
    )
