"""Units as files and users spell them, and the factors that lead to µm and seconds."""

import re
import unicodedata
from functools import lru_cache

from bard.tracks import FILE_UNIT, FRAME, MICROMETRE, PIXEL

MICROMETRES_PER = {MICROMETRE: 1.0, "nm": 1e-3, "mm": 1e3, "m": 1e6}
SECONDS_PER = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
LENGTH_UNITS = (*MICROMETRES_PER, PIXEL)
TIME_UNITS = (*SECONDS_PER, FRAME)

_SPELLINGS = {
    # ImageJ's escape, and what a wrong encoding makes of µm.
    MICROMETRE: "um micron micrometer micrometre \\u00b5m \xe2\u03bcm \ufffdm",
    "nm": "nanometer nanometre",
    "mm": "millimeter millimetre",
    "m": "meter metre",
    PIXEL: "pix pixel voxel",
    "s": "sec second",
    "ms": "msec millisecond",
    "µs": "us usec microsecond",
    "ns": "nanosecond",
    "min": "minute",
    "h": "hr hour",
    FRAME: "frame",
}
_UNIT_SPELLED = {
    spelling + plural: unit
    for unit, spellings in _SPELLINGS.items()
    for spelling in spellings.split()
    for plural in ("", "s")
} | {unit.casefold(): unit for unit in _SPELLINGS}

_LONGEST_HEADING = 100
"""The patterns below take more than linear time."""
_BRACKETED = re.compile(r"(.*?)\s*[(\[]\s*([^()\[\]]*?)\s*[)\]]")
# `min`, `h` and `frame` are left out: `t_min` and `start_frame` state no unit.
_SUFFIXED = re.compile(r"(.+?)[\s_./]+([uμnm]?m|microns?|px|pix|pixels?|[uμm]?s|sec|seconds)")


def fold(text: str) -> str:
    """Text without the differences that users do not see: case, width and outer spaces."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def unit_named(label: str | None) -> str | None:
    """Our name for a unit, or None where the label is absent or unknown."""
    return None if label is None else _UNIT_SPELLED.get(fold(label))


@lru_cache(maxsize=4096)
def split_heading(heading: str) -> tuple[str, str | None]:
    """A heading's bare name and unit label: `Position X [µm]` gives `positionx` and `µm`."""
    name, label = fold(heading)[:_LONGEST_HEADING], None
    if match := _BRACKETED.fullmatch(name) or _SUFFIXED.fullmatch(name):
        name, label = match[1], match[2] or None
    return re.sub(r"[\W_º]+", "", name), label


def length_units(label: str | None, role: str = "x") -> tuple[dict[str, str], tuple[str, ...]]:
    """The units of `Points` from a file's label, and a note if it is unknown."""
    if (unit := unit_named(label)) is not None and unit in LENGTH_UNITS:
        return {role: unit}, ()
    note = f"The length unit {str(label)[:20]!r} is not one that bard knows, and was ignored."
    return {}, (note,) if label else ()


def length_scale(unit: str | None, pixel_size: float | None) -> tuple[float, str]:
    """The factor for lengths in `unit` (None if unlabelled), and the unit that results."""
    if unit in MICROMETRES_PER:
        return MICROMETRES_PER[unit], MICROMETRE
    if pixel_size is not None:
        return pixel_size, MICROMETRE
    return 1.0, unit or FILE_UNIT
