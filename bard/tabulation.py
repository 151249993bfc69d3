"""The table of a result: one row per track."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bard.checks import MISFITS, NOTES
from bard.evidence.fit import Fit
from bard.evidence.plan import Plan
from bard.likelihood.steps import OK
from bard.priors import Fixed
from bard.ranking import NONE_FITS, best_and_verdict, posterior_probabilities
from bard.tracks import Floats, Integers

_REACHES_FLOOR = 0.025


def ranking_table(
    labels: Mapping[str, Any],
    status: NDArray[np.object_],
    plans: Sequence[Plan],
    fits: list[Fit],
    model_priors: Mapping[str, float],
    axial_ratio: float | None,
) -> pd.DataFrame:
    """`fits` hold the tracks whose status is ok. They are used up, to spare memory."""
    names, ranked = list(model_priors), np.flatnonzero(status == OK)
    log_evidences = _in_place(np.array([each.log_evidence for each in fits]), ranked, len(status))
    probabilities = posterior_probabilities(log_evidences, model_priors)
    status = status.copy()
    status[ranked[np.isnan(probabilities[0, ranked])]] = "ruled out by the priors"
    status[ranked[np.isnan(log_evidences[:, ranked]).any(axis=0)]] = "numerical failure"
    best, verdict = best_and_verdict(probabilities, names)
    columns = {
        **labels,
        "status": pd.array(status, dtype="str"),
        "best_model": pd.Series(best),
        "verdict": pd.Series(verdict),
        **model_columns(names, probabilities, log_evidences),
    }
    for plan in plans:
        columns |= _parameter_columns(plan, fits.pop(0), ranked, len(status), axial_ratio)
    empty = _in_words({}, np.zeros(len(status), np.int64))
    return pd.DataFrame(columns | {"misfit": empty, "note": empty.copy()}, copy=False)


def model_columns(
    names: Sequence[str], probabilities: Floats, log_evidences: Floats
) -> dict[str, Floats]:
    return {
        f"{prefix}_{name}": row
        for prefix, rows in (("p", probabilities), ("log_evidence", log_evidences))
        for name, row in zip(names, rows, strict=True)
    }


def with_findings(table: pd.DataFrame, findings: Integers) -> pd.DataFrame:
    """The table with what the check of the fit found."""
    return table.assign(
        verdict=table["verdict"].mask(np.isin(findings, list(MISFITS)), NONE_FITS),
        misfit=_in_words(MISFITS, findings),
        note=_in_words(NOTES, findings),
    )


def _in_words(words: Mapping[int, str], findings: Integers) -> Any:
    choices = [words.get(finding, "") for finding in range(findings.max(initial=0) + 1)]
    return pd.array(choices, dtype="str").take(findings)


def _parameter_columns(
    plan: Plan, fit: Fit, ranked: Integers, count: int, axial_ratio: float | None
) -> dict[str, NDArray[Any]]:
    summaries = {}
    for name in plan.model.parameters:
        if isinstance(prior := plan.stated.priors.get(name), Fixed):
            values = np.full((3, len(ranked)), float(prior.value))
        else:
            values = plan.physical(name, fit.quantiles[:, fit.parameters.index(name)].T)
        summaries[name] = _in_place(values, ranked, count)
    if axial_ratio:
        summaries["sigma_z"] = axial_ratio * summaries["sigma"]
    columns: dict[str, NDArray[Any]] = {
        f"{plan.model.name}_{name}{suffix}": row
        for name, values in summaries.items()
        for suffix, row in zip(("", "_lo", "_hi"), values, strict=True)
    }
    if plan.amplitude is None:
        at_floor = _in_place(fit.at_floor[None], ranked, count)[0]
        columns[f"{plan.model.name}_D_is_upper_limit"] = at_floor > _REACHES_FLOOR
    return columns


def _in_place(values: Floats, ranked: Integers, count: int) -> Floats:
    """Columns for all tracks, with NaN where a track was not ranked."""
    full = np.full((len(values), count), np.nan)
    full[:, ranked] = values
    return full
