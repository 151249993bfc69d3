"""What the user sees while waiting."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from numba.core import event

from bard.cli.terminal import tell


@contextmanager
def showing_progress(n_tracks: int) -> Iterator[Callable[[float], None] | None]:
    """Gives the function that advances a bar, if stderr is a terminal."""
    with event.install_listener("numba:compile", _CompilationNotice()):
        if not (sys.stderr and sys.stderr.isatty()):
            yield None
            return
        from rich.console import Console
        from rich.progress import Progress, TimeElapsedColumn

        columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            yield partial(bar.advance, bar.add_task("Ranking tracks", total=n_tracks))


class _CompilationNotice(event.Listener):
    """numba sends this event only where its disk cache has no answer."""

    told = False

    def on_start(self, _: Any) -> None:
        if not self.told:
            self.told = True
            tell("Compiling for this computer, so this first run is slow; later runs reuse it.")

    def on_end(self, _: Any) -> None:
        pass
