"""The lines of the printed summary on the population, drift, segments and sensitivity."""

from collections.abc import Iterator

import pandas as pd

from bard.cli.terminal import with_option_names
from bard.ensemble.findings import FEWEST_TRACKS, share
from bard.ensemble.population import Population
from bard.storage import Stored
from bard.storage.overview import Overview
from bard.storage.parts import SEGMENTS_TABLE, SENSITIVITY_TABLE

_SEGMENT_COLUMNS = ("file", "track_id", "motion", "duration", "ended_by")


def finding_lines(overview: Overview, population: Population | None) -> Iterator[str]:
    stored = overview.stored
    if population and population.n_tracks >= FEWEST_TRACKS:
        yield from ("", *_population(population))
    further = list(_drift(overview))
    further += _segments(stored) if SEGMENTS_TABLE in stored.tables else []
    further += _sensitivity(stored) if SENSITIVITY_TABLE in stored.tables else []
    yield from ["", *further] if further else []


def _population(population: Population) -> Iterator[str]:
    tables = [population.fractions, population.fractions_by_time, population.fractions_of_molecules]
    shown = [table for table in tables if table is not None]
    width = max(map(len, population.fractions.index))
    yield f"The population of {population.n_tracks:,} tracks with a step, with 95% intervals:"
    yield " " * (width + 2) + "".join(f"{table.columns.name!s:>21}" for table in shown)
    for name in population.fractions.index:
        yield f"  {name:<{width}}" + "".join(f"{share(table.loc[name]):>21}" for table in shown)
    yield from (*population.findings[1:], *population.caveats)


def _drift(overview: Overview) -> Iterator[str]:
    drifts = {name: each["drift"] for name, each in overview.findings.items() if each["drift"]}
    if found := [name for name, drift in drifts.items() if drift["detected"]]:
        where = f" in {len(found):,} of {len(drifts):,} files, such as {found[0]}"
        finding = with_option_names(drifts[found[0]]["finding"])
        yield f"Drift{where * (len(drifts) > 1)}: {finding}"


def _segments(stored: Stored) -> Iterator[str]:
    table = pd.concat(
        pd.DataFrame({name: rows[name] for name in _SEGMENT_COLUMNS})
        for rows in stored.rows(SEGMENTS_TABLE)
    )
    n_tracks, n_changing, n_jumping = (
        len(rows.drop_duplicates(["file", "track_id"]))
        for rows in (table, *(table[table["ended_by"] == cause] for cause in ("change", "jump")))
    )
    yield (
        f"Segmented {n_tracks:,} track(s): {n_changing:,} with a change of motion, "
        f"{n_jumping:,} with a jump."
    )
    if len(times := table.groupby("motion")["duration"].sum().sort_values(ascending=False)):
        shares = ", ".join(f"{time / times.sum():.0%} {name}" for name, time in times.items())
        yield f"  Their time: {shares}."


def _sensitivity(stored: Stored) -> Iterator[str]:
    counts = [(r["changes"].sum(), r["reverses"].sum()) for r in stored.rows(SENSITIVITY_TABLE)]
    changes, reverses = map(sum, zip(*counts, strict=True))
    yield (
        f"Under wider or narrower priors, {changes:,} verdict(s) change; "
        f"{reverses:,} of them to another model."
    )
