"""One colour for each model, everywhere. The built-in ones are Okabe and Ito's."""

from collections.abc import Iterable
from itertools import cycle

from bard.ranking import NONE_FITS, UNDECIDED

NOT_RANKED = "not_ranked"
INK, MUTED, FAINT = "#22272e", "#8d949c", "#c9ced4"

_MODELS = {
    "immobile": "#56B4E9",
    "brownian": "#0072B2",
    "anomalous": "#CC79A7",
    "confined": "#009E73",
    "directed": "#E69F00",
    "tethered": "#D55E00",
}
_OTHER_MODELS = ("#882255", "#999933", "#332288", "#661100", "#44AA99", "#AA4499")
_NO_MODEL = {UNDECIDED: MUTED, NONE_FITS: INK, NOT_RANKED: FAINT}


def colours(models: Iterable[str]) -> dict[str, str]:
    """By verdict: the models in their order, then the verdicts that name none."""
    spare = cycle(_OTHER_MODELS)
    return {name: _MODELS.get(name) or next(spare) for name in models} | _NO_MODEL
