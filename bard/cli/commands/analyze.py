"""`bard analyze`: from files to a folder of results."""

from typing import Annotated

from cyclopts import Parameter

from bard.cli import SOME_FAILED, terminal, values
from bard.cli.options import Computing, Ranking, Reading, job_of
from bard.errors import BardError


def analyze(
    *inputs: Annotated[str, Parameter(name="INPUT")],
    out: str = "bard-results",
    reading: Reading = Reading(),  # noqa: B008 (frozen)
    ranking: Ranking = Ranking(),  # noqa: B008
    computing: Computing = Computing(),  # noqa: B008
) -> int:
    """Rank models of motion for every track.

    Args:
        inputs: Track files, or folders of them.
        out: The folder for the results. What is finished there already is not done again.
    """
    if not (sources := [*inputs, *ranking.stray_inputs]):
        raise BardError("name at least one track file or folder, as in: bard analyze tracks.csv")
    folder, job = values.path("--out", out), job_of(reading, ranking)

    from bard import storage
    from bard.cli.progress import run_batch
    from bard.cli.summary import summary_lines

    batch, stored = run_batch(sources, folder, job, computing, ranking.files)
    paths = [str(each.path) for each in batch.inputs]
    settings = {"inputs": paths, **job.reading, **job.ranking, **vars(computing)}
    with terminal.writing_files(), storage.publishing(stored, settings) as draft:
        draft.summary["failed"] = batch.failures
    lines = summary_lines(draft.overview, batch.failures, draft.written)
    print("\n".join(map(terminal.printable, lines)))
    return SOME_FAILED if batch.failures else 0
