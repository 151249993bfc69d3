"""Finding the spots of a frame, with settings learned from a sample of the movie."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bard.movies.fitting import fit_spots
from bard.movies.noise import Noise, brightness_bins, refit, rough_noise, without_spots
from bard.movies.options import WIDTHS, MovieOptions
from bard.movies.peaks import Image, band_pass, convolve, find_peaks, gaussian_taps, remove_spikes
from bard.movies.scoring import ELONGATION, FLUX, FLUX_ERR, WIDENING, Optics
from bard.movies.size_vote import (
    WIDEST_MOLECULE,
    commonest_spots,
    molecule_width,
    robust_sd,
    scale_votes,
)
from bard.tracks import Floats

THRESHOLD = 5.0
"""Gaussian noise passes it about once in two million pixels."""
_MOST_ROUNDS = 8
_SAMPLE_PIXELS, _ENOUGH_SPOTS = 500_000, 300

Counts = NDArray[Any]
Mapper = Callable[..., Any]


@dataclass(frozen=True)
class Detector:
    noise: Noise
    width: float
    threshold: float = THRESHOLD
    saturation: float = np.inf
    """The count at which the camera clips."""
    pair_flux: float = np.inf
    """In counts."""
    pair_elongation: float = 0.0
    clutter: float = 1.0
    """How much more the background varies at the spots' scale than its noise explains."""

    def spots(self, counts: Counts) -> Floats:
        """A table with the columns of `scoring`, with fluxes in counts."""
        return self.examine(counts)[0]

    def examine(self, counts: Counts) -> tuple[Floats, Image, Image]:
        """The spots, the standardised frame, and the spots' light in it."""
        frame, even = _prepared(self.noise, counts)
        peaks = find_peaks(band_pass(self.width).score(even), self.width, self.threshold)
        spots, light = fit_spots(frame, peaks, self.optics)
        spots[:, [FLUX, FLUX_ERR]] *= abs(self.noise.unit)
        return spots, frame, light

    @property
    def optics(self) -> Optics:
        noise = self.noise
        ceiling = (self.saturation - noise.level) / noise.unit
        return Optics(
            self.width,
            noise.gain,
            noise.floor,
            ceiling * (1 - 1e-5) if ceiling > 0 else np.inf,
            self.pair_flux / abs(noise.unit),
            self.pair_elongation,
        )


def _prepared(noise: Noise, counts: Counts) -> tuple[Image, Image]:
    frame = noise.standardise(counts)
    even = noise.stabilise(frame)
    remove_spikes(frame, even)
    return frame, even


def learn_detector(
    frames_for: Callable[[int], Sequence[Counts]], options: MovieOptions, each: Mapper
) -> Detector | None:
    """None if the movie is blank.

    `frames_for` samples about so many pixels of it. `each` is `map`, or that of a thread pool.
    """
    sample = frames_for(_SAMPLE_PIXELS)
    if (first := _first_guess(sample, options, each)) is None:
        return None
    detector, narrow_width = first
    detector, n_spots = _settled(detector, sample, options, each)
    # A cell can outvote the molecules in it, but unlike a bead it is a poor match for a Gaussian.
    # Its curved background would widen their fits too, so the voted width stays.
    if narrow_width and detector.width > WIDEST_MOLECULE and detector.clutter > 2:
        options = replace(options, spot_width=narrow_width)
        detector, n_spots = _settled(replace(first[0], width=narrow_width), sample, options, each)
    if 0 < n_spots < _ENOUGH_SPOTS:
        larger = frames_for(_SAMPLE_PIXELS * min(_ENOUGH_SPOTS // n_spots + 1, 8))
        if len(larger) > len(sample):
            detector, _ = _settled(detector, larger, options, each)
    return detector


def _first_guess(
    sample: Sequence[Counts], options: MovieOptions, each: Mapper
) -> tuple[Detector, float | None] | None:
    """Also a width to fall back on, should the spots turn out to be whole cells."""
    noise = rough_noise(sample)
    if noise is None:
        return None
    for _ in range(4):
        bins = np.sum([*each(partial(_bins_of_raw, noise), sample)], axis=0)
        noise, before = refit(noise, bins), noise
        if _alike(noise, before, 0.25):
            break
    votes = np.sum([*each(lambda counts: scale_votes(_prepared(noise, counts)[1]), sample)], axis=0)
    width, dark = commonest_spots(votes, options.spot_width, options.dark_spots)
    threshold = float(options.threshold or THRESHOLD)
    first = Detector(
        noise.inverted() if dark else noise, width, threshold, _saturation(sample, dark)
    )
    return first, None if options.spot_width else molecule_width(votes, dark)


def _settled(
    detector: Detector, sample: Sequence[Counts], options: MovieOptions, each: Mapper
) -> tuple[Detector, int]:
    """Fit the sample, learn the width from its spots and the noise from the rest, and repeat."""
    for round_ in range(_MOST_ROUNDS):
        before = detector
        tables, bins, scores, pixels = zip(*each(partial(_survey, detector), sample), strict=True)
        detector = _with_noise(detector, bins, scores, pixels, options.threshold)
        detector = _with_spots(detector, np.concatenate(tables))
        width = options.spot_width or np.clip(detector.width, *WIDTHS)
        detector = replace(detector, width=float(width))
        if (
            round_
            and abs(width / before.width - 1) < 0.03
            and _alike(detector.noise, before.noise, 0.05)
        ):
            break
    return detector, sum(map(len, tables))


def _bins_of_raw(noise: Noise, counts: Counts) -> Floats:
    frame = noise.standardise(counts)
    return brightness_bins(noise, frame, np.zeros_like(frame), np.inf)


def _saturation(sample: Sequence[Counts], dark: bool) -> float:
    """The extreme count, if pixels pile up there."""
    extreme = np.fmin if dark else np.fmax
    limit = extreme.reduce([extreme.reduce(frame, axis=None) for frame in sample])
    piled = sum(np.count_nonzero(frame == limit) for frame in sample)
    return float(limit) if piled >= 8 and np.isfinite(limit) else np.inf


def _alike(first: Noise, second: Noise, tolerance: float) -> bool:
    return abs(abs(first.unit) / second.sd_at(first.level) - 1) < tolerance


def _with_noise(
    detector: Detector,
    bins: Sequence[Floats],
    scores: Sequence[Image],
    pixels: Sequence[Image],
    threshold: float | None,
) -> Detector:
    noise = refit(detector.noise, np.sum(bins, axis=0))
    scale = detector.noise.sd_at(noise.level) / abs(noise.unit)
    # Smoothing or compression put more noise at the spots' scale than single pixels show. A mottled
    # background adds still more, but stays from frame to frame and only raises the threshold.
    spread = max(scale * robust_sd(np.stack(scores)), 1.0)
    excess = float(np.clip(scale * robust_sd(np.diff(scores, axis=0)) / 2**0.5, 1.0, spread))
    clutter = spread / excess
    threshold = threshold or clutter * _threshold(np.concatenate(pixels), detector.width)
    return replace(
        detector, noise=noise.scaled(excess), threshold=float(threshold), clutter=clutter
    )


def _with_spots(detector: Detector, spots: Floats) -> Detector:
    if not len(spots):
        return detector
    strength = spots[:, FLUX] / spots[:, FLUX_ERR]
    typical = np.median(spots[strength >= np.median(strength) / 2], axis=0)
    growth = np.clip(1 + typical[WIDENING] / detector.width**2, 0.4, 2.5)
    # Blur and astigmatism also elongate a spot, but only a second particle adds light.
    return replace(
        detector,
        width=detector.width * float(growth) ** 0.5,
        pair_flux=1.35 * float(typical[FLUX]),
        pair_elongation=2.5 * float(typical[ELONGATION]),
    )


def _survey(detector: Detector, counts: Counts) -> tuple[Floats, Floats, Image, Image]:
    """The spots and, of what they leave: variances, and samples of the score and of pixels."""
    noise, saturation = detector.noise, detector.optics.saturation
    spots, frame, light = detector.examine(counts)
    background = convolve(without_spots(frame, light, saturation), gaussian_taps(2.0))
    rest = noise.stabilise(frame) - noise.stabilise(np.minimum(background + light, saturation))
    score = band_pass(detector.width).score(rest + noise.stabilise(background))[::3, ::3]
    pixels = rest[::2, ::2][light[::2, ::2] < 0.3]
    return spots, brightness_bins(noise, frame, light, saturation), score, pixels


def _threshold(pixels: Image, width: float) -> float:
    """Raised, as by Cornish and Fisher, for the long tail of few photons or an EMCCD."""
    variance = np.var(pixels) if pixels.size else 0.0
    if not variance > 0:
        return THRESHOLD
    pixels = pixels - pixels.mean()
    skew = np.mean(pixels * pixels * pixels) / variance**1.5 * band_pass(width).skew_passed
    return THRESHOLD + float(np.clip(skew, 0, 1)) * (THRESHOLD**2 - 1) / 6
