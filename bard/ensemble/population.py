"""population(): what fraction of the tracks moves in each way, from all tracks at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from bard.display import words
from bard.ensemble import summaries
from bard.ensemble.census import take_census
from bard.ensemble.findings import FEWEST_TRACKS, caveats, findings
from bard.ensemble.inference import Inference, infer
from bard.ensemble.kinds import NEARLY_BROWNIAN, Kinds
from bard.errors import BardError
from bard.models import Model
from bard.priors import check_whole, is_number
from bard.result import AnalysedFile, Result, check_result


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    """All intervals are 95% posterior intervals."""

    fractions: pd.DataFrame
    """Per model: its `fraction` of the tracks, `lo` and `hi`."""
    fractions_by_time: pd.DataFrame
    """The same, of all the time that was tracked."""
    fractions_of_molecules: pd.DataFrame | None
    """Given a focal depth: by time, corrected for the fast molecules that leave the focus."""
    diffusion: pd.DataFrame
    """Per `D`: the `density` of tracks per decade, `lo`, `hi`, and each model's part of it."""
    peaks: pd.DataFrame
    """Per peak of that density: its geometric mean `D`, and its `fraction` of all tracks.
    Rows that are not `distinct` are the slow and fast parts of one wide peak."""
    shapes: Mapping[str, pd.DataFrame]
    """By `<model>_<parameter>`: the `fraction` of all tracks in a bin around each `value`."""
    parameters: pd.DataFrame
    """By `<model>_<parameter>`: its `median` over the model's tracks, `lo` and `hi`."""
    findings: Sequence[str]
    caveats: Sequence[str]
    """What the data cannot tell."""
    n_tracks: int
    left_out: Mapping[str, int]
    """By reason."""
    settings: Mapping[str, Any]
    """The seed, tolerance and focal depth, and the duration over which motion was judged."""

    def __repr__(self) -> str:
        title = f"Population of {words.count(self.n_tracks, 'track')}, with 95% intervals"
        return "\n".join([title, *self.findings, *self.caveats])

    @property
    def is_informative(self) -> bool:
        """With fewer tracks it is little more than its prior."""
        return self.n_tracks >= FEWEST_TRACKS

    def to_dict(self) -> dict[str, Any]:
        """As summary.json holds it."""
        record = {field.name: _plain(getattr(self, field.name)) for field in fields(self)}
        return record | {"shapes": {name: _plain(table) for name, table in self.shapes.items()}}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        values = {field.name: record[field.name] for field in fields(cls)}
        for name, of in _FRACTIONS.items():
            if values[name] is not None:
                values[name] = _table(values[name], "model").rename_axis(columns=of)
        values |= {name: pd.DataFrame(values[name]) for name in ("diffusion", "peaks")}
        values["parameters"] = _table(values["parameters"], "parameter")
        values["shapes"] = {name: pd.DataFrame(each) for name, each in values["shapes"].items()}
        return cls(**values)


_FRACTIONS = {
    "fractions": "of tracks",
    "fractions_by_time": "of time",
    "fractions_of_molecules": "of molecules",
}


def _plain(value: Any) -> Any:
    if not isinstance(value, pd.DataFrame):
        return value
    return (value.reset_index() if value.index.name else value).to_dict("list")


def _table(columns: Mapping[str, Any], index: str) -> pd.DataFrame:
    return pd.DataFrame(columns).set_index(index)


def population(
    result: Result,
    focal_depth: float | None = None,
    *,
    tolerance: float = NEARLY_BROWNIAN,
    seed: int = 0,
    workers: int | None = None,
) -> Population:
    """Learn how the tracks divide among the result's models, and how their parameters vary.

    Every track with a step counts. The result gives the models and each file's camera; its priors
    play no part, since they are what is learned here.

    Args:
        focal_depth: The thickness of the slab in which molecules are seen, in the unit of length.
        tolerance: Motion with alpha within this of one counts as Brownian.
        seed: Of the sampler.
        workers: Threads; all cores by default. The population does not depend on it.
    """
    check_result(result, "population")
    check_options(focal_depth, tolerance, seed)
    inference = learn(result.files, result.models, tolerance, seed, workers)
    return describe(inference, result.length_unit, result.time_unit, focal_depth, seed)


def check_options(focal_depth: Any, tolerance: Any, seed: Any) -> None:
    if focal_depth is not None and not (is_number(focal_depth) and focal_depth > 0):
        raise BardError(f"focal_depth must be a positive length, not {focal_depth!r}")
    if not (is_number(tolerance) and 0 <= tolerance <= 0.5):
        raise BardError(f"tolerance must lie between 0 and 0.5, not {tolerance!r}")
    check_whole("seed", seed, 0)


def learn(
    files: Mapping[str, AnalysedFile],
    models: Sequence[Model],
    tolerance: float = NEARLY_BROWNIAN,
    seed: int = 0,
    workers: int | None = None,
) -> Inference:
    census = take_census(files.items())
    return infer(files, census, Kinds.of(models, census.scales, tolerance), seed, workers)


def describe(
    inference: Inference,
    length_unit: str,
    time_unit: str,
    focal_depth: float | None = None,
    seed: int = 0,
) -> Population:
    kinds = inference.kinds
    weighings = {"of_time": summaries.time_spent(inference, np.random.default_rng(seed))}
    if focal_depth is not None:
        if kinds.scales.dim == 3:
            raise BardError("focal_depth corrects for leaving a focal plane, but tracks are 3-D")
        weighings["of_molecules"] = summaries.in_the_volume(
            inference, weighings["of_time"], focal_depth
        )
    names = [model.name for model in kinds.models]
    draws = [inference.fractions, *(cells.sum(axis=2) for cells in weighings.values())]
    fractions, by_time, *of_molecules = (
        summaries.widened(summaries.fraction_table(each, names, of), inference)
        for each, of in zip(draws, _FRACTIONS.values(), strict=False)
    )
    peaks = summaries.peak_table(inference, weighings)
    unit = words.diffusion_unit(length_unit, time_unit)
    return Population(
        fractions,
        by_time,
        of_molecules[0] if of_molecules else None,
        summaries.diffusion_table(inference),
        peaks,
        *summaries.shape_tables(inference),
        list(findings(inference, fractions, peaks, unit)),
        list(caveats(inference, fractions)),
        inference.census.n_tracks,
        inference.census.left_out,
        {
            "seed": int(seed),
            "tolerance": kinds.tolerance,
            "focal_depth": focal_depth,
            "duration": kinds.scales.duration,
        },
    )
