"""`bard simulate`: tracks with a known truth, as a CSV file."""

from typing import Annotated, Any

from cyclopts import Parameter

from bard.cli import terminal, values
from bard.errors import BardError


def simulate(
    model: str,
    /,
    *,
    out: str = "simulated.csv",
    overwrite: bool = False,
    n_tracks: int | None = None,
    n_points: str | None = None,
    seed: int | None = None,
    D: Annotated[str | None, Parameter(name=["--D", "--d"])] = None,
    K: Annotated[str | None, Parameter(name=["--K", "--k"])] = None,
    alpha: str | None = None,
    radius: str | None = None,
    relaxation_time: str | None = None,
    speed: str | None = None,
    velocity: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    dim: int | None = None,
    frame_interval: float | None = None,
    exposure: float | None = None,
    sigma: str | None = None,
    sigma_z: str | None = None,
    missing: float | None = None,
    substeps: int | None = None,
) -> None:
    """Simulate tracks as a camera would record them, in µm and s.

    The model's parameters, --n-points and the errors take one value, or one for each track,
    between commas.

    Args:
        model: immobile, brownian, anomalous, confined, directed, tethered or MODEL+drift.
        out: The CSV file to write.
        overwrite: Replace that file if it exists.
        n_tracks: The number of tracks.
        n_points: The number of frames in a track.
        seed: The same seed gives the same tracks.
        D: The diffusion coefficient, in µm²/s.
        K: The anomalous model's MSD per axis is 2 K tau^alpha.
        alpha: The anomalous exponent, between 0 and 2.
        radius: Of the confining walls or the tether's well, in µm.
        relaxation_time: Of the tether, in s, in place of its radius.
        speed: Of the drift, in µm/s, in a random direction for each track.
        velocity: Of the drift, per axis, in place of its speed: 1,-0.5.
        dim: The number of axes: 1, 2 or 3.
        frame_interval: Seconds per frame.
        exposure: Seconds for which the shutter is open. The whole frame by default.
        sigma: The localisation error, as an SD per axis in µm.
        sigma_z: The same along z.
        missing: The probability that a frame is dropped.
        substeps: The number of positions averaged in an exposure.
    """
    # Options that are left out keep the library's defaults.
    stated: dict[str, Any] = {
        name: values.numbers(f"--{name.replace('_', '-')}", value)
        if isinstance(value, str)
        else value
        for name, value in dict(locals()).items()
        if value is not None and name not in ("model", "out", "overwrite")
    }
    from bard import simulation, storage

    path = values.path("--out", out)
    storage.check_file(path)
    if path.exists() and not overwrite:
        raise BardError(f"{path} exists: choose another --out, or add --overwrite")
    tracks = simulation.simulate(model, **stated)
    with terminal.writing_files():
        storage.save_table(storage.labelled_positions(tracks).drop(columns="file"), path)
    counts = f"{len(tracks):,} {model} track(s), {len(tracks.t):,} points"
    print(terminal.printable(f"Wrote {counts}, in µm and s, to {path}"))
