"""Files, tables and arrays become Tracks."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bard.errors import BardError
from bard.readers.arrays import read_arrays
from bard.readers.files import input_files, is_path, read_file, recording_names
from bard.readers.options import Options, check_options
from bard.readers.restate import restate
from bard.readers.table import read_dataframe
from bard.tracks import Tracks, concatenate

__all__ = ["input_files", "load"]

_Reader = Callable[[Options], list[Tracks]]


def load(
    source: Any,
    frame_interval: float | None = None,
    pixel_size: float | None = None,
    exposure: float | None = None,
    columns: Mapping[str, str | int | None] | None = None,
    length_unit: str | None = None,
) -> Tracks:
    """Read tracks from a path, several paths, a folder, a DataFrame, arrays or Tracks.

    Args:
        frame_interval: Seconds per frame. Overrides the file's times.
        pixel_size: µm per pixel, for lengths that are in pixels or unlabelled.
        exposure: How long the shutter is open in each frame, in the tracks' time unit.
        columns: Our names to the file's, by name or 0-based position, such as `{"x": 0, "y": 1}`.
        length_unit: µm, nm, mm, m or px. Overrides the file's label.

    Units are never guessed. Each of the result's `recordings` has `notes` on what was assumed or
    left out. Bad input raises `BardError`.
    """
    stated = (frame_interval, pixel_size, exposure, columns, length_unit)
    if isinstance(source, Tracks) and all(option is None for option in stated):
        return source
    options = check_options(*stated)
    parts = []
    for origin, read in _inputs(source):
        try:
            parts += [(origin, part) for part in read(options)]
        except BardError as error:
            raise BardError(" ".join(f"{origin}: {error}".splitlines())) from error.__cause__
    if not parts:
        raise BardError("there is nothing to load: give at least one file or track")
    return concatenate(_named_apart(parts))


def _inputs(source: Any) -> Iterator[tuple[str, _Reader]]:
    """The name and the reader of each input."""
    if isinstance(source, Iterator):  # such as Path.glob
        source = list(source)
    items = list(source) if isinstance(source, list | tuple | set | frozenset) else [source]
    if all(map(is_path, items)):
        files = input_files(source)
        for file, name in zip(files, recording_names(files), strict=True):
            yield name, partial(read_file, file, name)
    elif all(isinstance(item, pd.DataFrame | Tracks) for item in items):
        for number, item in enumerate(items, start=1):
            suffix = f" {number}" if len(items) > 1 else ""
            if isinstance(item, Tracks):
                yield f"tracks{suffix}", partial(restate, item)
            else:
                yield f"table{suffix}", partial(read_dataframe, item, f"table{suffix}")
    elif any(is_path(item) or isinstance(item, pd.DataFrame | Tracks) for item in items):
        raise BardError("the list mixes paths, tables or arrays: load each kind separately")
    elif isinstance(source, list | tuple | np.ndarray):
        yield "array", partial(read_arrays, source, "array")
    elif isinstance(source, pd.Series):
        yield "array", partial(read_arrays, source.to_numpy(), "array")
    else:
        raise BardError(
            f"cannot load a {type(source).__name__}: give paths, a folder, a DataFrame or arrays"
        )


def _named_apart(parts: list[tuple[str, Tracks]]) -> list[Tracks]:
    """Two inputs may use the same name in their `file` columns."""
    uses = Counter(part.recordings[0].name for _, part in parts)
    named = []
    for origin, part in parts:
        (recording,) = part.recordings
        if uses[recording.name] > 1 and recording.name != origin:
            recording = replace(recording, name=f"{origin}: {recording.name}")
        named.append(replace(part, recordings=(recording,)))
    return named
