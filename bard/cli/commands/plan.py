"""`bard plan`: which models an experiment could tell apart."""

from typing import Annotated, Any

from cyclopts import Parameter

from bard.cli import values


def plan(
    *,
    frame_interval: float,
    localization_error: float,
    D: Annotated[float, Parameter(name=["--D", "--d"])],
    n_points: str,
    exposure: float | None = None,
    dim: int | None = None,
    alpha: float | None = None,
    radius: float | None = None,
    speed: float | None = None,
    n_tracks: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
) -> None:
    """Find by simulation which models could be told apart, and from what length of track on.

    Args:
        frame_interval: Seconds per frame.
        localization_error: The SD per axis, in µm.
        D: The diffusion coefficient, in µm²/s.
        n_points: The number of points in a track, or several between commas.
        exposure: Seconds for which the shutter is open. The whole frame by default.
        dim: The number of axes: 1, 2 or 3. 2 by default.
        alpha: The anomalous exponent to be detected. 0.6 by default.
        radius: Of the confinement to be detected, in µm. Three step SDs by default.
        speed: Of the directed motion to be detected, in µm/s. Half a step SD a frame by default.
        n_tracks: How many to simulate for each model and length. Up to 200 by default.
        seed: The same seed gives the same forecast.
        workers: The number of threads. All cores by default.
    """
    # Options that are left out keep the library's defaults.
    stated: dict[str, Any] = {name: value for name, value in locals().items() if value is not None}
    stated["n_points"] = values.numbers("--n-points", n_points)
    from bard import planning
    from bard.cli.progress import showing_progress

    with showing_progress(1) as advance:
        forecast = planning.plan(**stated, progress=advance)
    print(forecast)
