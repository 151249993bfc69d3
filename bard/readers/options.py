"""What the user states about the input, checked once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from bard.errors import BardError
from bard.readers.units import LENGTH_UNITS, split_heading, unit_named
from bard.readers.vocabulary import ROLES, units_for

ColumnKey = str | int | None
"""A heading, a 0-based position, or None to leave the column out."""

_ROLE_NAMED = {split_heading(role)[0]: role for role in ROLES} | {"sigma": "precision"}


@dataclass(frozen=True)
class Options:
    frame_interval: float | None
    pixel_size: float | None
    exposure: float | None
    length_unit: str | None
    columns: dict[str, ColumnKey]
    column_units: dict[str, str]
    """Units that the keys of `columns` state, as in `"t [ms]"`."""

    def exposure_within(self, frame_interval: float, time_unit: str) -> float | None:
        """The stated exposure, which must fit in a frame."""
        if self.exposure is None:
            return None
        # An interval measured from rounded stamps can fall just short of a full-frame exposure.
        if self.exposure > frame_interval * 1.001:
            raise BardError(
                f"exposure {self.exposure:g} is longer than the frame interval, "
                f"{frame_interval:g} {time_unit}: give both in the same unit"
            )
        return min(self.exposure, frame_interval)


def check_options(
    frame_interval: Any, pixel_size: Any, exposure: Any, columns: Any, length_unit: Any
) -> Options:
    unit = None if length_unit is None else unit_named(str(length_unit))
    if length_unit is not None and unit not in LENGTH_UNITS:
        raise BardError(f"unknown length_unit {length_unit!r}: use {', '.join(LENGTH_UNITS)}")
    return Options(
        _quantity("frame_interval", frame_interval, "seconds"),
        _quantity("pixel_size", pixel_size, "µm"),
        _quantity("exposure", exposure, "seconds", zero_allowed=True),
        unit,
        *_check_columns({} if columns is None else columns),
    )


def _quantity(option: str, value: Any, unit: str, zero_allowed: bool = False) -> float | None:
    if value is None:
        return None
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not math.isfinite(number) or number < 0 or (number == 0 and not zero_allowed):
        wanted = "zero or a positive" if zero_allowed else "a positive"
        raise BardError(f"{option} must be {wanted} number of {unit}, not {value!r}")
    return number


def _check_columns(columns: Any) -> tuple[dict[str, ColumnKey], dict[str, str]]:
    if not isinstance(columns, Mapping):
        raise BardError('columns must map our names to the file\'s, as in {"x": 0, "y": "Y_pos"}')
    keys: dict[str, ColumnKey] = {}
    units = {}
    for heading, key in columns.items():
        name, label = split_heading(str(heading))
        role = _ROLE_NAMED.get(name)
        if role is None:
            raise BardError(f"unknown key {heading!r} in columns: use {', '.join(ROLES)}")
        if role in keys:
            raise BardError(f"columns names {role} twice: keep one")
        if label is not None:
            if unit_named(label) not in units_for(role):
                known = ", ".join(units_for(role)) or "no unit"
                raise BardError(f"unknown unit in the key {heading!r} of columns: use {known}")
            units[role] = label
        if key is None or isinstance(key, str):
            keys[role] = key or None
        elif isinstance(key, Integral) and not isinstance(key, bool) and int(key) >= 0:
            keys[role] = int(key)
        else:
            raise BardError(
                f"columns[{heading!r}] must be a name or a 0-based position, not {key!r}"
            )
    return keys, units
