"""A chart as plain data. matplotlib draws it for a paper, and a script draws it in the report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from bard.display.palette import INK

Values = Any
"""A list or a contiguous array of numbers."""


@dataclass(slots=True)
class Axis:
    label: str = ""
    log: bool = False
    limits: tuple[float, float] | None = None
    """By default, those of the marks."""
    names: Sequence[str] | None = None
    """Ticks at 0, 1, ... in place of numbers. With none in it, the axis has no ticks."""
    reverse: bool = False


@dataclass(slots=True)
class Mark:
    """A `line` breaks at NaN. A `band` lies between y and y2, and `boxes` also between x and x2.

    A `text` has one string of `texts` to the right of each point.
    """

    kind: Literal["line", "points", "band", "boxes", "text"]
    x: Values
    y: Values
    colour: str = INK
    size: float = 1.5
    """A line's width or a point's radius, in pixels."""
    opacity: float = 1.0
    label: str = ""
    """Its entry in the legend."""
    x2: Values = None
    y2: Values = None
    texts: Sequence[str] | None = None
    """Of points: their names, for a pointer that rests on them."""
    model: str = ""
    """Whose it is, where a reader can pick out one model."""


@dataclass(slots=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    note: str = ""
    equal: bool = False
    """Whether a length is the same along both axes."""


def intervals(places: Values, low: Values, high: Values, upright: bool, **style: Any) -> Mark:
    """One stroke at each place."""
    gaps = np.full(len(places), np.nan)
    across, along = (
        np.column_stack(ends).ravel() for ends in ([places, places, gaps], [low, high, gaps])
    )
    return Mark("line", *((across, along) if upright else (along, across)), **style)


def short(values: Any, digits: int = 4) -> Values:
    """Rounded to significant digits, which is what keeps a report small."""
    values = np.asarray(values, dtype=float)
    with np.errstate(all="ignore"):
        scale = 10.0 ** (digits - 1 - np.floor(np.log10(np.abs(values))))
        rounded = np.where(values == 0, 0.0, np.round(values * scale) / scale)
        return np.ascontiguousarray(rounded, dtype=np.float32)


def spread_out(count: int, most: int) -> Any:
    """At most so many of `count` places, evenly from the first to the last."""
    return (
        np.arange(count) if count <= most else np.linspace(0, count - 1, most).round().astype(int)
    )
