"""How D and the localisation error are distributed over a population's tracks.

Both follow from one vector of coefficients with a standard normal prior. The log density of ln D is
a Gaussian process, with a part that all models share and a part of each model's own. The error is
log-normal around each file's calibrated value, and the exposure may shift from its calibrated
value, unless the user stated them.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from bard.calibration import Camera
from bard.ensemble.blocks import ERROR_CELLS
from bard.ensemble.census import Scales, steps_of
from bard.ensemble.kinds import LATTICE_STEP, Kinds
from bard.priors import Fixed
from bard.result import AnalysedFile
from bard.tracks import Floats

# The SD and the correlation length, in ln D, of each term of the log density.
_SHARED_TERMS, _OWN_TERMS = ((3.0, 2.0), (2.0, 0.5)), ((1.5, 1.2),)
_FINER, _SMALLEST_VARIANCE = 3, 0.3
# In ln sigma^2: the priors' SDs for all files' shift and for one file's, and the widths.
_SHIFT_SD, _FILE_SD = 1.2, 0.3
_NARROWEST, _TYPICAL_WIDTH, _LOG_WIDTH_SD = 0.2, 0.5, 0.6
_FAINTEST = 1e-3
_EXPOSURE_SD, _EXPOSURE_STEPS = 0.35, 4  # Over the range from no exposure to the longest.
_ROUNDING = 1e-3
MOST_FILES = 48
"""With more files than this, none has a shift of its own."""


class CameraPrior(NamedTuple):
    """What one file's calibration, or the user, says of its camera."""

    exposure: float
    """In frames."""
    longest_exposure: float | None
    """None where the exposure is stated."""
    log_variances: Floats
    stated: Floats | None
    """The weight of each error, where the user stated it."""
    centre: float
    uncertainty: float

    @classmethod
    def of(cls, file: AnalysedFile, kinds: Kinds) -> "CameraPrior":
        camera, steps = file.camera, steps_of(file)
        longest = None if camera.exposure_source == "stated" else steps.sampling.shortest
        return cls(steps.exposure, longest, *_error_prior(camera, kinds.scales))


def _error_prior(camera: Camera, scales: Scales) -> tuple[Floats, Floats | None, float, float]:
    cells = LATTICE_STEP * (np.arange(ERROR_CELLS) - ERROR_CELLS // 2)
    if camera.sigma and camera.sigma_source == "stated":
        centre = math.log(max(camera.sigma.typical**2, math.exp(scales.log_steps[0] - 12.0)))
        weights = (cells == 0).astype(float)
        if not isinstance(camera.sigma, Fixed):
            edges = np.exp(0.5 * (centre + cells[1:] - LATTICE_STEP / 2))
            weights = np.diff([0, *map(camera.sigma.cdf, edges), 1])
        return centre + cells, _trimmed(weights), centre, 0.0
    centre, uncertainty = scales.log_variance, _FILE_SD
    if learned := camera.learned_sigma:
        centre = 2 * math.log(learned.typical)
        excess = special.polygamma(1, learned.shape) - special.polygamma(1, 3.0)
        uncertainty = math.sqrt(_FILE_SD**2 + min(max(excess, 0.0), 1.0))
    # An error that calibration could not see may still matter to thousands of tracks.
    centre = max(centre, scales.log_faintest)
    # Files whose lattices line up share their interpolation.
    whole_steps = round((centre - scales.log_variance) / LATTICE_STEP)
    return scales.log_variance + LATTICE_STEP * whole_steps + cells, None, centre, uncertainty


def _trimmed(weights: Floats) -> Floats:
    weights = np.where(weights > _FAINTEST * weights.max(), weights, 0.0)
    return weights / weights.sum()


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The coefficients are D's, the error's shift and width, the exposure's, then each file's."""

    kinds: Kinds
    files: Sequence[str]
    exposure_limits: tuple[float, float] | None = None
    """Of its coefficient, beyond which no file's exposure changes. None holds it as calibrated."""

    @cached_property
    def _fine_cells(self) -> Floats:
        """Where the density is defined, in cells of the lattice."""
        return np.arange((len(self.kinds.log_diffusions) - 1) * _FINER + 1) / _FINER

    @cached_property
    def _spreading(self) -> Floats:
        """From those onto the lattice, by a spline whose width is the same everywhere. Otherwise
        tracks that share one D would favour whatever shape puts it on a cell."""
        cells = np.arange(len(self.kinds.log_diffusions))
        apart = np.abs(np.subtract.outer(cells, self._fine_cells))
        return np.where(apart < 0.5, 0.75 - apart**2, 0.5 * (1.5 - apart).clip(min=0) ** 2)

    @cached_property
    def _terms(self) -> Floats:
        """Per model, fine cell and coefficient: the change of the log density."""
        places, models = LATTICE_STEP * self._fine_cells, self.kinds.models
        moves = np.array([model.msd is not None or model.drift for model in models], dtype=float)
        shared, own = (_modes(places, terms) for terms in (_SHARED_TERMS, _OWN_TERMS))
        alone = np.eye(len(models))[:, np.flatnonzero(moves) if moves.sum() > 1 else []]
        terms = np.hstack([np.kron(moves[:, None], shared), np.kron(alone, own)])
        return terms.reshape(len(models), len(places), -1)

    @property
    def n_diffusion(self) -> int:
        return self._terms.shape[2]

    @property
    def exposure_index(self) -> int:
        return self.n_diffusion + 2

    def limit_reached(self, coefficients: Floats) -> int:
        """-1 or 1 at the exposure's lower or upper limit; 0 elsewhere, or if it is held."""
        low, high = self.exposure_limits or (0.0, 0.0)
        now = coefficients[self.exposure_index]
        return int(now > high - _ROUNDING) - int(now < low + _ROUNDING)

    def learning_exposure(self, priors: Iterable[CameraPrior]) -> Self:
        shares = [each.exposure / each.longest_exposure for each in priors if each.longest_exposure]
        if not shares:
            return self
        limits = -max(shares) / _EXPOSURE_SD, (1 - min(shares)) / _EXPOSURE_SD
        return replace(self, exposure_limits=limits)

    @cached_property
    def own_shifts(self) -> dict[str, int]:
        files = self.files if 1 < len(self.files) <= MOST_FILES else []
        return {name: self.n_diffusion + 3 + index for index, name in enumerate(files)}

    def __len__(self) -> int:
        return self.n_diffusion + 3 + len(self.own_shifts)

    def diffusion(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Per model and D: its probability, and the slopes of its log but for a constant."""
        fine = special.softmax(self._terms @ coefficients[: self.n_diffusion], axis=1) + 1e-100
        masses = fine @ self._spreading.T
        slopes = self._spreading @ (fine[:, :, None] * self._terms) / masses[:, :, None]
        return masses / masses.sum(axis=1, keepdims=True), slopes

    def error(self, coefficients: Floats, file: str, prior: CameraPrior) -> tuple[Floats, Floats]:
        """The probability of each error in a file, and the slope of its log in each coefficient."""
        slopes = np.zeros((ERROR_CELLS, len(self)))
        if prior.stated is not None:
            return prior.stated, slopes
        shifts = np.zeros(len(self))
        shifts[self.n_diffusion] = _SHIFT_SD
        if file in self.own_shifts:
            shifts[self.own_shifts[file]] = prior.uncertainty
        excess = _TYPICAL_WIDTH * math.exp(_LOG_WIDTH_SD * coefficients[self.n_diffusion + 1])
        width = math.hypot(_NARROWEST, excess)
        distance = (prior.log_variances - prior.centre - shifts @ coefficients) / width
        weights = _trimmed(special.softmax(-0.5 * distance**2))
        slopes += np.outer(distance / width, shifts)
        slopes[:, self.n_diffusion + 1] = distance**2 * (excess / width) ** 2 * _LOG_WIDTH_SD
        return weights, slopes - weights @ slopes

    def exposures(
        self, coefficients: Floats, prior: CameraPrior
    ) -> tuple[list[float], float, Floats]:
        """One exposure; or the two tabulated around it, the second's share and its slopes."""
        slopes = np.zeros(len(self))
        if prior.longest_exposure is None or not self.exposure_limits:
            return [prior.exposure], 0.0, slopes
        step = prior.longest_exposure / _EXPOSURE_STEPS
        slopes[self.exposure_index] = _EXPOSURE_SD * _EXPOSURE_STEPS
        place = round(prior.exposure / step, 4) + float(slopes @ coefficients)
        if not -_ROUNDING <= place <= _EXPOSURE_STEPS + _ROUNDING:
            return [prior.longest_exposure * (place > 0)], 0.0, slopes
        place = min(max(place, 0.0), _EXPOSURE_STEPS)
        lower = min(math.floor(place), _EXPOSURE_STEPS - 1)
        return [lower * step, (lower + 1) * step], place - lower, slopes


def _modes(places: Floats, terms: Sequence[tuple[float, float]]) -> Floats:
    """The principal components of a Gaussian process, without its constant."""
    apart = np.subtract.outer(places, places)
    covariance = sum(sd**2 * np.exp(-0.5 * (apart / length) ** 2) for sd, length in terms)
    centring = np.eye(len(places)) - 1 / len(places)
    variances, directions = np.linalg.eigh(centring @ covariance @ centring)
    kept = variances > _SMALLEST_VARIANCE
    return directions[:, kept] * np.sqrt(variances[kept])
