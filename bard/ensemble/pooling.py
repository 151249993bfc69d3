"""pooled(): which one model explains a group of tracks, each with its own D and error."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bard.ensemble.census import Census, take_census
from bard.ensemble.inference import threads
from bard.ensemble.kinds import NEARLY_BROWNIAN
from bard.ensemble.population import check_options
from bard.ensemble.shared_model import fit_shared
from bard.errors import BardError
from bard.models import BROWNIAN
from bard.ranking import DECISIVE, UNDECIDED, posterior_probabilities
from bard.result import AnalysedFile, Result, check_result


@dataclass(frozen=True, eq=False, repr=False)
class Pooled:
    table: pd.DataFrame
    """Per model: its `probability` and `log_evidence`; the shared `parameter` with its `median`,
    `lo` and `hi`; and `too_small`, the probability that this makes it nearly Brownian."""
    updates: pd.DataFrame
    """Each model's probability after so many tracks."""
    verdict: str
    finding: str

    def __repr__(self) -> str:
        return f"{self.finding}\n{self.table.to_string(float_format='{:.4g}'.format, na_rep='')}"


def pooled(
    result: Result,
    where: Any = None,
    *,
    tolerance: float = NEARLY_BROWNIAN,
    workers: int | None = None,
) -> Pooled:
    """Rank the result's models as explanations of all its tracks at once.

    The tracks share a model and its alpha, radius or speed. Their distributions of D and of the
    error are learned under each model. A nearly Brownian outcome counts for the Brownian model.

    Args:
        where: A truth value for each row of `result.table`: the tracks to pool. All by default.
        tolerance: Motion with alpha within this of one counts as Brownian.
        workers: Threads; all cores by default.
    """
    check_result(result, "pooled")
    check_options(None, tolerance, 0)
    files = result.files if where is None else _chosen(result, where)
    census = take_census(files.items())
    with threads(workers) as pool:
        fits = [fit_shared(model, files, census, tolerance, pool) for model in result.models]
    names = list(result.model_priors)
    evidences, small = np.array([(fit.log_evidences, fit.too_small) for fit in fits]).swapaxes(0, 1)
    own = posterior_probabilities(evidences, result.model_priors)
    counted, small = own.copy(), small.clip(max=1.0)
    if BROWNIAN in result.models:
        counted -= own * small
        counted[result.models.index(BROWNIAN)] += (own * small).sum(axis=0)
    table = pd.DataFrame([fit.estimate for fit in fits], pd.Index(names, name="model"))
    table.insert(0, "log_evidence", evidences[:, -1])
    table.insert(0, "probability", counted[:, -1])
    table["too_small"] = np.where(table["parameter"] == "", np.nan, small[:, -1])
    updates = pd.DataFrame(counted.T, pd.RangeIndex(1, own.shape[1] + 1, name="tracks"), names)
    best = names[counted[:, -1].argmax()]
    verdict = best if counted[:, -1].max() >= DECISIVE else UNDECIDED
    finding = _finding(result, table, best, names[own[:, -1].argmax()], len(updates), census)
    return Pooled(table, updates, verdict, finding)


def _chosen(result: Result, where: Any) -> dict[str, AnalysedFile]:
    where = np.asarray(where)
    if where.dtype != bool or where.shape != (len(result.table),) or not where.any():
        raise BardError("where needs a truth value for each row of the table, and one that is true")
    return {
        name: replace(file, fits=file.fits & where[rows])
        for name, file, rows in result.each_file()
        if where[rows].any()
    }


def _finding(
    result: Result, table: pd.DataFrame, best: str, likeliest: str, n_used: int, census: Census
) -> str:
    def estimate(model: str) -> str:
        row = table.loc[model]
        unit = f" {result.units[f'{model}_{row.parameter}']}".rstrip()
        return f"{row.parameter} {row['median']:.3g}{unit} ({row.lo:.3g} to {row.hi:.3g})"

    tracks = f"{n_used:,} tracks" + f", taken evenly from {census.n_tracks:,}," * (
        n_used < census.n_tracks
    )
    probability = float(table["probability"][best])
    if probability < DECISIVE:
        return f"The {tracks} do not decide: the best model, {best}, has {probability:.2f}."
    text = f"If the {tracks} share one model, it is {best} (probability {probability:.3f})"
    if best == BROWNIAN.name != likeliest and table["too_small"][likeliest] > 0.5:
        return f"{text}. They are nearly Brownian, {estimate(likeliest)}: too small to matter."
    return f"{text}, with {estimate(best)}." if table["parameter"][best] else f"{text}."
