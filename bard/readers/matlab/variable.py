"""What the two kinds of MAT file have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bard.tracks import Floats


@dataclass(frozen=True)
class Matrix:
    """A variable of real numbers, read on demand."""

    shape: tuple[int, ...]
    read: Callable[[], Floats]


@dataclass(frozen=True)
class Structs:
    """A variable that is an array of structs, read on demand. Nothing nested deeper is read."""

    fields: Sequence[str]
    read: Callable[[Sequence[str]], list[list[Floats]]]
    """For each of the given fields, its matrix in each struct."""


Variables = dict[str, Matrix | Structs]
