"""What an analysis returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bard.calibration import Camera
from bard.display.napari import tracks_layer
from bard.display.summary import summarise
from bard.errors import BardError
from bard.evidence.describe import describe
from bard.evidence.plan import Data, Plan
from bard.evidence.posterior import marginal_densities
from bard.likelihood.steps import OK, Steps
from bard.models import Model
from bard.tracks import Floats, Integers, Recording, Tracks, concatenate

_NO_TRACKS = "this result was made from MSD curves, so it has no tracks"

if TYPE_CHECKING:
    from bard.ensemble.population import Population


@dataclass(frozen=True, eq=False)
class AnalysedFile:
    """All that one file's numbers can be recomputed from."""

    recording: Recording
    camera: Camera
    plans: Mapping[str, Plan]
    data: Data
    track_id: NDArray[Any]
    status: NDArray[np.object_]
    steps: Steps | None
    """The tracks as this camera saw them, under either likelihood; None for ready-made curves."""
    fits: NDArray[np.bool_]
    """Per track: False where the verdict is `none_fits`."""


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    table: pd.DataFrame
    """One row per track."""
    models: tuple[Model, ...]
    model_priors: Mapping[str, float]
    likelihood: str
    dim: int
    length_unit: str
    time_unit: str
    files: Mapping[str, AnalysedFile]
    learned_priors: "Population | None" = None
    """The population whose priors the evidences are under. The parameters keep `priors`."""

    def __repr__(self) -> str:
        return summarise(self.table, self.models, self.length_unit, self.time_unit).text()

    def _repr_html_(self) -> str:
        return summarise(self.table, self.models, self.length_unit, self.time_unit).html()

    def to_napari(self, file: str | None = None) -> tuple[Floats, pd.DataFrame]:
        """One file's `data` and `features`, for `viewer.add_tracks(data, features=features)`.

        `data` has a row for each point: its track's row in the table, its frame, (z,) y and x.
        """
        name = self.one_file(file)
        if (steps := self.files[name].steps) is None:
            raise BardError(_NO_TRACKS)
        rows = self.table.iloc[self.rows_of(name)]
        return tracks_layer(steps.tracks, rows, list(self.model_priors))

    @property
    def tracks(self) -> Tracks:
        """The tracks that were analysed, in the order of the table."""
        parts = [file.steps.tracks for file in self.files.values() if file.steps]
        if not parts:
            raise BardError(_NO_TRACKS)
        return concatenate(parts)

    @property
    def cameras(self) -> dict[str, Camera]:
        """By file: the exposure and localisation error that were used, and their sources."""
        return {name: file.camera for name, file in self.files.items()}

    @property
    def priors(self) -> dict[str, dict[str, dict[str, str]]]:
        """By file, model and parameter: the prior that was used, in words."""
        return {
            name: {model: describe(plan) for model, plan in file.plans.items()}
            for name, file in self.files.items()
        }

    @property
    def units(self) -> dict[str, str]:
        """Of length, of time, and of each parameter's column."""
        return units_of(self.models, self.length_unit, self.time_unit)

    def bayes_factor(self, model: str, against: str, log: bool = False) -> "pd.Series[float]":
        """P(d|model) / P(d|against) for each row of the table; with `log`, its natural log."""
        return self._ratio(model, against, 0.0, log)

    def posterior_odds(self, model: str, against: str, log: bool = False) -> "pd.Series[float]":
        """The Bayes factor times the ratio of the model priors."""
        with np.errstate(divide="ignore", invalid="ignore"):
            first, second = np.log([self.model_priors[self._known(m)] for m in (model, against)])
            return self._ratio(model, against, first - second, log)

    def posterior(
        self, track_id: Any, model: str, file: str | None = None
    ) -> dict[str, pd.DataFrame]:
        """For each free parameter of one track, a table of `value` and its posterior `density`."""
        model = self._known(model)
        analysed = self.files[self.file_of(track_id, file)]
        place = np.flatnonzero(pd.Series(analysed.track_id) == track_id)[0]
        if analysed.status[place] != OK:
            raise BardError(f"track {track_id!r} was not ranked: {analysed.status[place]}")
        return marginal_densities(analysed.data, int(place), analysed.plans[model])

    def file_of(self, track_id: Any, file: str | None = None) -> str:
        """The name of the file that holds a track. `file` chooses, where several have that id."""
        # The table is searched, since `files` may have to read each file from disk.
        holders = self.table["file"][self.table["track_id"] == track_id].unique()
        matches = [name for name in holders if file in (None, name)]
        if not matches:
            raise BardError(f"there is no track {track_id!r}" + (f" in {file}" if file else ""))
        if len(matches) > 1:
            raise BardError(f"track {track_id!r} is in several files: pass file={matches[0]!r}")
        return matches[0]

    def one_file(self, file: str | None = None) -> str:
        """A file's name, checked; by default the only file's."""
        first = next(iter(self.files))
        if file is None and len(self.files) > 1:
            raise BardError(f"this result has several files: name one, as in file={first!r}")
        if file is not None and file not in self.files:
            raise BardError(f"this result has no file {file!r}; its first is {first!r}")
        return first if file is None else file

    def rows_of(self, file: str) -> Integers:
        """For each of a file's tracks in turn, its position in the table, which may be sorted."""
        rows = np.flatnonzero(self.table["file"] == file)
        return self._in_track_order(file, self.files[file], rows)

    def each_file(self) -> Iterator[tuple[str, AnalysedFile, Integers]]:
        """Each file's name, the file, and what `rows_of` gives for it."""
        by_file = self.table.groupby("file", sort=False).indices
        for name, file in self.files.items():
            rows = np.asarray(by_file.get(name, []), np.int64)
            yield name, file, self._in_track_order(name, file, rows)

    def _in_track_order(self, name: str, file: AnalysedFile, rows: Integers) -> Integers:
        ids = pd.Index(self.table["track_id"].iloc[rows])
        if len(ids) == len(file.track_id) and ids.is_unique:
            places = ids.get_indexer(pd.Index(file.track_id))
            if places.min() >= 0:
                return rows[places]
        raise BardError(
            f"the table does not have one row for each track of {name}: filter a copy of it"
        )

    def _known(self, model: str | Model) -> str:
        name = model.name if isinstance(model, Model) else model
        if name not in self.model_priors:
            raise BardError(
                f"model {name!r} was not ranked; these were: {', '.join(self.model_priors)}"
            )
        return name

    def _ratio(self, model: str, against: str, log_prior: float, log: bool) -> "pd.Series[float]":
        first, second = (self.table[f"log_evidence_{self._known(m)}"] for m in (model, against))
        with np.errstate(over="ignore", invalid="ignore"):
            ratio = first.to_numpy() - second.to_numpy() + log_prior
            return pd.Series(ratio if log else np.exp(ratio), self.table.index)


def check_result(result: Any, function: str) -> None:
    if not isinstance(result, Result):
        raise BardError(f"{function} takes a result, as in bard.{function}(bard.analyze(tracks))")


def units_of(models: tuple[Model, ...], length: str, time: str) -> dict[str, str]:
    of_parameters = {
        f"{model.name}_{name}": model.unit(name, length, time)
        for model in models
        for name in model.parameters
    }
    return {"length": length, "time": time, **of_parameters}
