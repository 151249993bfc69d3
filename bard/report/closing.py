"""The report's tables: what was read, the cameras, the priors, the population and the segments."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from bard.display import words
from bard.display.palette import colours
from bard.ensemble.population import Population
from bard.plots.ensembles import switching
from bard.report.opening import not_ranked
from bard.report.run import Run
from bard.result import Result

_MOST_FILES, _MOST_NOTES = 2000, 30


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    colours: list[str] | None = None
    """A dot before each row."""


def files(run: Run) -> Table:
    result = run.result
    header = ["File", "Read as", "Tracks", "Ranked", f"Frame interval ({result.time_unit})"]
    header += [f"Exposure ({result.time_unit})", f"Localisation error ({result.length_unit})"]
    header += ["Error along z, relative"] * (result.dim == 3)
    rows = [
        [
            source.recording.name,
            source.recording.format or "–",
            f"{source.n_tracks:,}",
            f"{source.n_ranked:,}",
            words.number(source.recording.frame_interval),
            _sourced(source.camera.exposure, source.camera.exposure_source),
            _sourced(source.camera.localization_error, source.camera.sigma_source),
            _sourced(source.camera.axial_ratio, source.camera.axial_source),
        ][: len(header)]
        for source in run.sources[:_MOST_FILES]
    ]
    return Table(header, rows)


def _sourced(value: float | None, source: str) -> str:
    known = "" if value is None else f"{words.number(value)}, "
    return known + words.SOURCES[source]


def left_out(run: Run) -> Iterator[str]:
    if len(run.sources) > _MOST_FILES:
        yield f"The first {_MOST_FILES:,} files are listed; summary.json has them all."
    yield from (f"{name} could not be analysed: {why}" for name, why in run.failed.items())
    rows: Counter[str] = Counter()
    for source in run.sources:
        rows.update(source.recording.left_out)
    yield from (f"Left out: {words.count(n, 'row')}, {why}." for why, n in rows.items() if n)
    yield from not_ranked(run.survey)
    for why, count in run.population.left_out.items() if run.population else ():
        yield f"Not in the population: {words.count(count, 'track')}, {why}."
    notes = words.notes(source.recording for source in run.sources)
    for where, note in notes[:_MOST_NOTES]:
        yield f"{where}: " * (len(run.sources) > 1) + note
    if rest := notes[_MOST_NOTES:]:
        yield f"See summary.json for {words.count(len(rest), 'more note')}."


def priors(run: Run) -> Table:
    """Models that share a parameter's prior share its row."""
    models_with = defaultdict(list)
    for model, by_name in run.sources[0].priors.items():
        for name, prior in by_name.items():
            if any(source.priors[model].get(name) != prior for source in run.sources):
                prior = f"by file; in {run.sources[0].recording.name}: {prior}"
            models_with[name, prior].append(words.verdict(model))
    rows = [[name, ", ".join(models), prior] for (name, prior), models in models_with.items()]
    weights = run.result.model_priors.items()
    of_models = ", ".join(f"{words.verdict(name)} {words.number(p)}" for name, p in weights)
    return Table(["Parameter", "Models", "Prior"], [*rows, ["the model itself", "", of_models]])


def population(found: Population, result: Result) -> Table:
    weighings = [found.fractions, found.fractions_by_time, found.fractions_of_molecules]
    tables, rows = [table for table in weighings if table is not None], []
    for model in result.models:
        typical = []
        for each in words.parameters(model, result.length_unit, result.time_unit):
            # The parameters of a model that may not occur at all are only their prior.
            key = f"{model.name}_{each.name}"
            if key in found.parameters.index and found.fractions["lo"][model.name] > 0:
                median, low, high = map(words.number, found.parameters.T[key].tolist())
                typical.append(
                    f"{each.label} {median} {each.unit}".rstrip() + f" ({low} to {high})"
                )
        shares = (words.share(*table.loc[model.name].to_numpy(float)) for table in tables)
        rows.append([words.verdict(model.name), *shares, "; ".join(typical) or "–"])
    header = ["Motion", *(f"Share {table.columns.name}" for table in tables), "Median parameters"]
    return Table(header, rows, list(colours(result.model_priors).values()))


def segments(found: pd.DataFrame, result: Result) -> Table:
    from bard.switching import runs, time_in_motion  # Most reports need not load its kernels.

    table, length, time = switching(found), result.length_unit, result.time_unit
    medians = runs(table).groupby("motion")[["length", "speed"]].median()
    by_motion: Any = time_in_motion(table).join(medians)
    header = ["Motion", "Share of time", f"Time ({time})", "Segments", f"Mean dwell ({time})"]
    header += [f"Median run ({length})", f"Median speed ({length}/{time})"]
    rows = [
        [
            words.verdict(name),
            f"{row['fraction']:.0%}",
            words.number(row["time"]),
            f"{row['n_segments']:,.0f}",
            *(words.number(row[column]) for column in ("mean_dwell", "length", "speed")),
        ]
        for name, row in by_motion.iterrows()
    ]
    return Table(header, rows, [colours(result.model_priors)[name] for name in by_motion.index])
