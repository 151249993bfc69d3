"""`bard track`: from a movie to a table of tracks, and a picture to check them by."""

from pathlib import Path
from typing import TYPE_CHECKING

from bard.cli import outputs, terminal, values
from bard.cli.options import Movies
from bard.errors import BardError
from bard.movies import movie_files

if TYPE_CHECKING:
    from bard.movies.tracking import TrackedMovie


def track(
    movie: str,
    /,
    *,
    out: str | None = None,
    overwrite: bool = False,
    frame_interval: float | None = None,
    pixel_size: float | None = None,
    options: Movies = None,
    workers: int | None = None,
) -> None:
    """Find and link the spots of a movie.

    Args:
        movie: A TIFF stack, or a folder of single frames.
        out: The CSV file to write; MOVIE_tracks.csv in the working folder by default.
            A picture of the spots and tracks goes beside it, as a PNG of the same name.
        overwrite: Replace those files if they exist.
        frame_interval: Seconds per frame. Overrides the file's.
        pixel_size: µm per pixel. Overrides the file's.
        workers: The number of threads. All cores by default.
    """
    source = values.path("MOVIE", movie)
    stem = source.resolve().name if source.is_dir() else source.stem.removesuffix(".ome")
    table = values.path("--out", f"{stem}_tracks.csv" if out is None else out)
    if not table.name or table.suffix.lower() in (".tif", ".tiff", ".png"):
        raise BardError(f"--out names the table, such as tracks.csv, and cannot be {table}")
    picture = table.with_suffix(".png")
    outputs.check([table, picture], overwrite, movie_files(source))

    from bard import storage
    from bard.cli.progress import showing_progress
    from bard.movies.tracking import track_movie
    from bard.plots.overlay import plot_overlay

    with showing_progress(1, "Finding spots") as advance:
        tracked = track_movie(source, options, frame_interval, pixel_size, None, workers, advance)
    with terminal.writing_files(), outputs.replacing(picture) as draft:
        figure = plot_overlay(tracked).get_figure(root=True)
        assert figure is not None
        figure.savefig(draft, dpi=150, bbox_inches="tight")
        storage.save_table(tracked.to_frame(), table)
    terminal.show(_summary(tracked, table, picture))


def _summary(tracked: "TrackedMovie", table: Path, picture: Path) -> list[str]:
    tracks = tracked.tracks
    single = int((tracks.n_points == 1).sum())
    units = f"{tracks.length_unit} and {'s' if tracks.time_unit == 's' else 'frames'}"
    return [
        tracked.description(),
        *map(terminal.with_option_names, tracks.recordings[0].notes),
        f"Wrote {len(tracks):,} track(s), {single:,} of them single spots, in {units}, to {table}",
        f"Check them in {picture}",
    ]
