"""What the user sees while waiting."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from numba.core import event

from bard.batch import Batch, Job
from bard.cli.options import Computing
from bard.cli.terminal import tell, with_option_names
from bard.storage import Stored

_QUIET = "ignore:resource_tracker:UserWarning"


def run_batch(
    sources: Sequence[str], folder: Path, job: Job, computing: Computing, keep: Sequence[Path]
) -> tuple[Batch, Stored]:
    """With a progress bar, and a line for each input as it fails."""

    def notice(message: str) -> None:
        tell(f"bard: {with_option_names(message)}")

    # After Ctrl-C, joblib's helper process would list the locks that it clears away.
    if _QUIET not in (filters := os.environ.get("PYTHONWARNINGS", "")):
        os.environ["PYTHONWARNINGS"] = f"{filters},{_QUIET}".lstrip(",")
    batch = Batch(job, folder, computing.workers, computing.cluster, notice)
    with showing_progress(1, "Analysing") as advance:
        stored = batch.run(sources, advance, keep)
    if batch.n_reused:
        tell(f"Reused {batch.n_reused:,} of {len(batch.inputs):,} input(s) from an earlier run.")
    return batch, stored


@contextmanager
def showing_progress(
    total: float | None, label: str = "Ranking tracks"
) -> Iterator[Callable[[float], None] | None]:
    """Gives the function that advances a bar, if stderr is a terminal."""
    with event.install_listener("numba:compile", _CompilationNotice()):
        if not (sys.stderr and sys.stderr.isatty()):
            yield None
            return
        from rich.console import Console
        from rich.progress import Progress, TimeElapsedColumn

        columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            yield partial(bar.advance, bar.add_task(label, total=total))


class _CompilationNotice(event.Listener):
    """numba sends this event only where its disk cache has no answer."""

    told = False

    def on_start(self, _: Any) -> None:
        if not self.told:
            type(self).told = True
            tell("Compiling for this computer, so this first run is slow; later runs reuse it.")

    def on_end(self, _: Any) -> None:
        pass
