"""From what a user states about priors to what applies to each model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bard.errors import BardError
from bard.models import BUILT_IN, Model, find_model
from bard.priors import Fixed, Normal, Prior, Uniform, as_prior, is_number


@dataclass(frozen=True)
class Stated:
    """The priors stated for one model, by parameter. The rest keep their defaults."""

    model: Model
    priors: Mapping[str, Prior] = field(default_factory=dict)
    velocity: tuple[Prior, ...] = ()
    """One for all axes, or one for each."""


def resolve(models: Sequence[Model], statements: Mapping[str, Any] | None) -> list[Stated]:
    """Keys are `parameter`, `model.parameter`, or a model's name with a mapping of its own."""
    if not isinstance(statements or {}, Mapping):
        raise BardError("priors must be a mapping, such as {'D': bard.LogUniform(0.01, 10)}")
    known = BUILT_IN | {model.name: model for model in models}
    general: dict[str, Any] = {}
    specific: dict[str, dict[str, Any]] = {}
    for key, value in (statements or {}).items():
        name, _, parameter = str(key).rpartition(".")
        if any(key in model.accepted for model in known.values()):
            general[key] = value
        elif name:
            specific.setdefault(name, {})[parameter] = value
        elif key.removesuffix("+drift") in known and isinstance(value, Mapping):
            specific.setdefault(key, {}).update(value)
        else:
            names = dict.fromkeys(name for model in known.values() for name in model.accepted)
            raise BardError(f"priors: unknown parameter {key!r}; there are {', '.join(names)}")
    for name, values in specific.items():
        model = known.get(name) or find_model(name)
        if unknown := set(values) - set(model.accepted):
            raise BardError(
                f"priors: model {name} has no parameter {min(unknown)!r}; "
                f"it has {', '.join(model.accepted)}"
            )
    return [_for_model(model, general, specific.get(model.name, {})) for model in models]


def _for_model(model: Model, general: dict[str, Any], specific: dict[str, Any]) -> Stated:
    general = {name: value for name, value in general.items() if name in model.accepted}
    if model.amplitude != "D" and model.amplitude in general:
        general.pop("D", None)  # That one is for the other models.
    bends = [part.name for part in (model.shape, model.size) if part]
    chosen: dict[str, Any] = {}
    for alternatives in ({model.amplitude, "D"}, bends, ["speed", "velocity"], ["sigma"]):
        level = specific if set(alternatives) & set(specific) else general
        names = sorted(set(alternatives) & set(level))
        if len(names) > 1:
            raise BardError(f"priors: for model {model.name}, state {' or '.join(names)}, not both")
        chosen |= {name: level[name] for name in names}
    velocity = _velocity(chosen.pop("velocity")) if "velocity" in chosen else ()
    priors = {name: checked(name, value, model) for name, value in chosen.items()}
    return Stated(model, priors, velocity)


def checked(name: str, statement: Any, model: Model | None = None) -> Prior:
    """The statement as a prior that suits the parameter."""
    shape, size = (model.shape, model.size) if model else (None, None)
    try:
        if is_number(statement) and statement < 0:
            raise BardError(f"it cannot be negative, as {statement:g} is")
        prior = as_prior(statement)
        if prior == Fixed(0.0) and name in [part.name for part in (shape, size) if part]:
            raise BardError("it cannot be zero")
        prior.density(shape.upper) if shape and name == shape.name else prior.density()
    except BardError as error:
        raise BardError(f"{name}: {error}") from None
    return prior


def _velocity(statement: Any) -> tuple[Prior, ...]:
    per_axis = isinstance(statement, Sequence) or hasattr(statement, "__array__")
    priors = tuple(
        map(as_prior, statement if per_axis and hasattr(statement, "__iter__") else [statement])
    )
    kinds = {type(prior) for prior in priors}
    if not kinds or not (kinds == {Uniform} or kinds <= {Normal, Fixed}):
        raise BardError(
            "velocity: its components can be uniform, or else normal or fixed; "
            "other distributions can be stated for speed"
        )
    return priors
