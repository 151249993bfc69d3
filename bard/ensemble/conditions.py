"""Differences between conditions, with the file and not the track as the unit.

Each condition has one population. How far a file pulls on it gives that file's own estimate, free
of the shrinkage that a fit to one file would have. A condition's variance is the files' scatter,
plus whatever of the population's uncertainty more files like these would not show.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from bard.ensemble.inference import TRUST, Inference
from bard.ensemble.summaries import mean_log_diffusion
from bard.tracks import Floats

SIGNIFICANCE = 0.05
DIFFUSION = "D"


class Condition(NamedTuple):
    """Its quantities are each model's fraction, then ln D of the moving tracks if any can move."""

    quantities: list[str]
    n_tracks: dict[str, int]
    by_file: Floats
    shared_variance: Floats

    @classmethod
    def of(cls, inference: Inference) -> Self:
        models, counts = inference.kinds.models, inference.census.counts
        names, draws = [model.name for model in models], inference.fractions
        centre = np.median(draws, axis=0) / np.median(draws, axis=0).sum()
        if inference.kinds.diffusing.any():
            log_diffusion = mean_log_diffusion(inference)
            names, draws = [*names, DIFFUSION], np.column_stack([draws, log_diffusion])
            centre = np.append(centre, np.median(log_diffusion))
        response = inference.response(draws)
        scores, n_tracks = inference.totals.scores, inference.census.n_tracks
        own = np.array([inference.scores_by_file[name] / count for name, count in counts.items()])
        products = inference.totals.products - np.outer(scores, scores) / n_tracks
        from_sampling = np.einsum("qi,ij,qj->q", response, products, response) / TRUST
        by_file = centre + (n_tracks * own - scores) @ response.T
        shared = (draws.var(axis=0) - from_sampling).clip(min=0)
        shared[: len(models)] += inference.unexplored.max(axis=0) ** 2 / 2
        return cls(names, counts, by_file, shared)

    @property
    def mean(self) -> Floats:
        return self.held(self.by_file.mean(axis=0))

    @property
    def scatter(self) -> Floats:
        """The variance of the mean that the files show; unknown for a single one."""
        count = len(self.by_file)
        if count == 1:
            return np.full(len(self.quantities), np.nan)
        return self.by_file.var(axis=0, ddof=1) / count

    @property
    def is_diffusion(self) -> np.ndarray:
        return np.array(self.quantities) == DIFFUSION

    def held(self, values: Floats) -> Floats:
        return np.where(self.is_diffusion, values, values.clip(0, 1))

    def physical(self, values: Floats) -> Floats:
        return np.where(self.is_diffusion, np.exp(values), values)


def _uncertainty(*conditions: Condition) -> tuple[Floats, Floats, Floats]:
    """Of a sum: the standard error, Satterthwaite's degrees of freedom, and the 95% margin."""
    variance: Any = sum(each.scatter + each.shared_variance for each in conditions) + 1e-20
    unsure = sum(each.scatter**2 / max(len(each.by_file) - 1, 1) for each in conditions)
    freedom = variance**2 / (unsure + 1e-6 * variance**2)
    error = np.sqrt(variance)
    return error, freedom, error * special.stdtrit(freedom, 1 - SIGNIFICANCE / 2)


def file_table(conditions: Mapping[str, Condition]) -> pd.DataFrame:
    tables = []
    for name, each in conditions.items():
        labels = {
            "condition": name,
            "file": list(each.n_tracks),
            "n_tracks": each.n_tracks.values(),
        }
        values = each.physical(each.held(each.by_file)).T
        tables.append(pd.DataFrame(labels | dict(zip(each.quantities, values, strict=True))))
    return pd.concat(tables, ignore_index=True)


def condition_table(conditions: Mapping[str, Condition]) -> pd.DataFrame:
    tables = []
    for name, each in conditions.items():
        margin = _uncertainty(each)[2]
        values = each.physical(each.held(each.mean + np.outer([0, -1, 1], margin)))
        columns = {"value": each.physical(each.mean), "lo": values[1], "hi": values[2]}
        labels = {"condition": name, "quantity": each.quantities}
        tables.append(pd.DataFrame(labels | columns | {"n_files": len(each.by_file)}))
    return pd.concat(tables, ignore_index=True)


def difference_table(conditions: Mapping[str, Condition]) -> pd.DataFrame:
    """Each condition against the first. Holm's correction covers all rows together."""
    table = pd.concat(_differences(conditions), ignore_index=True)
    ordered = table["p_value"].dropna().sort_values()
    table["p_value"] = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1.0)
    return table.assign(differs=table["p_value"] < SIGNIFICANCE)


def _differences(conditions: Mapping[str, Condition]) -> Iterator[pd.DataFrame]:
    (against, reference), *others = conditions.items()
    for name, each in others:
        change, (error, freedom, margin) = each.mean - reference.mean, _uncertainty(each, reference)
        low, high = (each.physical(change + side * margin) for side in (-1, 1))
        yield pd.DataFrame(
            {
                "condition": name,
                "against": against,
                "quantity": each.quantities,
                "measure": np.where(each.is_diffusion, "ratio", "difference"),
                "estimate": each.physical(change),
                "lo": low.clip(min=-1),
                "hi": np.where(each.is_diffusion, high, high.clip(max=1)),
                "p_value": 2 * special.stdtr(freedom, -np.abs(change) / error),
            }
        )
