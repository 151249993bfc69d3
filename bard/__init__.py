"""Bayesian ranking of diffusion for single-particle tracking."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bard.analysis import analyze as analyze
    from bard.comparison import Comparison as Comparison
    from bard.comparison import compare as compare
    from bard.ensemble.drift import common_drift as common_drift
    from bard.ensemble.pooling import pooled as pooled
    from bard.ensemble.population import Population as Population
    from bard.ensemble.population import population as population
    from bard.errors import BardError as BardError
    from bard.features import msd as msd
    from bard.likelihood.pointwise import log_likelihood as log_likelihood
    from bard.models import Model as Model
    from bard.models import Shape as Shape
    from bard.models import Size as Size
    from bard.movies import track as track
    from bard.planning import plan as plan
    from bard.priors import Exponential as Exponential
    from bard.priors import Fixed as Fixed
    from bard.priors import Gamma as Gamma
    from bard.priors import LogNormal as LogNormal
    from bard.priors import LogUniform as LogUniform
    from bard.priors import Normal as Normal
    from bard.priors import Uniform as Uniform
    from bard.readers import load as load
    from bard.result import Result as Result
    from bard.sensitivity import prior_sensitivity as prior_sensitivity
    from bard.simulation import simulate as simulate
    from bard.simulation.movie import render_movie as render_movie
    from bard.storage import load_result as load_result
    from bard.storage import save_result as save_result
    from bard.switching import segment as segment
    from bard.tracks import Tracks as Tracks

# Names are imported on first use, so that `bard --help` waits for neither numba nor pandas.
_NAMES = {
    "errors": ["BardError"],
    "tracks": ["Tracks"],
    "readers": ["load"],
    "simulation": ["simulate"],
    "features": ["msd"],
    "priors": ["Exponential", "Fixed", "Gamma", "LogNormal", "LogUniform", "Normal", "Uniform"],
    "models": ["Model", "Shape", "Size"],
    "likelihood.pointwise": ["log_likelihood"],
    "result": ["Result"],
    "analysis": ["analyze"],
    "movies": ["track"],
    "simulation.movie": ["render_movie"],
    "switching": ["segment"],
    "storage": ["load_result", "save_result"],
    "ensemble.population": ["Population", "population"],
    "ensemble.pooling": ["pooled"],
    "comparison": ["Comparison", "compare"],
    "ensemble.drift": ["common_drift"],
    "sensitivity": ["prior_sensitivity"],
    "planning": ["plan"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = list(_HOMES)
_PACKAGES = ("plots", "report")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"bard.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'bard' has no attribute {name!r}")
    return getattr(import_module(f"bard.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
