"""Cells become numbers and track ids."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bard.errors import BardError
from bard.readers.header import Column
from bard.tracks import Floats, Integers

MISSING = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "none", "null"})
LARGEST_EXACT = 2**53
"""Above this, floats skip whole numbers."""


@dataclass(frozen=True)
class Cells:
    """One column of a table."""

    values: "pd.Series[Any]"
    column: Column
    locate: Callable[[int], str]
    """Where the user finds a row, such as `line 7`."""
    decimal: str = "."

    def numbers(self) -> Floats:
        """The cells as floats, NaN where empty. May be a view of the table."""
        values = self.values
        if values.dtype.kind in "iuf":
            return values.to_numpy(dtype=np.float64, na_value=np.nan)
        text = values.astype("string").fillna("").str.strip()
        missing = text.str.lower().isin(MISSING).to_numpy()
        text = text.str.replace("−", "-")
        if self.decimal == ",":
            # Beside decimal commas a point may group thousands, so it must not parse.
            text = text.str.replace(".", "?").str.replace(",", ".")
        parsed = pd.to_numeric(text.astype(object), errors="coerce").to_numpy(dtype=np.float64)
        if (wrong := np.isnan(parsed) & ~missing).any():
            mark = "comma" if self.decimal == "," else "point"
            self._refuse(wrong, f"a number: correct it (with a decimal {mark}) or empty the cell")
        return parsed

    def seconds(self) -> Floats | None:
        """The cells in seconds, if they are dates or durations."""
        if self.values.dtype.kind not in "mM":
            return None
        elapsed = self.values - self.values.min() if self.values.dtype.kind == "M" else self.values
        return pd.TimedeltaIndex(elapsed).to_numpy() / np.timedelta64(1, "s")

    def frames(self) -> Floats:
        numbers = self.numbers()
        if max(-np.fmin.reduce(numbers), np.fmax.reduce(numbers)) >= LARGEST_EXACT:
            wrong = np.abs(numbers) >= LARGEST_EXACT
            self._refuse(wrong, "a usable frame number: count frames from the start of the movie")
        # In blocks that stay in the cache.
        blocks = np.array_split(numbers, 1 + len(numbers) // 50_000)
        if not any((np.floor(block) < block).any() for block in blocks):
            return numbers
        whole = np.rint(numbers)
        if not (fine := np.isclose(numbers, whole, rtol=0, atol=1e-6, equal_nan=True)).all():
            self._refuse(~fine, 'a whole frame number: if it is a time, map it to "t" in columns')
        return whole

    def _refuse(self, wrong: NDArray[np.bool_], expected: str) -> NoReturn:
        row = int(wrong.argmax())
        value = str(self.values.iloc[row])[:40]
        raise BardError(f"{self.locate(row)}: {value!r} in {self.column} is not {expected}")


def whole_frames(numbers: Floats, source: str) -> Floats:
    """For containers that have no lines to point to."""
    if (wrong := (np.abs(numbers) >= LARGEST_EXACT) | (np.floor(numbers) < numbers)).any():
        raise BardError(
            f"{numbers[wrong][0]:g} in {source} is not a usable frame number: export it again"
        )
    return numbers


def rank_ids(values: "pd.Series[Any]", decimal: str = ".") -> tuple[Integers, NDArray[Any]]:
    """Each row's place among the sorted distinct ids (-1 for no id), and those ids."""
    if values.dtype == np.int64 and len(values):
        array = values.to_numpy()
        if (span := int(array.max()) - (first := int(array.min()))) < 4 * len(array):
            return _rank_close_ids(array - first if first else array, span + 1, first)
    codes, ids = factorize(values)
    present = np.ones(len(ids), dtype=bool)
    if ids.dtype.kind in "iuf" and ((ids == np.rint(ids)) & (np.abs(ids) < 2.0**63)).all():
        ids = ids.astype(np.int64)
    else:
        text = [str(value).strip() for value in ids]
        present = np.array([value.lower() not in MISSING for value in text], dtype=bool)
        ids = _integers_or_text(np.array(text, dtype=object)[present].tolist(), decimal)
    ordered, places = np.unique(ids, return_inverse=True)
    place_of_code = np.full(len(present) + 1, -1)  # the last entry serves code -1
    place_of_code[:-1][present] = places
    return place_of_code[codes], ordered


def _rank_close_ids(places: Integers, span: int, first: int) -> tuple[Integers, Integers]:
    used = np.zeros(span, dtype=bool)
    used[places] = True
    return places if used.all() else (np.cumsum(used) - 1)[places], np.flatnonzero(used) + first


def factorize(values: "pd.Series[Any]") -> tuple[Integers, NDArray[Any]]:
    """Each row's place among the distinct values (-1 if missing), and those values."""
    if values.dtype.kind in "iuf" and values.is_monotonic_increasing and not values.hasnans:
        array = values.to_numpy()
        is_new = np.append(True, array[1:] != array[:-1])
        return np.cumsum(is_new) - 1, array[is_new]
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # cells that are lists or arrays
        codes, distinct = pd.factorize(values.astype(str))
    return codes, np.asarray(distinct)


def _integers_or_text(ids: list[str], decimal: str) -> NDArray[Any]:
    # `7` and `7.0` are one id, but `7` and `07` are two.
    zero_fraction = re.compile(rf"(?<=\d){re.escape(decimal)}0*$")
    bare = [zero_fraction.sub("", text) if decimal in text else text for text in ids]
    try:
        integers = np.array([_integer(text, decimal) for text in bare], dtype=np.int64)
    except (ValueError, OverflowError):
        return np.array(ids, dtype=object)
    return integers if len(set(integers.tolist())) == len(set(bare)) else np.array(ids, object)


def _integer(text: str, decimal: str) -> int:
    if "_" in text:  # Python would read `1_2` as 12
        raise ValueError(text)
    if "e+" in text.lower() and (number := float(text.replace(decimal, "."))).is_integer():
        return int(number)
    return int(text)
