"""What is done to one input, wherever that runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bard.analysis import Method, analyze, check_options
from bard.batch.further import Further, of_movie
from bard.batch.inputs import Input, digest_of
from bard.calibration.sample import count_usable
from bard.ensemble.drift import without_drift
from bard.errors import BardError
from bard.likelihood.steps import Steps
from bard.movies import MovieOptions, is_movie
from bard.parallel import Progress
from bard.readers import load, options
from bard.readers.curves import curve_separator, read_curves
from bard.readers.files import checksum
from bard.storage import parts
from bard.storage.parts import Kind
from bard.tracks import Tracks

if TYPE_CHECKING:
    from bard.movies.tracking import TrackedMovie

_CHOICES = ("models", "priors", "model_priors", "localization_error", "likelihood", "max_lag")
_SCALES = ("frame_interval", "pixel_size", "exposure")
_TRACKING_SHARE = 0.8  # Of the work on a movie.


@dataclass(frozen=True)
class Job:
    reading: Mapping[str, Any]
    """The keywords of `load`."""
    ranking: Mapping[str, Any]
    """The keywords of `analyze`, as plain values."""
    movies: MovieOptions = field(default_factory=MovieOptions)
    further: Further = field(default_factory=Further)

    @property
    def shares_camera(self) -> bool:
        return bool(self.ranking.get("share_camera"))

    def checked(self, workers: int | None = None) -> Method:
        """A bad option is refused once, before it could be blamed on every file."""
        self._reading_options()
        method = Method.of(**{k: v for k, v in self.ranking.items() if k in _CHOICES})
        dim = self.ranking.get("dim")
        may_be_curves = dim is not None and method.likelihood == "msd"
        check_options(method.likelihood, workers, method.max_lag, dim, may_be_curves)
        method.error(3)
        return method

    def key(self, *more: str) -> str:
        """Changes with anything but the input that could change a result."""
        return digest_of(
            [
                code_version(),
                dict(self.reading),
                dict(self.ranking),
                self.movies,
                self.further,
                more,
            ]
        )

    def read(
        self, path: Path, workers: int = 1, progress: Progress = None
    ) -> "Tracks | TrackedMovie | pd.DataFrame":
        """Tracks, a movie's tracks or a table of MSD curves, whichever the input holds."""
        if is_movie(path):
            from bard.movies.tracking import track_movie

            scales = {key: self.reading.get(key) for key in _SCALES}
            return track_movie(path, self.movies, workers=workers, progress=progress, **scales)
        takes_curves = self.ranking.get("likelihood") == "msd"
        if takes_curves and curve_separator(path):
            if self.reading.get("columns"):
                raise BardError("--columns is for tracks: MSD curves are read by their names")
            return read_curves([path], self._reading_options())
        try:
            return load(path, **self.reading)
        except BardError:
            if curve_separator(path):
                raise BardError('holds MSD curves: add likelihood="msd"') from None
            raise

    def steps(self, source: Input) -> list[Steps]:
        """What a shared camera is learned from."""
        content = self.read(source.path)
        if isinstance(content, pd.DataFrame):
            return []
        tracks = content if isinstance(content, Tracks) else content.tracks
        tracks = without_drift(tracks) if self.ranking.get("subtract_drift") else tracks
        return [Steps.of(file) for file in tracks.by_recording() if len(file)]

    def survey(self, source: Input) -> tuple[Kind, int]:
        """Its kind, and how many of its tracks a camera can be learned from."""
        if not (files := self.steps(source)):
            return Kind(0, "", "", has_tracks=False), 0
        tracks = files[0].tracks
        kind = Kind(tracks.dim, tracks.length_unit, tracks.time_unit, has_tracks=True)
        return kind, sum(map(count_usable, files))

    def _reading_options(self) -> options.Options:
        return options.check_options(*map(self.reading.get, (*_SCALES, "columns", "length_unit")))


@dataclass(frozen=True)
class Task:
    job: Job
    input: Input
    digest: str
    part: Path

    def run(self, workers: int = 1, progress: Progress = None) -> str | None:
        """Write the part, or say why the input is left out. A failure to write ends the batch."""
        try:
            with attempt(self.input):
                kind, files = self._analysed(workers, progress)
        except BardError as error:
            return str(error)
        parts.write_part(self.part, kind, files)
        return None

    def _analysed(self, workers: int, progress: Progress) -> tuple[Kind, list[parts.Entry]]:
        job, movie = self.job, None
        source = job.read(self.input.path, workers, _scaled(progress, _TRACKING_SHARE))
        if self.input.digest() != self.digest:
            raise BardError("changed while the batch ran: run the command again")
        if not isinstance(source, Tracks | pd.DataFrame):
            movie, source, progress = source, source.tracks, _scaled(progress, 1 - _TRACKING_SHARE)
        if has_tracks := isinstance(source, Tracks):
            count, exposure = len(source), None  # Tracks carry their own.
        else:
            count = source.groupby(["file", "track_id"]).ngroups
            exposure = job.reading.get("exposure")
        progress = _scaled(progress, 1 / count)
        result = analyze(
            source, workers=workers, exposure=exposure, progress=progress, **job.ranking
        )
        entries = job.further.entries(result, workers, job.shares_camera)
        kind = Kind(result.dim, result.length_unit, result.time_unit, has_tracks)
        return kind, [of_movie(entry, movie) if movie else entry for entry in entries]


def _scaled(progress: Progress, factor: float) -> Progress:
    return progress and (lambda done: progress(done * factor))


@contextmanager
def attempt(source: Input) -> Iterator[None]:
    """Whatever goes wrong with one input becomes a reason, so that the others can finish."""
    try:
        yield
    except BardError as error:
        raise BardError(str(error).removeprefix(f"{source.path.name}: ")) from error
    except OSError as error:
        raise BardError(f"cannot be opened ({error.strerror or error})") from error
    except MemoryError as error:
        raise BardError("does not fit in memory: split it into smaller files") from error
    except Exception as error:
        raise BardError(f"met a fault in bard, please report it ({error!r})") from error


@cache
def code_version() -> str:
    """The source counts too, since a checkout changes without a new version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest_of([version("bard-spt"), np.__version__, *map(checksum, sources)])
