"""What is done to one input, wherever that runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bard.analysis import Method, analyze, check_options
from bard.batch.inputs import Input, digest_of
from bard.calibration.sample import count_usable
from bard.ensemble.drift import without_drift
from bard.errors import BardError
from bard.likelihood.steps import Steps
from bard.parallel import Progress
from bard.readers import load, options
from bard.readers.curves import curve_separator, read_curves
from bard.readers.files import checksum
from bard.storage import parts
from bard.storage.parts import Kind
from bard.tracks import Tracks

_CHOICES = ("models", "priors", "model_priors", "localization_error", "likelihood", "max_lag")


@dataclass(frozen=True)
class Job:
    reading: Mapping[str, Any]
    """The keywords of `load`."""
    ranking: Mapping[str, Any]
    """The keywords of `analyze`, as plain values."""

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
        return digest_of([code_version(), dict(self.reading), dict(self.ranking), more])

    def read(self, path: Path) -> Tracks | pd.DataFrame:
        """Tracks or a table of MSD curves, whichever the input holds."""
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
        tracks = self.read(source.path)
        if not isinstance(tracks, Tracks):
            return []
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
        names = ("frame_interval", "pixel_size", "exposure", "columns", "length_unit")
        return options.check_options(*map(self.reading.get, names))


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

    def _analysed(self, workers: int, progress: Progress) -> tuple[Kind, Any]:
        source = self.job.read(self.input.path)
        if self.input.digest() != self.digest:
            raise BardError("changed while the batch ran: run the command again")
        if has_tracks := isinstance(source, Tracks):
            count, exposure = len(source), None  # Tracks carry their own.
        else:
            count = source.groupby(["file", "track_id"]).ngroups
            exposure = self.job.reading.get("exposure")
        result = analyze(
            source,
            workers=workers,
            exposure=exposure,
            progress=progress and (lambda done: progress(done / count)),
            **self.job.ranking,
        )
        kind = Kind(result.dim, result.length_unit, result.time_unit, has_tracks)
        return kind, parts.by_file(result)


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
