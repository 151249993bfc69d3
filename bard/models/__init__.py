"""The models of motion, by name."""

from collections.abc import Iterable

from bard.errors import BardError
from bard.models.anomalous import ANOMALOUS
from bard.models.brownian import BROWNIAN
from bard.models.confined import CONFINED
from bard.models.directed import DIRECTED
from bard.models.immobile import IMMOBILE
from bard.models.model import Model, Shape, Size
from bard.models.tethered import TETHERED

__all__ = [
    "ANOMALOUS",
    "BROWNIAN",
    "BUILT_IN",
    "DEFAULT_MODELS",
    "Model",
    "Shape",
    "Size",
    "find_model",
    "find_models",
]

DEFAULT_MODELS = (IMMOBILE, BROWNIAN, ANOMALOUS, CONFINED, DIRECTED)
BUILT_IN = {model.name: model for model in (*DEFAULT_MODELS, TETHERED)}


def find_model(model: str | Model) -> Model:
    if isinstance(model, Model):
        return model
    name = str(model).strip().lower()
    base = BUILT_IN.get(name.removesuffix("+drift"))
    if base is None:
        raise BardError(
            f"unknown model {model!r}: choose from {', '.join(BUILT_IN)}, or <model>+drift"
        )
    return base.with_drift() if name.endswith("+drift") else base


def find_models(models: str | Model | Iterable[str | Model] | None) -> tuple[Model, ...]:
    if models is None:
        return DEFAULT_MODELS
    if isinstance(models, str) or not isinstance(models, Iterable):
        models = [models]
    found = tuple(map(find_model, models))
    names = [model.name for model in found]
    if not names or len(set(names)) < len(names):
        raise BardError(f"models must name at least one model, and each only once, not {names}")
    return found
