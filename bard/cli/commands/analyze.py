"""`bard analyze`: from files to a folder of results."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from bard.cli import terminal, values
from bard.errors import BardError

# Cyclopts would take a word in braces for JSON of its own.
_Words = Annotated[list[str] | None, Parameter(json_list=False, json_dict=False)]


def analyze(
    *inputs: Annotated[str, Parameter(name="INPUT")],
    out: str = "bard-results",
    frame_interval: float | None = None,
    pixel_size: float | None = None,
    length_unit: str | None = None,
    columns: _Words = None,
    exposure: float | None = None,
    localization_error: str | None = None,
    share_camera: bool = False,
    models: Annotated[_Words, Parameter(consume_multiple=1)] = None,
    priors: str | None = None,
    model_priors: _Words = None,
    likelihood: Literal["exact", "msd"] = "exact",
    max_lag: int | None = None,
    dim: int | None = None,
    workers: int | None = None,
) -> None:
    """Rank models of motion for every track.

    Args:
        inputs: Track tables, or folders of them.
        out: The folder for ranking.csv, summary.json and positions.csv.
        frame_interval: Seconds per frame. Overrides the file's times.
        pixel_size: µm per pixel, for lengths that are in pixels or unlabelled.
        length_unit: um, nm, mm, m or px. Overrides the file's label.
        columns: Which column is which, by name or 0-based position: track_id=3,frame=2,x=0,y=1.
        exposure: How long the shutter is open in each frame. Learned from each file by default.
        localization_error: The SD per axis; or lateral,axial; or free, to fit it track by track.
            Learned from each file by default.
        share_camera: Learn one exposure and localisation error from all files.
        models: Any of immobile,brownian,anomalous,confined,directed (the default), tethered
            and MODEL+drift.
        priors: A TOML file of priors, with lines such as D = {log-uniform = [0.01, 10]}.
        model_priors: A weight for every model: brownian=2,confined=1. Equal by default.
        likelihood: Of the displacements (exact) or of the MSD curve (msd), which also takes a
            table of ready-made curves.
        max_lag: The last lag, in frames, of the msd likelihood. A quarter of the track by default.
        dim: The number of axes behind ready-made MSD curves. 2 by default.
        workers: The number of threads. All cores by default.
    """
    from bard import storage
    from bard.readers import input_files
    from bard.tracks import Tracks

    names, more_inputs = values.models_and_inputs(models or [])
    if not (sources := [*inputs, *more_inputs]):
        raise BardError("name at least one track file or folder, as in: bard analyze tracks.csv")
    reading: dict[str, Any] = {
        "frame_interval": frame_interval,
        "pixel_size": pixel_size,
        "exposure": exposure,
        "columns": values.columns(columns or []),
        "length_unit": length_unit,
    }
    ranking: dict[str, Any] = {
        "models": names,
        "localization_error": values.localization_error(localization_error),
        "likelihood": likelihood,
        "share_camera": share_camera,
        "max_lag": max_lag,
        "dim": dim,
        "workers": workers,
    }
    priors_files = [] if priors is None else [values.path("--priors", priors)]
    stated, weights = values.read_priors(*priors_files) if priors_files else (None, None)
    weights = values.model_priors(model_priors or []) or weights
    folder, files = values.path("--out", out), input_files(sources)
    storage.check_folder(folder, [*files, *priors_files])
    source, n_tracks = _read(files, reading, likelihood)
    tracks = source if isinstance(source, Tracks) else None

    from bard import analysis
    from bard.cli.progress import showing_progress
    from bard.cli.summary import summary_lines

    with showing_progress(n_tracks) as advance:
        result = analysis.analyze(
            source,
            priors=stated,
            model_priors=weights,
            exposure=exposure if tracks is None else None,  # Tracks carry their own.
            progress=advance,
            **ranking,
        )
    settings = {"inputs": list(map(str, files)), "priors": priors, **reading, **ranking}
    with terminal.writing_files():
        written = storage.save(result, folder, tracks, settings)
    print("\n".join(map(terminal.printable, summary_lines(result, written, tracks is None))))


def _read(files: list[Path], reading: dict[str, Any], likelihood: str) -> tuple[Any, int]:
    """Tracks or a table of MSD curves, whichever the files hold, and how many."""
    from bard.readers import load
    from bard.readers.curves import curve_separator, read_curves
    from bard.readers.options import check_options

    if likelihood == "msd" and any(map(curve_separator, files)):
        if reading["columns"]:
            raise BardError("--columns is for tracks: MSD curves are read by their columns' names")
        curves = read_curves(files, check_options(**reading))
        return curves, curves.groupby(["file", "track_id"]).ngroups
    try:
        tracks = load(files, **reading)
    except BardError:
        if likelihood == "exact" and all(map(curve_separator, files)):
            raise BardError(f"{files[0]} holds MSD curves: add --likelihood msd") from None
        raise
    return tracks, len(tracks)
