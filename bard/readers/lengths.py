"""Positions and their stated precision, brought to one unit."""

from dataclasses import dataclass

import numpy as np

from bard.errors import BardError
from bard.readers.options import Options
from bard.readers.units import MICROMETRES_PER, length_scale
from bard.tracks import AXES, Floats

LARGEST_COORDINATE = 1e100
"""Far beyond any real length, and far enough from overflow for sums of squares."""


@dataclass(frozen=True)
class Lengths:
    positions: Floats
    precision: Floats | None
    unit: str
    notes: list[str]


def scale_lengths(numbers: dict[str, Floats], units: dict[str, str], options: Options) -> Lengths:
    def unit_of(role: str) -> str | None:
        # length_unit speaks of x, and of the columns that share its label or have none.
        if role in units and units[role] != units.get("x"):
            return units[role]
        return unit_of("z") if role == "z_err" else options.length_unit or units.get("x")

    def scale_of(role: str) -> tuple[float, str]:
        return length_scale(unit_of(role), options.pixel_size)

    axes = [axis for axis in AXES if axis in numbers]
    unit = scale_of("x")[1]
    notes = unused_pixel_size(unit_of("x"), options)
    if options.pixel_size is not None and "z" in axes and unit_of("z") not in MICROMETRES_PER:
        notes.append("z was scaled by the same pixel_size as x and y.")

    positions = np.empty((len(numbers["x"]), len(axes)))
    for column, axis in zip(positions.T, axes, strict=True):
        factor, own_unit = scale_of(axis)
        if own_unit != unit:
            raise BardError(
                f"x is in {unit} but {axis} is in {own_unit}: state pixel_size or length_unit"
            )
        if max(-numbers[axis].min(), numbers[axis].max()) > LARGEST_COORDINATE / factor:
            raise BardError(f"{axis} has values beyond {LARGEST_COORDINATE:g}: remove those rows")
        np.multiply(numbers[axis], factor, out=column)

    stated = {}
    for role in dict.fromkeys(role for axis in axes for role in _precision_roles(axis)):
        if role not in numbers:
            continue
        factor, own_unit = scale_of(role)
        if own_unit != unit:
            notes.append(f"Ignored {role}, which is in {own_unit} while x is in {unit}.")
        elif (sd := _mend_precision(numbers[role], role, notes)) is not None:
            stated[role] = sd * factor
    sources = [next((r for r in _precision_roles(axis) if r in stated), "") for axis in axes]
    precision = np.column_stack([stated[role] for role in sources]) if all(sources) else None
    return Lengths(positions, precision, unit, notes)


def unused_pixel_size(unit: str | None, options: Options) -> list[str]:
    if options.pixel_size is None or unit not in MICROMETRES_PER:
        return []
    return [f"pixel_size was not applied: the lengths are already in {unit}."]


def _precision_roles(axis: str) -> tuple[str, ...]:
    """Where an axis looks for its precision: its own column, then the lateral ones."""
    return f"{axis}_err", "precision", "x_err", "y_err"


def _mend_precision(sd: Floats, role: str, notes: list[str]) -> Floats | None:
    valid = (sd > 0) & (sd < LARGEST_COORDINATE)
    if valid.all():
        return sd
    if not valid.any():
        if not np.isnan(sd).all():
            notes.append(f"Ignored {role}, which has no positive value.")
        return None
    notes.append(
        f"Replaced {np.count_nonzero(~valid):,} missing or non-positive value(s) of {role} "
        "by the file's median."
    )
    return np.where(valid, sd, np.median(sd[valid]))
