"""The report's first screen: the finding in plain words, and what the data cannot tell."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from bard.display import words
from bard.ensemble.drift import ON_REQUEST
from bard.likelihood.steps import OK
from bard.movies import UNRELIABLE_LINKS
from bard.plots.ensembles import switching
from bard.ranking import DECISIVE, NONE_FITS, UNDECIDED
from bard.report.run import Run
from bard.report.survey import Survey
from bard.tracks import MICROMETRE, SECOND

_MOST, _SURELY_PRESENT = 0.5, 0.02


def finding(run: Run) -> tuple[str, list[str]]:
    """A headline, and the sentences under it."""
    survey, table = run.survey, run.result.table
    if run.population:
        headline = _headline(run.population.fractions)
        sentences = [*map(words.capitalised, run.population.findings)]
    elif survey.n_ranked == 1:
        return _of_one_track(run, table[table["status"] == OK].to_dict("records")[0])
    elif survey.n_ranked:
        headline, sentences = _of_verdicts(survey)
    else:
        return "No track could be ranked", [*not_ranked(survey)]
    if survey.verdicts[NONE_FITS] > _MOST * survey.n_ranked:
        headline = "No single kind of motion fits most of the ranked tracks"
        if run.population:
            sentences.insert(0, "The fractions and values below are of the other tracks.")
    if sum(each.detected for each in run.drift.values()) > _MOST * len(run.sources):
        headline += ", but a common drift may bias this"
    if survey.n_switching:
        sentences.append(
            f"A change of motion was found in {words.count(survey.n_switching, 'track')}."
        )
    return headline, sentences


def _headline(fractions: pd.DataFrame) -> str:
    lows = fractions.sort_values("fraction", ascending=False)["lo"].rename(words.verdict)
    if len(lows) == 1:
        return f"Only one kind of motion was fitted: {lows.index[0]}"
    if lows.iloc[0] > _MOST:
        return f"Most tracks are {lows.index[0]}"
    present = list(lows.index[lows > _SURELY_PRESENT])
    if len(present) > 1:
        return f"A mixture, with {words.listed(present)} tracks"
    if present:
        return f"At least some of the tracks are {present[0]}"
    return "These tracks do not settle the kind of motion"


def _of_one_track(run: Run, row: Any) -> tuple[str, list[str]]:
    result = run.result
    ranking = words.by_probability(result.models, row)
    best, checked = words.verdict(ranking[0].name), f"The check of the fit found {row['misfit']}."
    if run.segments is not None and len(parts := switching(run.segments)):
        kinds = words.listed(map(words.verdict, parts["motion"].dropna().unique()))
        divides = f"It divides into {words.count(len(parts), 'segment')}, with {kinds} motion."
        return "This track changes its motion", [divides]
    if row["verdict"] == NONE_FITS:
        return "No single kind of motion fits this track", [checked]
    first, *others = (
        f"{words.probability(row[f'p_{model.name}'])} for {words.verdict(model.name)}"
        for model in ranking[:3]
    )
    parameters = words.parameters(ranking[0], result.length_unit, result.time_unit)
    estimates = (words.estimate(row, ranking[0], each) for each in parameters)
    sentences = [
        f"The probability is {first}" + f", against {words.listed(others)}" * bool(others) + ".",
        f"If it is {best}, {words.listed(f'{value} ({note})' for value, note in estimates)}.",
    ]
    if row["verdict"] == UNDECIDED:
        return f"This track is undecided, with {best} ahead", sentences
    return f"This track is probably {best}", sentences


def _of_verdicts(survey: Survey) -> tuple[str, list[str]]:
    counts, n_ranked = survey.verdicts, survey.n_ranked
    decided = n_ranked - counts[UNDECIDED] - counts[NONE_FITS]
    parts = (f"“{words.verdict(name)}” for {count:,}" for name, count in counts.most_common())
    headline = f"A kind of motion stands out for {decided:,} of {n_ranked:,} ranked tracks"
    return headline, [f"The verdict is {words.listed(parts)}."]


def warnings(run: Run) -> Iterator[str]:
    """What may change the finding itself."""
    if run.failed:
        yield f"{words.count(len(run.failed), 'input')} could not be analysed: see “What was read”."
    if drifting := {name: each for name, each in run.drift.items() if each.detected}:
        name, first = next(iter(drifting.items()))
        where = f"In {len(drifting):,} of the files, such as {name}: " * (len(run.sources) > 1)
        yield where + first.finding.replace(ON_REQUEST, "on request (--subtract-drift)")
    notes = (note for source in run.sources for note in source.recording.notes)
    if unreliable := [note for note in notes if note.startswith(UNRELIABLE_LINKS)]:
        where = f"In {len(unreliable):,} of the files, as in this one: " * (len(run.sources) > 1)
        yield where + unreliable[0]


def limits(run: Run) -> Iterator[str]:
    result, n_ranked, n_undecided = run.result, run.survey.n_ranked, run.survey.verdicts[UNDECIDED]
    if run.population:
        yield from map(words.capitalised, run.population.caveats)
    elif n_ranked > 1:
        yield "Counts of verdicts are not fractions of a population: short tracks often look alike."
    if n_undecided and n_ranked > 1:
        yield (
            f"Taken alone, {n_undecided:,} of the {n_ranked:,} ranked tracks are undecided: "
            f"no model reaches a probability of {DECISIVE:g}."
        )
    elif n_undecided:
        yield f"No model reaches a probability of {DECISIVE:g}. A longer track would tell more."
    if n_short := run.survey.n_short:
        counted = " Those with a step still count in the population." * bool(run.population)
        yield f"With under four points, {words.count(n_short, 'track')} cannot be ranked.{counted}"
    if run.n_sensitive:
        yield f"Under other priors, {words.count(run.n_sensitive, 'verdict')} would change."
    if result.likelihood == "msd":
        yield "The points of an MSD curve are taken as independent, so probabilities are too sure."
    units = {"pixel size": result.length_unit, "frame interval": result.time_unit}
    if unknown := {name: unit for name, unit in units.items() if unit not in (MICROMETRE, SECOND)}:
        used = dict.fromkeys(words.UNITS.get(unit, unit) for unit in units.values())
        yield (
            f"Without the {words.listed(unknown)}, the numbers are not calibrated: they are in "
            f"{words.listed(used)}."
        )
    yield "Probabilities compare only the models that were tried. Another may fit better."


def not_ranked(survey: Survey) -> Iterator[str]:
    for reason, count in survey.statuses.most_common():
        if reason != OK:
            yield f"Not ranked: {words.count(count, 'track')}, {reason}."
