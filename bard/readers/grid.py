"""Do time stamps lie on a grid of frames?

Every tolerance is relative to the stamps themselves, so the answer is the same in any unit.
Arrays are sorted by track and time.
"""

from dataclasses import dataclass, replace

import numpy as np

from bard.tracks import Floats, Integers

EXACT = 1e-9
"""Departures from the grid, in frames, that leave the stamps as they are."""
NEGLIGIBLE = 1e-4
"""Departures, in frames, that count as noise whatever their cause."""
FINE_ROUNDING = 1 / 3
"""Rounding to more than this share of a frame resembles gaps or an uneven schedule."""


@dataclass(frozen=True)
class Grid:
    frame: Floats
    interval: float
    t: Floats
    """The stamps without their rounding or noise."""
    rounded: bool = False


def track_steps(values: Floats, offsets: Integers) -> Floats:
    """The change from the previous point of the track; 0 at its first."""
    steps = np.diff(values, prepend=values[0])
    steps[offsets[:-1]] = 0
    return steps


def count_along_tracks(increments: Floats, offsets: Integers) -> Floats:
    total = np.cumsum(increments)
    return total - np.repeat(total[offsets[:-1]], np.diff(offsets))


def find_grid(
    t: Floats, frame: Floats | None, offsets: Integers, coarse_rounding: bool = False
) -> Grid | None:
    """The grid behind the stamps, or None if they are truly uneven."""
    if frame is not None:
        # Usually one clock serves the file, but each track may count frames from its own start.
        return _fit(t, frame, np.array([0, len(t)]), coarse_rounding=True) or _fit(
            t, frame, offsets, coarse_rounding
        )
    steps = track_steps(t, offsets)
    positive = steps[steps > _float_noise(t)]
    if not len(positive):
        return None
    # A low quantile is one frame even where most steps span a gap.
    short = np.quantile(positive, 0.1, method="lower")
    one_frame = positive[(positive > short / 1.5) & (positive < short * 1.45)].mean()
    if positive.min() < one_frame / 2 or np.abs(t).max() > one_frame * 2**52:
        return None
    elapsed = count_along_tracks(np.rint(steps / one_frame), offsets)
    grid = _fit(t, elapsed, offsets)
    if grid is None:
        return None
    starts = grid.t[offsets[:-1]] / grid.interval
    first_frame = np.rint(starts - starts.min()) + np.rint(starts.min())
    return replace(grid, frame=elapsed + np.repeat(first_frame, np.diff(offsets)))


def _fit(t: Floats, frame: Floats, offsets: Integers, coarse_rounding: bool = False) -> Grid | None:
    """Fit one slope, with an intercept for each range of `offsets`, and judge what is left."""
    frames, residual = _centred(frame, offsets), _centred(t, offsets)
    leverage = np.einsum("i,i", frames, frames)
    interval = float(np.einsum("i,i", frames, residual) / leverage) if leverage else 0.0
    if not interval > 0:
        return None
    frames *= interval
    residual -= frames
    starts = offsets[:-1]
    spread = (np.maximum.reduceat(residual, starts) - np.minimum.reduceat(residual, starts)).max()

    if spread <= max(EXACT * interval, _float_noise(t)):
        tidy = float(f"{interval:.9g}")  # 0.05, not 0.05000000000000001
        return Grid(frame, tidy if abs(tidy - interval) < 1e-12 * interval else interval, t)
    single_precision = min(4 * float(np.finfo(np.float32).eps) * np.ptp(t), 0.02 * interval)
    if spread <= max(NEGLIGIBLE * interval, single_precision):
        return Grid(frame, interval, t - residual)
    # Rounding gives one-frame steps two values at most; in short tracks only this shows jitter.
    single_steps = track_steps(residual, offsets)[track_steps(frame, offsets) == 1]
    jitter = np.ptp(single_steps) if len(single_steps) else 0.0
    if _is_rounding(t, interval, spread, jitter, coarse_rounding):
        return Grid(frame, interval, t - residual, rounded=True)
    return None


def _centred(values: Floats, offsets: Integers) -> Floats:
    counts = np.diff(offsets)
    # Subtracting the first value is exact, which keeps huge frame numbers and dates accurate.
    centred = values - np.repeat(values[offsets[:-1]], counts)
    centred -= np.repeat(np.add.reduceat(centred, offsets[:-1]) / counts, counts)
    return centred


def _float_noise(t: Floats) -> float:
    return 8 * float(np.spacing(max(-t.min(), t.max())))


def _is_rounding(
    t: Floats, interval: float, spread: float, jitter: float, coarse_allowed: bool
) -> bool:
    """Rounded stamps are multiples of a quantum, and stray from the grid by no more than it."""
    stamps = np.unique(t)
    # Rounding to significant digits is coarsest in the top decade.
    top_decade = stamps[stamps >= 10 ** np.floor(np.log10(np.abs(stamps).max()))]
    smallest = max(spread, jitter) / 1.25  # the slack covers the error of the fitted slope
    quantum = _quantum(stamps, smallest)
    if quantum > FINE_ROUNDING * interval:
        # Believe it only from many stamps that fill the quantum, as two alternating steps do not.
        return coarse_allowed and len(stamps) >= 20 and spread > 0.6 * quantum
    if not quantum and len(top_decade) >= 20:
        quantum = _quantum(top_decade, smallest)
    return 0 < quantum <= FINE_ROUNDING * interval


def _quantum(stamps: Floats, smallest: float) -> float:
    """The greatest common divisor of the stamps' differences, or 0 if below `smallest`."""
    differences = np.diff(stamps)
    differences = differences[differences > _float_noise(stamps)]
    quantum = float(differences.min()) if len(differences) else 0.0
    while quantum >= smallest:
        remainders = np.abs(differences - quantum * np.rint(differences / quantum))
        remainders = remainders[remainders > 0.02 * smallest]
        if not len(remainders):
            return quantum
        quantum = float(remainders.min())
    return 0.0
