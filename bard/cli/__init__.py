"""The `bard` command. Its modules import numba and pandas only once there is work to do."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from bard.cli import terminal
from bard.errors import BardError

FAILED, BAD_USAGE, SOME_FAILED, CLOSED_PIPE = 1, 2, 3, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    terminal.tolerate_any_encoding()
    if arguments is None:
        # Imports and compiling make millions of objects that last, which it would scan in vain.
        gc.set_threshold(200_000, 20, 100)
        atexit.register(gc.freeze)
    try:
        with terminal.on_interrupt(terminal.exit_at_once):
            status = _run(sys.argv[1:] if arguments is None else arguments)
            print(end="", flush=True)
            return status
    except KeyboardInterrupt:
        return _fail("interrupted", terminal.INTERRUPTED)
    except BrokenPipeError:
        _discard_output()
        return _fail("the output was closed before everything was printed", CLOSED_PIPE)
    except BardError as error:
        return _fail(terminal.with_option_names(str(error)))
    except MemoryError:
        return _fail("out of memory: analyse fewer tracks at a time")
    except OSError as error:
        if error.filename:
            return _fail(f"{error.filename}: {error.strerror}")
        _discard_output()
        return _fail(error.strerror or str(error))


def _run(arguments: Sequence[str]) -> int:
    from importlib import import_module
    from importlib.metadata import version
    from pkgutil import iter_modules

    from cyclopts import App, CycloptsError, Parameter

    from bard.cli import commands

    app = App(
        name="bard",
        help="Bayesian ranking of diffusion for single-particle tracking.",
        version=lambda: version("bard-spt"),
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
    )
    for _, name, _ in iter_modules(commands.__path__):
        app.command(getattr(import_module(f"{commands.__name__}.{name}"), name))
    try:
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        return _fail(" ".join(str(error).split()), BAD_USAGE)
    return command(*bound.args, **bound.kwargs) or 0


def _fail(message: str, status: int = FAILED) -> int:
    terminal.tell(f"bard: {message}")
    return status


def _discard_output() -> None:
    """Otherwise Python reports the failure again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
