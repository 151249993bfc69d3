"""Motion blur: what an open shutter makes of an MSD curve."""

from collections.abc import Callable

import numpy as np

from bard.tracks import Floats

# Beyond this many exposures the curve is smooth across the shutter, and a short rule is exact.
_SMOOTH_FROM = 4.0


def _with_triangle(nodes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """From a rule on 0 to 1, one for the difference of two instants within exposures."""
    weights = weights * (1 - nodes)
    return np.concatenate([-nodes, nodes]), np.concatenate([weights, weights]) / (2 * weights.sum())


def _tanh_sinh_rule() -> tuple[Floats, Floats]:
    """Nodes crowd to both ends, where a power law has no derivative."""
    steps = np.arange(-24, 25) / 8
    inner = np.pi / 2 * np.sinh(steps)
    return _with_triangle(1 / (1 + np.exp(-2 * inner)), np.cosh(steps) / np.cosh(inner) ** 2)


def _gauss_rule() -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(6)
    return _with_triangle((nodes + 1) / 2, weights)


_NEAR_RULE, _FAR_RULE = _tanh_sinh_rule(), _gauss_rule()


def blurred(curve: Callable[[Floats], Floats], lags: Floats, exposure: float) -> Floats:
    """The MSD between positions that are each averaged over the exposure."""
    if exposure == 0:
        return curve(lags)

    def average(centres: Floats, rule: tuple[Floats, Floats]) -> Floats:
        nodes, weights = rule
        instants = np.abs(centres[:, None] + exposure * nodes)
        return (curve(instants.ravel()).reshape(instants.shape) * weights).sum(axis=1)

    near = lags < _SMOOTH_FROM * exposure
    near_values = average(np.append(lags[near], 0.0), _NEAR_RULE)
    values = np.empty(len(lags))
    values[near] = near_values[:-1]
    if not near.all():
        values[~near] = average(lags[~near], _FAR_RULE)
    return values - near_values[-1]
