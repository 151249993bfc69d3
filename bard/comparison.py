"""compare(): do the fractions and D differ between conditions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from inspect import signature
from typing import Any, NamedTuple, Self

import pandas as pd

from bard.analysis import analyze
from bard.display import words
from bard.ensemble import conditions as tables
from bard.ensemble.census import repeated, take_census
from bard.ensemble.conditions import DIFFUSION, Condition
from bard.ensemble.findings import counted_twice
from bard.ensemble.inference import Inference, infer
from bard.ensemble.kinds import NEARLY_BROWNIAN, Kinds
from bard.ensemble.population import Population, check_options, describe
from bard.errors import BardError
from bard.models import Model
from bard.readers import load
from bard.result import AnalysedFile, Result

_FEW_FILES = 3
_LIKE_INTERVALS = 1.1
TABLES = ("differences", "conditions", "files")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """A quantity is a model's fraction of the tracks, or the moving ones' geometric mean D."""

    differences: pd.DataFrame
    """Per condition and quantity, against the first condition: a difference, or for D a ratio."""
    conditions: pd.DataFrame
    """Per condition and quantity: the mean over files, with its 95% interval."""
    files: pd.DataFrame
    """Per file, its own estimate of each quantity."""
    populations: Mapping[str, Population]
    """By condition, of all its tracks together."""
    findings: Sequence[str]
    caveats: Sequence[str]
    length_unit: str
    time_unit: str

    def __repr__(self) -> str:
        return "\n".join([*self.findings, *self.caveats])

    def to_dict(self) -> dict[str, Any]:
        record = {field.name: getattr(self, field.name) for field in fields(self)}
        for name in TABLES:
            table = record[name].astype(object)
            record[name] = table.where(table.notna(), None).to_dict("list")
        return record | {"populations": {k: v.to_dict() for k, v in self.populations.items()}}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        values = {field.name: record[field.name] for field in fields(cls)}
        for name in TABLES:
            table = pd.DataFrame(values[name])
            values[name] = table.astype(dict.fromkeys({"lo", "hi", "p_value"} & set(table), float))
        populations = values["populations"].items()
        values["populations"] = {name: Population.from_dict(each) for name, each in populations}
        return cls(**values)


class Design(NamedTuple):
    """What conditions must have in common."""

    models: tuple[Model, ...]
    dim: int
    length_unit: str
    time_unit: str

    def __str__(self) -> str:
        names = ", ".join(model.name for model in self.models)
        return f"{self.dim}-D in {self.length_unit} and {self.time_unit}, with the models {names}"


def compare(
    conditions: Mapping[str, Any],
    *,
    focal_depth: float | None = None,
    tolerance: float = NEARLY_BROWNIAN,
    seed: int = 0,
    workers: int | None = None,
    **options: Any,
) -> Comparison:
    """Compare each condition with the first. The unit is the file: one cell, or one replicate.

    Args:
        conditions: By name: a result, a list of results, or anything that `load` takes.
        focal_depth: As in `population`, for each condition's own.
        tolerance: Motion with alpha within this of one counts as Brownian.
        seed: Of the sampler.
        workers: The cores to use; all by default.
        options: Keywords of `load` and `analyze`, for the conditions that are not results yet.
    """
    if not isinstance(conditions, Mapping) or len(conditions) < 2:
        raise BardError('compare needs two conditions or more: {"control": [...], "drug": [...]}')
    check_options(focal_depth, tolerance, seed)
    reading = {key: options.pop(key) for key in signature(load).parameters if key in options}
    if unknown := set(options) - (set(signature(analyze).parameters) - {"tracks"}):
        raise BardError(f"compare has no option {min(unknown)!r}")
    groups = {}
    for name, source in conditions.items():
        with naming(name):
            results = _results(source)
            results = results or [analyze(load(source, **reading), workers=workers, **options)]
            groups[str(name)] = design, _ = _joined(results)
    inferences = infer_together(groups, tolerance, seed, workers)
    return comparison_of(inferences, design.length_unit, design.time_unit, focal_depth, seed)


@contextmanager
def naming(condition: str) -> Iterator[None]:
    try:
        yield
    except BardError as error:
        raise BardError(f"{condition}: {error}") from error.__cause__


def _results(source: Any) -> list[Result]:
    items = list(source) if isinstance(source, list | tuple) else [source]
    return items if all(isinstance(item, Result) for item in items) else []


def _joined(results: list[Result]) -> tuple[Design, Mapping[str, AnalysedFile]]:
    designs = {Design(r.models, r.dim, r.length_unit, r.time_unit) for r in results}
    if len(designs) > 1:
        raise BardError(f"its results differ: {'; '.join(sorted(map(str, designs)))}")
    if len(results) == 1:
        return designs.pop(), results[0].files
    return designs.pop(), {
        f"{number}: {name}": file
        for number, result in enumerate(results, start=1)
        for name, file in result.files.items()
    }


def infer_together(
    groups: Mapping[str, tuple[Design, Mapping[str, AnalysedFile]]],
    tolerance: float,
    seed: int,
    workers: int | None,
) -> dict[str, Inference]:
    """Each condition's population, holding one file at a time."""
    first, (design, _) = next(iter(groups.items()))
    censuses = {}
    for name, (own, files) in groups.items():
        if own != design:
            raise BardError(f"{first} is {design}, but {name} is {own}")
        with naming(name):
            censuses[name] = take_census(files.items())
    # One set of kinds for all, or "confined" would mean less where the tracks are shorter.
    scales = take_census(item for _, files in groups.values() for item in files.items()).scales
    kinds = Kinds.of(design.models, scales, tolerance)
    return {
        name: infer(files, censuses[name], kinds, seed, workers)
        for name, (_, files) in groups.items()
    }


def comparison_of(
    inferences: Mapping[str, Inference],
    length_unit: str,
    time_unit: str,
    focal_depth: float | None,
    seed: int,
) -> Comparison:
    conditions = {name: Condition.of(each) for name, each in inferences.items()}
    populations = {
        name: describe(each, length_unit, time_unit, focal_depth, seed)
        for name, each in inferences.items()
    }
    differences, means = tables.difference_table(conditions), tables.condition_table(conditions)
    return Comparison(
        differences,
        means,
        tables.file_table(conditions),
        populations,
        list(_findings(differences, means)),
        [*_design_caveats(inferences), *_caveats(conditions, populations)],
        length_unit,
        time_unit,
    )


def _findings(differences: pd.DataFrame, means: pd.DataFrame) -> Iterator[str]:
    values = means.set_index(["condition", "quantity"])["value"].to_dict()
    for _, rows in differences.groupby("condition", sort=False):
        name, against = rows.iloc[0][["condition", "against"]]
        for row in rows[rows["differs"]].to_dict("records"):
            quantity, p = row["quantity"], f"p = {row['p_value']:.2g}"
            if quantity == DIFFUSION:
                ratio = f"{row['estimate']:.2f} times ({row['lo']:.2f} to {row['hi']:.2f})"
                yield f"In {name}, D of the moving tracks is {ratio} that in {against} ({p})."
            else:
                change, low, high = (f"{100 * row[key]:+.0f}" for key in ("estimate", "lo", "hi"))
                yield (
                    f"The {quantity} fraction is {values[name, quantity]:.0%} in {name} and "
                    f"{values[against, quantity]:.0%} in {against}: a change of {change} points "
                    f"({low} to {high}; {p})."
                )
        if rows["p_value"].isna().all():
            yield f"Whether {name} differs from {against} cannot be tested with these files."
        elif not rows["differs"].any():
            fractions = rows[rows["quantity"] != DIFFUSION]
            largest = 100 * fractions[["lo", "hi"]].abs().to_numpy().max()
            bound = f" A fraction could still differ by up to {largest:.0f} points."
            yield (
                f"No difference between {name} and {against} stands out from the variation between "
                f"files.{bound * (len(fractions) > 1)}"
            )


def _design_caveats(inferences: Mapping[str, Inference]) -> Iterator[str]:
    censuses = {name: each.census for name, each in inferences.items()}
    # A copy within one condition is among that population's caveats.
    copies = repeated(
        (f"{file} in {name}", fingerprint)
        for name, census in censuses.items()
        for fingerprint, file in {own: file for file, own in census.fingerprints.items()}.items()
    )
    if copies:
        yield counted_twice(copies)
    intervals = [census.scales.frame_interval for census in censuses.values()]
    if max(intervals) > _LIKE_INTERVALS * min(intervals):
        yield (
            f"The conditions have different frame intervals ({words.span(intervals)}). That alone "
            "changes which molecules are tracked, and the apparent D of anomalous motion."
        )


def _caveats(
    conditions: Mapping[str, Condition], populations: Mapping[str, Population]
) -> Iterator[str]:
    for name, condition in conditions.items():
        if len(condition.by_file) == 1:
            yield f"{name} has one file, so how its cells vary is unknown: it needs two or more."
        elif len(condition.by_file) < _FEW_FILES:
            yield f"{name} has only two files, which makes its intervals very wide."
        yield from (f"{name}: {caveat}" for caveat in populations[name].caveats)
