"""MSD curves for the classic likelihood: from tracks, or from a user's table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bard.errors import BardError
from bard.features import Curves, time_averaged
from bard.likelihood.msd_curve import MeasuredCurves, qian_errors
from bard.likelihood.steps import Sampling, Steps
from bard.tracks import Floats, Integers, Recording

_ERROR_COLUMN = "msd_error"


@dataclass(frozen=True, eq=False)
class CurveFile:
    """The curves of one file in a user's table."""

    recording: Recording
    track_id: NDArray[Any]
    measured: MeasuredCurves


def _last_lags(spans: Floats, max_lag: int | None) -> Floats:
    return np.full(len(spans), max_lag) if max_lag else np.maximum(np.round(spans) // 4, 2)


def _usable(
    curves: Curves, errors: Floats | None, last_lags: Floats, sampling: Sampling
) -> tuple[Curves, Floats, Floats]:
    """The points that count, their errors, and each curve's first value for one axis."""
    if errors is None:
        errors = qian_errors(curves, sampling.frame_interval, sampling.dim)
    lags = np.round(curves.tau / sampling.frame_interval)
    keep = (errors > 0) & (lags <= np.repeat(last_lags, np.diff(curves.offsets)))
    offsets = np.append(0, np.cumsum(keep))[curves.offsets]
    kept = Curves(curves.tau[keep], curves.msd[keep], curves.n_pairs[keep], offsets)
    first = np.append(np.maximum(kept.msd, errors[keep]), 0.0)[offsets[:-1]]
    first *= np.diff(np.append(0, np.cumsum(kept.msd > 0))[offsets]) > 0
    return kept, errors[keep], first / sampling.dim


def from_tracks(steps: Steps, max_lag: int | None) -> MeasuredCurves:
    last_lags = _last_lags(steps.spans, max_lag)
    curves = time_averaged(steps.tracks, last_lags.astype(np.int64))
    curves, errors, first = _usable(curves, None, last_lags, steps.sampling)
    variances = np.full(len(steps.spans), steps.axis_variances.sum())
    if len(steps.variances):
        per_point = (steps.variances * steps.axis_variances).sum(axis=1)
        variances = np.add.reduceat(per_point, steps.tracks.offsets[:-1]) / steps.tracks.n_points
    return MeasuredCurves(
        curves, errors, steps.sampling, steps.n_steps, steps.spans, first, variances
    )


def is_curve_table(source: Any) -> bool:
    return isinstance(source, pd.DataFrame) and {"tau", "msd"} <= set(source.columns)


def from_table(table: pd.DataFrame, dim: int, max_lag: int | None) -> Iterator[CurveFile]:
    """The curves of each file, as yet without blur. `bard.msd` leaves its settings in `attrs`."""
    described = table.attrs.get("recordings", {})
    for name, rows in _checked(table).groupby("file", sort=False):
        rows = rows.sort_values(["track_id", "tau"])
        ids = rows["track_id"].to_numpy()
        starts = np.flatnonzero(np.append(True, ids[1:] != ids[:-1]))
        tau = rows["tau"].to_numpy()
        known = {"frame_interval": float(np.median(tau[starts]))} | described.get(name, {})
        recording = Recording(str(name), **known)
        pairs: Any = rows["n_pairs"].to_numpy() if "n_pairs" in rows else np.ones(len(rows))
        curves = Curves(tau, rows["msd"].to_numpy(), pairs, np.append(starts, len(rows)))
        lags = tau / recording.frame_interval
        sampling = Sampling(dim, recording.frame_interval, 0.0, min(lags.min(), 1.0), False)

        n_steps, spans = np.diff(curves.offsets), lags[curves.offsets[1:] - 1]
        last_lags = np.full(len(starts), max_lag or np.inf)
        if "n_pairs" in rows:
            n_steps = np.where(ids[starts] == "ensemble", n_steps, _steps_behind(curves))
            spans = np.maximum(spans, n_steps * np.round(lags[starts], 6).clip(max=1.0))
            last_lags = _last_lags(spans, max_lag)
        errors = rows[_ERROR_COLUMN].to_numpy() if _ERROR_COLUMN in rows else None
        curves, errors, first = _usable(curves, errors, last_lags, sampling)
        variances = np.full(len(starts), float(dim))
        measured = MeasuredCurves(curves, errors, sampling, n_steps, spans, first, variances)
        yield CurveFile(recording, ids[starts], measured)


def with_camera(measured: MeasuredCurves, exposure: float, axial_ratio: float) -> MeasuredCurves:
    dim = measured.sampling.dim
    variances = measured.error_variances + (axial_ratio**2 - 1) * (dim == 3)
    sampling = measured.sampling._replace(exposure=exposure)
    return replace(measured, sampling=sampling, error_variances=variances)


def _steps_behind(curves: Curves) -> Integers:
    """The steps of each curve's track: a whole curve holds all its pairs, a cut one its first."""
    all_pairs = np.add.reduceat(curves.n_pairs, curves.offsets[:-1])
    from_all = (np.sqrt(1 + 8 * all_pairs) - 1) / 2
    most = np.maximum.reduceat(curves.n_pairs, curves.offsets[:-1])
    return np.round(np.maximum(from_all, most)).astype(np.int64)


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    numbers = [name for name in ("tau", "msd", "n_pairs", _ERROR_COLUMN) if name in table]
    if len(numbers) == 2:
        raise BardError(f"MSD curves need error bars: add a column n_pairs or {_ERROR_COLUMN}")
    checked = pd.DataFrame(
        {
            "file": table.get("file", "curves"),
            "track_id": table.get("track_id", 0),
            **{name: pd.to_numeric(table[name], errors="coerce").astype(float) for name in numbers},
        }
    ).reset_index(drop=True)
    # A curve's point at zero lag, and a lag with no pair, say nothing.
    checked = checked[(checked["tau"] != 0) & (checked.get("n_pairs", 1) != 0)]
    for name, column in checked.items():
        bad = column.isna()
        if name in numbers:
            bad = ~np.isfinite(column) | (column < 0 if name == "msd" else column <= 0)
        if bad.any():
            row = bad[bad].index[0]
            value = table[name].iloc[row]
            raise BardError(f"MSD curves: {name} is {value} in row {row}, which is not usable")
    if checked.empty:
        raise BardError("the table of MSD curves has no point with a positive tau")
    if checked.duplicated(["file", "track_id", "tau"]).any():
        raise BardError("an MSD curve repeats a tau: tell the curves apart with a track_id column")
    return checked
