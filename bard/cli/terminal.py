"""Talking to a terminal, whatever it can print, and to a user who presses Ctrl-C."""

import codecs
import io
import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from bard.display import printable

INTERRUPTED = 130

_PLAIN_SIGNS = {"µ": "u", "²": "^2"}
_SHOW_CURSOR = "\x1b[?25h"
# Not where the word is quoted or part of a path: that is the user's own text.
_KEYWORD = re.compile(
    r"(?<![\w./'\"-])(frame_interval|pixel_size|length_unit|localization_error|model_priors"
    r"|focal_depth|workers|max_lag|n_tracks|n_points|sigma_z|relaxation_time"
    r"|spot_width|search_range|max_gap|read_noise)(?![\w/'\":-]|\.\w)"
)


def tolerate_any_encoding() -> None:
    codecs.register_error("bard.plain", _plain_signs)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="bard.plain")


def _plain_signs(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    signs = error.object[error.start : error.end]
    return "".join(_PLAIN_SIGNS.get(sign) or ascii(sign)[1:-1] for sign in signs), error.end


def with_option_names(message: str) -> str:
    """A message of the library, with its keywords spelled as options."""
    message = re.sub(r"\bcolumns=(\{.*?\})", r"--columns '\1'", message)
    message = re.sub(r"with columns, as in (\{.*?\})", r"with --columns '\1'", message)
    message = message.replace('likelihood="msd"', "--likelihood msd")
    message = message.replace("subtract_drift=True", "--subtract-drift")
    message = message.replace('likelihood="exact"', "--likelihood exact")
    return _KEYWORD.sub(lambda keyword: "--" + keyword[0].replace("_", "-"), message)


def show(lines: Iterable[str]) -> None:
    print("\n".join(map(printable, lines)))


def tell(message: str) -> None:
    with suppress(OSError):
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def on_interrupt(handler: Callable[[int, Any], Any]) -> Iterator[None]:
    previous = signal.getsignal(signal.SIGINT)
    if previous != signal.SIG_IGN:  # as it is for a job in the background
        signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def exit_at_once(*_: Any) -> None:
    """An exception would wait for threads that are compiling, or get lost inside the compiler."""
    new_line = f"\n{_SHOW_CURSOR}" if os.isatty(2) else ""
    with suppress(OSError):
        os.write(2, f"{new_line}bard: interrupted\n".encode())
    os._exit(INTERRUPTED)


def writing_files() -> AbstractContextManager[None]:
    """Here Ctrl-C raises an exception, so that unfinished files are cleared away."""
    return on_interrupt(signal.default_int_handler)
