"""All that the report knows of one analysis."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from bard.ensemble.drift import Drift
from bard.ensemble.population import Population
from bard.plots.chart import Chart
from bard.plots.ensembles import population_charts, segment_charts
from bard.report.survey import Rows, Source, Survey
from bard.result import Result
from bard.storage import Stored
from bard.storage.parts import SEGMENTS_TABLE, SENSITIVITY_TABLE


@dataclass(frozen=True, eq=False)
class Run:
    result: Result
    """Its table holds the listed tracks only, indexed by their places in their files."""
    survey: Survey
    segments: pd.DataFrame | None
    """Of the listed tracks that were split."""
    population: Population | None = None
    drift: Mapping[str, Drift] = field(default_factory=dict)
    failed: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    tracking: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    n_sensitive: int | None = None
    """How many verdicts change under other priors, where that was tried."""
    overlay: Callable[[str], bytes | None] = lambda _: None

    @classmethod
    def of(
        cls,
        result: Result,
        rows: Rows,
        segments: Iterable[pd.DataFrame],
        population: Population | None,
        **more: Any,
    ) -> Self:
        """`rows` stand for the result's table."""
        survey = Survey()
        for columns in rows():
            survey.add(result.files[columns["file"][0]], columns)
        listed = survey.listed(rows())
        if population and not population.is_informative:
            population = None
        split = survey.split(segments, listed)
        return cls(replace(result, table=listed), survey, split, population, **more)

    @classmethod
    def stored(cls, stored: Stored, summary: Mapping[str, Any]) -> Self:
        settings, files = (stored.models, stored.model_priors, stored.likelihood), summary["files"]
        changes = [int(rows["changes"].sum()) for rows in stored.rows(SENSITIVITY_TABLE)]
        return cls.of(
            Result(pd.DataFrame(), *settings, *stored.kind[:3], stored, stored.learned_priors),
            stored.rows,
            (pd.DataFrame(dict(columns)) for columns in stored.rows(SEGMENTS_TABLE)),
            Population.from_dict(summary["population"]) if summary.get("population") else None,
            drift={name: Drift(**own["drift"]) for name, own in files.items() if own.get("drift")},
            tracking={name: own["tracking"] for name, own in files.items() if own.get("tracking")},
            failed=summary.get("failed") or {},
            settings=summary["settings"],
            n_sensitive=sum(changes) if changes else None,
            overlay=stored.overlay,
        )

    @property
    def sources(self) -> list[Source]:
        return self.survey.sources

    @property
    def has_tracks(self) -> bool:
        return self.sources[0].has_tracks

    @property
    def movies(self) -> list[str]:
        return [each.recording.name for each in self.sources if each.recording.format == "movie"]

    def overall_charts(self) -> dict[str, Chart]:
        charts = population_charts(self.population, self.result) if self.population else {}
        if self.survey.n_tracks > 1 and (msd := self.survey.msd.chart(self.result)):
            charts["ensemble_msd"] = msd
        return charts

    def segment_charts(self) -> dict[str, Chart]:
        return {} if self.segments is None else segment_charts(self.result, self.segments)
