"""All that is known of one analysis, beside its table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import pandas as pd

from bard.calibration import Camera
from bard.ensemble.drift import Drift
from bard.ensemble.population import Population
from bard.evidence.describe import describe
from bard.result import AnalysedFile, Result
from bard.tracks import Recording

_FEWEST_FOR_POPULATION = 20


class Source(NamedTuple):
    """What is kept of a file once its tracks have been dropped."""

    recording: Recording
    camera: Camera
    priors: Mapping[str, Mapping[str, str]]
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


@dataclass(frozen=True, eq=False)
class Run:
    result: Result
    population: Population | None
    drift: Mapping[str, Drift]
    segments: pd.DataFrame | None
    failed: Mapping[str, str]
    settings: Mapping[str, Any]
    tracking: Mapping[str, Mapping[str, Any]]
    sources: list[Source] = field(default_factory=list)

    @property
    def has_tracks(self) -> bool:
        return self.sources[0].has_tracks

    @property
    def n_movies(self) -> int:
        return sum(source.recording.format == "movie" for source in self.sources)


def worth_showing(population: Population | None) -> Population | None:
    """The population of a few tracks is little more than its prior."""
    return population if population and population.n_tracks >= _FEWEST_FOR_POPULATION else None
