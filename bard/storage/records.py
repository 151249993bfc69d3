"""Priors, cameras, models and plans as plain JSON values, and back."""

import math
from collections.abc import Mapping
from typing import Any, NoReturn

from bard.calibration import Camera
from bard.errors import BardError
from bard.evidence.plan import Plan
from bard.evidence.statements import Stated
from bard.models import Model, Shape, Size, find_model
from bard.parallel import is_built_in
from bard.priors import DISTRIBUTIONS, Prior, as_prior

Record = dict[str, Any]

_NAMES = {kind: name for name, kind in DISTRIBUTIONS.items()}


def of_prior(prior: Prior | None) -> Record | None:
    if prior is None:
        return None
    if type(prior) not in _NAMES:
        raise BardError(f"the prior {prior} cannot be stored: use one of bard's distributions")
    return {_NAMES[type(prior)]: vars(prior)}


def to_prior(record: Record | None) -> Any:
    return record and as_prior(record)


def of_camera(camera: Camera) -> Record:
    return vars(camera) | {"sigma": of_prior(camera.sigma)}


def to_camera(record: Record) -> Camera:
    return Camera(**record | {"sigma": to_prior(record["sigma"])})


def of_plan(plan: Plan) -> Record:
    return {
        "priors": {name: of_prior(prior) for name, prior in plan.stated.priors.items()},
        "velocity": list(map(of_prior, plan.stated.velocity)),
        "learned_sigma": of_prior(plan.learned_sigma),
        "stretch": plan.stretch,
    }


def to_plan(record: Record, model: Model) -> Plan:
    priors = {name: to_prior(prior) for name, prior in record["priors"].items()}
    stated = Stated(model, priors, tuple(map(to_prior, record["velocity"])))
    return Plan(stated, to_prior(record["learned_sigma"]), record["stretch"])


def of_model(model: Model) -> Record:
    if is_built_in(model):
        return {"built_in": True}
    shape = model.shape
    return {
        "built_in": False,
        "moves": model.msd is not None,
        "amplitude": model.amplitude,
        "drift": model.drift,
        "size": model.size and model.size.name,
        "shape": shape
        and {
            "name": shape.name,
            "prior": of_prior(shape.prior) if isinstance(shape.prior, Prior) else None,
            "upper": shape.upper if math.isfinite(shape.upper) else None,
            "is_time": shape.is_time,
            "description": shape.description,
        },
    }


def to_model(name: str, record: Record, supplied: Mapping[str, Model]) -> Model:
    """A user's own model that is not supplied has its names and priors, but no curve."""
    if record["built_in"]:
        return find_model(name)
    if name in supplied:
        if of_model(supplied[name]) != record:
            raise BardError(f"model {name} has other parameters or priors than the stored one")
        return supplied[name]

    def missing(*_: Any) -> NoReturn:
        raise BardError(f"the curve of {name} is not stored: pass it to load_result in models")

    shape, size = record["shape"], record["size"] and Size(record["size"], missing)
    if shape:
        prior, upper = to_prior(shape["prior"]) or missing, shape["upper"] or math.inf
        shape = Shape(**shape | {"prior": prior, "upper": upper})
    curve = missing if record["moves"] else None
    return Model(name, curve, record["amplitude"], shape, size, record["drift"])
