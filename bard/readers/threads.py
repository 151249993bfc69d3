"""Work on the columns of a large table, side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")
_MANY_ROWS = 500_000


def for_each(work: Callable[[_In], _Out], columns: Sequence[_In], n_rows: int) -> list[_Out]:
    if n_rows < _MANY_ROWS:
        return list(map(work, columns))
    with ThreadPoolExecutor() as pool:
        return list(pool.map(work, columns))
