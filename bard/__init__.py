"""Bayesian ranking of diffusion for single-particle tracking."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bard.errors import BardError as BardError
    from bard.features import msd as msd
    from bard.readers import load as load
    from bard.simulation import simulate as simulate
    from bard.tracks import Tracks as Tracks

# Names are imported on first use, so that `bard --help` waits for neither numba nor pandas.
_HOMES = {
    "BardError": "errors",
    "Tracks": "tracks",
    "load": "readers",
    "msd": "features",
    "simulate": "simulation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bard' has no attribute {name!r}")
    return getattr(import_module(f"bard.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
