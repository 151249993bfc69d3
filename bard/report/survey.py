"""A batch of any size, a file at a time: counts over all tracks, and the rows that are shown."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bard.calibration import Camera
from bard.evidence.describe import describe
from bard.likelihood.steps import FEWEST_STEPS, OK
from bard.plots.chart import spread_out
from bard.plots.ensembles import switching
from bard.plots.paths import is_split
from bard.plots.pooled import EnsembleMsd
from bard.result import AnalysedFile, Result
from bard.storage.parts import RANKING_TABLE, by_file
from bard.storage.sheets import Columns
from bard.storage.stored import joined
from bard.tracks import Recording

MOST_ROWS = 120_000

Rows = Callable[[], Iterable[Columns]]
"""Gives each file's rows of the ranking in turn."""

_KEY = ["file", "track_id"]


class Source(NamedTuple):
    """What is kept of a file once its tracks have been dropped."""

    recording: Recording
    camera: Camera
    priors: dict[str, dict[str, str]]
    """By model and parameter, in words."""
    stated: list[tuple[str, str]]
    """The models and parameters whose priors the user stated."""
    has_tracks: bool
    has_precision: bool
    n_tracks: int
    n_ranked: int

    @classmethod
    def of(cls, file: AnalysedFile, n_ranked: int) -> Self:
        stated = [
            (model, name)
            for model, plan in file.plans.items()
            for name, prior in [*plan.stated.priors.items(), ("velocity", plan.stated.velocity)]
            if prior and not (name == "sigma" and prior == file.camera.sigma)
        ]
        return cls(
            file.recording,
            file.camera,
            {model: describe(plan) for model, plan in file.plans.items()},
            stated,
            file.steps is not None,
            file.steps is not None and file.steps.tracks.precision is not None,
            len(file.track_id),
            n_ranked,
        )


@dataclass
class Survey:
    sources: list[Source] = field(default_factory=list)
    statuses: Counter[str] = field(default_factory=Counter)
    verdicts: Counter[str] = field(default_factory=Counter)
    msd: EnsembleMsd = field(default_factory=EnsembleMsd)
    n_points: int = 0
    n_short: int = 0
    n_searched: int = 0
    """Tracks that were searched for changes of motion."""
    n_switching: int = 0

    @property
    def n_tracks(self) -> int:
        return self.statuses.total()

    @property
    def n_ranked(self) -> int:
        return self.statuses[OK]

    def add(self, file: AnalysedFile, rows: Columns) -> None:
        is_ranked = rows["status"] == OK
        self.sources.append(Source.of(file, int(is_ranked.sum())))
        self.statuses.update(rows["status"].tolist())
        self.verdicts.update(rows["verdict"][is_ranked].tolist())
        self.n_points += int(rows["n_points"].sum())
        self.n_short += int((rows["n_points"] <= FEWEST_STEPS).sum())
        if file.steps:
            self.msd.add(file.steps.tracks, rows["verdict"])

    def listed(self, rows: Iterable[Columns]) -> pd.DataFrame:
        """At most `MOST_ROWS`, the ranked tracks first, indexed by their places in their files."""
        room = MOST_ROWS - min(self.n_ranked, MOST_ROWS)
        wanted = (
            spread_out(self.n_ranked, MOST_ROWS),
            spread_out(self.n_tracks - self.n_ranked, room),
        )
        pieces: list[Columns] = []
        places, passed = [], [0, 0]
        for columns in rows:
            is_ranked, chosen = columns["status"] == OK, []
            for kind, group in enumerate(map(np.flatnonzero, (is_ranked, ~is_ranked))):
                first, last = np.searchsorted(
                    wanted[kind], passed[kind] + np.array([0, len(group)])
                )
                chosen.append(group[wanted[kind][first:last] - passed[kind]])
                passed[kind] += len(group)
            places.append(np.sort(np.concatenate(chosen)))
            pieces.append({name: values[places[-1]] for name, values in columns.items()})
        return joined(pieces).set_axis(np.concatenate(places))

    def split(self, segments: Iterable[pd.DataFrame], listed: pd.DataFrame) -> pd.DataFrame | None:
        """Count the tracks in tables of segments, and keep the listed ones that were split."""
        kept, keys = [], None
        if len(listed) < self.n_tracks:
            keys = set(listed[_KEY].itertuples(index=False, name=None))
        for table in segments:
            self.n_searched += len(table[_KEY].drop_duplicates())
            split = table[is_split(table)]
            self.n_switching += len(switching(split)[_KEY].drop_duplicates())
            if keys is not None:
                own = split[_KEY].itertuples(index=False, name=None)
                split = split[np.array([key in keys for key in own], dtype=bool)]
            kept += [split] * bool(len(split))
        return pd.concat(kept, ignore_index=True) if kept else None


def rows_by_file(result: Result) -> Iterator[Columns]:
    return (entry.tables[RANKING_TABLE] for entry in by_file(result))
