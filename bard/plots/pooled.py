"""The ensemble MSD of a batch, gathered a file at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bard.display import words
from bard.display.palette import INK, colours
from bard.features import time_averaged
from bard.plots.chart import Chart, Mark, spread_out
from bard.plots.sheets import msd_axes
from bard.result import Result
from bard.tracks import Floats, Tracks

# Lags in frames are pooled into bins that widen as the pairs grow fewer.
_EDGES = np.unique(np.geomspace(1, 100, 28).round()) + 0.5
_FEWEST_TRACKS, _MOST_INTERVALS = 5, 6
_POINTS_AT_ONCE, _FEWEST_PAIRS = 500_000, 10
_LEAST_SHARE = 0.02  # Of the fullest bin's pairs. Beyond, a few long tracks make the curve.


class EnsembleMsd:
    """Files of different frame intervals stay apart."""

    def __init__(self) -> None:
        self._sums: dict[str, dict[str, Floats]] = defaultdict(dict)
        """By frame interval and verdict: per bin, the pairs and their sums of lags and squares."""
        self._n_tracks: Counter[str] = Counter()

    def add(self, tracks: Tracks, verdicts: np.ndarray) -> None:
        """One file. It is taken in parts, since its curves are several times its size."""
        step = max(_POINTS_AT_ONCE * len(tracks) // len(tracks.t), 1)
        for part in (slice(start, start + step) for start in range(0, len(tracks), step)):
            self._add(tracks.select(part), verdicts[part])

    def _add(self, tracks: Tracks, verdicts: np.ndarray) -> None:
        interval = tracks.recordings[0].frame_interval
        codes, names = pd.factorize(verdicts, use_na_sentinel=False)
        curves = time_averaged(tracks, int(_EDGES[-1]))
        cells = np.searchsorted(_EDGES[:-1], curves.tau / interval)
        cells += len(_EDGES) * np.repeat(codes, np.diff(curves.offsets))
        terms, size = (1, curves.tau, curves.msd), len(names) * len(_EDGES)
        sums = np.array([np.bincount(cells, curves.n_pairs * each, size) for each in terms])
        group, parts = self._sums[f"{interval:.2g}"], np.split(sums, len(names), axis=1)
        for name, own, count in zip(map(str, names), parts, np.bincount(codes), strict=True):
            group[name] = group.get(name, 0.0) + own
            self._n_tracks[name] += count

    def chart(self, result: Result) -> Chart | None:
        """None where no track has a step."""
        palette, groups = colours(result.model_priors), list(self._sums.values())
        common = [name for name in result.model_priors if self._n_tracks[name] >= _FEWEST_TRACKS]
        shown = [groups[place] for place in spread_out(len(groups), _MOST_INTERVALS)]
        series = {name: palette[name] for name in common}
        marks = [mark for group in shown for mark in _marks(group, series) if len(mark.x)]
        note = "dots: all tracks" + "; lines: by verdict" * bool(common)
        note += f"; {len(shown)} of {len(groups)} frame intervals" * (len(groups) > 1)
        return Chart("Ensemble MSD", *msd_axes(result), marks, note) if marks else None


def _marks(group: Mapping[str, Floats], series: Mapping[str, str]) -> Iterator[Mark]:
    for name, colour in series.items():
        if name in group:
            yield Mark("line", *_means(group[name]), colour, 1.6, label=words.verdict(name))
    yield Mark("points", *_means(sum(group.values())), INK, 2.3)


def _means(sums: Any) -> tuple[Floats, Floats]:
    pairs, lags, squares = sums
    fewest = min(max(_LEAST_SHARE * pairs.max(), _FEWEST_PAIRS), pairs.max())
    kept = (pairs >= fewest) & (squares > 0)
    return lags[kept] / pairs[kept], squares[kept] / pairs[kept]
