"""A stated target, and its verdict on a subject's figures."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from benchmarks.suite.tables import number


@dataclass(frozen=True)
class Target:
    what: str
    where: str | Callable[[Any], float]
    """Globs of keys joined by ` > `, with `|` between alternatives. Every match must hold."""
    least: float = -math.inf
    most: float = math.inf
    quick: bool = False
    """Whether the quick size is enough to judge it."""
    needs: str = ""
    """What may be missing on a machine. Any other absent figure is a miss."""

    def judged(self, figures: Mapping[str, Any], full: bool) -> dict[str, str]:
        values = self._values(figures)
        if not (full or self.quick):
            status = "skipped: needs --full"
        elif not values and self.needs:
            status = f"skipped: needs {self.needs}"
        else:
            status = "met" if values and all(map(self._holds, values)) else "missed"
        return {
            "target": self.what,
            "stated": self._stated(),
            "measured": _span(values),
            "status": status,
        }

    def _values(self, figures: Mapping[str, Any]) -> list[Any]:
        if callable(self.where):
            value = self.where(figures)
            return [] if value is None else [value]
        return [
            value
            for path, value in _leaves(figures)
            if not isinstance(value, str)
            and any(fnmatchcase(path, glob) for glob in self.where.split("|"))
        ]

    def _holds(self, value: float | None) -> bool:
        return value is not None and self.least <= value <= self.most

    def _stated(self) -> str:
        least, most = number(self.least), number(self.most)
        if self.least == self.most:
            return least
        if self.least == -math.inf:
            return f"≤ {most}"
        return f"≥ {least}" if self.most == math.inf else f"{least} to {most}"


def _leaves(figures: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in figures.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{name} > ")
        else:
            yield prefix + name, value


def _span(values: list[Any]) -> str:
    if not values or None in values:
        return "–"
    return " to ".join(dict.fromkeys(number(end(values)) for end in (min, max)))
