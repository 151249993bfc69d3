"""From the peaks of a frame to its spots. Neighbours are fitted together, and pairs are split."""

import math

import numpy as np
from numpy.typing import NDArray

from bard.compiled import helper, inlined, jit
from bard.movies.peaks import Image, nearest_pixel
from bard.movies.scoring import (
    ANGLE,
    ELONGATION,
    ELONGATION_ERR,
    FLUX,
    FLUX_ERR,
    MOST_SPOTS,
    N_COLUMNS,
    X_ERR,
    Y_ERR,
    Optics,
    Window,
    Workspace,
    X,
    Y,
    maximise,
    profile,
    window_radius,
    workspace,
)
from bard.tracks import Floats

# In standard errors.
_LEAST_FLUX, _LEAST_ELONGATION = 2.5, 4.0


def fit_spots(frame: Image, peaks: Floats, optics: Optics) -> tuple[Floats, Image]:
    """The table of spots, and the image of their light alone."""
    light, waiting = np.zeros_like(frame), np.ones(len(peaks), dtype=np.bool_)
    guesses = np.zeros((len(peaks), N_COLUMNS))
    guesses[:, X : Y + 1] = peaks[:, :2]
    spots = np.zeros((2 * len(peaks) + MOST_SPOTS, N_COLUMNS))
    count = _fit_all(frame, light, guesses, waiting, spots, optics, workspace(optics.width))
    return spots[:count], light


@jit
def _fit_all(
    frame: Image,
    light: Image,
    guesses: Floats,
    waiting: NDArray[np.bool_],
    spots: Floats,
    optics: Optics,
    work: Workspace,
) -> int:
    for guess in guesses:
        height = nearest_pixel(frame, guess[Y], guess[X]) - _level(frame, guess, optics.width)
        guess[FLUX] = max(height, 1.0) * 2 * math.pi * optics.width**2
    _paint(light, guesses, 1.0, optics.width, work)
    count = 0
    for seed in range(len(guesses)):
        if waiting[seed]:
            group = spots[count : count + MOST_SPOTS]
            size = _gather(guesses, waiting, seed, optics.width, group)
            _paint(light, group[:size], -1.0, optics.width, work)
            size = _fit_group(frame, light, group, size, optics, work)
            _paint(light, group[:size], 1.0, optics.width, work)
            count += size
    return count


@helper
def _level(frame: Image, spot: Floats, width: float) -> float:
    """A first guess of the background, from the darker sides."""
    x, y, reach = spot[X], spot[Y], 3 * width
    across = min(nearest_pixel(frame, y, x - reach), nearest_pixel(frame, y, x + reach))
    down = min(nearest_pixel(frame, y - reach, x), nearest_pixel(frame, y + reach, x))
    return 0.5 * (across + down) + 0.5


@helper
def _window(frame: Image, spots: Floats, width: float, work: Workspace) -> Window:
    top, left, bottom, right = frame.shape[0] - 1, frame.shape[1] - 1, 0, 0
    for spot in range(len(spots)):
        x, y = int(spots[spot, X] + 0.5), int(spots[spot, Y] + 0.5)
        top, left, bottom, right = min(top, y), min(left, x), max(bottom, y), max(right, x)
    radius, most = window_radius(width), len(work.weight)
    top, left = max(top - radius, 0), max(left - radius, 0)
    bottom, right = (
        min(bottom + radius + 1, frame.shape[0]),
        min(right + radius + 1, frame.shape[1]),
    )
    return top, left, min(bottom - top, most), min(right - left, most)


@helper
def _paint(light: Image, spots: Floats, sign: float, width: float, work: Workspace) -> None:
    across, down = work.along_x[0], work.along_y[0]
    for spot in range(len(spots)):
        top, left, n_rows, n_columns = _window(light, spots[spot : spot + 1], width, work)
        profile(left, n_columns, spots[spot, X], width, across)
        profile(top, n_rows, spots[spot, Y], width, down)
        for y in range(n_rows):
            row, share = light[top + y, left:], sign * spots[spot, FLUX] * down[y]
            for x in range(n_columns):
                row[x] += share * across[x]


@inlined
def _copy(source: Floats, target: Floats) -> None:
    for column in range(N_COLUMNS):
        target[column] = source[column]


@inlined
def _distance(first: Floats, second: Floats) -> float:
    return math.sqrt((first[X] - second[X]) ** 2 + (first[Y] - second[Y]) ** 2)


@helper
def _gather(
    guesses: Floats, waiting: NDArray[np.bool_], seed: int, width: float, group: Floats
) -> int:
    """The seed and the peaks that reach into its window. Peaks come in order of y."""
    _copy(guesses[seed], group[0])
    size, reach = 1, window_radius(width) + 2 * width
    for other in range(seed + 1, len(guesses)):
        if guesses[other, Y] > guesses[seed, Y] + reach + 1 or size == MOST_SPOTS - 2:
            break
        if waiting[other] and _distance(guesses[other], guesses[seed]) < reach:
            _copy(guesses[other], group[size])
            waiting[other] = False
            size += 1
    return size


@helper
def _fit_group(
    frame: Image, others: Image, group: Floats, size: int, optics: Optics, work: Workspace
) -> int:
    """Fit, drop and split spots until all stand. Returns how many do."""
    window, splits_left = _window(frame, group[:size], optics.width, work), min(size, 2)
    work.plane[0] = _level(frame, group[0], optics.width)
    work.plane[1] = work.plane[2] = 0.0
    while size:
        maximise(frame, others, group[:size], window, optics, work)
        weakest = _weakest(group[:size], window, optics.width)
        if weakest >= 0:
            size -= 1
            _copy(group[size], group[weakest])
            continue
        pair = _likeliest_pair(group[:size], optics)
        if pair < 0 or not splits_left:
            break
        _split(group[pair], group[size], optics.width)
        size, splits_left = size + 1, splits_left - 1
    for i in range(size):
        # A pair too close to split lies half its distance from either particle.
        if _pair_evidence(group[i], optics) > _LEAST_ELONGATION - 1:
            for column in (X_ERR, Y_ERR):
                group[i, column] = math.sqrt(group[i, column] ** 2 + group[i, ELONGATION])
    return size


@helper
def _weakest(spots: Floats, window: Window, width: float) -> int:
    """The spot to drop, as too faint, astray or on top of another; or -1."""
    top, left, n_rows, n_columns = window
    weakest, least = -1, np.inf
    for i in range(len(spots)):
        spot = spots[i]
        strength = spot[FLUX] / spot[FLUX_ERR]
        inside = -0.5 < spot[X] - left < n_columns - 0.5 and -0.5 < spot[Y] - top < n_rows - 0.5
        if not (inside and strength > 0):
            return i
        stands = strength > _LEAST_FLUX and max(spot[X_ERR], spot[Y_ERR]) < width
        for j in range(len(spots)):
            stands &= j == i or _distance(spot, spots[j]) > width
        if not stands and strength < least:
            weakest, least = i, strength
    return weakest


@inlined
def _pair_evidence(spot: Floats, optics: Optics) -> float:
    unusual = spot[FLUX] > optics.pair_flux and spot[ELONGATION] > optics.pair_elongation
    return spot[ELONGATION] / spot[ELONGATION_ERR] if unusual else 0.0


@helper
def _likeliest_pair(spots: Floats, optics: Optics) -> int:
    likeliest, most = -1, _LEAST_ELONGATION
    for i in range(len(spots)):
        evidence = _pair_evidence(spots[i], optics)
        if evidence > most:
            likeliest, most = i, evidence
    return likeliest


@helper
def _split(spot: Floats, twin: Floats, width: float) -> None:
    offset = min(max(math.sqrt(2 * spot[ELONGATION]), 0.6 * width), 1.5 * width)
    dx, dy = offset * math.cos(spot[ANGLE]), offset * math.sin(spot[ANGLE])
    spot[FLUX] *= 0.55
    twin[FLUX], twin[X], twin[Y] = spot[FLUX], spot[X] - dx, spot[Y] - dy
    spot[X] += dx
    spot[Y] += dy
