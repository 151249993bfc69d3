"""The report of one analysis."""

import base64
from collections.abc import Mapping
from functools import partial
from typing import Any

from bard.display import words
from bard.ensemble.drift import Drift
from bard.ensemble.population import Population
from bard.evidence.describe import SYMBOLS
from bard.evidence.fit import default_workers
from bard.plots.ensembles import segment_table
from bard.priors import check_whole, check_workers
from bard.report import closing, opening
from bard.report.browser import Browser
from bard.report.methods import methods
from bard.report.page import render
from bard.report.run import Run
from bard.report.survey import rows_by_file
from bard.result import Result, check_result
from bard.storage import Stored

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
    """The text of report.html.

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
    run = Run.of(
        result,
        partial(rows_by_file, result),
        [] if segments is None else [segment_table(segments)],
        population or result.learned_priors,
        drift=drift or {},
        failed=failed or {},
        settings=settings or {},
        tracking=tracking or {},
        overlay=(overlays or {}).get,
    )
    return page_of(run, sheets, workers)


def stored_report(stored: Stored, summary: Mapping[str, Any], workers: int | None = None) -> str:
    """The same, for a folder of results and its summary.json. It holds one file at a time."""
    return page_of(Run.stored(stored, summary), SHEETS, workers)


def page_of(run: Run, sheets: int, workers: int | None) -> str:
    check_whole("sheets", sheets, 0)
    check_workers(workers)
    result, survey, (headline, findings) = run.result, run.survey, opening.finding(run)
    browser = Browser(run, sheets, workers or default_workers())
    overall, switches, n_files = run.overall_charts(), run.segment_charts(), len(run.sources)
    pictures = {name: run.overlay(name) for name in run.movies[:_MOST_OVERLAYS]}
    facts = [words.count(survey.n_tracks, "MSD curve")]
    if run.has_tracks:
        facts = [words.count(survey.n_tracks, "track"), words.count(survey.n_points, "point")]
    return render(
        "analysis.html",
        overall | switches,
        browser.data(),
        title=run.sources[0].recording.name if n_files == 1 else f"{n_files:,} files",
        facts=[*facts, f"{result.dim}-D"],
        headline=headline,
        findings=findings,
        warnings=[*opening.warnings(run)],
        limits=[*opening.limits(run)],
        overall=list(overall),
        population=run.population and closing.population(run.population, result),
        switches=list(switches),
        segments=switches and run.segments is not None and closing.segments(run.segments, result),
        is_single=survey.n_tracks == 1,
        lists_all=survey.n_tracks == len(result.table),
        has_tracks=run.has_tracks,
        diffusion_unit=words.diffusion_unit(result.length_unit, result.time_unit),
        subsets=[*browser.subsets()],
        overlays={name: base64.b64encode(png).decode() for name, png in pictures.items() if png},
        n_movies=len(run.movies),
        files=closing.files(run),
        left_out=[*closing.left_out(run)],
        priors=closing.priors(run),
        learned_priors=result.learned_priors is not None,
        symbols=SYMBOLS,
        methods=methods(run),
    )
