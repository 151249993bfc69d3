"""analyze(): calibrate the camera, integrate each model's evidence, rank, and check the fit."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from bard.calibration import Calibration, Camera, StatedError, calibrate
from bard.checks import check
from bard.ensemble.drift import without_drift
from bard.ensemble.learned import learns, with_learned_priors
from bard.errors import BardError
from bard.evidence.fit import Request, default_workers, fit
from bard.evidence.plan import Plan
from bard.evidence.statements import Stated, resolve
from bard.likelihood import measured
from bard.likelihood.steps import OK, Steps
from bard.models import Model, find_models
from bard.parallel import Progress, over_files
from bard.priors import check_whole, check_workers, is_number
from bard.ranking import NONE_FITS, model_probabilities
from bard.readers import load
from bard.result import AnalysedFile, Result
from bard.tabulation import ranking_table, with_findings
from bard.tracks import FILE_UNIT, Tracks


def analyze(
    tracks: Any,
    models: str | Model | Iterable[str | Model] | None = None,
    priors: Mapping[str, Any] | Literal["learned"] | None = None,
    model_priors: Mapping[str, float] | Iterable[float] | None = None,
    localization_error: Any = None,
    likelihood: Literal["exact", "msd"] = "exact",
    workers: int | None = None,
    *,
    exposure: float | None = None,
    share_camera: bool | Calibration = False,
    subtract_drift: bool = False,
    max_lag: int | None = None,
    dim: int | None = None,
    progress: Progress = None,
) -> Result:
    """Rank models of motion for each track.

    Args:
        tracks: Tracks, or anything that `load` takes. With `likelihood="msd"`, also a table of
            MSD curves like the one that `msd` returns.
        models: Names or `Model` objects; by default immobile, brownian, anomalous, confined
            and directed.
        priors: By parameter (`"D"`) or by model and parameter (`"confined.radius"`): a number,
            which fixes it, or a distribution. Or `"learned"`: those that the population teaches.
        model_priors: A weight for each model; by default equal, or the learned fractions.
        localization_error: The SD per axis, (lateral, axial), a distribution, or `"free"` to fit
            it track by track. By default its distribution is learned from each file.
        likelihood: The exact Gaussian density of the displacements, or the classic one of the
            MSD curve.
        workers: The cores to use; all by default. The result does not depend on it.
        exposure: How long the shutter is open; learned where the tracks do not state it.
        share_camera: Learn one camera from all files. A batch passes the one that it learned.
        subtract_drift: First remove the motion that each file's tracks have in common.
        max_lag: The last lag, in frames, of the MSD likelihood; by default a quarter of the track.
        dim: The number of axes behind a table of MSD curves that does not say; 2 by default.
        progress: Called with the number of tracks just finished.
    """
    from_curves = measured.is_curve_table(tracks)
    check_options(likelihood, workers, max_lag, dim, from_curves)
    workers = workers or default_workers()
    method = Method.of(models, priors, model_priors, localization_error, likelihood, max_lag)

    files: list[Any]
    task: Callable[..., tuple[AnalysedFile, pd.DataFrame]]
    if from_curves:
        if subtract_drift:
            raise BardError("subtract_drift needs the tracks: an MSD curve has no direction")
        about = {"dim": 2, "length_unit": FILE_UNIT, "time_unit": FILE_UNIT} | tracks.attrs
        dim, units = dim or about["dim"], (about["length_unit"], about["time_unit"])
        files = list(_from_curves(tracks, dim, method, exposure))
        task = partial(rank_file, method)
    else:
        tracks = load(tracks, exposure=exposure)
        tracks = without_drift(tracks) if subtract_drift else tracks
        dim, units = tracks.dim, (tracks.length_unit, tracks.time_unit)
        files = [part for part in tracks.by_recording() if len(part)]
        shared = share_camera if isinstance(share_camera, Calibration) else None
        if share_camera and files and not shared:
            shared = calibrate([Steps.of(part) for part in files], method.error(dim), workers)
        task = partial(_analyse_tracks, method, shared)
    if not files:
        raise BardError("there are no tracks to analyse")

    sizes = [len(file.track_id) for file in files]
    done = over_files(task, files, sizes, workers, progress, method.models)
    analysed, tables = zip(*done, strict=True)
    table = pd.concat(tables, ignore_index=True) if len(tables) > 1 else tables[0]
    by_name = {file.recording.name: file for file in analysed}
    result = Result(table, method.models, method.model_priors, likelihood, dim, *units, by_name)
    return with_learned_priors(result, model_priors is None, workers) if learns(priors) else result


@dataclass(frozen=True)
class Method:
    """The choices that hold for every file, checked."""

    stated: list[Stated]
    model_priors: Mapping[str, float]
    localization_error: Any
    likelihood: str
    max_lag: int | None

    @classmethod
    def of(
        cls,
        models: Any = None,
        priors: Any = None,
        model_priors: Any = None,
        localization_error: Any = None,
        likelihood: str = "exact",
        max_lag: int | None = None,
    ) -> Self:
        chosen = find_models(models)
        model_priors = model_probabilities([model.name for model in chosen], model_priors)
        if learns(priors) and likelihood != "exact":
            raise BardError('learned priors need likelihood="exact"')
        priors, localization_error = _general_sigma(
            None if learns(priors) else priors, localization_error
        )
        return cls(resolve(chosen, priors), model_priors, localization_error, likelihood, max_lag)

    @property
    def models(self) -> tuple[Model, ...]:
        return tuple(each.model for each in self.stated)

    def error(self, dim: int) -> StatedError:
        return StatedError.of(self.localization_error, dim)


def _analyse_tracks(
    method: Method, shared: Calibration | None, tracks: Tracks, workers: int, progress: Progress
) -> tuple[AnalysedFile, pd.DataFrame]:
    """One file, from its tracks to its rows of the table."""
    steps = Steps.of(tracks)
    camera = (shared or calibrate([steps], method.error(tracks.dim), workers)).camera(steps)
    seen, plans = camera.seen(steps), _plans(method.stated, camera)
    [recording] = tracks.recordings
    fits = np.ones(len(tracks), bool)
    file = AnalysedFile(recording, camera, plans, seen, tracks.track_id, seen.status, seen, fits)
    if method.likelihood == "msd":
        file = _as_curves(file, method.max_lag)
    return rank_file(method, file, workers, progress)


def rank_file(
    method: Method, file: AnalysedFile, workers: int, progress: Progress = None
) -> tuple[AnalysedFile, pd.DataFrame]:
    """The file with its rows of the table, under the priors in its plans."""
    plans, ranked = list(file.plans.values()), np.flatnonzero(file.status == OK)
    fits = fit(file.data, ranked, plans, Request(), workers, progress)
    labels = {
        "file": file.recording.name,
        "track_id": file.track_id,
        "n_points": file.data.n_steps + 1,
    }
    axial_ratio = file.camera.axial_ratio if file.data.sampling.dim == 3 else None
    table = ranking_table(labels, file.status, plans, fits, method.model_priors, axial_ratio)
    if file.steps:
        findings = check(file.steps, file.plans, table, method.likelihood == "exact", workers)
        table = with_findings(table, findings)
    if progress:
        progress(len(file.status) - len(ranked))
    return replace(file, fits=(table["verdict"] != NONE_FITS).to_numpy()), table


def _as_curves(file: AnalysedFile, max_lag: int | None) -> AnalysedFile:
    assert isinstance(file.data, Steps)
    curves = measured.from_tracks(file.data, max_lag)
    return replace(
        file, data=curves, status=np.where(file.status == OK, curves.status, file.status)
    )


def _from_curves(
    table: pd.DataFrame, dim: int, method: Method, exposure: float | None
) -> Iterator[AnalysedFile]:
    error = method.error(dim)
    for file in measured.from_table(table, dim, method.max_lag):
        recording, interval = file.recording, file.recording.frame_interval
        if exposure is not None and not (is_number(exposure) and 0 <= exposure <= 1.001 * interval):
            raise BardError(f"exposure must lie between 0 and the first lag, {interval:g}")
        known = recording.exposure if exposure is None else exposure
        camera = Camera.unlearned(known, file.measured.sampling.shortest * interval, error)
        curves = measured.with_camera(file.measured, camera.exposure / interval, camera.axial_ratio)
        plans = _plans(method.stated, camera)
        ids, fits = file.track_id, np.ones(len(file.track_id), bool)
        yield AnalysedFile(recording, camera, plans, curves, ids, curves.status, None, fits)


def _plans(stated: list[Stated], camera: Camera) -> dict[str, Plan]:
    error = {"sigma": camera.sigma} if camera.sigma and camera.sigma_source == "stated" else {}
    return {
        each.model.name: Plan(replace(each, priors={**error, **each.priors}), camera.learned_sigma)
        for each in stated
    }


def _general_sigma(priors: Any, localization_error: Any) -> tuple[Any, Any]:
    """A prior on every model's sigma is the localisation error under another name."""
    if not (isinstance(priors, Mapping) and "sigma" in priors):
        return priors, localization_error
    if localization_error is not None:
        raise BardError("state localization_error or a prior on sigma, not both")
    return {key: value for key, value in priors.items() if key != "sigma"}, priors["sigma"]


def check_options(likelihood: str, workers: Any, max_lag: Any, dim: Any, curves: bool) -> None:
    if likelihood not in ("exact", "msd"):
        raise BardError(f"likelihood must be 'exact' or 'msd', not {likelihood!r}")
    if curves and likelihood == "exact":
        raise BardError('MSD curves need likelihood="msd"; the exact likelihood needs the tracks')
    check_workers(workers)
    if max_lag is not None:
        check_whole("max_lag", max_lag, 2)
    if max_lag is not None and likelihood == "exact":
        raise BardError('max_lag applies to likelihood="msd"; the exact likelihood uses every lag')
    if dim is not None and not (curves and dim in (1, 2, 3)):
        raise BardError("dim is for a table of MSD curves, and must be 1, 2 or 3")
