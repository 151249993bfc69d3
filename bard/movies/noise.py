"""The camera's noise, learned from the movie: a variance that is linear in the brightness."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bard.compiled import jit
from bard.movies.peaks import Image, convolve, gaussian_taps, stabilise
from bard.tracks import Floats

# A fourth difference along both axes, to which spots and background are all but invisible.
_ROUGHNESS = (np.array([6, -4, 1]) / np.sqrt(70)).astype(np.float32)
_N_BINS = 401
_OUTLIER = 30.0
"""In variances."""


@dataclass(frozen=True)
class Noise:
    level: float
    """The typical background, in counts."""
    unit: float
    """The noise's SD there, in counts; negative where spots are dark."""
    gain: float = 0.0
    floor: float = 1.0
    """A standardised pixel of value v has the variance max(1 + gain v, floor)."""
    least_sd: float = 0.0
    """In counts: that of rounding them."""
    padded: bool = False
    """Whether a count of zero means no data, as at the edges of an aligned movie."""

    def standardise(self, counts: NDArray[Any]) -> Image:
        """The background near 0, its noise 1, and spots positive."""
        frame = np.subtract(counts, self.level, dtype=np.result_type(counts, np.float32))
        frame /= self.unit
        if counts.dtype.kind == "f":
            frame[~(np.abs(frame) < 1e12)] = 0  # masked pixels
        if self.padded:
            frame[counts == 0] = 0
        return np.ascontiguousarray(frame, dtype=np.float32)

    def stabilise(self, frame: Image) -> Image:
        return stabilise(frame, self.gain, self.floor)

    def sd_at(self, level: float) -> float:
        """In counts."""
        variance = 1 + self.gain * (level - self.level) / self.unit
        return abs(self.unit) * max(variance, self.floor) ** 0.5

    def inverted(self) -> Self:
        return replace(self, unit=-self.unit, gain=-self.gain)

    def scaled(self, factor: float) -> Self:
        """With that many times the SD at every brightness."""
        return replace(self, unit=self.unit * factor, gain=self.gain * factor)


def rough_noise(frames: Sequence[NDArray[Any]]) -> Noise | None:
    """A constant variance to start from; None if the frames are blank."""
    for stride in (max(sum(frame.size for frame in frames) // 50_000, 1), 1):
        rows = np.concatenate([frame[::stride] for frame in frames]).astype(np.float64)
        rows[~np.isfinite(rows)] = np.nan
        steps = np.abs(np.diff(rows))
        if (changes := steps > 0).any():
            level = np.median(rows[:, 1:][changes])
            sd = np.median(steps[changes])
            rounding = float(steps[changes].min()) / 12**0.5
            dim = np.count_nonzero((rows != 0) & (rows < level / 2))
            padded = level > 6 * sd and np.count_nonzero(rows == 0) > 5 * dim
            return Noise(float(level), float(sd), least_sd=rounding, padded=bool(padded))
    return None


def without_spots(frame: Image, light: Image, saturation: float) -> Image:
    return np.where(frame < saturation, frame - light, np.float32(0))


def brightness_bins(noise: Noise, frame: Image, light: Image, saturation: float) -> Floats:
    """Per bin of brightness: the number of pixels, and their sums of brightness and variance.

    `light` is what the fitted spots contribute to the standardised frame.
    """
    rest = without_spots(frame, light, saturation)
    level = convolve(rest, gaussian_taps(2.0)) + convolve(light, _ROUGHNESS**2)
    usable = frame != convolve(frame, np.array([0, 0.5], np.float32))  # not padding
    usable |= np.abs(level - frame) > 1e-4 * (1 + np.abs(frame))
    if frame.max() >= saturation:
        usable &= convolve((frame >= saturation).astype(np.float32), _ROUGHNESS**2) == 0
    return _binned(level, convolve(rest, _ROUGHNESS), usable, noise.gain, noise.floor)


@jit
def _binned(
    level: Image, roughness: Image, usable: NDArray[np.bool_], gain: float, floor: float
) -> Floats:
    """Bins are wider than the error of `level`, which would otherwise flatten the slope."""
    sums, middle = np.zeros((3, _N_BINS)), _N_BINS // 2
    for y in range(2, level.shape[0] - 2):
        for x in range(2, level.shape[1] - 2):
            if usable[y, x]:
                value = level[y, x]
                rank = min(int(2 * np.sqrt(1 + abs(value)) - 1.5), middle)
                place = middle + rank if value > 0 else middle - rank
                expected = max(1 + gain * value, floor)
                sums[0, place] += 1
                sums[1, place] += value
                sums[2, place] += min(roughness[y, x] ** 2, _OUTLIER * expected)
    return sums


def refit(noise: Noise, bins: Floats) -> Noise:
    """The line through the bins' variances, by a regression that discounts stray bins."""
    count, level, variance = bins[:, bins[0] >= 3]
    if not len(count):
        return noise
    level, variance = level / count, variance / count
    # Without any noise, as in a drawn movie, the model's own error takes its place.
    least_sd = max(noise.least_sd / abs(noise.unit), 1e-4 * np.abs(level).max(), 0.01)
    variance = np.maximum(variance, least_sd**2)
    anchor = np.argmax(count)
    floor = 0.5 * variance[count >= min(200, count[anchor])].min()
    design = np.column_stack([np.ones_like(level), level - level[anchor]])
    expected = np.maximum(variance, floor)
    for _ in range(8):
        # Neighbouring pixels share noise, and no camera is linear to better than a few percent.
        error = expected * np.sqrt(8 / count + 0.02**2)
        error *= np.hypot(1, (variance - expected) / (3 * error))
        line = np.linalg.lstsq(design / error[:, None], variance / error)[0]
        expected = np.maximum(design @ line, floor)
    sd = float(np.sqrt(expected[anchor]))
    return Noise(
        noise.level + noise.unit * float(level[anchor]),
        noise.unit * sd,
        float(line[1]) / sd,
        float(floor) / sd**2,
        noise.least_sd,
        noise.padded,
    )
