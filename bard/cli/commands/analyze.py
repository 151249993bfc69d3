"""`bard analyze`: from files to a folder of results."""

from typing import Annotated

from cyclopts import Parameter

from bard.cli import SOME_FAILED, terminal, values
from bard.cli.options import Computing, Findings, Movies, Ranking, Reading, job_of
from bard.errors import BardError


def analyze(
    *inputs: Annotated[str, Parameter(name="INPUT")],
    out: str = "bard-results",
    reading: Reading = Reading(),
    ranking: Ranking = Ranking(),
    findings: Findings = Findings(),
    movies: Movies = None,
    computing: Computing = Computing(),
) -> int:
    """Rank models of motion for every track, and for the population.

    Args:
        inputs: Track files, TIFF movies, or folders of them.
        out: The folder for the results. What is finished there already is not done again.
    """
    if not (sources := [*inputs, *ranking.stray_inputs]):
        raise BardError("name at least one track file or folder, as in: bard analyze tracks.csv")
    folder, job = values.path("--out", out), job_of(reading, ranking, findings, movies)

    from bard.cli.publish import Run
    from bard.cli.summary import summary_lines

    run = Run(job, ranking, findings, computing)
    batch, stored = run.analyse(sources, folder)
    draft, population = run.publish(batch, stored, run.infer(stored))
    terminal.show(summary_lines(draft.overview, population, batch.failures, draft.written))
    return SOME_FAILED if batch.failures else 0
