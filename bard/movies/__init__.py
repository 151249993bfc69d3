"""From a movie to tracks. Importing this package loads nothing heavy."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

from bard.errors import BardError
from bard.movies.files import is_movie, movie_files
from bard.movies.options import MovieOptions

if TYPE_CHECKING:
    from bard.tracks import Tracks

__all__ = ["UNRELIABLE_LINKS", "MovieOptions", "is_movie", "movie_files", "track"]

UNRELIABLE_LINKS = "The links are unreliable"
"""How that note on a recording begins."""


def track(
    movie: Any,
    frame_interval: float | None = None,
    pixel_size: float | None = None,
    exposure: float | None = None,
    *,
    workers: int | None = None,
    **options: Any,
) -> "Tracks":
    """Find, fit and link the spots of a TIFF stack, a folder of frames or a (T, Y, X) array.

    Args:
        frame_interval: Seconds per frame. Overrides the file's.
        pixel_size: µm per pixel. Overrides the file's.
        exposure: How long the shutter is open in each frame, in the tracks' time unit.
        workers: Threads; all cores by default. The result does not depend on it.
        options: Those of `MovieOptions`: channel, series, spot_width, threshold, dark_spots,
            search_range and max_gap.

    Each point carries its precision. The recording's `notes` say what was assumed, and whether the
    links are unreliable. A movie that is damaged or holds no tracks raises `BardError`.
    """
    from bard.movies.tracking import track_movie

    known = [field.name for field in fields(MovieOptions)]
    if unknown := options.keys() - set(known):
        raise BardError(f"track has no option {min(unknown)!r}: it takes {', '.join(known)}")
    settings = MovieOptions(**options)
    return track_movie(movie, settings, frame_interval, pixel_size, exposure, workers).tracks
