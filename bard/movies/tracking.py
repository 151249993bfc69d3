"""`track_movie`: the stages from a movie to its tracks, in order."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd

from bard.errors import BardError
from bard.movies import UNRELIABLE_LINKS
from bard.movies.detection import Detector, learn_detector
from bard.movies.linking import Links, link
from bard.movies.options import MovieOptions
from bard.movies.reading import Counts, Movie, open_movie
from bard.movies.scoring import FLUX, FLUX_ERR, X_ERR, Y_ERR, X, Y
from bard.movies.units import Scales, scales_of
from bard.readers.options import Options, check_options
from bard.tracks import Floats, Integers, Recording, Tracks

_SAMPLE_FRAMES = 4, 100
_PIXELS_PER_TASK = 250_000
_PIXELS_AT_WORK = 2**24
"""Bounds the memory that large frames take on many cores."""
_UNRELIABLE = 0.1
"""The share of links by chance from which the user is warned."""
_KEPT = [X, Y, X_ERR, Y_ERR, FLUX, FLUX_ERR]

Progress = Callable[[float], None]


@dataclass(frozen=True)
class TrackedMovie:
    """Tracks, with what it takes to check and to describe how they were found."""

    tracks: Tracks
    signal: Floats
    """Per point of the tracks: the spot's counts above (or below) its background."""
    image: Counts
    """The frame to draw the tracks over."""
    image_frame: int
    pixel: tuple[float, float]
    """Its width and height, in the tracks' unit. The first pixel's centre is the origin."""
    settings: dict[str, Any]
    """What was used, as plain values for JSON. `estimated` names those learned from the movie."""

    def description(self) -> str:
        """How the tracks were found, as a sentence for a methods section."""
        kind = "dark" if self.settings["dark_spots"] else "bright"
        return (
            "In {frames:,} frames of {width} × {height} px, {spots:,} {kind} spots above "
            "{threshold:.1f} noise SDs were fitted as Gaussians of SD {spot_width:.2f} px, and "
            "linked over up to {search_range:.1f} px and {max_gap} missed frame(s)."
        ).format(kind=kind, **self.settings)

    def to_frame(self) -> pd.DataFrame:
        """Every point, for trackpy and for `bard.load`.

        trackpy needs a `particle` and a bare `x` and `y`, so their unit has a column of its own.
        """
        tracks = self.tracks
        table = (
            tracks.to_frame().drop(columns="file").rename(columns={"t": f"t [{tracks.time_unit}]"})
        )
        unit = tracks.length_unit.replace("µ", "u")  # ASCII needs no byte-order mark
        return table.assign(unit=unit, mass=self.signal, particle=table["track_id"])


def track_movie(
    source: Any,
    options: MovieOptions | None = None,
    frame_interval: float | None = None,
    pixel_size: float | None = None,
    exposure: float | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> TrackedMovie:
    """As `bard.track`. `progress` is told each share of the frames that is finished."""
    options = options or MovieOptions()
    stated = check_options(frame_interval, pixel_size, exposure, None, None)
    if workers is not None and not (isinstance(workers, Integral) and workers > 0):
        raise BardError(f"workers must be a whole number, 1 or more, not {workers!r}")
    name = ""
    if isinstance(source, str | os.PathLike):
        source = Path(os.path.expanduser(source))  # noqa: PTH111 (Path raises for an unknown user)
        name = Path(os.path.abspath(source)).name  # noqa: PTH100 (keeps a link's name)
    name, workers = name or "movie", workers or numba.config.NUMBA_DEFAULT_NUM_THREADS
    try:
        with open_movie(source, options) as movie:
            return _track(movie, name, options, stated, workers, progress)
    except BardError as error:
        raise BardError(f"{name}: {error}") from error.__cause__


def _track(
    movie: Movie,
    name: str,
    options: MovieOptions,
    stated: Options,
    workers: int,
    progress: Progress | None,
) -> TrackedMovie:
    if movie.n_frames < 2:
        raise BardError(f"no tracks found in {movie.n_frames} frame(s): a movie needs two or more")
    scales = scales_of(movie.calibration, stated)
    height, width = movie.frame(0).shape
    workers = min(workers, max(_PIXELS_AT_WORK // (height * width), 1))
    with ThreadPoolExecutor(workers) as pool:
        detector = learn_detector(partial(_sample, movie, (height, width)), options, pool.map)
        if detector is None:
            raise BardError("no tracks found: the frames are blank")
        tables = []
        for batch in _detect(movie, (height, width), detector, pool, 2 * workers):
            tables += batch
            if progress:
                progress(len(batch) / movie.n_frames)
    counts, spots = np.array([len(table) for table in tables]), np.concatenate(tables)
    frame = np.repeat(np.arange(movie.n_frames), counts)
    links = link(
        frame, spots[:, :2], (height, width), detector.width, options.search_range, options.max_gap
    )
    _check_found(links, spots, detector)

    order = np.argsort(links.track, kind="stable")
    notes = (*movie.notes, *scales.notes, *_warnings(links))
    recording = Recording(
        name,
        scales.frame_interval,
        scales.exposure,
        notes=notes,
        format="movie",
        rows_read=len(spots),
    )
    shown = _frame_to_show(frame, links, movie.n_frames)
    about = {"frames": movie.n_frames, "height": height, "width": width, "spots": len(spots)}
    return TrackedMovie(
        _as_tracks(spots[order], frame[order], links, scales, recording),
        spots[order, 4],
        movie.frame(shown),
        shown,
        scales.pixel,
        about | _settings(detector, links, options),
    )


def _frames(movie: Movie, indices: Any, shape: tuple[int, int]) -> list[Counts]:
    frames = [movie.frame(int(index)) for index in indices]
    for index, frame in zip(indices, frames, strict=True):
        if frame.shape != shape:
            raise BardError(f"frame {index} has the shape {frame.shape}, but the first has {shape}")
    return frames


def _sample(movie: Movie, shape: tuple[int, int], pixels: int) -> list[Counts]:
    """Frames from all through the movie, at uneven steps that no periodic laser can match."""
    count = int(np.clip(np.ceil(pixels / np.prod(shape)), *_SAMPLE_FRAMES))
    places = (np.arange(count) + np.arange(count) * 0.618 % 1) / count
    return _frames(movie, np.unique((places * movie.n_frames).astype(int)), shape)


def _detect(
    movie: Movie, shape: tuple[int, int], detector: Detector, pool: ThreadPoolExecutor, ahead: int
) -> Iterator[list[Floats]]:
    """The spots of each frame, in batches, of which only `ahead` wait in memory."""

    def spots_of(frames: list[Counts]) -> list[Floats]:
        return [detector.spots(frame)[:, _KEPT] for frame in frames]

    step = max(_PIXELS_PER_TASK // (shape[0] * shape[1]), 1)
    pending: deque[Future[list[Floats]]] = deque()
    for start in range(0, movie.n_frames, step):
        indices = range(start, min(start + step, movie.n_frames))
        pending.append(pool.submit(spots_of, _frames(movie, indices, shape)))
        if len(pending) > ahead:
            yield pending.popleft().result()
    yield from (task.result() for task in pending)


def _check_found(links: Links, spots: Floats, detector: Detector) -> None:
    """In a long movie some noise passes the threshold, barely, and a little of that lines up."""
    n_links = len(spots) - len(np.unique(links.track))
    barely = not len(spots) or np.median(spots[:, 4] / spots[:, 5]) < detector.threshold + 1
    if not n_links or (barely and n_links < max(0.1 * len(spots), 3)):
        cause = "no distinct spots stand out from the noise" if barely else "no spot is seen twice"
        raise BardError(f"no tracks found: {cause}")


def _warnings(links: Links) -> list[str]:
    if links.chance_share < _UNRELIABLE:
        return []
    return [
        f"{UNRELIABLE_LINKS}: spots are so dense for their steps that about "
        f"{links.chance_share:.0%} of links may be wrong, and long steps are lost. "
        "Label fewer particles or record faster."
    ]


def _frame_to_show(frame: Integers, links: Links, n_frames: int) -> int:
    """The middle one of the frames that have many linked spots."""
    linked = np.bincount(frame[np.bincount(links.track)[links.track] > 1], minlength=n_frames)
    busy = np.flatnonzero(linked >= 0.7 * linked.max())
    return int(busy[len(busy) // 2])


def _as_tracks(
    spots: Floats, frame: Integers, links: Links, scales: Scales, recording: Recording
) -> Tracks:
    n_points = np.bincount(links.track)
    return Tracks(
        positions=np.ascontiguousarray(spots[:, :2] * scales.pixel),
        t=frame.astype(np.float64) * scales.frame_interval,
        frame=frame,
        offsets=np.concatenate([[0], np.cumsum(n_points)]),
        track_id=np.arange(len(n_points)),
        recording_index=np.zeros(len(n_points), dtype=np.int64),
        recordings=(recording,),
        length_unit=scales.length_unit,
        time_unit=scales.time_unit,
        precision=np.ascontiguousarray(spots[:, 2:4] * scales.pixel),
    )


def _settings(detector: Detector, links: Links, options: MovieOptions) -> dict[str, Any]:
    noise = detector.noise
    found = {
        "spot_width": detector.width,
        "threshold": detector.threshold,
        "dark_spots": noise.unit < 0,
        "search_range": links.search_range,
    }
    return {
        **vars(options),
        **found,
        "estimated": [name for name in found if getattr(options, name) is None],
        "background": noise.level,
        "noise": abs(noise.unit),
        "gain": noise.gain * noise.unit,
        "chance_links": links.chance_share,
    }
