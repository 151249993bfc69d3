"""The summary that `bard analyze` prints. Its length does not grow with the number of files."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from bard.cli.findings import finding_lines
from bard.cli.terminal import with_option_names
from bard.display import words
from bard.ensemble.population import Population
from bard.likelihood.steps import FEWEST_STEPS, OK, TOO_SHORT
from bard.models import Model
from bard.ranking import DECISIVE, NONE_FITS, UNDECIDED
from bard.storage.overview import Overview
from bard.tracks import FILE_UNIT, MICROMETRE, SECOND

_MOST_NOTES = 5
_UNITS_IN_WORDS = words.UNITS | {FILE_UNIT: "the file's own unit"}


def summary_lines(
    overview: Overview,
    population: Population | None,
    failures: Mapping[str, str],
    written: Sequence[Path],
) -> Iterator[str]:
    n_ranked = overview.counts["status"][OK]
    yield _what_was_read(overview)
    if failures:
        names = ", ".join(islice(failures, _MOST_NOTES)) + ", ..." * (len(failures) > _MOST_NOTES)
        yield f"Left out {words.count(len(failures), 'input')} (see summary.json for why): {names}"
    tracking = [each["tracking"] for each in overview.findings.values() if each["tracking"]]
    yield from (each["description"] for each in tracking[:1] if len(tracking) == 1)
    yield from _units(overview)
    yield from _notes(overview)
    yield from _not_ranked(overview)
    if not n_ranked:
        yield from ("", "No track could be ranked. The status column gives each one's reason.")
    else:
        yield from _camera(overview)
        yield ""
        yield from _one_track(overview) if n_ranked == 1 else _verdicts(overview, n_ranked)
    yield from finding_lines(overview, population)
    yield from ("", where_results_are(written))


def where_results_are(written: Sequence[Path]) -> str:
    return f"Results are in {written[0].parent}: {', '.join(path.name for path in written)}"


def _what_was_read(overview: Overview) -> str:
    kind, files = overview.stored.kind, list(overview.stored)
    n_tracks = sum(overview.n_tracks.values())
    where = files[0] if len(files) == 1 else words.count(len(files), "file")
    if not kind.has_tracks:
        return f"Read {words.count(n_tracks, 'MSD curve')}, taken as {kind.dim}-D, from {where}."
    points = words.count(overview.n_points, "point")
    return f"Read {words.count(n_tracks, 'track')} ({points}, {kind.dim}-D) from {where}."


def _units(overview: Overview) -> Iterator[str]:
    kind = overview.stored.kind
    length, time = (_UNITS_IN_WORDS.get(u, u) for u in (kind.length_unit, kind.time_unit))
    line = f"Units: length in {length}, time in {time}"
    if kind.time_unit == SECOND:
        intervals = words.span(each.frame_interval for each in overview.recordings.values())
        line += f" ({intervals} s per frame)"
    yield line + "."
    fixes = []
    if kind.length_unit != MICROMETRE:
        fixes.append("--pixel-size" + " (or --length-unit)" * (kind.length_unit == FILE_UNIT))
    if kind.time_unit != SECOND:
        fixes.append("--frame-interval")
    if fixes:
        yield f"  Not calibrated: for results in µm and s, give {' and '.join(fixes)}."


def _notes(overview: Overview) -> Iterator[str]:
    commonest = words.notes(overview.recordings.values())
    for where, note in commonest[:_MOST_NOTES]:
        yield f"Note{f' on {where}' * (len(overview.stored) > 1)}: {with_option_names(note)}"
    if rest := commonest[_MOST_NOTES:]:
        yield f"  See summary.json for {words.count(len(rest), 'more note')}."


def _not_ranked(overview: Overview) -> Iterator[str]:
    for reason, count in overview.counts["status"].most_common():
        detail = f" (fewer than {FEWEST_STEPS + 1} points)" * (reason == TOO_SHORT)
        if reason != OK:
            yield f"Not ranked: {words.count(count, 'track')}, {reason}{detail}."


def _camera(overview: Overview) -> Iterator[str]:
    kind, cameras = overview.stored.kind, overview.cameras.values()
    errors = [(camera.sigma_source, camera.localization_error) for camera in cameras]
    yield _by_source("Localisation error", errors, kind.length_unit)
    if kind.dim == 3:
        ratios = [(camera.axial_source, camera.axial_ratio) for camera in cameras]
        yield _by_source("Error along z", ratios, "times that")
    exposures = [(camera.exposure_source, camera.exposure) for camera in cameras]
    yield _by_source("Exposure", exposures, kind.time_unit)


def _by_source(title: str, per_file: Sequence[tuple[str, float | None]], unit: str) -> str:
    parts = []
    for source, in_words in words.SOURCES.items():
        if values := [value for own, value in per_file if own == source]:
            known = [value for value in values if value is not None]
            files = f" ({words.count(len(values), 'file')})" * (len(per_file) > 1)
            parts.append((f"{words.span(known)} {unit}, " if known else "") + in_words + files)
    return f"{title}: {'; '.join(parts)}."


def _verdicts(overview: Overview, n_ranked: int) -> Iterator[str]:
    models, counts = {model.name: model for model in overview.stored.models}, overview.counts
    medians = {column: median.value for column, median in overview.medians.items()}
    names = list(dict.fromkeys([*models, UNDECIDED, *counts["verdict"]]))
    width = max(map(len, names))
    # Brownian motion is seldom decisive, as other models contain it: verdicts alone would hide it.
    yield f"{'':<{width + 2}}{'Best model':>14}{'Verdict':>14}  Medians, by verdict"
    for name in names:
        detail = f"no model reaches a probability of {DECISIVE:g}" * (name == UNDECIDED)
        detail += "a change of motion, a jump or a leftover correlation" * (name == NONE_FITS)
        if name in models and counts["verdict"][name]:
            detail = ", ".join(_estimates(overview, models[name], medians))
        best, decided = (
            f"{count:,} {count / n_ranked:>4.0%}"
            for count in (counts["best_model"][name], counts["verdict"][name])
        )
        yield f"  {name:<{width}}{best * (name in models):>14}{decided:>14}  {detail}".rstrip()
    yield "These counts are not the fractions of the population: a short track often"
    yield "looks like another kind of motion, and only these models were compared."


def _one_track(overview: Overview) -> Iterator[str]:
    row = overview.first_ranked
    why = f" (no model reaches a probability of {DECISIVE:g})" * (row["verdict"] == UNDECIDED)
    why += f" ({row['misfit']})" * bool(row["misfit"])
    yield f"Verdict for track {row['track_id']}: {row['verdict']}{why}."
    models = words.by_probability(overview.stored.models, row)
    width = max(len(model.name) for model in models)
    yield "Probabilities among the models that were compared:"
    for model in models:
        yield f"  {model.name:<{width}}  {row[f'p_{model.name}']:.3f}"
    yield f"If it is {models[0].name} (medians and 95% intervals):"
    yield from (f"  {text}" for text in _estimates(overview, models[0], row, intervals=True))


def _estimates(
    overview: Overview, model: Model, row: Mapping[str, Any], intervals: bool = False
) -> Iterator[str]:
    for name in model.parameters:
        is_apparent = name == "D" and model.amplitude != "D"
        if not intervals and (is_apparent or (name == "sigma" and model.msd)):
            continue
        column = f"{model.name}_{name}"
        median, high = row[column], row[f"{column}_hi"]
        low = row[f"{column}_lo"] if intervals else high
        unit = overview.units[column].replace(FILE_UNIT, f"({FILE_UNIT})")
        label = "localisation error" if name == "sigma" else "apparent " * is_apparent + name
        flag = f"{model.name}_D_is_upper_limit"
        if words.is_amplitude(model, name) and row.get(flag, 0) > 0.5:
            yield f"{label} < {high:.3g} {unit}".rstrip()
        else:
            interval = f" ({low:.3g} to {high:.3g})" * bool(low < high)
            yield f"{label} = {median:.3g} {unit}".rstrip() + interval
