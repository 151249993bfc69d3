"""Groups of options that several commands share. Cyclopts gives each field an option."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from bard.cli import values
from bard.errors import BardError
from bard.movies import MovieOptions

if TYPE_CHECKING:
    from bard.batch import Job

# Cyclopts would take a word in braces for JSON of its own.
_Words = Annotated[list[str] | None, Parameter(json_list=False, json_dict=False)]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How files become tracks.

    Args:
        frame_interval: Seconds per frame. Overrides the file's times.
        pixel_size: µm per pixel, for lengths that are in pixels or unlabelled.
        length_unit: um, nm, mm, m or px. Overrides the file's label.
        columns: Which column is which, by name or 0-based position: track_id=3,frame=2,x=0,y=1.
        exposure: How long the shutter is open in each frame. Learned from each file by default.
    """

    frame_interval: float | None = None
    pixel_size: float | None = None
    length_unit: str | None = None
    columns: _Words = None
    exposure: float | None = None

    def keywords(self) -> dict[str, Any]:
        """For `load`."""
        return vars(self) | {"columns": values.columns(self.columns or [])}


@Parameter(name="*", group="Ranking")
@dataclass(frozen=True, kw_only=True)
class Ranking:
    """How tracks are ranked.

    Args:
        localization_error: The SD per axis; or lateral,axial; or free, to fit it track by track.
            Learned from each file by default.
        share_camera: Learn one exposure and localisation error from all files.
        subtract_drift: Remove the drift that all the tracks of a file share.
        models: Any of immobile,brownian,anomalous,confined,directed (the default), tethered
            and MODEL+drift.
        priors: A TOML file of priors, with lines such as D = {log-uniform = [0.01, 10]}; or
            learned, for those that the population teaches.
        model_priors: A weight for every model: brownian=2,confined=1. Equal by default.
        likelihood: Of the displacements (exact) or of the MSD curve (msd), which also takes a
            table of ready-made curves.
        max_lag: The last lag, in frames, of the msd likelihood. A quarter of the track by default.
        dim: The number of axes behind ready-made MSD curves. 2 by default.
    """

    localization_error: str | None = None
    share_camera: bool = False
    subtract_drift: bool = False
    models: Annotated[_Words, Parameter(consume_multiple=1)] = None
    priors: str | None = None
    model_priors: _Words = None
    likelihood: Literal["exact", "msd"] = "exact"
    max_lag: int | None = None
    dim: int | None = None

    @property
    def stray_inputs(self) -> list[str]:
        """Those that came straight after --models."""
        return values.models_and_inputs(self.models or [])[1]

    @property
    def files(self) -> list[Path]:
        """Those that the options name."""
        return (
            [] if self.priors in (None, "learned") else [values.path("--priors", str(self.priors))]
        )

    def keywords(self) -> dict[str, Any]:
        """For `analyze` of one input, which cannot learn priors for all."""
        priors, weights = values.read_priors(*self.files) if self.files else (None, None)
        return vars(self) | {
            "models": values.models_and_inputs(self.models or [])[0],
            "localization_error": values.localization_error(self.localization_error),
            "priors": priors,
            "model_priors": values.model_priors(self.model_priors or []) or weights,
        }


@Parameter(name="*", group="Findings")
@dataclass(frozen=True, kw_only=True)
class Findings:
    """What is asked beyond the ranking.

    Args:
        segment: Look for changes of motion in every track, not only where no model fits.
        sensitivity: Find the tracks whose verdict changes under wider or narrower priors.
        focal_depth: The thickness of the slab in focus, to correct for molecules that leave it.
        tolerance: In the population, motion with alpha within this of 1 counts as Brownian.
        seed: Of the population's sampler.
    """

    segment: bool = False
    sensitivity: bool = False
    focal_depth: float | None = None
    tolerance: float = 0.2
    seed: int = 0


Movies = Annotated[MovieOptions | None, Parameter(name="*", group="Movies")]


@Parameter(name="*", group="Computing")
@dataclass(frozen=True, kw_only=True)
class Computing:
    """Where the work is done, which does not change the results.

    Args:
        workers: The number of this computer's cores to use. All by default.
        cluster: The address of a dask scheduler whose workers see the same files.
    """

    workers: int | None = None
    cluster: str | None = None


def job_of(reading: Reading, ranking: Ranking, findings: Findings, movies: Movies) -> "Job":
    """Every option is checked here, before any work."""
    keywords = reading.keywords(), ranking.keywords()
    from bard.analysis import Method
    from bard.batch import Further, Job
    from bard.ensemble.population import check_options

    check_options(findings.focal_depth, findings.tolerance, findings.seed)
    if ranking.priors == "learned":
        Method.of(priors=ranking.priors, likelihood=ranking.likelihood)
        if findings.sensitivity:
            raise BardError("--sensitivity is to default or stated priors, not to learned ones")
    further = Further(findings.segment, findings.sensitivity)
    return Job(*keywords, movies or MovieOptions(), further)
