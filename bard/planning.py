"""Before the experiment: which models could be told apart, and from what length of track on."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bard.analysis import analyze
from bard.errors import BardError
from bard.likelihood.steps import FEWEST_STEPS
from bard.simulation import simulate
from bard.simulation.arguments import (
    COUNT,
    EXPONENT,
    POSITIVE,
    Rule,
    per_track,
    random_streams,
    single,
)
from bard.tracks import Tracks, concatenate

RELIABLE = 0.8
_LADDER = (10, 20, 50, 100, 200, 500, 1000)
_LONGEST = 100_000
_LENGTH = Rule(
    f"a whole number from {FEWEST_STEPS + 1} to {_LONGEST:,}",
    lambda values: (values > FEWEST_STEPS) & (values <= _LONGEST) & (values % 1 == 0),
)
_MOST_POINTS = 100_000  # For each model and length, unless the number of tracks is stated.
_FEWEST_TRACKS, _MOST_TRACKS = 20, 200
_RADIUS_IN_STEP_SDS, _SPEED_IN_STEP_SDS = 3.0, 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """What single tracks would show. Printing it gives the tables and the findings in words."""

    truths: Mapping[str, Mapping[str, float]]
    """By model, the parameters that were simulated, in µm and s."""
    n_points: tuple[int, ...]
    """The lengths that were asked about."""
    confusion: pd.DataFrame
    """By length and true model (the index): the share of tracks on which each model ranks first."""
    pairs: pd.DataFrame
    """By pair of models (the index) and length: how often the Bayes factor between the two favours
    the true one, for whichever truth is the harder."""

    @property
    def needed(self) -> dict[str, int | None]:
        """By model, the length from which it reliably ranks first; None if none that was tried."""
        return {
            name: _reliable_from(self.confusion[name].xs(name, level="truth"))
            for name in self.truths
        }

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield "Simulated, in µm and s:"
        for name, values in self.truths.items():
            listed = ", ".join(f"{key} {value:.3g}" for key, value in values.items())
            yield f"  {name:<11}{listed or 'localisation error only'}"
        for length in self.n_points:
            yield from ("", f"At {length:,} points, the best model (columns) for each true one:")
            shares = self.confusion.xs(length, level="n_points").rename_axis(index=None)
            yield from (f"  {row}" for row in shares.map("{:.0%}".format).to_string().splitlines())
            yield self._confused(length)
        yield from ("", f"Ranked first for at least {RELIABLE:.0%} of its tracks:")
        for name, needed in self.needed.items():
            yield f"  {name:<11}{self._from_length(needed)}"
        yield from ("", f"Told apart, with each of the two right for at least {RELIABLE:.0%}:")
        for pair, right in zip(self.pairs.index, self.pairs.to_numpy(), strict=True):
            needed = _reliable_from(pd.Series(right, self.pairs.columns))
            yield f"  {' and '.join(pair):<25}{self._from_length(needed)}"
        yield from ("", "This is for single tracks. Many short ones together can tell much more.")

    def _confused(self, length: int) -> str:
        pairs = [" from ".join(pair) for pair in self.pairs.index[self.pairs[length] < RELIABLE]]
        if not pairs:
            return "One such track tells any two of these models apart."
        return f"One such track cannot reliably tell {'; '.join(pairs)}."

    def _from_length(self, length: int | None) -> str:
        if length is None:
            return f"not even at {self.pairs.columns[-1]:,} points"
        return f"from {length:,} points on"


def _reliable_from(right: "pd.Series[float]") -> int | None:
    from_here_on = right[::-1].cummin() >= RELIABLE
    return int(from_here_on.index[from_here_on].min()) if from_here_on.any() else None


def plan(
    frame_interval: float,
    localization_error: float,
    D: float,
    n_points: ArrayLike,
    *,
    exposure: float | None = None,
    dim: int = 2,
    alpha: float = 0.6,
    radius: float | None = None,
    speed: float | None = None,
    n_tracks: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Forecast:
    """Simulate the five default models under a camera's settings, and rank them as `analyze` does.

    Args:
        frame_interval: In s.
        localization_error: The SD per axis, in µm. The analysis has to learn it.
        D: In µm²/s; for anomalous motion, the apparent one over a frame.
        n_points: The length of a track, or several. Lengths from 10 to 1,000 are tried as well.
        exposure: In s; the whole frame by default.
        dim: The number of axes.
        alpha: The anomalous exponent to be detected.
        radius: Of the confinement, in µm; by default three step SDs, where one is sqrt(2 D dt).
        speed: Of the directed motion, in µm/s; by default half a step SD per frame.
        n_tracks: For each model and length; by default 200, and fewer beyond 500 points.
        seed: The same seed gives the same forecast.
        workers: Threads; all cores by default.
        progress: Called with the share of the work just finished.
    """
    interval, D = single("frame_interval", frame_interval, POSITIVE), single("D", D, POSITIVE)
    sigma = single("localization_error", localization_error, POSITIVE)
    count = len(n_points) if isinstance(n_points, list | tuple | range) else np.size(n_points)
    asked = sorted({int(n) for n in per_track("n_points", n_points, _LENGTH, int(count))})
    if not asked:
        raise BardError("n_points needs at least one length")
    stated = n_tracks is not None and int(single("n_tracks", n_tracks, COUNT))
    truths = _truths(interval, D, alpha, radius, speed)
    camera = {"frame_interval": interval, "exposure": exposure, "sigma": sigma, "dim": dim}
    [rng] = random_streams(seed, 1)
    seeds = rng.integers(2**62, size=len(truths)).tolist()

    confusion, pairs, names = {}, {}, list(truths)
    lengths = sorted({*asked, *_LADDER})
    for length in lengths:
        each = stated or min(max(_MOST_POINTS // length, _FEWEST_TRACKS), _MOST_TRACKS)
        table = analyze(_mixture(truths, each, length, seeds, camera), names, workers=workers).table
        truth = pd.Series(np.repeat(names, each), name="truth")
        firsts = pd.DataFrame({name: table["best_model"] == name for name in names})
        confusion[length] = firsts.groupby(truth, sort=False).mean()
        pairs[length] = _told_apart(table, truth, names)
        if progress:
            progress(length / sum(lengths))
    return Forecast(
        truths, tuple(asked), pd.concat(confusion, names=["n_points"]), pd.DataFrame(pairs)
    )


def _truths(
    interval: float, D: float, alpha: float, radius: float | None, speed: float | None
) -> dict[str, dict[str, float]]:
    step_sd = math.sqrt(2 * D * interval)
    radius = _RADIUS_IN_STEP_SDS * step_sd if radius is None else radius
    speed = _SPEED_IN_STEP_SDS * step_sd / interval if speed is None else speed
    alpha = single("alpha", alpha, EXPONENT)
    return {
        "immobile": {},
        "brownian": {"D": D},
        "anomalous": {"K": D * interval ** (1 - alpha), "alpha": alpha},
        "confined": {"D": D, "radius": single("radius", radius, POSITIVE)},
        "directed": {"D": D, "speed": single("speed", speed, POSITIVE)},
    }


def _mixture(
    truths: Mapping[str, Any], each: int, length: int, seeds: list[int], camera: dict[str, Any]
) -> Tracks:
    """One file with tracks of every model, so that one camera is learned from them all."""
    tracks = concatenate(
        [
            simulate(name, each, length, seed, **camera, **truths[name])
            for name, seed in zip(truths, seeds, strict=True)
        ]
    )
    return replace(
        tracks,
        track_id=np.arange(len(tracks)),
        recording_index=np.zeros_like(tracks.recording_index),
        recordings=tracks.recordings[:1],
    )


def _told_apart(
    table: pd.DataFrame, truth: "pd.Series[str]", names: list[str]
) -> dict[tuple[str, str], float]:
    def right(true: str, other: str) -> float:
        wins = table[f"log_evidence_{true}"] > table[f"log_evidence_{other}"]
        return float(wins[truth == true].mean())

    return {(a, b): min(right(a, b), right(b, a)) for a, b in combinations(names, 2)}
