"""From pixels and frames to µm and seconds, as far as the user or the file says how."""

from dataclasses import dataclass

from bard.movies.metadata import Calibration
from bard.readers.options import Options
from bard.tracks import FRAME, MICROMETRE, PIXEL, SECOND


@dataclass(frozen=True)
class Scales:
    pixel: tuple[float, float]
    length_unit: str
    frame_interval: float
    time_unit: str
    exposure: float | None
    notes: list[str]


def scales_of(file: Calibration, stated: Options) -> Scales:
    notes: list[str] = []
    width = _chosen("pixel_size", stated.pixel_size, file.pixel_width, MICROMETRE, notes)
    height = stated.pixel_size or file.pixel_height or width
    pixel = (width, height) if width and height else (1.0, 1.0)
    interval = _chosen("frame_interval", stated.frame_interval, file.frame_interval, SECOND, notes)
    time_unit = SECOND if interval else FRAME

    exposure = stated.exposure_within(interval or 1.0, time_unit)
    if exposure is None and file.exposure:
        # Stamps are rounded, so a full-frame exposure can come out a little too long.
        if interval and file.exposure <= 1.02 * interval:
            exposure = min(_chosen("exposure", None, file.exposure, SECOND, notes) or 0, interval)
        else:
            cause = "is longer than a frame" if interval else "needs frame_interval"
            notes.append(f"The file's exposure, {file.exposure:g} s, {cause} and was not used.")
    return Scales(
        pixel, MICROMETRE if width else PIXEL, interval or 1.0, time_unit, exposure, notes
    )


def _chosen(
    name: str, stated: float | None, found: float | None, unit: str, notes: list[str]
) -> float | None:
    if found and not stated:
        notes.append(f"The {name.replace('_', ' ')}, {found:g} {unit}, is from the file.")
    elif found and stated and abs(stated / found - 1) > 1e-3:
        notes.append(f"{name} overrides the file's {found:g} {unit}.")
    return stated or found
