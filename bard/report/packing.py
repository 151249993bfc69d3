"""Data for the page's script: compressed, in base 64, and so inert whatever text it holds."""

import base64
import zlib
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from bard.tracks import Floats

_LEVEL = 3  # For speed.
_LOWEST_EXPONENT, _DECADES, _MANTISSAS = -38, 72, 900


def pack(value: Any) -> str:
    """Lists, dicts, charts and small arrays, as JSON."""
    return _compressed(orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY))


def pack_array(values: Any, dtype: str) -> str:
    """Little-endian, as browsers' typed arrays are."""
    return _compressed(np.asarray(values).astype(f"<{dtype}").tobytes())


def three_digits(values: Floats) -> NDArray[np.uint16]:
    """Positive numbers in 16 bits: 0 is missing, 1 is zero, then 900 mantissas to each decade."""
    with np.errstate(all="ignore"):
        exponent = np.floor(np.log10(values)) - 2
        mantissa = np.round(values / 10**exponent)
        codes = 2 + (exponent - _LOWEST_EXPONENT) * _MANTISSAS + mantissa - 100
        codes = np.where(values == 0, 1, codes.clip(1, 1 + _DECADES * _MANTISSAS))
    return np.nan_to_num(codes).astype(np.uint16)


def _compressed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, _LEVEL)).decode()
