"""Checks on the simulator's arguments, each failing with one readable line."""

import reprlib
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bard.errors import BardError
from bard.tracks import Floats


class Rule(NamedTuple):
    """The finite values that an argument may take, in words and as a test."""

    words: str
    allows: Callable[[Floats], Any]


# Within these sizes, no product of arguments overflows or vanishes.
_SMALLEST, _LARGEST = 1e-50, 1e50

FINITE = Rule("a finite number", np.isfinite)
POSITIVE = Rule("a positive number", lambda values: values > 0)
NON_NEGATIVE = Rule("a number, zero or more", lambda values: values >= 0)
COUNT = Rule("a whole number, 1 or more", lambda values: (values >= 1) & (values % 1 == 0))
PROBABILITY = Rule("at least 0 and below 1", lambda values: (values >= 0) & (values < 1))
EXPONENT = Rule("above 0 and below 2", lambda values: (values > 0) & (values < 2))


def single(name: str, value: ArrayLike, rule: Rule) -> float:
    values = _numbers(name, value, rule)
    if values.ndim:
        raise BardError(f"{name} must be a single value, not a list")
    return float(values)


def per_track(name: str, value: ArrayLike, rule: Rule, n_tracks: int) -> Floats:
    values = _numbers(name, value, rule)
    if values.shape not in ((), (n_tracks,)):
        raise BardError(
            f"{name} must be one value or one for each of the {n_tracks} tracks, "
            f"but has shape {values.shape}"
        )
    return np.broadcast_to(values, n_tracks)


def per_track_and_axis(name: str, value: ArrayLike, n_tracks: int, dim: int) -> Floats:
    values = _numbers(name, value, FINITE)
    if dim == 1 and values.ndim < 2:
        values = values.reshape(-1, 1)
    if values.shape not in ((dim,), (1, dim), (n_tracks, dim)):
        raise BardError(
            f"{name} must have one value per axis, in shape ({dim},) or ({n_tracks}, {dim}), "
            f"but has shape {values.shape}"
        )
    return np.broadcast_to(values, (n_tracks, dim))


def random_streams(seed: int, count: int) -> list[np.random.Generator]:
    if not isinstance(seed, Integral) or seed < 0:
        raise BardError(f"seed must be a whole number, zero or more, not {_shown(seed)}")
    return np.random.default_rng(seed).spawn(count)


def _numbers(name: str, value: ArrayLike, rule: Rule) -> Floats:
    try:
        values = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise BardError(f"{name} must be {rule.words}, not {_shown(value)}") from None
    with np.errstate(invalid="ignore"):
        allowed = np.isfinite(values) & rule.allows(values)
    if not allowed.all():
        culprit = values[~allowed][0] if values.ndim else value
        raise BardError(f"{name} must be {rule.words}, not {culprit}")
    sizes = np.abs(values[values != 0])
    if np.any((sizes < _SMALLEST) | (sizes > _LARGEST)):
        raise BardError(f"{name} is too large or too small: keep to {_SMALLEST} to {_LARGEST}")
    return values


def _shown(value: object) -> str:
    return " ".join(reprlib.repr(value).split())
