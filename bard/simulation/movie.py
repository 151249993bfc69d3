"""Tracks as a camera's frames: Gaussian spots with photon and read noise."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from bard.errors import BardError
from bard.simulation.arguments import (
    COUNT,
    FINITE,
    NON_NEGATIVE,
    POSITIVE,
    per_track,
    random_streams,
    single,
)
from bard.tracks import PIXEL, Floats, Tracks

Frame = NDArray[np.uint16]

_MOST_PHOTONS = 1e15
_LONGEST_SIDE = 16384


class RenderedMovie(NamedTuple):
    frames: Frame
    """(T, Y, X)."""
    truth: Tracks
    """Where the spots were drawn, in the tracks' unit. The first pixel's centre is the origin."""


@dataclass(frozen=True, kw_only=True)
class Microscope:
    """The keywords of `render_movie`."""

    shape: int | tuple[int, int] = 256
    pixel_size: float = 0.1
    photons: ArrayLike = 500.0
    spot_width: float = 1.3
    background: ArrayLike = 10.0
    gain: float = 1.0
    offset: float = 100.0
    read_noise: float = 1.0
    emccd: bool = False
    placement: str = "random"


def render_movie(tracks: Tracks, seed: int = 0, **microscope: Any) -> RenderedMovie:
    """Draw 2-D tracks as a 16-bit movie, and return it with their true positions.

    Args:
        shape: Height and width in pixels, or one number for both; 256.
        pixel_size: In the tracks' unit, unless that is pixels; 0.1.
        photons: Per spot and frame, one value or one for each track; 500. Negative for dark spots.
        spot_width: The SD of the point spread function in pixels; 1.3.
        background: Photons per pixel, as one value, an image or a movie; 10.
        gain: Counts per photon; 1.
        offset: Counts without light; 100.
        read_noise: Its SD in photons; 1.
        emccd: Whether to add the noise of electron multiplication.
        placement: Each track is centred on a "random" place or on a "grid", or is left "as_is".
    """
    scene = Scene(tracks, seed, **microscope)
    try:
        frames = np.empty(scene.shape, np.uint16)
    except (MemoryError, ValueError):
        raise BardError(f"a movie of the shape {scene.shape} does not fit in memory") from None
    for index, frame in enumerate(scene.frames()):
        frames[index] = frame
    return RenderedMovie(frames, scene.truth)


class Scene:
    """A movie that is drawn frame by frame, so that it can be larger than memory."""

    def __init__(self, tracks: Tracks, seed: int = 0, **microscope: Any) -> None:
        known = [field.name for field in fields(Microscope)]
        if unknown := microscope.keys() - set(known):
            raise BardError(f"a movie has no option {min(unknown)!r}: it takes {', '.join(known)}")
        if tracks.dim != 2 or not len(tracks) or tracks.frame.min() < 0:
            raise BardError("a movie needs 2-D tracks, with frames that count from 0")
        given = Microscope(**microscope)
        self.shape = (int(tracks.frame.max()) + 1, *_sides(given.shape))
        self.pixel_size = single("pixel_size", given.pixel_size, POSITIVE)
        if tracks.length_unit == PIXEL:
            self.pixel_size = 1.0
        self._photons = per_track("photons", given.photons, FINITE, len(tracks))
        self._width = single("spot_width", given.spot_width, POSITIVE)
        self._background = _background(given.background, self.shape)
        self._gain = single("gain", given.gain, POSITIVE)
        self._offset = single("offset", given.offset, FINITE)
        self._read_noise = single("read_noise", given.read_noise, NON_NEGATIVE)
        self._emccd, self._seed = given.emccd, seed
        field = (np.array(self.shape[:0:-1]) - 1) * self.pixel_size
        self.truth = _placed(tracks, field, given.placement, random_streams(seed, 6)[4])

    def frames(self) -> Iterator[Frame]:
        rng, truth = random_streams(self._seed, 6)[5], self.truth  # `simulate` uses the first four
        photons = np.repeat(self._photons, truth.n_points)
        order = np.argsort(truth.frame, kind="stable")
        bounds = np.searchsorted(truth.frame[order], np.arange(1, self.shape[0]))
        for background, rows in zip(self._background, np.split(order, bounds), strict=True):
            x, y = truth.positions[rows].T / self.pixel_size
            down, across = self._profiles(y, self.shape[1]), self._profiles(x, self.shape[2])
            yield self._exposed(background + (down.T * photons[rows]) @ across, rng)

    def _profiles(self, centres: Floats, size: int) -> Floats:
        edges = np.arange(size + 1) - 0.5
        return np.diff(ndtr((edges - centres[:, None]) / self._width))

    def _exposed(self, light: Floats, rng: Generator) -> Frame:
        electrons: NDArray[Any] = rng.poisson(np.clip(light, 0, _MOST_PHOTONS))
        if self._emccd:
            electrons = rng.gamma(electrons)
        counts = self._offset + self._gain * rng.normal(electrons, self._read_noise)
        return np.clip(np.rint(counts), 0, np.iinfo(np.uint16).max).astype(np.uint16)


def _sides(shape: Any) -> list[int]:
    sides = [int(single("shape", side, COUNT)) for side in np.ravel(shape)]
    if len(sides) not in (1, 2) or max(sides) > _LONGEST_SIDE:
        raise BardError(f"shape must be a height and a width of at most {_LONGEST_SIDE} pixels")
    return [sides[0], sides[-1]]


def _background(photons: ArrayLike, shape: tuple[int, ...]) -> Floats:
    try:
        values = np.asarray(photons, dtype=np.float64)
        if np.all((values >= 0) & np.isfinite(values)):
            return np.broadcast_to(values, shape)
    except (TypeError, ValueError):
        pass
    raise BardError(f"background must be photons, zero or more, that fit a movie of shape {shape}")


def _placed(tracks: Tracks, field: Floats, placement: str, rng: Generator) -> Tracks:
    """A track stays within the field where it can."""
    if placement == "as_is":
        return tracks
    low = np.minimum.reduceat(tracks.positions, tracks.offsets[:-1])
    high = np.maximum.reduceat(tracks.positions, tracks.offsets[:-1])
    if placement == "random":
        room = np.maximum(0.96 * field - (high - low), 0)
        centres = field / 2 + room * rng.uniform(-0.5, 0.5, low.shape)
    elif placement == "grid":
        n_columns = int(np.ceil(np.sqrt(len(tracks) * max(field[0], 1e-9) / max(field[1], 1e-9))))
        row, column = np.divmod(np.arange(len(tracks)), n_columns)
        cells = np.column_stack([column, row]) + rng.uniform(0.45, 0.55, low.shape)
        centres = field * cells / (n_columns, row[-1] + 1)
    else:
        raise BardError(f"placement must be random, grid or as_is, not {placement!r}")
    shifts = np.repeat(centres - (low + high) / 2, tracks.n_points, axis=0)
    return replace(tracks, positions=tracks.positions + shifts)
