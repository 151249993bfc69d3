"""Where a frame has something like a spot: the maxima of a band-pass filter, in noise SDs.

Frames arrive in the units of `Noise.standardise`, where a pixel of value v has the variance
max(1 + gain v, floor).
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bard.compiled import helper, inlined, jit

Image = NDArray[np.float32]
_Four = tuple[float, float, float, float]

_BACKGROUND_WIDTHS = 2.5
_RIDGE_WIDTHS, _LEAST_RIDGE_PIXELS, _RIDGE_DIRECTIONS = 3.0, 4.4, 8


@jit
def stabilise(frame: Image, gain: float, floor: float) -> Image:
    """A square-root transform after which the noise has SD one at any brightness."""
    even = np.empty_like(frame)
    source, target = frame.ravel(), even.ravel()
    one, slope, least = np.float32(1), np.float32(gain), np.float32(floor)
    for i in range(source.size):
        value = source[i]
        target[i] = (value + value) / (one + np.sqrt(max(one + slope * value, least)))
    return even


@jit
def remove_spikes(frame: Image, even: Image) -> None:
    """In both images, replace pixels too sharp for any optics: hot or dead, or cosmic rays."""
    if _remove_spikes(frame, even):
        _remove_spikes(frame, even)  # One may have hidden another.


@helper
def _remove_spikes(frame: Image, even: Image) -> int:
    (height, width), count = even.shape, 0
    for y in range(height):
        inner = 2 <= y < height - 2
        suspect = not inner or _count_inner_spikes(even, y) > 0
        for x in range(width if suspect else 4):
            column = x if suspect or x < 2 else width - 4 + x
            if _is_spike(even, y, column):
                frame[y, column] = _median(_around(frame, y, column, 1))
                even[y, column] = _median(_around(even, y, column, 1))
                count += 1
    return count


@inlined
def _excess(value: float, near: float, far: float) -> np.float32:
    return abs(value - near) - np.float32(2) * abs(near - far) - np.float32(4)


@helper
def _count_inner_spikes(even: Image, y: int) -> int:
    """A quick look at a row, away from the borders."""
    row, quarter, found = even[y], np.float32(0.25), 0
    up, down, far_up, far_down = even[y - 1], even[y + 1], even[y - 2], even[y + 2]
    for x in range(row.size - 4):
        near = quarter * (row[x + 1] + row[x + 3] + up[x + 2] + down[x + 2])
        far = quarter * (row[x] + row[x + 4] + far_up[x + 2] + far_down[x + 2])
        found += _excess(row[x + 2], near, far) > 0
    return found


@inlined
def _is_spike(even: Image, y: int, x: int) -> bool:
    """Only an extreme can be one: the flank of a narrow spot is sharp too."""
    near = _around(even, y, x, 1)
    if min(near) < even[y, x] < max(near):
        return False
    return _excess(even[y, x], _mean(near), _mean(_around(even, y, x, 2))) > 0


@inlined
def _around(image: Image, y: int, x: int, step: int) -> _Four:
    """A neighbour that is outside gives way to its opposite."""
    height, width = image.shape
    up, down = y - step if y >= step else y + step, y + step if y + step < height else y - step
    left, right = x - step if x >= step else x + step, x + step if x + step < width else x - step
    return image[up, x], image[down, x], image[y, left], image[y, right]


@inlined
def _mean(four: _Four) -> float:
    return (four[0] + four[1] + four[2] + four[3]) / 4


@inlined
def _median(four: _Four) -> float:
    return 2 * _mean(four) - (min(four) + max(four)) / 2


@inlined
def _mirrored(index: int, size: int) -> int:
    if not 0 <= index < size:
        index %= 2 * size
    return index if index < size else 2 * size - 1 - index


@jit
def convolve(image: Image, taps: Image) -> Image:
    """Along both axes with a symmetric kernel, given from its centre outwards."""
    result = np.zeros_like(image)
    _convolve(image, taps, np.empty(image.shape[1] + 2 * taps.size, np.float32), result)
    return result


@helper
def _convolve(image: Image, taps: Image, padded: Image, result: Image) -> None:
    (height, width), reach = image.shape, taps.size
    row = padded[reach : reach + width]
    for y in range(height):
        for x in range(width):
            row[x] = 0
        for k in range(reach):
            above, below = image[_mirrored(y - k, height)], image[_mirrored(y + k, height)]
            _add_pair(row, above, below, taps[k] if k else taps[0] * np.float32(0.5))
        for k in range(1, reach):
            padded[reach - k] = row[_mirrored(-k, width)]
            padded[reach + width - 1 + k] = row[_mirrored(width - 1 + k, width)]
        for k in range(reach):
            left, right = padded[reach - k :], padded[reach + k :]
            _add_pair(result[y], left, right, taps[k] if k else taps[0] * np.float32(0.5))


@inlined
def _add_pair(target: Image, first: Image, second: Image, weight: float) -> None:
    for x in range(target.size):
        target[x] += weight * (first[x] + second[x])


def gaussian_taps(width: float) -> Image:
    taps = np.exp(-0.5 * (np.arange(math.ceil(2.4 * width) + 1) / width) ** 2)
    return (taps / (2 * taps.sum() - taps[0])).astype(np.float32)


class BandPass:
    """A Gaussian of the spots' width, less a wider one that follows the background."""

    def __init__(self, width: float) -> None:
        self.width = width
        narrow, wide = gaussian_taps(width), gaussian_taps(_BACKGROUND_WIDTHS * width)
        impulse = np.pad(np.ones((1, 1), np.float32), wide.size)
        kernel = convolve(impulse, narrow) - convolve(impulse, wide)
        norm = np.linalg.norm(kernel)
        self._narrow, self._wide = narrow / np.sqrt(norm), wide / np.sqrt(norm)
        self.skew_passed = float(((kernel / norm) ** 3).sum())
        """The score's skewness, where that of a pixel is one."""

    def score(self, even: Image) -> Image:
        """White noise of SD one keeps that SD."""
        score = convolve(even, self._narrow)
        score -= convolve(even, self._wide)
        return score


band_pass = lru_cache(maxsize=32)(BandPass)


@jit
def find_peaks(score: Image, width: float, threshold: float) -> NDArray[np.float64]:
    """Rows of x, y and height, from the top row of pixels down."""
    peaks = np.empty((score.size // 4 + 1, 3))
    return peaks[: _find_peaks(score, width, threshold, peaks)].copy()


@helper
def _find_peaks(score: Image, width: float, threshold: float, peaks: NDArray[np.float64]) -> int:
    (n_rows, n_columns), count = score.shape, 0
    for y in range(n_rows):
        row = score[y]
        for x in range(n_columns):
            if row[x] > threshold and count < len(peaks) and _is_maximum(score, y, x):
                height = row[x] / _mirror_noise(x, n_columns, width)
                height /= _mirror_noise(y, n_rows, width)
                prominence = row[x] - _ridge_height(score, y, x, width)
                if height > threshold and prominence > max(0.7 * threshold, 0.3 * height):
                    peaks[count, 0] = x + _vertex(score, y, x, 0, 1)
                    peaks[count, 1] = y + _vertex(score, y, x, 1, 0)
                    peaks[count, 2] = height
                    count += 1
    return count


@inlined
def nearest_pixel(image: Image, y: float, x: float) -> float:
    row = min(max(int(y + 0.5), 0), image.shape[0] - 1)
    return image[row, min(max(int(x + 0.5), 0), image.shape[1] - 1)]


@helper
def _is_maximum(score: Image, y: int, x: int) -> bool:
    """Of equal neighbours, the first counts."""
    for row in range(max(y - 1, 0), min(y + 2, score.shape[0])):
        for column in range(max(x - 1, 0), min(x + 2, score.shape[1])):
            other = score[row, column]
            if other > score[y, x] or (other == score[y, x] and 3 * (row - y) + column - x < 0):
                return False
    return True


@helper
def _mirror_noise(index: int, size: int, width: float) -> float:
    """Near a border the filter sees the same noise twice."""
    return math.sqrt(1 + math.exp(-(((min(index, size - 1 - index) + 0.5) / width) ** 2)))


@helper
def _ridge_height(score: Image, y: int, x: int, width: float) -> float:
    """How high the score stays on two opposite sides, as it does along the edge of a cell."""
    highest, reach = -np.inf, max(_RIDGE_WIDTHS * width + 0.5, _LEAST_RIDGE_PIXELS)
    for turn in range(_RIDGE_DIRECTIONS):
        angle = math.pi * turn / _RIDGE_DIRECTIONS
        dx, dy = reach * math.cos(angle), reach * math.sin(angle)
        sides = nearest_pixel(score, y + dy, x + dx), nearest_pixel(score, y - dy, x - dx)
        highest = max(highest, min(sides))
    return highest


@helper
def _vertex(score: Image, y: int, x: int, dy: int, dx: int) -> float:
    before, after = nearest_pixel(score, y - dy, x - dx), nearest_pixel(score, y + dy, x + dx)
    return 0.5 * (after - before) / max(2 * score[y, x] - before - after, 1e-9)
