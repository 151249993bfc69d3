"""The summary that `bard analyze` prints. Its length does not grow with the number of files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from bard.cli.terminal import with_option_names
from bard.likelihood.steps import FEWEST_STEPS, OK, TOO_SHORT
from bard.models import Model
from bard.ranking import DECISIVE, UNDECIDED
from bard.result import Result
from bard.tracks import FILE_UNIT, FRAME, MICROMETRE, PIXEL, SECOND

_MOST_NOTES = 5
_UNITS_IN_WORDS = {PIXEL: "pixels", FRAME: "frames", FILE_UNIT: "the file's own unit"}
_SOURCES_IN_WORDS = {
    "stated": "stated",
    "learned": "learned from the tracks",
    "assumed": "assumed",
    "free": "fitted track by track",
}


def summary_lines(result: Result, written: Sequence[Path], from_curves: bool) -> Iterator[str]:
    ranked = result.table[result.table["status"] == OK]
    yield _what_was_read(result, from_curves)
    yield from _units(result)
    yield from _notes(result)
    yield from _not_ranked(result.table)
    if ranked.empty:
        yield from ("", "No track could be ranked. The status column gives each one's reason.")
    else:
        yield from _camera(result)
        yield ""
        yield from _one_track(result, ranked) if len(ranked) == 1 else _verdicts(result, ranked)
    yield ""
    yield f"Results are in {written[0].parent}: {', '.join(path.name for path in written)}"


def _what_was_read(result: Result, from_curves: bool) -> str:
    table, files = result.table, list(result.files)
    where = files[0] if len(files) == 1 else _count(len(files), "file")
    if from_curves:
        return f"Read {_count(len(table), 'MSD curve')}, taken as {result.dim}-D, from {where}."
    points = _count(table["n_points"].sum(), "point")
    return f"Read {_count(len(table), 'track')} ({points}, {result.dim}-D) from {where}."


def _units(result: Result) -> Iterator[str]:
    length, time = (_UNITS_IN_WORDS.get(u, u) for u in (result.length_unit, result.time_unit))
    line = f"Units: length in {length}, time in {time}"
    if result.time_unit == SECOND:
        line += f" ({_span(f.recording.frame_interval for f in result.files.values())} s per frame)"
    yield line + "."
    fixes = []
    if result.length_unit != MICROMETRE:
        fixes.append("--pixel-size" + " (or --length-unit)" * (result.length_unit == FILE_UNIT))
    if result.time_unit != SECOND:
        fixes.append("--frame-interval")
    if fixes:
        yield f"  Not calibrated: for results in µm and s, give {' and '.join(fixes)}."


def _notes(result: Result) -> Iterator[str]:
    files_with = defaultdict(list)
    for name, file in result.files.items():
        for note in file.recording.notes:
            files_with[note].append(name)
    commonest = sorted(files_with.items(), key=lambda item: -len(item[1]))
    for note, names in commonest[:_MOST_NOTES]:
        where = names[0] if len(names) == 1 else _count(len(names), "file")
        yield f"Note{f' on {where}' * (len(result.files) > 1)}: {with_option_names(note)}"
    if rest := commonest[_MOST_NOTES:]:
        yield f"  See summary.json for {_count(len(rest), 'more note')}."


def _not_ranked(table: pd.DataFrame) -> Iterator[str]:
    for reason, count in table["status"].value_counts().items():
        detail = f" (fewer than {FEWEST_STEPS + 1} points)" * (reason == TOO_SHORT)
        if reason != OK:
            yield f"Not ranked: {_count(count, 'track')}, {reason}{detail}."


def _camera(result: Result) -> Iterator[str]:
    cameras = result.cameras.values()
    errors = [(camera.sigma_source, camera.localization_error) for camera in cameras]
    yield _by_source("Localisation error", errors, result.length_unit)
    if result.dim == 3:
        ratios = [(camera.axial_source, camera.axial_ratio) for camera in cameras]
        yield _by_source("Error along z", ratios, "times that")
    exposures = [(camera.exposure_source, camera.exposure) for camera in cameras]
    yield _by_source("Exposure", exposures, result.time_unit)


def _by_source(title: str, per_file: Sequence[tuple[str, float | None]], unit: str) -> str:
    parts = []
    for source, words in _SOURCES_IN_WORDS.items():
        if values := [value for own, value in per_file if own == source]:
            known = [value for value in values if value is not None]
            files = f" ({_count(len(values), 'file')})" * (len(per_file) > 1)
            parts.append((f"{_span(known)} {unit}, " if known else "") + words + files)
    return f"{title}: {'; '.join(parts)}."


def _verdicts(result: Result, ranked: pd.DataFrame) -> Iterator[str]:
    models = {model.name: model for model in result.models}
    names = list(dict.fromkeys([*models, UNDECIDED, *ranked["verdict"].unique()]))
    width = max(map(len, names))
    # Brownian motion is seldom decisive, as other models contain it: verdicts alone would hide it.
    yield f"{'':<{width + 2}}{'Best model':>14}{'Verdict':>14}  Medians, by verdict"
    for name in names:
        rows = ranked[ranked["verdict"] == name]
        detail = f"no model reaches a probability of {DECISIVE:g}" * (name == UNDECIDED)
        if name in models and len(rows):
            detail = ", ".join(_estimates(result, models[name], rows))
        best, decided = (
            f"{count:,} {count / len(ranked):>4.0%}"
            for count in ((ranked["best_model"] == name).sum(), len(rows))
        )
        yield f"  {name:<{width}}{best * (name in models):>14}{decided:>14}  {detail}".rstrip()
    yield "These counts are not the fractions of the population: a short track often"
    yield "looks like another kind of motion, and only these models were compared."


def _one_track(result: Result, ranked: pd.DataFrame) -> Iterator[str]:
    row = ranked.iloc[0]
    why = f" (no model reaches a probability of {DECISIVE:g})" * (row["verdict"] == UNDECIDED)
    yield f"Verdict for track {row['track_id']}: {row['verdict']}{why}."
    models = sorted(result.models, key=lambda model: -row[f"p_{model.name}"])
    width = max(len(model.name) for model in models)
    yield "Probabilities among the models that were compared:"
    for model in models:
        yield f"  {model.name:<{width}}  {row[f'p_{model.name}']:.3f}"
    yield f"If it is {models[0].name} (medians and 95% intervals):"
    yield from (f"  {text}" for text in _estimates(result, models[0], ranked, intervals=True))


def _estimates(
    result: Result, model: Model, rows: pd.DataFrame, intervals: bool = False
) -> Iterator[str]:
    for name in model.parameters:
        is_apparent = name == "D" and model.amplitude != "D"
        if not intervals and (is_apparent or (name == "sigma" and model.msd)):
            continue
        column = f"{model.name}_{name}"
        median, low, high = (rows[column + end].median() for end in ("", "_lo", "_hi"))
        unit = result.units[column].replace(FILE_UNIT, f"({FILE_UNIT})")
        label = "localisation error" if name == "sigma" else "apparent " * is_apparent + name
        flag = f"{model.name}_D_is_upper_limit"
        if name in ("D", model.amplitude) and flag in rows and rows[flag].mean() > 0.5:
            yield f"{label} < {high:.3g} {unit}".rstrip()
        else:
            interval = f" ({low:.3g} to {high:.3g})" * bool(intervals and low < high)
            yield f"{label} = {median:.3g} {unit}".rstrip() + interval


def _span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{value:.3g}" for value in (ordered[0], ordered[-1])))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
