"""The pixel size, frame interval and exposure that a TIFF states."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import RESUNIT, TiffFile

from bard.readers.units import MICROMETRES_PER, SECONDS_PER, unit_named

_RESOLUTION_UNITS: dict[int, float] = {
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
    RESUNIT.MICROMETER: 1.0,
}
_LARGEST_PIXEL = 5.0
"""µm. A plain TIFF's resolution beyond this is that of a screen, a printer or the camera's chip."""


@dataclass(frozen=True)
class Calibration:
    """In µm and s; None where the file does not say."""

    pixel_width: float | None = None
    pixel_height: float | None = None
    frame_interval: float | None = None
    exposure: float | None = None


def read_calibration(tiff: TiffFile, series: int, channel: int) -> Calibration:
    """Each value comes from the first kind of metadata that has it."""
    stated = [_ome(tiff, series, channel), _imagej(tiff), _micromanager(tiff), _plain(tiff)]
    return Calibration(*(next(filter(None, values), None) for values in zip(*stated, strict=True)))


_Values = tuple[float | None, float | None, float | None, float | None]
_NOTHING = (None, None, None, None)


def _quantity(value: Any, unit: Any, factors: Mapping[str, float]) -> float | None:
    try:
        number = float(value) * factors[unit_named(str(unit)) or ""]
    except (TypeError, ValueError, KeyError):
        return None
    return number if 0 < number < np.inf else None


def _ome(tiff: TiffFile, series: int, channel: int) -> _Values:
    try:
        pixels = ElementTree.fromstring(tiff.ome_metadata or "").findall(".//{*}Pixels")[series]
    except (ElementTree.ParseError, IndexError):
        return _NOTHING

    def length(name: str) -> float | None:
        return _quantity(pixels.get(name), pixels.get(f"{name}Unit", "µm"), MICROMETRES_PER)

    def time(element: ElementTree.Element, name: str) -> float | None:
        return _quantity(element.get(name), element.get(f"{name}Unit", "s"), SECONDS_PER)

    planes = [plane for plane in pixels.findall("{*}Plane") if plane.get("TheC") == str(channel)]
    stamps = sorted(filter(None, (time(plane, "DeltaT") for plane in planes)))
    measured = float(np.median(np.diff(stamps))) if len(stamps) > 1 else None
    # The increment is only what was asked of the camera, which may not have kept up.
    interval = time(pixels, "TimeIncrement")
    if measured and not (interval and abs(interval / measured - 1) < 0.05):
        interval = measured
    exposure = time(planes[0], "ExposureTime") if planes else None
    return length("PhysicalSizeX"), length("PhysicalSizeY"), interval, exposure


def _imagej(tiff: TiffFile) -> _Values:
    if not (about := tiff.imagej_metadata):
        return _NOTHING

    def unit(key: str, default: str) -> str:  # ImageJ writes µ as an escape
        return re.sub(r"\\u00[bB]5", "µ", str(about.get(key, default)))

    x_unit = unit("unit", "")
    width, height = _pixel_sides(tiff)
    # Bio-Formats leaves the microscope's own record, in seconds, in the image's info.
    exposure = re.search(r"^Exposure time \(.*\) #0*1 = (\S+)", str(about.get("Info")), re.M)
    return (
        _quantity(width, x_unit, MICROMETRES_PER),
        _quantity(height, unit("yunit", x_unit), MICROMETRES_PER),
        _quantity(about.get("finterval"), unit("tunit", "s"), SECONDS_PER),
        _quantity(exposure and exposure[1], "s", SECONDS_PER),
    )


def _micromanager(tiff: TiffFile) -> _Values:
    about = tiff.pages.first.tags.valueof("MicroManagerMetadata")
    if not isinstance(about, dict):
        return _NOTHING
    size = _quantity(about.get("PixelSizeUm"), "µm", MICROMETRES_PER)
    return size, size, None, _quantity(about.get("Exposure-ms"), "ms", SECONDS_PER)


def _plain(tiff: TiffFile) -> _Values:
    factor = _RESOLUTION_UNITS.get(tiff.pages.first.resolutionunit, 0.0)
    width, height = (factor * side for side in _pixel_sides(tiff))
    if not 0 < max(width, height) < _LARGEST_PIXEL or width == factor:
        return _NOTHING
    return width, height, None, None


def _pixel_sides(tiff: TiffFile) -> list[float]:
    """In the unit of the resolution; zero where it is missing."""
    tags = tiff.pages.first.tags
    fractions = (tags.valueof(name, (0, 1)) for name in ("XResolution", "YResolution"))
    return [length / pixels if pixels else 0.0 for pixels, length in fractions]
