"""Motion that is common to a file's tracks, such as stage drift or flow: found, and removed."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bard.readers import load
from bard.tracks import Floats, Integers, Tracks, concatenate, gather_ranges

SUBTRACTED = "Common drift of"
"""How the note on a recording begins once its drift is gone."""
ON_REQUEST = "with subtract_drift=True"
_SIGNIFICANT = 0.003
FEWEST_TRACKS = 10  # Fewer agree in sign more often than that by chance.
_SMALLEST = 0.1  # The common displacement over a typical track, against a random walk's.
_GROUPS, _ENUMERATED = 24, 12
_WINDOW_RATIO = 4
_TICKS_PER_FRAME = 4  # Where sampling is uneven.
_POOLED_DATA = 20  # A track's variance is drawn to the file's, as if by so many more data.
_TRUST = (0.25, 1.0, 4.0, 64.0)  # Multiples of the estimated variance of a correction.
_CLEAR_GAIN, _CONSISTENT_SDS = 18.0, 2.0  # The first is a chi-square.


@dataclass(frozen=True)
class Drift:
    """What one file's tracks have in common, in their own units."""

    detected: bool
    finding: str
    p_value: float = float("nan")
    """The chance of such agreement among independent tracks."""
    velocity: tuple[float, ...] = ()
    """The mean over the recording, per axis."""
    speed: float = float("nan")
    """The RMS over time, which also counts motion that turns or reverses."""
    relative_size: float = float("nan")
    """The common displacement in one frame, over the RMS step of a typical track."""


class _Pieces(NamedTuple):
    """All steps, cut wherever any track has a point, so that they share one row of slots."""

    track: Integers
    slot: Integers
    frames: Floats
    velocity: Floats
    """Per axis and piece, as a displacement per frame."""
    span: Integers
    """Per piece, into how many its step was cut."""
    of_points: Integers
    """Per point, how many pieces come before it."""

    @classmethod
    def of(cls, tracks: Tracks) -> "_Pieces":
        [recording] = tracks.recordings
        ticks, per_frame = tracks.frame, 1
        if not recording.regular:
            per_frame = _TICKS_PER_FRAME
            ticks = np.round((tracks.t - tracks.t.min()) * per_frame / recording.frame_interval)
        slots, edges = pd.factorize(ticks, sort=True)
        counts = np.diff(slots)
        counts[tracks.offsets[1:-1] - 1] = 0
        slot, of_points = gather_ranges(slots[:-1], counts)
        velocity = np.diff(tracks.positions.T) * (per_frame / np.maximum(np.diff(ticks), 1))
        return cls(
            np.repeat(
                np.arange(len(tracks)), np.diff(of_points[tracks.offsets[:-1]], append=len(slot))
            ),
            slot,
            (np.diff(edges) / per_frame)[slot],
            np.repeat(velocity, counts, axis=1),
            np.repeat(counts, counts),
            of_points,
        )

    def mean_squares(self, velocity: Floats) -> tuple[Floats, Floats]:
        """Per track, for one axis; and the track's duration in frames."""
        durations = np.bincount(self.track, self.frames).astype(float)
        squares = np.bincount(self.track, self.frames * (velocity**2).mean(axis=0))
        return squares / np.maximum(durations, 1e-9), durations

    def weights(self, velocity: Floats) -> Floats:
        """Per piece, its precision. A track that never moves is an artefact, and has none."""
        squares, durations = self.mean_squares(velocity)
        moves = squares > 0
        logs, data = np.log(squares[moves]), durations[moves] * len(velocity)
        pooled = np.average(logs, weights=data) if moves.any() else 0.0
        squares[moves] = np.exp(-(data * logs + _POOLED_DATA * pooled) / (data + _POOLED_DATA))
        return squares[self.track] * self.frames


def common_drift(tracks: Any) -> dict[str, Drift]:
    """By file: whether the tracks move together, steadily or not, and by how much."""
    return {part.recordings[0].name: _detect(part) for part in load(tracks).by_recording()}


def _detect(tracks: Tracks) -> Drift:
    """Independent tracks, directed or not, agree no better than if some were turned around."""
    too_few = Drift(False, f"Common motion cannot be told with under {FEWEST_TRACKS} tracks.")
    if len(tracks) < FEWEST_TRACKS:
        return too_few
    pieces = _Pieces.of(tracks)
    squares, durations = pieces.mean_squares(pieces.velocity)
    moves = squares > 0
    if moves.sum() < FEWEST_TRACKS:
        return too_few
    weights, n_groups = pieces.weights(pieces.velocity), min(int(moves.sum()), _GROUPS)
    cells = pieces.slot * n_groups + (np.cumsum(moves) % n_groups)[pieces.track]
    size = (pieces.slot.max() + 1) * n_groups
    sums = np.array(
        [np.bincount(cells, each, size) for each in (weights, *(weights * pieces.velocity))], float
    ).reshape(tracks.dim + 1, -1, n_groups)
    scores, common, windows = _agreement(sums)

    p_value = float(np.mean(scores.max(axis=0) >= scores[:, 0].max() - 1e-9))
    # Of the windows that show it clearly, the shortest holds the most of the motion.
    clear = scores[:, 0] >= min(scores[:, 0].max(), 5.0)
    lengths = durations[moves]
    step = tracks.dim * np.exp(np.average(np.log(squares[moves]), weights=lengths))
    reach = np.minimum(windows * pieces.frames.mean(), np.average(lengths, weights=lengths))
    matters = (common * reach)[clear].max() >= _SMALLEST**2 * step
    per_frame, interval = (
        np.sqrt(max(common[clear].max(), 0.0)),
        tracks.recordings[0].frame_interval,
    )
    velocity = sums[1:].sum(axis=(1, 2)) / weights.sum() / interval
    drift = Drift(
        bool(p_value <= _SIGNIFICANT and matters),
        "The tracks have no motion in common that matters.",
        p_value,
        tuple(velocity.tolist()),
        float(per_frame / interval),
        float(per_frame / np.sqrt(step)),
    )
    return replace(drift, finding=_finding(drift, tracks)) if drift.detected else drift


def _agreement(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """From the groups' weights and weighted velocities in each slot, for ever longer windows:

    a score for each pattern of signs (the true one first), the common mean square, the length.
    """
    signs, found, window = _signs(sums.shape[2]), [], 1
    apart = 1 - np.eye(sums.shape[2])
    while True:
        flat = sums[1:].reshape(-1, sums.shape[2])
        products, pairs = flat.T @ flat * apart, (sums[0].T @ sums[0] * apart).sum()
        if products.any():
            scores = ((signs @ products) * signs).sum(axis=1) / np.sqrt(2 * (products**2).sum())
            found.append((scores, products.sum() / pairs, window))
        if sums.shape[1] == 1:
            break
        sums = np.add.reduceat(sums, np.arange(0, sums.shape[1], _WINDOW_RATIO), axis=1)
        window *= _WINDOW_RATIO
    scores, common, windows = zip(*found or [(np.zeros(len(signs)), 0.0, 1)], strict=True)
    return np.array(scores), np.array(common), np.array(windows)


@cache
def _signs(n_groups: int) -> Floats:
    """Ways to turn groups around: all that there are, or a fixed sample. The first turns none."""
    bits = min(n_groups - 1, _ENUMERATED)
    turned = np.random.default_rng(0).integers(2, size=(2**bits, n_groups))
    turned[:, : bits + 1] = np.arange(2**bits)[:, None] >> np.arange(bits + 1) & 1
    turned[0] = 0
    return np.where(turned, -1.0, 1.0)


def _finding(drift: Drift, tracks: Tracks) -> str:
    unit = f"{tracks.length_unit}/{tracks.time_unit}"
    mean = ", ".join(f"{component:.2g}" for component in drift.velocity)
    varies = "; it varies in time" * bool(np.linalg.norm(drift.velocity) < 0.7 * drift.speed)
    return (
        f"The tracks share a common drift of {drift.speed:.2g} {unit}, which is "
        f"{drift.relative_size:.0%} of a typical step in each frame "
        f"(mean velocity {mean}{varies}). "
        "It is common to the tracks, not each particle's own transport, and can make them look "
        "directed or superdiffusive. It may be stage drift or real flow, so it is removed only "
        f"{ON_REQUEST}."
    )


def without_drift(tracks: Tracks) -> Tracks:
    """Each track less the motion that the others share. Each recording's notes say so."""
    return concatenate([_subtract(part) if len(part) else part for part in tracks.by_recording()])


def _subtract(tracks: Tracks) -> Tracks:
    [recording] = tracks.recordings
    pieces = _Pieces.of(tracks)
    drift, window = _from_the_others(pieces)
    note = "Drift was not subtracted: the other tracks' motion does not predict any track's."
    if window:
        frames = pieces.frames.mean()
        path = np.cumsum(np.pad(drift * pieces.frames, [(0, 0), (1, 0)]), axis=1).T[
            pieces.of_points
        ]
        path -= np.repeat(path[tracks.offsets[:-1]], tracks.n_points, axis=0)
        # A track that never moves is fixed to the camera, and so did not drift.
        still = np.ones(len(tracks), bool)
        still[pieces.track[pieces.velocity.any(axis=0)]] = False
        path[np.repeat(still, tracks.n_points)] = 0.0
        tracks = replace(tracks, positions=tracks.positions - path)
        speed = np.sqrt((drift**2).sum(axis=0).mean()) / recording.frame_interval
        detail = (
            "steady"
            if window > pieces.slot.max()
            else f"resolved to {window * frames:.0f} frame(s)"
        )
        note = (
            f"{SUBTRACTED} {speed:.2g} {tracks.length_unit}/{tracks.time_unit} ({detail}) was "
            "subtracted, estimated for each track from the others."
        )
    return replace(tracks, recordings=(replace(recording, notes=(*recording.notes, note)),))


def _from_the_others(pieces: _Pieces) -> tuple[Floats, int]:
    """The drift at each piece, and the shortest window that helped to predict it (0 if none).

    A track's own steps never enter its estimate: they would pull it back, as if it were confined.
    From the whole recording down to one frame, each window's mean corrects the estimate so far
    by as much as best predicts the tracks that were left out.
    """
    drift, shortest = np.zeros_like(pieces.velocity), 0
    if not len(pieces.slot):
        return drift, shortest
    n_slots = pieces.slot.max() + 1
    halves = np.unique(n_slots // _WINDOW_RATIO ** np.arange(np.log2(n_slots) / 2 + 2).astype(int))
    for half in (n_slots, *halves[::-1]):  # The whole twice, as the weights improve.
        left = pieces.velocity - drift
        weights = pieces.weights(left) * (pieces.span <= 2 * half + 1)  # Gaps would smear it.
        support = _window_sums(pieces, weights, half)
        support[support <= 1e-6 * weights.mean()] = 0.0
        pull = np.array([_window_sums(pieces, weights * each, half) for each in pieces.velocity])
        pull = (pull - support * drift) * (support > 0)
        agreement, spread = weights * (left * pull).sum(axis=0), weights * (pull**2).sum(axis=0)
        if agreement.sum() <= 0:
            continue
        variance = agreement.sum() / (len(drift) * weights @ support)
        shares = [1 / (support + 1 / (trust * variance)) for trust in _TRUST]
        gains = [share @ (2 * agreement - share * spread) for share in shares]
        share = shares[np.argmax(gains)]
        if max(gains) > _CLEAR_GAIN or (max(gains) > 0 and _consistent(pieces, share * agreement)):
            drift += share * pull
            shortest = 2 * half + 1
    return drift, shortest


def _consistent(pieces: _Pieces, agreement: Floats) -> bool:
    """Whether track after track agrees: so shows a drift that is slow beside each step's noise."""
    by_track = np.bincount(pieces.track, agreement)
    by_track = by_track[by_track != 0]
    # Each pair of tracks counts twice, which doubles the variance of the sum.
    return bool(by_track.sum() > _CONSISTENT_SDS * np.sqrt(2 * len(by_track)) * by_track.std())


def _window_sums(pieces: _Pieces, values: Floats, half: int) -> Floats:
    """For each piece, the sum over the other tracks' pieces within `half` slots of it."""
    by_slot = np.append(0, np.cumsum(np.bincount(pieces.slot, values)))
    slots = np.arange(len(by_slot) - 1)
    every = by_slot[np.minimum(slots + half + 1, len(slots))] - by_slot[np.maximum(slots - half, 0)]
    own, index = np.append(0, np.cumsum(values)), np.arange(len(values))
    bounds = np.append(0, np.cumsum(np.bincount(pieces.track)))
    first = np.maximum(index - half, bounds[pieces.track])
    last = np.minimum(index + half + 1, bounds[pieces.track + 1])
    return every[pieces.slot] - (own[last] - own[first])
