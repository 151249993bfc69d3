"""From a model's name and the user's keywords to a generator of paths and its parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from numpy.random import Generator
from numpy.typing import ArrayLike

from bard.errors import BardError
from bard.simulation import fractional, walks
from bard.simulation.arguments import (
    EXPONENT,
    NON_NEGATIVE,
    POSITIVE,
    per_track,
    per_track_and_axis,
)
from bard.tracks import Floats

# Per model: its paths and its default parameters, in µm and s.
_MODELS: dict[str, tuple[Callable[..., Floats], dict[str, float]]] = {
    "immobile": (walks.immobile, {}),
    "brownian": (walks.brownian, {"D": 0.1}),
    "anomalous": (fractional.anomalous, {"K": 0.1, "alpha": 0.5}),
    "confined": (walks.confined, {"D": 0.1, "radius": 0.2}),
    "tethered": (walks.tethered, {"D": 0.1, "radius": 0.2}),
    "directed": (walks.brownian, {"D": 0.1, "speed": 2.0}),
}
_DRIFT = "+drift"


@dataclass(frozen=True)
class Motion:
    """A model with checked parameters, one value for each track."""

    paths: Callable[..., Floats]
    """Blurred positions, track after track, from (rng, shutter, n_points, dim, **parameters)."""
    parameters: dict[str, Floats]
    velocity: Floats | None


def choose_motion(
    model: str, given: Mapping[str, ArrayLike], n_tracks: int, dim: int, rng: Generator
) -> Motion:
    base = str(model).removesuffix(_DRIFT)
    if base not in _MODELS:
        raise BardError(
            f"cannot simulate {model!r}: choose from {', '.join(_MODELS)}, each also with {_DRIFT}"
        )
    paths, defaults = _MODELS[base]
    if base != model:
        defaults = defaults | {"speed": _MODELS["directed"][1]["speed"]}
    stand_ins = {"relaxation_time": "radius"} if base == "tethered" else {}
    if "speed" in defaults:
        stand_ins["velocity"] = "speed"
    values = _with_defaults(model, given, defaults, stand_ins)

    velocity = None
    if "velocity" in values:
        velocity = per_track_and_axis("velocity", values.pop("velocity"), n_tracks, dim)
    elif "speed" in values:
        speed = per_track("speed", values.pop("speed"), NON_NEGATIVE, n_tracks)
        velocity = speed[:, None] * walks.random_directions(rng, n_tracks, dim)
    rules = {"alpha": EXPONENT, "D": NON_NEGATIVE if paths is walks.brownian else POSITIVE}
    parameters = {
        name: per_track(name, value, rules.get(name, POSITIVE), n_tracks)
        for name, value in values.items()
    }
    return Motion(paths, parameters, velocity)


def _with_defaults(
    model: str,
    given: Mapping[str, ArrayLike],
    defaults: Mapping[str, float],
    stand_ins: Mapping[str, str],
) -> dict[str, ArrayLike]:
    known = [*defaults, *stand_ins]
    values = {**defaults, **given}
    for name in given:
        if name not in known:
            takes = ", ".join([*known, "sigma"])
            raise BardError(f"{model} has no parameter {name!r}: it takes {takes}")
        if name in stand_ins:
            if stand_ins[name] in given:
                raise BardError(f"give {stand_ins[name]} or {name}, not both")
            del values[stand_ins[name]]
    return values
