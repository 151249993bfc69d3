"""segment(): find where tracks change their motion, and rank the models within each stretch."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bard.analysis import analyze
from bard.calibration import Camera
from bard.errors import BardError
from bard.evidence.fit import default_workers
from bard.likelihood.measured import is_curve_table
from bard.likelihood.steps import OK
from bard.models import Model
from bard.parallel import Progress
from bard.priors import check_workers
from bard.result import AnalysedFile, Result
from bard.switching.camera import relearned
from bard.switching.group import Group, groups
from bard.switching.inference import independent, infer
from bard.switching.posterior import Posterior
from bard.switching.summaries import dwell_times, runs, time_in_motion
from bard.switching.tables import Tables, tabulate, unsplit
from bard.tracks import Integers

__all__ = ["Segmentation", "dwell_times", "runs", "segment", "segment_file", "time_in_motion"]

_NOT_CURVES = "MSD curves cannot be segmented: that needs the tracks"


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    table: pd.DataFrame
    """One row per stretch of each track's most probable partition."""
    tracks: pd.DataFrame
    """One row per track."""
    frames: pd.DataFrame
    """One row per point."""
    cameras: Mapping[str, Camera]
    """By file, the camera that the stretches were ranked with."""
    length_unit: str
    time_unit: str

    def __repr__(self) -> str:
        return (
            f"<Segmentation: {(self.tracks['n_changes'] > 0).sum():,} of {len(self.tracks):,} "
            f"tracks switch; {len(self.table):,} segments, {self.tracks['n_jumps'].sum():,} jumps; "
            f"length in {self.length_unit}, time in {self.time_unit}>"
        )

    @property
    def time_in_motion(self) -> pd.DataFrame:
        return time_in_motion(self.table)

    @property
    def dwell_times(self) -> pd.DataFrame:
        return dwell_times(self.table)

    @property
    def runs(self) -> pd.DataFrame:
        return runs(self.table)


def segment(
    tracks: Any,
    models: str | Model | Iterable[str | Model] | None = None,
    priors: Mapping[str, Any] | None = None,
    model_priors: Mapping[str, float] | Iterable[float] | None = None,
    localization_error: Any = None,
    workers: int | None = None,
    *,
    exposure: float | None = None,
    share_camera: bool = False,
    which: Any = None,
    relearn_camera: bool | None = None,
    progress: Progress = None,
) -> Segmentation:
    """Find where each track changes its motion, and rank the models within each stretch.

    Args:
        tracks: Anything that `analyze` takes, with the same options. Or its Result, whose cameras,
            models and priors are then used.
        which: True or False for each track, such as `result.table["verdict"] == "none_fits"`;
            all tracks by default. The camera is learned from all.
        relearn_camera: Where many tracks switch, learn the camera again from their stretches, and
            rank those with it. By default this is done except for a Result or a shared camera.
        progress: Called with the number of tracks just finished.
    """
    check_workers(workers)
    options: dict[str, Any] = {
        "models": models,
        "priors": priors,
        "model_priors": model_priors,
        "localization_error": localization_error,
        "exposure": exposure,
        "share_camera": share_camera or None,
    }
    stated = {name: value for name, value in options.items() if value is not None}
    if is_curve_table(tracks):
        raise BardError(_NOT_CURVES)
    if not isinstance(tracks, Result):
        result = analyze(tracks, workers=workers, **stated)
    elif stated:
        raise BardError(f"a Result has its own settings: pass {min(stated)} to analyze instead")
    else:
        result = tracks
    if relearn_camera is None:
        relearn_camera = result is not tracks and not share_camera
    chosen = _chosen(which, len(result.table))
    settings = (result.model_priors, workers, progress, relearn_camera)
    parts = [
        segment_file(file, np.flatnonzero(chosen[rows]), *settings)
        for number, (_, file, rows) in enumerate(result.each_file())
        if chosen[rows].any() or not (number or chosen.any())  # With none, still the columns.
    ]
    return _joined(parts)


def segment_file(
    file: AnalysedFile,
    members: Integers,
    model_priors: Mapping[str, float],
    workers: int | None = None,
    progress: Progress = None,
    relearn_camera: bool = False,
) -> Segmentation:
    """`segment` for the tracks at some places in one analysed file."""
    if file.steps is None:
        raise BardError(_NOT_CURVES)
    file, workers = replace(file, status=file.steps.status), workers or default_workers()
    assert file.steps
    tracks, parts = file.steps.tracks, list(groups(file.steps, np.asarray(members, dtype=np.int64)))
    pool = ThreadPoolExecutor(workers)
    try:
        posteriors = list(pool.map(partial(_posterior, file, model_priors, progress), parts))
        if relearn_camera:
            file = relearned(file, parts, posteriors, workers)
            parts = [replace(part, steps=file.steps or part.steps) for part in parts]
        done = list(pool.map(partial(tabulate, file, model_priors), parts, posteriors))
    finally:
        pool.shutdown(cancel_futures=True)
    table, by_track, frames = (
        pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
        for tables in zip(*done, strict=True)
    )
    cameras = {file.recording.name: file.camera}
    return Segmentation(table, by_track, frames, cameras, tracks.length_unit, tracks.time_unit)


def _posterior(
    file: AnalysedFile, model_priors: Mapping[str, float], progress: Progress, group: Group
) -> Posterior:
    if (file.status[group.members] == OK).any():
        plans, weights = list(file.plans.values()), np.array(list(model_priors.values()))
        posterior = infer(independent(group, plans, weights))
    else:
        posterior = unsplit(group, len(model_priors))
    if progress:
        progress(len(group.members))
    return posterior


def _joined(parts: list[Segmentation]) -> Segmentation:
    tables: dict[str, Any] = {
        name: pd.concat([getattr(part, name) for part in parts], ignore_index=True)
        for name in Tables._fields
    }
    cameras = {name: camera for part in parts for name, camera in part.cameras.items()}
    return replace(parts[0], cameras=cameras, **tables)


def _chosen(which: Any, count: int) -> Any:
    flags = np.ones(count, dtype=bool) if which is None else np.asarray(which)
    if flags.dtype != bool or flags.shape != (count,):
        raise BardError(f"which needs True or False for each of the {count:,} tracks")
    return flags
