"""The camera: localisation error, its axial ratio and the exposure, learned where not stated.

Each is chosen by the marginal likelihood of a sample of tracks under the default models, so it does
not depend on which models or priors the user then ranks.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from bard.calibration import marginal
from bard.calibration.sample import count_usable, draw
from bard.errors import BardError
from bard.evidence.statements import checked
from bard.likelihood.steps import Steps
from bard.priors import Fixed, InverseGammaVariance, Prior, is_number

Source = Literal["stated", "learned", "assumed", "free"]

_FEWEST_TRACKS, _FEWEST_STEPS = 8, 200
# In pieces of track and in steps. Exposure needs few; the error's median needs more.
_SEARCH_SAMPLE, _FINAL_SAMPLE = (256, 12_000), (1024, 40_000)
# How much likelier, in logs, the data must be to overturn a full-frame exposure and equal errors.
_FULL_FRAME_ODDS, _EQUAL_ERROR_ODDS = 1.5, 3.0
_AXIAL_RATIOS, _MOST_RATIOS = (1 / 8, 32), 16
_FLAT = 2.0  # A bracket whose ends are this close to its best score is within the noise.
# In the log of the axial ratio.
_FIRST_STRIDE, _SECOND_STRIDE, _TRUSTED_BRACKET, _RATIO_TOLERANCE = 0.8, 0.3, 0.5, 0.02


class StatedError(NamedTuple):
    """What the user says of the localisation error."""

    sigma: Prior | None = None
    axial_ratio: float | None = None
    learn: bool = True

    @classmethod
    def of(cls, statement: Any, dim: int) -> "StatedError":
        if statement is None or (isinstance(statement, str) and statement == "free"):
            return cls(learn=statement is None)
        if not isinstance(statement, tuple | list | np.ndarray):
            return cls(checked("localization_error", statement), learn=False)
        if dim != 3 or len(statement) != 2 or not all(is_number(v) and v > 0 for v in statement):
            raise BardError(
                "localization_error takes one value, or for 3-D tracks two positive ones: "
                "lateral and axial"
            )
        return cls(Fixed(float(statement[0])), statement[1] / statement[0], learn=False)


@dataclass(frozen=True)
class Camera:
    """The values used for one file, and where each came from."""

    exposure: float
    """In the tracks' time unit."""
    exposure_source: Source
    sigma: Prior | None
    """The prior of each track's lateral error; None where it is left free."""
    sigma_source: Source
    axial_ratio: float = 1.0
    """The error along z over the lateral one."""
    axial_source: Source = "assumed"

    @classmethod
    def unlearned(cls, exposure: float | None, frame: float, error: StatedError) -> "Camera":
        return cls(
            frame if exposure is None else exposure,
            "assumed" if exposure is None else "stated",
            error.sigma,
            "stated" if error.sigma else "free",
            error.axial_ratio or 1.0,
            "stated" if error.axial_ratio else "assumed",
        )

    @property
    def localization_error(self) -> float | None:
        """The median of `sigma`."""
        if isinstance(self.sigma, Fixed):
            return self.sigma.value
        return self.sigma.typical if self.sigma else None

    @property
    def learned_sigma(self) -> InverseGammaVariance | None:
        learned = self.sigma_source == "learned"
        return self.sigma if learned and isinstance(self.sigma, InverseGammaVariance) else None

    def seen(self, steps: Steps) -> Steps:
        return steps.with_camera(self.exposure / steps.frame_interval, self.axial_ratio)


@dataclass(frozen=True)
class Calibration:
    """What some files say of their camera, in terms that hold for each of them."""

    error: StatedError
    share: float
    """Of the longest possible exposure."""
    told_apart: bool
    """Whether the data preferred that share to another."""
    found: Mapping[str, Any]
    """The fields of `Camera` that were learned."""

    def camera(self, steps: Steps) -> Camera:
        [recording] = steps.tracks.recordings
        exposure = self.share * steps.shortest_step * recording.frame_interval
        camera = replace(Camera.unlearned(recording.exposure, exposure, self.error), **self.found)
        learned = self.told_apart and recording.exposure is None
        return replace(camera, exposure_source="learned") if learned else camera


def calibrate(
    files: Iterable[Steps], error: StatedError, workers: int, n_usable: int | None = None
) -> Calibration:
    """One camera for all the files. Given the sum of `count_usable`, it holds one at a time."""
    if n_usable is None:
        files = list(files)
        n_usable = sum(map(count_usable, files))
    samples, final = [], []
    for steps in files:
        drawn = draw(steps, n_usable, *_SEARCH_SAMPLE)
        samples += drawn
        wants_more = error.learn and not (drawn and drawn[0].is_complete)
        final += draw(steps, n_usable, *_FINAL_SAMPLE) if wants_more else drawn
    n_steps = sum(sample.steps.n_steps[sample.members].sum() for sample in samples)
    learn = error.learn and n_usable >= _FEWEST_TRACKS and n_steps >= _FEWEST_STEPS

    with_learned_error = cache(partial(marginal.with_learned_error, samples))

    @cache
    def score(share: float, ratio: float) -> float:
        if learn:
            return with_learned_error(share, ratio)[1]
        if error.sigma:
            return marginal.with_stated_error(samples, share, ratio, error.sigma, workers)
        return marginal.with_free_error(samples, share, ratio)

    share, ratio, told_apart = 1.0, error.axial_ratio or 1.0, False
    find_ratio = bool(samples) and samples[0].steps.tracks.dim == 3 and not error.axial_ratio
    if find_ratio:
        ratio = _best_ratio(partial(score, 1.0), 1.0, _FIRST_STRIDE)
    if any(sample.steps.tracks.recordings[0].exposure is None for sample in samples):
        share, told_apart = _best_exposure(lambda share: score(share, ratio))
    if find_ratio and share != 1:
        ratio = _best_ratio(partial(score, share), ratio, _SECOND_STRIDE)

    found: dict[str, Any] = {}
    if learn:
        if not all(sample.is_complete for sample in samples):
            sigma, _ = marginal.with_learned_error(final, share, ratio)
        else:
            sigma, _ = with_learned_error(share, ratio)
        found |= {"sigma": sigma, "sigma_source": "learned"}
    if find_ratio and ratio != 1:
        found |= {"axial_ratio": ratio, "axial_source": "learned"}
    return Calibration(error, share, told_apart, found)


def _best_exposure(score: Callable[[float], float]) -> tuple[float, bool]:
    """The likeliest share of the frame, to a quarter, and whether the data had a preference."""
    scores = {share: score(share) for share in (0.0, 0.5, 1.0)}

    def with_odds(share: float) -> float:
        return scores[share] + _FULL_FRAME_ODDS * (share == 1)

    near, far = (0.0, 1.0) if scores[0.0] > scores[1.0] else (1.0, 0.0)
    # The quarter is tried unless a parabola through the three leaves it clearly behind.
    expected = (3 * scores[near] + 6 * scores[0.5] - scores[far]) / 8
    doubt = 0.5 + abs(expected - (scores[near] + scores[0.5]) / 2)
    if expected + doubt > max(map(with_odds, scores)):
        scores[(near + 0.5) / 2] = score((near + 0.5) / 2)
    best = max(scores, key=with_odds)
    return best, scores[best] - min(scores.values()) > _FULL_FRAME_ODDS


def _best_ratio(score: Callable[[float], float], start: float, stride: float) -> float:
    """Stride uphill in the log of the ratio to bracket the peak, then close in by parabolas."""
    low, high = np.log(_AXIAL_RATIOS)
    ratios = {math.log(start): start}

    def at(x: float) -> float:
        return score(ratios.setdefault(x, math.exp(x)))

    best = math.log(start)
    for _ in range(_MOST_RATIOS):
        below = max((x for x in ratios if x < best), default=None)
        above = min((x for x in ratios if x > best), default=None)
        if above is None and best < high:
            trial = min(best + stride, high)
        elif below is None and best > low:
            trial = max(best - stride, low)
        elif below is None or above is None:
            break
        else:
            left, right = best - below, above - best
            rise, fall = (at(best) - at(below)) / left, (at(best) - at(above)) / right
            shift = (rise * right - fall * left) / (2 * (rise + fall) + 1e-300)
            if max(rise * left, fall * right) < _FLAT:
                break
            if abs(shift) < _RATIO_TOLERANCE:
                if max(left, right) < _TRUSTED_BRACKET or min(left, right) < _TRUSTED_BRACKET / 4:
                    break
                shift = math.copysign(_TRUSTED_BRACKET / 5, shift)
            trial = best + shift
        best = max(best, trial, key=at)
    return ratios[best] if at(best) > score(1.0) + _EQUAL_ERROR_ODDS else 1.0
