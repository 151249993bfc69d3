"""Each track ranked again, under the priors that its population taught."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bard.ensemble.inference import Inference, in_turn, threads
from bard.ensemble.population import describe, learn
from bard.ensemble.scores import Piece, pieces_among
from bard.likelihood.steps import OK
from bard.ranking import NONE_FITS, best_and_verdict, posterior_probabilities
from bard.result import AnalysedFile, Result
from bard.tabulation import model_columns
from bard.tracks import Floats

LEARNED = "learned"


def learns(priors: Any) -> bool:
    return isinstance(priors, str) and priors == LEARNED


def with_learned_priors(result: Result, learn_model_priors: bool, workers: int) -> Result:
    inference = learn(result.files, result.models, workers=workers)
    weights = learned_model_priors(inference) if learn_model_priors else result.model_priors
    tables = [
        ranked_again(str(name), result.files[str(name)], rows, inference, weights, workers)
        for name, rows in result.table.groupby("file", sort=False)
    ]
    population = describe(inference, result.length_unit, result.time_unit)
    return replace(result, table=pd.concat(tables), model_priors=weights, learned_priors=population)


def learned_model_priors(inference: Inference) -> dict[str, float]:
    names = (model.name for model in inference.kinds.models)
    return dict(zip(names, inference.fractions.mean(axis=0).tolist(), strict=True))


def ranked_again(
    name: str,
    file: AnalysedFile,
    rows: pd.DataFrame,
    inference: Inference,
    model_priors: Mapping[str, float],
    workers: int | None,
) -> pd.DataFrame:
    """One file's rows of the table, with new evidences, probabilities and verdicts."""
    guess, kinds = inference.mean, inference.kinds
    shares = kinds.in_label * guess.weights
    shares /= shares.sum(axis=1, keepdims=True)

    def evidences_of(piece: Piece) -> Floats:
        posterior, _ = guess.posterior(piece)
        return posterior.log_likelihood + np.log(shares @ posterior.by_kind.T)

    ranked = np.flatnonzero(rows["status"] == OK)
    evidences = np.full((len(shares), len(rows)), np.nan)
    with threads(workers) as pool:
        for piece, values in in_turn(evidences_of, pieces_among(name, file, kinds, ranked), pool):
            evidences[:, piece.block.members] = values
    probabilities = posterior_probabilities(evidences, model_priors)
    best, verdict = best_and_verdict(probabilities, list(model_priors))
    columns = {
        "best_model": best,
        "verdict": np.where(rows["verdict"] == NONE_FITS, NONE_FITS, verdict),
        **model_columns(list(model_priors), probabilities, evidences),
    }
    return rows.assign(**columns)
