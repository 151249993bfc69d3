"""`bard compare`: analyse each condition, and test what differs between them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from bard.cli import SOME_FAILED, terminal, values
from bard.cli.options import Computing, Findings, Movies, Ranking, Reading, job_of
from bard.errors import BardError

if TYPE_CHECKING:
    from bard.comparison import Comparison


def compare(
    *conditions: Annotated[str, Parameter(name="CONDITION")],
    out: str = "bard-comparison",
    reading: Reading = Reading(),
    ranking: Ranking = Ranking(),
    findings: Findings = Findings(),
    movies: Movies = None,
    computing: Computing = Computing(),
) -> int:
    """Compare the fractions and D of conditions, with each file as one cell or replicate.

    Args:
        conditions: A folder for each, the control first; or a name before each one's inputs:
            control=a.csv b.csv drug=c.csv d.csv.
        out: The folder for the comparison, with each condition's own results in a folder inside.
    """
    if conditions and ranking.stray_inputs:  # Their order is lost, and it decides the conditions.
        raise BardError(f"{ranking.stray_inputs[0]} follows --models: put the conditions first")
    sources = _by_condition(conditions or ranking.stray_inputs)
    folder, job = values.path("--out", out), job_of(reading, ranking, findings, movies)

    from bard import storage
    from bard.cli.progress import showing_progress
    from bard.cli.publish import Run, folder_names
    from bard.comparison import TABLES, Design, comparison_of, infer_together, naming

    tables = [f"{name}.csv" for name in TABLES]
    storage.check_folder(folder, names=[*storage.OUTPUTS, *tables])
    run, folders = Run(job, ranking, findings, computing), folder_names(list(sources))
    batches, groups = {}, {}
    for name, inputs in sources.items():
        with naming(name):
            batches[name], stored = run.analyse(inputs, folder / folders[name])
        groups[name] = Design(stored.models, *stored.kind[:3]), stored
    read = [each.path for batch in batches.values() for each in batch.inputs]
    for results in (folder, *(batch.folder for batch in batches.values())):
        storage.check_folder(results, read)
    with showing_progress(None, "Learning the populations"):
        inferences = infer_together(groups, findings.tolerance, findings.seed, computing.workers)
    for name, (_, stored) in groups.items():
        run.publish(batches[name], stored, inferences[name])
    comparison = comparison_of(inferences, *stored.kind[1:3], findings.focal_depth, findings.seed)
    failed = {
        f"{name}: {file}": why
        for name, batch in batches.items()
        for file, why in batch.failures.items()
    }
    terminal.show(_summary(comparison, run.publish_comparison(comparison, folder, folders, failed)))
    earlier = {path.parent.name for path in folder.glob("[0-9]*-*/summary.json")}
    if earlier := earlier - set(folders.values()):
        terminal.tell(f"Not part of this comparison, and kept: {', '.join(sorted(earlier))}")
    return SOME_FAILED if failed else 0


def _by_condition(words: Sequence[str]) -> dict[str, list[str]]:
    def is_named(word: str) -> bool:
        return "=" in word[1:] and not os.path.lexists(word)

    sources: dict[str, list[str]] = {}
    if not any(map(is_named, words)):
        from bard.readers.files import recording_names

        names = recording_names([Path(word) for word in words])
        sources = {name: [word] for name, word in zip(names, words, strict=True)}
    elif not is_named(words[0]):
        raise BardError(f"{words[0]} belongs to no condition: write control={words[0]}")
    for word in [] if sources else words:
        if is_named(word):
            name, word = word.split("=", 1)
        sources.setdefault(name, []).extend(filter(None, [word]))
    if len(sources) < 2 or not all(sources.values()):
        raise BardError("name two conditions or more, as in: bard compare control=ctrl/ drug=drug/")
    return sources


def _summary(comparison: "Comparison", written: Sequence[Path]) -> Iterator[str]:
    from bard.cli.summary import where_results_are
    from bard.display import words
    from bard.ensemble.conditions import DIFFUSION

    unit = f" {words.diffusion_unit(comparison.length_unit, comparison.time_unit)}"
    for name, rows in comparison.conditions.groupby("condition", sort=False):
        n_tracks = comparison.populations[str(name)].n_tracks
        yield f"{name}: {n_tracks:,} tracks in {rows['n_files'].iloc[0]:,} file(s)"
        width = rows["quantity"].str.len().max()
        for quantity, *numbers in rows[["quantity", "value", "lo", "hi"]].to_numpy():
            is_diffusion = quantity == DIFFUSION
            value, low, high = (format(each, ".3g" if is_diffusion else ".0%") for each in numbers)
            interval = f" ({low} to {high})" * bool(rows["n_files"].iloc[0] > 1)
            yield f"  {quantity:<{width}}  {value:>5}{unit * is_diffusion}{interval}"
    yield from ("", *comparison.findings, *comparison.caveats, "", where_results_are(written))
