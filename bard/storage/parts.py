"""A part holds all that was found for one input: each of its files, with its rows of each table."""

import re
import secrets
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from bard.errors import BardError
from bard.features import Curves
from bard.likelihood.msd_curve import MeasuredCurves
from bard.likelihood.steps import Sampling, Steps
from bard.models import Model
from bard.result import AnalysedFile, Result
from bard.storage import records
from bard.storage.archive import Archive
from bard.storage.folders import durable, explaining
from bard.storage.sheets import Columns, columns_of
from bard.tracks import Recording, Tracks

RANKING_TABLE, SEGMENTS_TABLE, SENSITIVITY_TABLE = "ranking", "segments", "sensitivity"
PART_NAME = re.compile(r"[0-9a-f]{32}\.zip")
UNFINISHED_NAME = re.compile(r"[0-9a-f]{32}\.unfinished")

_DAMAGE = (OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError)
_PER_POINT = ("tau", "msd", "n_pairs")
_PER_CURVE = ("n_steps", "spans", "mean_squared_steps", "error_variances")


class Kind(NamedTuple):
    """What the files of one result have in common."""

    dim: int
    length_unit: str
    time_unit: str
    has_tracks: bool

    def __str__(self) -> str:
        what = "tracks" if self.has_tracks else "MSD curves"
        return f"{self.dim}-D {what} in {self.length_unit} and {self.time_unit}"


class Contents(NamedTuple):
    """What a part says of itself."""

    kind: Kind
    names: list[str]
    """Of its files, as they were read."""
    columns: dict[str, list[str]]
    """By table, those that any of its files has."""
    has_precision: bool


class Entry(NamedTuple):
    """All that is stored of one file."""

    file: AnalysedFile
    tables: Mapping[str, Columns]
    """By name. Their `file` column is not stored."""
    findings: Mapping[str, Any]
    """Plain values, which the summary repeats."""
    overlay: bytes | None = None
    """A PNG of the tracks over their movie."""


def write_part(path: Path, kind: Kind, entries: Iterable[Entry]) -> None:
    names, has_precision = [], False
    columns: dict[str, dict[str, None]] = {}
    with writing(path) as stream, Archive(stream, "w") as archive:
        for place, (file, tables, findings, overlay) in enumerate(entries):
            _put_file(archive, place, file)
            archive.put_json(f"{place}/findings", findings)
            if overlay:
                archive.writestr(zipfile.ZipInfo(f"{place}/overlay.png"), overlay)
            for name, table in tables.items():
                own = {heading: values for heading, values in table.items() if heading != "file"}
                archive.put_table(f"{place}/tables/{name}", own)
                columns.setdefault(name, {}).update(dict.fromkeys(own))
            names.append(file.recording.name)
            has_precision |= bool(file.steps and file.steps.tracks.precision is not None)
        headings = {name: list(own) for name, own in columns.items()}
        contents = Contents(kind, names, headings, has_precision)
        archive.put_json("contents", contents._asdict() | {"kind": kind._asdict()})


def new_name() -> str:
    return f"{secrets.token_hex(16)}.zip"


def by_file(result: Result) -> Iterator[Entry]:
    columns = columns_of(result.table)
    for _, file, rows in result.each_file():
        # A slice spares a copy of the table.
        own = slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows
        ranking = {heading: values[own] for heading, values in columns.items()}
        yield Entry(file, {RANKING_TABLE: ranking}, {})


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """The part gets its name only once it is whole."""
    unfinished = path.with_name(f"{secrets.token_hex(16)}.unfinished")
    with explaining(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with durable(unfinished) as stream:
                yield stream
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


@contextmanager
def explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except BardError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise BardError(
            f"{path} is missing or damaged ({type(error).__name__}: {error}): "
            "run the analysis again"
        ) from error


def is_whole(path: Path) -> bool:
    try:
        with explaining_damage(path), Archive(path) as archive:
            return archive.testzip() is None
    except BardError:
        return False


def read_contents(path: Path) -> Contents:
    with explaining_damage(path), Archive(path) as archive:
        record = archive.json("contents")
        return Contents(**record | {"kind": Kind(**record["kind"])})


def read_table(archive: Archive, place: int, name: str, table: str) -> Columns:
    columns = archive.table(f"{place}/tables/{table}")
    count = len(next(iter(columns.values())))
    return {"file": np.array([name], dtype=object).repeat(count), **columns}


def has_table(archive: Archive, place: int, table: str) -> bool:
    return f"{place}/tables/{table}.json" in archive.NameToInfo


def read_overlay(archive: Archive, place: int) -> bytes | None:
    member = f"{place}/overlay.png"
    return archive.read(member) if member in archive.NameToInfo else None


def read_about(
    archive: Archive, place: int, name: str, models: Sequence[Model]
) -> tuple[Recording, Any, Any]:
    """A file's recording, camera and plans, which are small."""
    about = archive.json(f"{place}/file")
    own = about["recording"]
    recording = Recording(**own | {"name": name, "notes": tuple(own["notes"])})
    plans = {model.name: records.to_plan(about["plans"][model.name], model) for model in models}
    return recording, records.to_camera(about["camera"]), plans


def read_tracks(archive: Archive, place: int, recording: Recording, kind: Kind) -> Tracks:
    def array(name: str) -> Any:
        return archive.array(f"{place}/{name}")

    tracks = archive.table(f"{place}/tracks")
    has_precision = f"{place}/precision.npy" in archive.NameToInfo
    return Tracks(
        array("positions"),
        array("t"),
        array("frame"),
        np.append(0, np.cumsum(tracks["n_points"])),
        tracks["track_id"],
        np.zeros(len(tracks["track_id"]), np.int64),
        (recording,),
        kind.length_unit,
        kind.time_unit,
        array("precision") if has_precision else None,
    )


def read_file(
    archive: Archive, place: int, name: str, models: Sequence[Model], kind: Kind
) -> AnalysedFile:
    recording, camera, plans = read_about(archive, place, name, models)
    steps = None
    if kind.has_tracks:
        steps = camera.seen(Steps.of(_checked(read_tracks(archive, place, recording, kind), kind)))
    has_curves = f"{place}/curves.json" in archive.NameToInfo
    data = _read_curves(archive, place) if has_curves or steps is None else steps
    tracks = archive.table(f"{place}/tracks")
    track_id, status, fits = (tracks[column] for column in ("track_id", "status", "fits"))
    return AnalysedFile(recording, camera, plans, data, track_id, status, steps, fits)


def _checked(tracks: Tracks, kind: Kind) -> Tracks:
    """Compiled code trusts these shapes."""
    count = tracks.offsets[-1]
    per_axis = [tracks.positions, *([] if tracks.precision is None else [tracks.precision])]
    if not (
        all(array.shape == (count, kind.dim) for array in per_axis)
        and tracks.t.shape == tracks.frame.shape == (count,)
        and tracks.n_points.min() > 0
    ):
        raise ValueError("its arrays disagree in size")
    return replace(tracks, offsets=tracks.offsets.astype(np.int64, copy=False))


def _put_file(archive: Archive, place: int, file: AnalysedFile) -> None:
    about = {
        "recording": vars(file.recording),
        "camera": records.of_camera(file.camera),
        "plans": {name: records.of_plan(plan) for name, plan in file.plans.items()},
    }
    archive.put_json(f"{place}/file", about)
    per_track = {"track_id": file.track_id, "status": file.status, "fits": file.fits}
    if file.steps:
        per_track["n_points"] = file.steps.tracks.n_points
        for name in ("positions", "t", "frame", "precision"):
            if (array := getattr(file.steps.tracks, name)) is not None:
                archive.put_array(f"{place}/{name}", array)
    archive.put_table(f"{place}/tracks", per_track)
    if isinstance(data := file.data, MeasuredCurves):
        per_point = {name: getattr(data.curves, name) for name in _PER_POINT}
        per_curve = {name: getattr(data, name) for name in _PER_CURVE}
        archive.put_table(f"{place}/lags", per_point | {"error": data.errors})
        archive.put_table(f"{place}/curves", per_curve | {"n_lags": np.diff(data.curves.offsets)})
        archive.put_json(f"{place}/sampling", data.sampling._asdict())


def _read_curves(archive: Archive, place: int) -> MeasuredCurves:
    lags, curves = archive.table(f"{place}/lags"), archive.table(f"{place}/curves")
    offsets = np.append(0, np.cumsum(curves["n_lags"]))
    if offsets[-1] != len(lags["tau"]) or curves["n_lags"].min() < 0:
        raise ValueError("its curves disagree in size")
    sampling = archive.json(f"{place}/sampling")
    return MeasuredCurves(
        Curves(lags["tau"], lags["msd"], lags["n_pairs"], offsets),
        lags["error"],
        Sampling(**sampling | {"noise_range": tuple(sampling["noise_range"])}),
        *(curves[name] for name in _PER_CURVE),
    )
