"""Fisher scoring for a few Gaussian spots on a tilted plane, within one window of a frame.

Least squares weighted by the model's own variance is the maximum-likelihood fit for Poisson noise,
with read noise counted as extra background. Each derivative of the model is a function of y times
a function of x, so no Jacobian is stored. The parameters are the plane's three, then flux, x and y
of each spot, then on request the three second moments of each spot.
"""

import math
from typing import NamedTuple

import numpy as np

from bard.compiled import helper, inlined
from bard.compiled.lanes import WIDTH, load, total
from bard.movies.peaks import Image
from bard.tracks import Floats

MOST_SPOTS = 8
PLANE = 3
FLUX, X, Y, X_ERR, Y_ERR, FLUX_ERR, WIDENING, ELONGATION, ELONGATION_ERR, ANGLE = range(10)
"""The columns of a table of spots. Widening and elongation are second moments, in px²."""
N_COLUMNS = 10

_MOST_ITERATIONS = 20


class Optics(NamedTuple):
    """What a fit takes as known, in the units of `Noise.standardise`."""

    width: float
    gain: float
    floor: float
    saturation: float
    pair_flux: float
    """A spot is tried as two if it is brighter than this and more elongated than the next."""
    pair_elongation: float


class Workspace(NamedTuple):
    along_x: Floats
    along_y: Floats
    weight: Floats
    residual: Floats
    """Times the weight."""
    matrix: Floats
    step: Floats
    spare: Floats
    plane: Floats


Window = tuple[int, int, int, int]
"""Top, left, height and width."""


@inlined
def window_radius(width: float) -> int:
    return max(int(3.2 * width + 1.3), 3)


def workspace(width: float) -> Workspace:
    side = WIDTH * math.ceil((20 * width + 12) / WIDTH)
    n = PLANE + 6 * MOST_SPOTS
    shapes = [(n, side), (n, side), (side, side), (side, side), (n, n), (n,), (n,), (PLANE,)]
    return Workspace(*map(np.zeros, shapes))


@helper
def profile(start: int, size: int, centre: float, width: float, values: Floats) -> None:
    """The share of a Gaussian in each pixel."""
    scale = 1 / (width * math.sqrt(2))
    before = math.erf((start - 0.5 - centre) * scale)
    for i in range(size):
        edge = (start + i + 0.5 - centre) * scale
        after = math.erf(edge) if abs(edge) < 4 else math.copysign(1.0, edge)
        values[i], before = 0.5 * (after - before), after


@helper
def _derivatives(
    start: int, size: int, centre: float, width: float, first: Floats, second: Floats
) -> None:
    """Of `profile`, with respect to the centre."""
    z = (start - 0.5 - centre) / width
    height = math.exp(-0.5 * z * z) / (width * math.sqrt(2 * math.pi))
    # A Gaussian at even steps is a running product.
    ratio, decay = math.exp(-(z + 0.5 / width) / width), math.exp(-1 / width**2)
    for i in range(size):
        next_z, next_height = z + 1 / width, height * ratio
        first[i] = height - next_height
        second[i] = (z * height - next_z * next_height) / width
        z, height, ratio = next_z, next_height, ratio * decay


@helper
def _set_factors(spots: Floats, window: Window, width: float, work: Workspace) -> None:
    """The derivatives, of which those for position and shape are per unit of flux."""
    for axis in range(2):
        factors = work.along_y if axis else work.along_x
        start, size = (window[0], window[2]) if axis else (window[1], window[3])
        for i in range(size):
            factors[0, i] = factors[2 - axis, i] = 1.0
            factors[1 + axis, i] = i - 0.5 * size
        for spot in range(len(spots)):
            own, shape = PLANE + 3 * spot, PLANE + 3 * (len(spots) + spot)
            centre = spots[spot, X + axis]
            profile(start, size, centre, width, factors[own])
            _derivatives(start, size, centre, width, factors[own + 1 + axis], factors[shape + axis])
            for i in range(size):
                factors[own + 2 - axis, i] = factors[shape + 1 - axis, i] = factors[own, i]
                factors[shape + 2, i] = factors[own + 1 + axis, i]


@helper
def _set_residuals(
    frame: Image, others: Image, spots: Floats, window: Window, optics: Optics, work: Workspace
) -> None:
    top, left, height, width = window
    for y in range(height):
        data, light = frame[top + y, left:], others[top + y, left:]
        weight, model = work.weight[y], work.residual[y]
        level = work.plane[0] + work.plane[2] * work.along_y[2, y]
        for x in range(width):
            model[x] = light[x] + level + work.plane[1] * work.along_x[1, x]
        for spot in range(len(spots)):
            own = PLANE + 3 * spot
            share, across = spots[spot, FLUX] * work.along_y[own, y], work.along_x[own]
            for x in range(width):
                model[x] += share * across[x]
        for x in range(width):
            variance = max(1 + optics.gain * model[x], optics.floor)
            weight[x] = (data[x] < optics.saturation) / variance
            model[x] = (data[x] - model[x]) * weight[x]
        for x in range(width, -(-width // WIDTH) * WIDTH):
            weight[x] = model[x] = 0.0


@inlined
def _weighted_sum(image: Floats, p: int, q: int, window: Window, work: Workspace) -> float:
    result, down = 0.0, work.along_y
    for x in range(0, window[3], WIDTH):
        columns = load(image, (0, x)) * (down[p, 0] * down[q, 0])
        for y in range(1, window[2]):
            columns = columns + load(image, (y, x)) * (down[p, y] * down[q, y])
        result += total(columns * load(work.along_x, (p, x)) * load(work.along_x, (q, x)))
    return result


@helper
def _solve(first: int, n: int, window: Window, work: Workspace) -> None:
    """Extend the Cholesky factor of the information from `first` to `n` rows, and take a step."""
    factor, step = work.matrix, work.step
    for p in range(first, n):
        for q in range(p + 1):
            information = value = _weighted_sum(work.weight, p, q, window, work)
            for k in range(q):
                value -= factor[p, k] * factor[q, k]
            if q < p:
                factor[p, q] = value / factor[q, q]
            else:
                factor[p, p] = math.sqrt(max(value, 1e-8 * information + 1e-30))
    for p in range(n):
        value = _weighted_sum(work.residual, p, 0, window, work)
        for k in range(p):
            value -= factor[p, k] * step[k]
        step[p] = value / factor[p, p]
    for p in range(n - 1, -1, -1):
        for k in range(p + 1, n):
            step[p] -= factor[k, p] * step[k]
        step[p] /= factor[p, p]


@helper
def _standard_error(p: int, n: int, work: Workspace) -> float:
    factor, column, variance = work.matrix, work.spare, 0.0
    for row in range(p, n):
        value = 1.0 if row == p else 0.0
        for k in range(p, row):
            value -= factor[row, k] * column[k]
        column[row] = value / factor[row, row]
        variance += column[row] ** 2
    return math.sqrt(variance)


@helper
def _advance(spots: Floats, width: float, work: Workspace) -> bool:
    """Take the step, shortened where it leaves the linear regime. True once it is negligible."""
    step, share, settled = work.step, 1.0, True
    for spot in range(len(spots)):
        own, flux = PLANE + 3 * spot, spots[spot, FLUX]
        move = max(abs(step[own + 1]), abs(step[own + 2])) / flux
        share = min(share, 0.6 * width / (move + 1e-30), 0.7 * flux / max(-step[own], 1e-30))
        for p in range(own, own + 3):
            settled &= abs(step[p]) * work.matrix[p, p] < (0.5 if p == own else 0.15)
    share = max(share, 0.3)  # One dying spot must not hold up the others.
    for p in range(PLANE):
        work.plane[p] += share * step[p]
    for spot in range(len(spots)):
        own, flux = PLANE + 3 * spot, spots[spot, FLUX]
        for axis in range(2):
            move = share * step[own + 1 + axis] / flux
            spots[spot, X + axis] += min(max(move, -0.6 * width), 0.6 * width)
        spots[spot, FLUX] = max(flux + share * step[own], 0.3 * flux)
    return settled


@helper
def maximise(
    frame: Image, others: Image, spots: Floats, window: Window, optics: Optics, work: Workspace
) -> None:
    """Fit `spots` and the plane in place, and fill in their errors and shapes."""
    n = PLANE + 3 * len(spots)
    for _ in range(_MOST_ITERATIONS):
        _set_factors(spots, window, optics.width, work)
        _set_residuals(frame, others, spots, window, optics, work)
        _solve(0, n, window, work)
        if _advance(spots, optics.width, work):
            break
    for spot in range(len(spots)):
        own = PLANE + 3 * spot
        spots[spot, FLUX_ERR] = _standard_error(own, n, work)
        for axis in range(2):
            spots[spot, X_ERR + axis] = _standard_error(own + 1 + axis, n, work) / spots[spot, FLUX]
    _measure_shapes(spots, window, work)


@helper
def _measure_shapes(spots: Floats, window: Window, work: Workspace) -> None:
    """One linear step towards elliptical spots of any width."""
    n, n_all = PLANE + 3 * len(spots), PLANE + 6 * len(spots)
    _solve(n, n_all, window, work)
    for spot in range(len(spots)):
        shape, flux = n + 3 * spot, spots[spot, FLUX]
        half_xx, half_yy, xy = work.step[shape], work.step[shape + 1], work.step[shape + 2]
        spots[spot, WIDENING] = (half_xx + half_yy) / flux
        spots[spot, ELONGATION] = math.hypot(half_xx - half_yy, xy) / flux
        spots[spot, ELONGATION_ERR] = _standard_error(shape + 2, n_all, work) / flux
        spots[spot, ANGLE] = 0.5 * math.atan2(xy, half_xx - half_yy)
