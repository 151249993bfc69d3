"""The report of one analysis."""

import base64
from collections.abc import Mapping
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bard.display import words
from bard.ensemble.drift import Drift
from bard.ensemble.population import Population, check_result
from bard.errors import BardError
from bard.evidence.describe import SYMBOLS
from bard.evidence.fit import default_workers
from bard.likelihood.steps import OK
from bard.plots.chart import Chart
from bard.plots.ensembles import EnsembleMsd, population_charts, segment_charts, segment_table
from bard.report import closing, opening
from bard.report.browser import Browser
from bard.report.methods import methods
from bard.report.page import render
from bard.report.run import Run, Source, worth_showing
from bard.result import Result

SHEETS = 1100
_MOST_OVERLAYS = 6


def analysis_report(
    result: Result,
    population: Population | None = None,
    *,
    drift: Mapping[str, Drift] | None = None,
    segments: Any = None,
    overlays: Mapping[str, bytes] | None = None,
    tracking: Mapping[str, Mapping[str, Any]] | None = None,
    failed: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
    sheets: int = SHEETS,
    workers: int | None = None,
) -> str:
    """The text of report.html. Each of the result's files is read once, and not kept.

    Args:
        drift: What `common_drift` found in the tracks as they were analysed.
        segments: What `segment` returned, or its table.
        overlays: By movie, a PNG of its detections and tracks.
        tracking: By movie, the settings that it was tracked with.
        failed: By input, why it could not be analysed.
        settings: The options of `analyze`, of which a result does not keep `max_lag` and
            `share_camera`.
        sheets: How many tracks get charts on their sheet.
    """
    check_result(result, "report.analysis_report")
    if not (isinstance(sheets, Integral) and sheets >= 0):
        raise BardError(f"sheets must be a whole number, 0 or more, not {sheets!r}")
    table = None if segments is None else segment_table(segments)
    table = table if table is not None and len(table) else None
    population = worth_showing(population)
    run = Run(result, population, drift or {}, table, failed or {}, settings or {}, tracking or {})
    browser = Browser(result, table, sheets, workers or default_workers())
    overall = population_charts(population, result) if population else {}
    if msd := _read_files(run, browser):
        overall["ensemble_msd"] = msd
    return _page(run, browser, overall, overlays or {})


def _read_files(run: Run, browser: Browser) -> Chart | None:
    """Fill the run's sources and the browser, and return the ensemble MSD."""
    table, pooled = run.result.table, EnsembleMsd(run.result)
    verdicts, is_ranked = table["verdict"], (table["status"] == OK).to_numpy()
    for name, places in table.groupby("file", sort=False).indices.items():
        file, rows = run.result.files[str(name)], np.asarray(places)
        run.sources.append(Source.of(file, int(is_ranked[rows].sum())))
        browser.add(str(name), file, rows)
        if file.steps and len(table) > 1:
            pooled.add(file.steps.tracks, verdicts.iloc[rows])
    return pooled.chart()


def _page(
    run: Run, browser: Browser, overall: dict[str, Chart], overlays: Mapping[str, bytes]
) -> str:
    result, (headline, findings), n_files = run.result, opening.finding(run), len(run.sources)
    segments = pd.DataFrame() if run.segments is None else run.segments
    switches = segment_charts(result, segments) if len(segments) else {}
    pictures = islice(overlays.items(), _MOST_OVERLAYS)
    return render(
        "analysis.html",
        overall | switches,
        browser.data(),
        title=run.sources[0].recording.name if n_files == 1 else f"{n_files:,} files",
        facts=_facts(run),
        headline=headline,
        findings=findings,
        warnings=[*opening.warnings(run)],
        limits=[*opening.limits(run)],
        overall=list(overall),
        population=run.population and closing.population(run.population, result),
        switches=list(switches),
        segments=switches and closing.segments(segments, result),
        is_single=len(result.table) == 1,
        has_tracks=run.has_tracks,
        diffusion_unit=words.unit(f"{result.length_unit}²/{result.time_unit}"),
        subsets=[*browser.subsets()],
        overlays={name: base64.b64encode(picture).decode() for name, picture in pictures},
        n_movies=run.n_movies,
        files=closing.files(run),
        left_out=[*closing.left_out(run)],
        priors=closing.priors(run),
        learned_priors=result.learned_priors is not None,
        symbols=SYMBOLS,
        methods=methods(run),
    )


def _facts(run: Run) -> list[str]:
    table, dim = run.result.table, f"{run.result.dim}-D"
    if not run.has_tracks:
        return [words.count(len(table), "MSD curve"), dim]
    return [words.count(len(table), "track"), words.count(table["n_points"].sum(), "point"), dim]
