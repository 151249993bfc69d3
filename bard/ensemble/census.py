"""Which tracks a population is learned from, and the scales of their motion."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bard.errors import BardError
from bard.likelihood.steps import FEWEST_STEPS, NO_MOVEMENT, Steps
from bard.result import AnalysedFile
from bard.tracks import Floats, Integers

MISFIT = "no single model fits"
_SHORTEST_DURATION = 8  # In frames.


class NoPopulation(BardError):
    """There are no tracks that it could be learned from."""


class Scales(NamedTuple):
    dim: int
    frame_interval: float
    duration: float
    """Half of all the time is spent in longer tracks. Kinds of motion are told apart over it."""
    log_steps: tuple[float, float, float]
    """Of the tracks' mean squared steps per axis: nearly the least, a small one, the greatest."""
    log_variance: float
    """Of a typical localisation error."""
    log_faintest: float
    """Of the variance of an error that all the steps together could just reveal."""


@dataclass(frozen=True)
class Census:
    scales: Scales
    counts: dict[str, int]
    """By file, the tracks that count. Files with none are left out."""
    left_out: dict[str, int]
    """By reason."""
    n_steps: int
    n_long: int
    """Of the tracks that count, those that are long enough to rank."""
    time_by_interval: dict[float, float]
    """The time that was tracked, by frame interval."""
    fingerprints: dict[str, int]
    """By file. They agree where the tracks' steps do."""

    @property
    def n_tracks(self) -> int:
        return sum(self.counts.values())


def steps_of(file: AnalysedFile) -> Steps:
    if file.steps is None:
        raise NoPopulation("a population needs the tracks: ready-made MSD curves are not enough")
    return file.steps


def members_of(file: AnalysedFile) -> Integers:
    """The tracks that count: all with a step, too short to rank or not, that fit a model."""
    return np.flatnonzero(~np.any(list(_reasons(file).values()), axis=0))


def _reasons(file: AnalysedFile) -> dict[str, np.ndarray]:
    steps = steps_of(file)
    single = steps.n_steps == 0
    bad_times = (steps.shortest_steps <= 0) | steps.overlapping
    return {
        "one point": single,
        "repeated times or overlapping exposures": bad_times,
        NO_MOVEMENT: (steps.mean_squared_steps == 0) & ~single & ~bad_times,
        MISFIT: ~file.fits,
    }


def take_census(files: Iterable[tuple[str, AnalysedFile]]) -> Census:
    counts: dict[str, int] = {}
    left_out: Counter[str] = Counter()
    times: dict[float, float] = defaultdict(float)
    fingerprints, n_long = {}, 0
    intervals, variances, durations, squares, n_steps = [], [], [], [], 0
    for name, file in files:
        left_out += {reason: int(which.sum()) for reason, which in _reasons(file).items()}
        steps, members = steps_of(file), members_of(file)
        if not len(members):
            continue
        counts[name], dim = len(members), steps.tracks.dim
        n_steps += int(steps.n_steps[members].sum())
        n_long += int((steps.n_steps[members] >= FEWEST_STEPS).sum())
        intervals.append(steps.frame_interval)
        durations.append(steps.spans[members] * steps.frame_interval)
        squares.append(steps.mean_squared_steps[members])
        times[steps.frame_interval] += durations[-1].sum()
        fingerprints[name] = hash(np.sort(steps.mean_squared_steps).astype(np.float32).tobytes())
        if file.camera.localization_error is not None:
            variances.append(file.camera.localization_error**2)
    if not counts:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in left_out.items())
        raise NoPopulation(f"no track can count in a population ({reasons})")
    interval = float(np.median(intervals))
    duration = max(_halfway(np.concatenate(durations)), _SHORTEST_DURATION * interval)
    least, small, greatest = np.quantile(np.log(np.concatenate(squares)), [0.002, 0.2, 1.0])
    log_variance = small - 2.0
    if variances:
        log_variance = math.log(max(float(np.median(variances)), math.exp(least - 12.0)))
    faintest = small + math.log(min(4 / math.sqrt(n_steps), 0.2))
    scales = Scales(dim, interval, duration, (least, small, greatest), log_variance, faintest)
    return Census(scales, counts, dict(left_out), n_steps, n_long, dict(times), fingerprints)


def repeated(fingerprints: Iterable[tuple[str, int]]) -> list[tuple[str, str]]:
    """Each name whose tracks were met before, with the name under which they were."""
    first: dict[int, str] = {}
    return [(name, first[own]) for name, own in fingerprints if first.setdefault(own, name) != name]


def _halfway(durations: Floats) -> float:
    ordered = np.sort(durations)
    elapsed = np.cumsum(ordered)
    return float(ordered[np.searchsorted(elapsed, elapsed[-1] * 0.5001)])
