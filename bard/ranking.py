"""P(M|d): from evidences and model priors to probabilities and a verdict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bard.errors import BardError
from bard.priors import is_number
from bard.tracks import Floats

DECISIVE = 0.75
UNDECIDED, NONE_FITS = "undecided", "none_fits"


def model_probabilities(names: Sequence[str], stated: Any) -> dict[str, float]:
    """P(M), from a weight for every model: by name, or in the models' order."""
    if stated is None:
        stated = [1.0] * len(names)
    if not isinstance(stated, Mapping):
        weights = np.atleast_1d(stated).tolist()
        stated = dict(zip(names, weights, strict=True)) if len(weights) == len(names) else {}
    if set(stated) != set(names):
        raise BardError(f"model_priors needs one weight for each of {', '.join(names)}")
    if not all(is_number(weight) and weight >= 0 for weight in stated.values()):
        raise BardError("model_priors must be numbers, zero or more")
    if not (total := sum(stated.values())):
        raise BardError("model_priors must not all be zero")
    return {name: float(stated[name] / total) for name in names}


def posterior_probabilities(log_evidences: Floats, priors: Mapping[str, float]) -> Floats:
    """Per model (rows) and track. NaN for a track with no evidence, or none above zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        joint = log_evidences + np.log(list(priors.values()))[:, None]
        joint = np.exp(joint - joint.max(axis=0))
        return joint / joint.sum(axis=0)


def best_and_verdict(
    probabilities: Floats, names: Sequence[str]
) -> tuple[NDArray[Any], NDArray[Any]]:
    labels = np.array([*names, UNDECIDED, None], dtype=object)
    highest = probabilities.max(axis=0)
    best = np.where(np.isnan(highest), -1, probabilities.argmax(axis=0))
    return labels[best], labels[np.where(highest < DECISIVE, -2, best)]
