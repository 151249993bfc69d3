"""Time-averaged and ensemble mean squared displacement against the lag tau."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bard.errors import BardError
from bard.features import fourier
from bard.features.pairs import ELAPSED, LAG, N_PAIRS, SQUARES, Sums, pool, sum_pairs
from bard.tracks import Floats, Integers, Recording, Tracks


@dataclass(frozen=True, eq=False)
class Curves:
    """MSD curves end to end: curve `i` is the rows `offsets[i]:offsets[i + 1]`, by rising tau."""

    tau: Floats
    msd: Floats
    """Summed over the axes."""
    n_pairs: Integers
    offsets: Integers


def msd(tracks: Tracks, ensemble: bool = False, max_lag: int | None = None) -> pd.DataFrame:
    """The MSD, summed over axes, as a table of file, track_id, tau, msd and n_pairs.

    Each track is averaged over time; `ensemble` pools the pairs of all the tracks of a file.
    `max_lag` is in frames. Lags with no pair have no row. Where times are uneven, pairs are binned
    by their lag rounded to whole frame intervals, and tau is the mean lag of the bin.
    """
    if not isinstance(tracks, Tracks):
        raise BardError(f"msd takes Tracks, not {type(tracks).__name__}: use bard.load first")
    if max_lag is not None and not (isinstance(max_lag, int | np.integer) and max_lag >= 1):
        raise BardError(f"max_lag must be a whole number of frames, 1 or more, not {max_lag!r}")
    if ensemble:
        curves = [_ensemble_averaged(part, max_lag) for part in tracks.by_recording()]
        files = pd.Index([recording.name for recording in tracks.recordings])
        ids = pd.Index(["ensemble"] * len(files))
    else:
        curves = [time_averaged(part, max_lag) for part in tracks.by_recording()]
        files, ids = pd.Index(tracks.file), pd.Index(tracks.track_id)
    n_rows = np.concatenate([np.diff(part.offsets) for part in curves])
    values = {
        name: np.concatenate([getattr(part, name) for part in curves])
        for name in ("tau", "msd", "n_pairs")
    }
    labels = {"file": files.repeat(n_rows), "track_id": ids.repeat(n_rows)}
    table = pd.DataFrame({**labels, **values}, copy=False)
    table.attrs = {
        "dim": tracks.dim,
        "length_unit": tracks.length_unit,
        "time_unit": tracks.time_unit,
        "recordings": {
            each.name: {"frame_interval": each.frame_interval, "exposure": each.exposure}
            for each in tracks.recordings
        },
    }
    return table


def time_averaged(tracks: Tracks, max_lag: int | Integers | None = None) -> Curves:
    """A curve for each track of one recording, up to `max_lag` frames (one, or one per track)."""
    return _means(_track_sums(tracks, max_lag), tracks.recordings[0])


def _ensemble_averaged(tracks: Tracks, max_lag: int | None) -> Curves:
    rows = pool(_track_sums(tracks, max_lag).rows)
    return _means(Sums(rows, np.array([0, len(rows)])), tracks.recordings[0])


def _means(sums: Sums, recording: Recording) -> Curves:
    n_pairs = sums.rows[:, N_PAIRS]
    if recording.regular:
        tau = sums.rows[:, LAG] * recording.frame_interval
    else:
        tau = sums.rows[:, ELAPSED] / n_pairs
    return Curves(tau, sums.rows[:, SQUARES] / n_pairs, n_pairs.astype(np.int64), sums.offsets)


def _track_sums(tracks: Tracks, max_lag: int | Integers | None) -> Sums:
    (recording,) = tracks.recordings
    limit = np.full(len(tracks), np.inf if max_lag is None else max_lag, dtype=np.float64)
    if not recording.regular:
        interval = recording.frame_interval
        return sum_pairs(tracks.positions, tracks.t, interval, tracks.offsets, limit)

    frame = tracks.frame - np.repeat(tracks.frame[tracks.offsets[:-1]], tracks.n_points)
    transformed = {}
    for track in np.flatnonzero(tracks.n_points >= fourier.FEWEST_POINTS).tolist():
        rows = slice(tracks.offsets[track], tracks.offsets[track + 1])
        if fourier.is_cheaper(frame[rows], limit[track]):
            positions = tracks.positions[rows]
            transformed[track] = fourier.correlate_pairs(positions, frame[rows], limit[track])
            limit[track] = -1  # Leaves the track's rows empty, to be filled below.
    sums = sum_pairs(tracks.positions, frame.astype(np.float64), 1.0, tracks.offsets, limit)
    return _filled(sums, transformed) if transformed else sums


def _filled(sums: Sums, rows_of_track: dict[int, Floats]) -> Sums:
    tables = np.split(sums.rows, sums.offsets[1:-1])
    tables = [rows_of_track.get(track, rows) for track, rows in enumerate(tables)]
    return Sums(np.concatenate(tables), np.cumsum([0, *map(len, tables)]))
