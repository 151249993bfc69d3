"""What a file may cost, and the errors of files that are damaged or hold no tracks."""

from collections.abc import Iterator
from contextlib import contextmanager

from bard.errors import BardError

MOST_BYTES = 8_000_000_000
"""Of a file, and of what it unpacks to."""
MOST_ROWS = 200_000_000
"""Of a table, a graph or a list that states its size before its content."""
MOST_CELLS = 100_000_000
"""Of the rectangle that a worksheet spans."""
DEEPEST_XML = 64
MOST_EXPANSION, ALWAYS_UNPACKED = 200, 100_000_000
"""Tracks compress up to about 30-fold; beyond this many bytes, more is taken for a bomb."""


class NoTracks(BardError):
    """The content is sound, but it is not a table of tracks."""


def check_size(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise BardError(f"it has {amount:,} {what}, and the limit is {limit:,}: split the file")


def unpacked_limit(packed: int) -> int:
    return min(MOST_BYTES, max(ALWAYS_UNPACKED, MOST_EXPANSION * packed))


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > (limit := unpacked_limit(packed)):
        raise BardError(
            f"it unpacks to more than the limit of {limit:,} bytes for its size: "
            "save the tracks as a plain CSV"
        )


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Around another library's parser, which may raise anything for damaged bytes."""
    try:
        yield
    except (BardError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        cause = " ".join(str(error).split())[:150] or type(error).__name__
        raise BardError(
            f"the {kind} is damaged or cut short ({cause}): copy or export it again"
        ) from error
