"""`bard inspect`: what is read from files, without analysing them."""

import json as json_module
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from bard.cli import terminal
from bard.cli.options import Reading
from bard.display import printable
from bard.errors import BardError

if TYPE_CHECKING:
    from bard.tracks import Tracks


def inspect(
    *inputs: Annotated[str, Parameter(name="INPUT")],
    reading: Reading = Reading(),
    json: bool = False,
) -> None:
    """Show what is read from track files, and what is assumed or left out.

    Args:
        inputs: Track files, or folders of them.
        json: Print a JSON list, with an object for each recording or unreadable file.
    """
    from bard.readers.files import input_files, read_file, recording_names
    from bard.readers.options import check_options

    if not inputs:
        raise BardError("name at least one track file or folder, as in: bard inspect tracks.csv")
    options = check_options(**reading.keywords())
    files = input_files(inputs)
    records: list[dict[str, Any]] = []
    failures = []
    for file, name in zip(files, recording_names(files), strict=True):
        try:
            found = list(map(_facts, read_file(file, name, options)))
        except BardError as error:
            records.append({"name": name, "error": str(error)})
            failures.append(f"{name}: {error}")
            continue
        records += found
        for facts in [] if json else found:
            print("\n".join(map(printable, _lines(facts))), flush=True)
    if json:
        print(json_module.dumps(records, indent=2))
    if len(files) == 1 and failures:
        raise BardError(failures[0])
    for failure in failures:
        terminal.tell(f"bard: {terminal.with_option_names(failure)}")
    if failures:
        raise BardError(f"{len(failures):,} of {len(files):,} files could not be read")


def _facts(tracks: "Tracks") -> dict[str, Any]:
    import numpy as np

    lengths = tracks.n_points
    spans = tracks.frame[tracks.offsets[1:] - 1] - tracks.frame[tracks.offsets[:-1]] + 1
    return asdict(tracks.recordings[0]) | {
        "dim": tracks.dim,
        "length_unit": tracks.length_unit,
        "time_unit": tracks.time_unit,
        "n_tracks": len(tracks),
        "n_points": len(tracks.t),
        "shortest_track": int(lengths.min()),
        "median_track": float(np.median(lengths)),
        "longest_track": int(lengths.max()),
        "tracks_with_gaps": int(np.count_nonzero(spans > lengths)),
        "has_precision": tracks.precision is not None,
    }


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    yield "{name}: {format}".format_map(facts)
    if facts["columns"]:
        yield "  Columns  " + ", ".join(f"{k}={v}" for k, v in facts["columns"].items())
    yield (
        f"  Rows     {facts['rows_read']:,} read: {facts['n_points']:,} kept, "
        f"{sum(facts['left_out'].values()):,} left out"
    )
    yield (
        "  Tracks   {n_tracks:,} in {dim}-D, of {shortest_track:,} to {longest_track:,} points "
        "(median {median_track:g}); {tracks_with_gaps:,} with gaps"
    ).format_map(facts)
    fix = "" if facts["length_unit"] == "µm" else "; for µm, give --pixel-size or --length-unit"
    yield f"  Lengths  in {facts['length_unit']}{', with precision' * facts['has_precision']}{fix}"
    fix = "" if facts["time_unit"] == "s" else "; for seconds, give --frame-interval"
    step = "{frame_interval:g} {time_unit}".format_map(facts)
    if facts["time_unit"] == "frame" and facts["regular"]:
        yield f"  Times    in frames{fix}"
    else:
        pace = "every" if facts["regular"] else "uneven, with a median step of"
        yield f"  Times    {pace} {step}{fix}"
    for note in facts["notes"]:
        yield f"  Note     {terminal.with_option_names(note)}"
