"""Would a track's verdict hold under wider or narrower priors?"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from bard.errors import BardError
from bard.evidence.fit import Request, default_workers, fit
from bard.evidence.plan import Plan, stretched
from bard.likelihood.steps import OK
from bard.models import Model, Shape
from bard.priors import (
    Exponential,
    Gamma,
    InverseGammaVariance,
    LogNormal,
    LogUniform,
    Normal,
    Prior,
    Uniform,
    check_workers,
    is_number,
)
from bard.ranking import NONE_FITS, best_and_verdict, posterior_probabilities
from bard.result import Result, check_result
from bard.tracks import Floats

_LARGEST_FACTOR = 100


def prior_sensitivity(
    result: Result, factor: float = 4.0, workers: int | None = None
) -> pd.DataFrame:
    """Rank every track again under wider and under narrower priors; one row per row of the table.

    The ends of each range move by `factor`, and the spread of any other distribution by its
    root. Fixed values, the learned camera and the model priors stay. `changes` says whether the
    verdict differs under either, `reverses` whether two of the three verdicts name different
    models, and `largest_shift` is the most that any model's probability moves.
    """
    check_result(result, "prior_sensitivity")
    check_workers(workers)
    if result.learned_priors:
        raise BardError("sensitivity is to default or stated priors, and these were learned")
    if not (is_number(factor) and 1 < factor <= _LARGEST_FACTOR):
        raise BardError(f"factor must be above 1 and at most {_LARGEST_FACTOR}, not {factor!r}")
    table, names = result.table, list(result.model_priors)
    out = table[["file", "track_id", "verdict"]].copy()
    shifts = []
    for label, stretch in (("wider", factor), ("narrower", 1 / factor)):
        evidences = _log_evidences(result, stretch, workers or default_workers())
        probabilities = posterior_probabilities(evidences, result.model_priors)
        verdict = pd.Series(best_and_verdict(probabilities, names)[1], table.index, dtype="str")
        out[f"verdict_{label}"] = verdict.mask(table["verdict"] == NONE_FITS, NONE_FITS)
        before = table[[f"p_{name}" for name in names]].to_numpy().T
        shifts.append(np.abs(probabilities - before).max(axis=0))
    verdicts = out.filter(like="verdict").fillna("")
    return out.assign(
        changes=verdicts.ne(verdicts["verdict"], axis=0).any(axis=1),
        reverses=np.sum([(verdicts == name).any(axis=1) for name in names], axis=0) > 1,
        largest_shift=np.fmax(*shifts),
    )


def _log_evidences(result: Result, stretch: float, workers: int) -> Floats:
    """Per model and row of the table."""
    evidences = np.full((len(result.models), len(result.table)), np.nan)
    for _, file, rows in result.each_file():
        ranked = np.flatnonzero(file.status == OK)
        plans = [_stretched_plan(plan, stretch) for plan in file.plans.values()]
        fits = fit(file.data, ranked, plans, Request(parameters=()), workers)
        evidences[:, np.take(rows, ranked)] = [each.log_evidence for each in fits]
    return evidences


def _stretched_plan(plan: Plan, factor: float) -> Plan:
    stated, shape = plan.stated, plan.model.shape
    priors = {
        name: stretched_prior(prior, factor, shape if shape and name == shape.name else None)
        for name, prior in stated.priors.items()
    }
    velocity = tuple(_stretched_component(prior, factor) for prior in stated.velocity)
    model = _stretched_model(plan.model, factor)
    stated = replace(stated, model=model, priors=priors, velocity=velocity)
    return replace(plan, stated=stated, stretch=plan.stretch * factor)


@lru_cache  # One object for all files, so that they share their tables of modes.
def _stretched_model(model: Model, factor: float) -> Model:
    shape = model.shape
    if shape is None:
        return model

    def prior(frame_interval: float, duration: float) -> Prior:
        return stretched_prior(shape.default_prior(frame_interval, duration), factor, shape)

    varies = callable(shape.prior)
    return replace(model, shape=replace(shape, prior=prior if varies else prior(0.0, 0.0)))


def stretched_prior(prior: Prior, factor: float, shape: Shape | None = None) -> Prior:
    """Of a positive parameter. A bounded shape's range moves in its odds, and so stays inside."""
    match prior:
        case Uniform(low, high) | LogUniform(low, high):
            shape = shape or Shape("", prior)
            # An end at the parameter's own limit has nowhere to go.
            free = np.array([low > 0, high < shape.upper])
            with np.errstate(divide="ignore"):
                ends = shape.coordinate(np.log([max(low, 0.0), high]))
            moved = shape.value(np.array(stretched(ends[0], ends[1], factor)))
            return type(prior)(*np.where(free, moved, [low, high]).tolist())
        case Normal(mean, sd):
            return Normal(mean, sd * math.sqrt(factor))
        case LogNormal(median, log_sd):
            return LogNormal(median, log_sd * math.sqrt(factor))
        case Gamma(order, scale):
            return Gamma(order / factor, scale * factor)
        case InverseGammaVariance(order, scale):
            return InverseGammaVariance(order / factor, scale / factor)
        case Exponential(mean):
            return Exponential(mean * math.sqrt(factor))
    return prior


def _stretched_component(prior: Prior, factor: float) -> Prior:
    """Of a velocity, which has a sign."""
    if not isinstance(prior, Uniform):
        return stretched_prior(prior, factor)
    middle, reach = (prior.high + prior.low) / 2, factor * (prior.high - prior.low) / 2
    return Uniform(middle - reach, middle + reach)
