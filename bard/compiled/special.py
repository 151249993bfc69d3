"""Special functions on lanes, as polynomials that are fitted to SciPy's at import."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray
from scipy import special

from bard.compiled import inlined
from bard.compiled.lanes import Lanes, exp, if_less, log, spread

_KNEE = 3.0


def _polynomial(
    function: Callable[[NDArray[np.float64]], NDArray[np.float64]], degree: int
) -> NDArray[np.float64]:
    """The function on 0 to infinity, in powers of 1 / (1 + x / knee), highest first."""
    series = Chebyshev.interpolate(lambda w: function(_KNEE * (1 / w - 1)), degree, domain=[0, 1])
    return series.convert(kind=Polynomial).coef[::-1].astype(float)


def _direction_polynomial(dim: int) -> NDArray[np.float64]:
    def without_power_law(x: NDArray[np.float64]) -> NDArray[np.float64]:
        average = special.gamma(dim / 2) * (2 / x) ** (dim / 2 - 1) * special.ive(dim / 2 - 1, x)
        return np.log(average) + (dim - 1) / 2 * np.log1p(x / _KNEE)

    return _polynomial(without_power_law, 9)


_DIRECTION = np.array([_direction_polynomial(dim) for dim in (1, 2, 3)])
_TAIL = _polynomial(lambda z: np.log(special.erfcx(z / math.sqrt(2)) / 2 * (1 + z / _KNEE)), 15)


@inlined
def log_direction_average(x: Lanes, dim: int) -> Lanes:
    """ln of the mean of exp(x (cos - 1)) over all directions, to 3e-4."""
    w = _KNEE / (_KNEE + x)
    series = spread(0.0)
    for k in range(_DIRECTION.shape[1]):
        series = series * w + _DIRECTION[dim - 1, k]
    return series + 0.5 * (dim - 1) * log(w)


@inlined
def log_normal_tail(z: Lanes) -> Lanes:
    """ln P(Z > z) for a standard normal Z, however far out."""
    w = _KNEE / (_KNEE + abs(z))
    series = spread(0.0)
    for k in range(len(_TAIL)):
        series = series * w + _TAIL[k]
    outer = series + log(w) - 0.5 * z * z
    return if_less(z, 0.0, log(1.0 - exp(outer)), outer)
