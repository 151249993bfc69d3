"""A TIFF stack, a folder of frames or an array, as frames that are read one at a time."""

import logging
import math
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import TiffFile, TiffPageSeries

from bard.errors import BardError
from bard.movies.files import is_tiff, tiffs_in
from bard.movies.metadata import Calibration, read_calibration
from bard.movies.options import MovieOptions

_SMALLEST_SIDE = 8
_DAMAGED = "the TIFF is truncated or damaged: copy or export it again"
# Not its complaints about a maker's private tags, which leave the pixels whole.
_DAMAGE_LOGGED = re.compile(
    r"invalid (page offset|offset to|value offset [1-9])|corrupted (file|tag list)|[Mm]issing data"
)

Counts = NDArray[Any]
_Reader = Callable[[], Counts]


@dataclass(frozen=True)
class Movie:
    n_frames: int
    frame: Callable[[int], Counts]
    """Reads one (Y, X) frame. For one thread at a time."""
    calibration: Calibration = field(default_factory=Calibration)
    notes: tuple[str, ...] = ()


@contextmanager
def open_movie(source: Any, options: MovieOptions) -> Iterator[Movie]:
    if not isinstance(source, Path):
        yield _from_array(source, options.channel)
        return
    try:
        if source.is_dir():
            yield _from_folder(source, options)
        else:
            with _open_tiff(source) as tiff:
                with _explaining_damage():
                    movie = _from_tiff(tiff, options)
                yield movie
    except OSError as error:
        raise BardError(f"cannot be opened ({error.strerror or error}): check the path") from error


@contextmanager
def _explaining_damage() -> Iterator[None]:
    """tifffile only logs most damage, and carries on with the frames that are left."""
    logged, thread = [], threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            logged.append(record.getMessage())
        return record.thread != thread

    logger = logging.getLogger("tifffile")
    logger.addFilter(keep)
    try:
        yield
    except (BardError, MemoryError):
        raise
    except Exception as error:  # each codec has exceptions of its own
        raise BardError(_DAMAGED) from error
    finally:
        logger.removeFilter(keep)
    if any(map(_DAMAGE_LOGGED.search, logged)):
        raise BardError(_DAMAGED)


def _open_tiff(file: Path) -> TiffFile:
    if not is_tiff(file):
        raise BardError("not a TIFF: save the movie as one, or as a folder of TIFF frames")
    tiff = None
    try:
        with _explaining_damage():
            tiff = TiffFile(file)
    except BardError:
        if tiff is not None:
            tiff.close()
        raise
    return tiff


def _from_array(source: Any, channel: int | None) -> Movie:
    if not hasattr(source, "shape"):  # a lazy array stays lazy
        try:
            source = np.asarray(source)
        except ValueError:
            raise BardError("the frames differ in size") from None
    shape = tuple(source.shape)
    if len(shape) not in (2, 3, 4):
        raise BardError(f"a movie is a path or a (T, Y, X) array, but this has the shape {shape}")
    if len(shape) < 4 and channel:
        raise BardError(f"there is no channel {channel}: the array has only one")
    if len(shape) == 2:
        return Movie(1, lambda _: _checked(np.asarray(source)))
    if len(shape) == 3 or not shape[0]:
        return Movie(shape[0], lambda index: _checked(np.asarray(source[index])))

    def channels(index: int) -> Counts:
        planes = np.asarray(source[index])
        return np.moveaxis(planes, -1, 0) if shape[3] <= 4 else planes

    chosen = _chosen_channel(channels(shape[0] // 2), channel)
    return Movie(shape[0], lambda index: _checked(channels(index)[chosen]))


def _checked(frame: Counts) -> Counts:
    if frame.dtype.kind not in "buif":
        raise BardError(f"the pixels must be real numbers, not {frame.dtype}")
    if min(frame.shape) < _SMALLEST_SIDE:
        raise BardError(f"frames of {frame.shape[0]} × {frame.shape[1]} pixels are too small")
    return frame


def _chosen_channel(planes: Sequence[Counts] | Counts, channel: int | None) -> int:
    """A grey or single-colour movie that was saved as RGB needs no choice."""
    choices = f"from 0 to {len(planes) - 1}"
    if channel is not None:
        if channel >= len(planes):
            raise BardError(f"there is no channel {channel}: they are numbered {choices}")
        return channel
    lit = [index for index, plane in enumerate(planes) if plane.min() != plane.max()] or [0]
    if not all(np.array_equal(planes[index], planes[lit[0]]) for index in lit[1:]):
        raise BardError(f"the movie has {len(planes)} channels: choose a channel, {choices}")
    return lit[0]


def _from_folder(folder: Path, options: MovieOptions) -> Movie:
    files = tiffs_in(folder)
    if not files:
        raise BardError("the folder has no TIFF files")
    notes = _check_numbering(files)

    with _frame_file(files[len(files) // 2]) as (_, planes):
        channel = _chosen_channel(planes, options.channel)
    with _frame_file(files[0]) as (tiff, _):  # which is where a set of files is described
        calibration = read_calibration(tiff, 0, channel)

    def read(index: int) -> Counts:
        with _frame_file(files[index]) as (_, planes):
            return _checked(planes[_chosen_channel(planes, channel)])

    return Movie(len(files), read, calibration, notes)


@contextmanager
def _frame_file(file: Path) -> Iterator[tuple[TiffFile, Counts]]:
    """The planes come from the file's page, since its series may span the whole folder."""
    try:
        with _open_tiff(file) as tiff, _explaining_damage():
            if len(tiff.pages) > 1:
                raise BardError("this is a stack, not a single frame: name one movie")
            yield tiff, _planes_of(tiff.pages.first.asarray(), tiff.pages.first.axes)
    except BardError as error:
        raise BardError(f"{file.name}: {error}") from error.__cause__


def _planes_of(image: Counts, axes: str) -> Counts:
    return np.moveaxis(image, axes.index("S"), 0) if "S" in axes else image[None]


def _check_numbering(files: Sequence[Path]) -> tuple[str, ...]:
    """Frames of two channels or two movies must not be strung together."""
    names = [re.split(r"(\d+)", file.stem.lower()) for file in files]
    odd = next((i for i, name in enumerate(names) if name[::2] != names[0][::2]), None)
    if odd is not None:
        raise BardError(
            f"{files[0].name} and {files[odd].name} are not frames of one movie: "
            "keep one numbered series in the folder"
        )
    counters = np.array([[float(part) for part in name[1::2]] for name in names]).T
    varying = [counter for counter in counters if np.ptp(counter)]
    if varying and all(len(np.unique(counter)) < len(files) for counter in varying):
        raise BardError(
            "the files are numbered by more than time, such as by channel or z: "
            "keep one series in the folder"
        )
    if len(varying) == 1 and np.ptp(np.diff(varying[0])):
        return ("The files' numbers have gaps, but the frames were taken as consecutive.",)
    return ()


def _from_tiff(tiff: TiffFile, options: MovieOptions) -> Movie:
    len(tiff.pages)  # Walks the whole chain of pages, which shows where it breaks off.
    parts = _chosen_series(tiff, options.series)
    frames = [frame for part in parts for frame in _frames_of(tiff, part)]
    channel = _chosen_channel([read() for read in frames[len(frames) // 2]], options.channel)

    def read(index: int) -> Counts:
        with _explaining_damage():
            return _checked(frames[index][channel]())

    layers = {"Z": "slices", "C": "channels"}.get(parts[0].axes[0]) if parts[0].ndim == 3 else None
    notes = (f"The stack's {layers} were taken as frames in time.",) if layers else ()
    return Movie(len(frames), read, read_calibration(tiff, options.series or 0, channel), notes)


def _chosen_series(tiff: TiffFile, number: int | None) -> list[TiffPageSeries]:
    """A movie that was written piece by piece is one series for each piece."""
    series = tiff.series
    choices = f"from 0 to {len(series) - 1}"
    if number is not None:
        if number >= len(series):
            raise BardError(f"there is no series {number}: they are numbered {choices}")
        return [series[number]]
    largest = max(series, key=lambda each: each.size)
    alike = [each for each in series if each.keyframe.shape == largest.keyframe.shape]
    if len(alike) > 1 and largest.kind != "shaped" and len(largest) > 1:
        raise BardError(f"the file has {len(series)} series: choose a series, {choices}")
    return alike


def _frames_of(tiff: TiffFile, series: TiffPageSeries) -> list[list[_Reader]]:
    """For each frame and channel, what reads it."""
    page_shape, page_axes = series.keyframe.shape, series.keyframe.axes
    n_pages = series.size // math.prod(page_shape)
    n_samples = page_shape[page_axes.index("S")] if "S" in page_axes else 1
    read_page = _page_reader(tiff, series, n_pages)

    def read(plane: int) -> Counts:
        page, sample = divmod(plane, n_samples)
        return _planes_of(read_page(page), page_axes)[sample]

    outer = series.ndim - len(page_shape)
    sizes = [*series.shape[:outer], n_samples]
    axes = series.axes[:outer] + "S"
    # Unless told otherwise, tifffile stores a stack's frames as channels or as planes of colour.
    if axes == "CS":
        axes = "TS"
    elif n_pages == 1 and page_axes[0] == "S":
        axes = axes[:-1] + "T"
    planes = _by_frame_and_channel(sizes, axes)
    return [[partial(read, plane) for plane in frame] for frame in planes.tolist()]


def _by_frame_and_channel(sizes: list[int], axes: str) -> NDArray[np.int64]:
    """The numbers of a series' planes."""
    stacked = [i for i, axis in enumerate(axes) if axis not in "CS" and sizes[i] > 1]
    if len(stacked) > 1:
        if "Z" in axes:
            raise BardError(
                f"this is a z-stack over time ({sizes[axes.index('Z')]} slices), and bard tracks "
                "in a plane: project it or pick one slice, or load 3-D tracks from another tracker"
            )
        if len(stacked) > 2 or set(axes) - set("QS"):
            raise BardError(f"the stack has the axes {axes}YX: save one series of frames")
    planes = np.arange(math.prod(sizes)).reshape(sizes)
    if not stacked:
        return planes.reshape(1, -1)
    return np.moveaxis(planes, stacked[0], 0).reshape(sizes[stacked[0]], -1)


def _page_reader(tiff: TiffFile, series: TiffPageSeries, n_pages: int) -> Callable[[int], Counts]:
    start, page = series.dataoffset, series.keyframe
    if start is None:
        return lambda index: tiff.asarray(index, series=series, maxworkers=1).reshape(page.shape)
    if start + n_pages * page.nbytes > tiff.filehandle.size:
        raise BardError(_DAMAGED)

    def read(index: int) -> Counts:
        """Above 4 GB, ImageJ lists no page but the first."""
        tiff.filehandle.seek(start + index * page.nbytes)
        values = tiff.filehandle.read_array(tiff.byteorder + series.dtype.char, page.size)
        return values.reshape(page.shape)

    return read
