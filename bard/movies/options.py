"""What a user can say about a movie. The command line imports this, so it stays light."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from bard.errors import BardError

WIDTHS = (0.5, 20.0)
"""The narrowest and the widest spot, as SDs in pixels."""


@dataclass(frozen=True, kw_only=True)
class MovieOptions:
    """How spots are found and linked.

    Args:
        channel: The channel of a movie that has several, counted from 0.
        series: The series, such as a stage position, of a file that has several, counted from 0.
        spot_width: The SD of a spot, in pixels. Estimated by default.
        threshold: How far a spot must stand out, in SDs of the noise. Estimated by default.
        dark_spots: Whether particles are darker than the background. Estimated by default.
        search_range: The longest link between two spots, in pixels. Estimated by default.
        max_gap: The most frames in a row that a track may miss.
    """

    channel: int | None = None
    series: int | None = None
    spot_width: float | None = None
    threshold: float | None = None
    dark_spots: bool | None = None
    search_range: float | None = None
    max_gap: int = 5

    def __post_init__(self) -> None:
        for name, kind, least, most in (
            ("channel", Integral, 0, math.inf),
            ("series", Integral, 0, math.inf),
            ("spot_width", Real, *WIDTHS),
            ("threshold", Real, 1, 1e6),
            ("search_range", Real, 0.01, 1000),
            ("max_gap", Integral, 0, 100),
        ):
            value = getattr(self, name)
            if value is None and name != "max_gap":
                continue
            is_number = isinstance(value, kind) and not isinstance(value, bool)
            if not (is_number and least <= value <= most):
                noun = "a whole number" if kind is Integral else "a number"
                span = f"{least:g} or more" if most == math.inf else f"from {least:g} to {most:g}"
                raise BardError(f"{name} must be {noun}, {span}, not {value!r}")
        if self.dark_spots not in (None, True, False):
            raise BardError(f"dark_spots must be True or False, not {self.dark_spots!r}")
