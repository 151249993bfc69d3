"""`bard simulate`: tracks with a known truth, as a CSV file and on request as a movie."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from bard.cli import outputs, terminal, values
from bard.errors import BardError

if TYPE_CHECKING:
    from bard.simulation.movie import Scene

_OF_THE_MOVIE = "shape pixel_size photons spot_width background gain offset read_noise emccd"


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
    movie: str | None = None,
    shape: str | None = None,
    pixel_size: float | None = None,
    photons: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    spot_width: float | None = None,
    background: float | None = None,
    gain: float | None = None,
    offset: float | None = None,
    read_noise: float | None = None,
    emccd: bool | None = None,
) -> None:
    """Simulate tracks as a camera would record them, in µm and s.

    The model's parameters, --n-points and the errors take one value, or one for each track,
    between commas.

    Args:
        model: immobile, brownian, anomalous, confined, directed, tethered or MODEL+drift.
        out: The CSV file to write.
        overwrite: Replace files that exist.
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
        movie: Also draw the tracks as this TIFF. The CSV file then holds where the spots truly
            are, and --sigma is 0 by default, since the photons make the error.
        shape: The movie's height,width in pixels. 256 by default.
        pixel_size: µm per pixel. 0.1 by default.
        photons: Per spot and frame; negative for dark spots. 500 by default.
        spot_width: The SD of a spot, in pixels. 1.3 by default.
        background: Photons per pixel. 10 by default.
        gain: Counts per photon. 1 by default.
        offset: Counts without light. 100 by default.
        read_noise: Its SD, in photons. 1 by default.
        emccd: Add the noise of electron multiplication.
    """
    # Options that are left out keep the library's defaults.
    stated: dict[str, Any] = {
        name: values.numbers(f"--{name.replace('_', '-')}", value)
        if isinstance(value, str)
        else value
        for name, value in dict(locals()).items()
        if value is not None and name not in ("model", "out", "overwrite", "movie")
    }
    from bard import simulation, storage

    microscope = {name: stated.pop(name) for name in _OF_THE_MOVIE.split() if name in stated}
    if microscope and movie is None:
        raise BardError(f"--{min(microscope).replace('_', '-')} needs --movie, as in --movie a.tif")
    path = values.path("--out", out)
    paths = [path] if movie is None else [path, values.path("--movie", movie)]
    outputs.check(paths, overwrite)
    if movie is not None:
        stated.setdefault("sigma", 0.0)
    tracks = simulation.simulate(model, **stated)
    with terminal.writing_files():
        if movie is not None:
            from bard.simulation.movie import Scene

            scene = Scene(tracks, seed or 0, **microscope)
            _save_movie(scene, paths[1])
            tracks = scene.truth
        storage.save_table(storage.labelled_positions(tracks).drop(columns="file"), path)
    counts = f"{len(tracks):,} {model} track(s), {len(tracks.t):,} points"
    places = " and ".join(map(str, paths))
    terminal.show([f"Wrote {counts}, in µm and s, to {places}"])


def _save_movie(scene: "Scene", path: Path) -> None:
    """As OME-TIFF, which can state the exposure too."""
    import tifffile

    [recording], (n_frames, height, width) = scene.truth.recordings, scene.shape
    metadata = {
        "axes": "TYX",
        "PhysicalSizeX": scene.pixel_size,
        "PhysicalSizeY": scene.pixel_size,
        "TimeIncrement": recording.frame_interval,
        "Plane": {"ExposureTime": [recording.exposure] * n_frames},
    }
    with outputs.replacing(path) as draft:
        tifffile.imwrite(
            draft,
            scene.frames(),
            shape=scene.shape,
            dtype="uint16",
            bigtiff=n_frames * height * width > 2**30,
            photometric="minisblack",
            ome=True,
            metadata=metadata,
        )
