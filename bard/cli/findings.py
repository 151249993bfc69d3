"""The lines of the printed summary on the population, drift, segments and sensitivity."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from bard.cli.terminal import with_option_names
from bard.ensemble.findings import share
from bard.ensemble.population import Population
from bard.storage import Stored
from bard.storage.overview import Overview
from bard.storage.parts import SEGMENTS_TABLE, SENSITIVITY_TABLE


def finding_lines(overview: Overview, population: Population | None) -> Iterator[str]:
    stored = overview.stored
    if population and population.is_informative:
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
    n_tracks: Counter[str] = Counter()
    times: dict[str, float] = defaultdict(float)
    for rows in stored.rows(SEGMENTS_TABLE):
        n_tracks["all"] += len(set(rows["track_id"]))
        for cause in ("change", "jump"):
            n_tracks[cause] += len(set(rows["track_id"][rows["ended_by"] == cause]))
        for motion in filter(None, dict.fromkeys(rows["motion"])):
            times[motion] += rows["duration"][rows["motion"] == motion].sum()
    yield (
        f"Segmented {n_tracks['all']:,} track(s): {n_tracks['change']:,} with a change of motion, "
        f"{n_tracks['jump']:,} with a jump."
    )
    if total := sum(times.values()):
        longest_first = sorted(times, key=lambda name: -times[name])
        shares = ", ".join(f"{times[name] / total:.0%} {name}" for name in longest_first)
        yield f"  Their time: {shares}."


def _sensitivity(stored: Stored) -> Iterator[str]:
    counts = [(r["changes"].sum(), r["reverses"].sum()) for r in stored.rows(SENSITIVITY_TABLE)]
    changes, reverses = map(sum, zip(*counts, strict=True))
    yield (
        f"Under wider or narrower priors, {changes:,} verdict(s) change; "
        f"{reverses:,} of them to another model."
    )
