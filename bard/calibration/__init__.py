"""The camera: localisation error, its axial ratio and the exposure, learned where not stated.

Each is chosen by the marginal likelihood of a sample of tracks under the default models, so it does
not depend on which models or priors the user then ranks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from bard.calibration import error_distribution
from bard.calibration.sample import MOST_PIECES, pieces
from bard.errors import BardError
from bard.evidence.fit import Fit, Request, fit
from bard.evidence.marginals import cumulative
from bard.evidence.plan import Plan
from bard.evidence.statements import Stated, checked
from bard.likelihood.steps import OK, Steps
from bard.models import DEFAULT_MODELS
from bard.priors import Fixed, InverseGammaVariance, Prior, is_number
from bard.tracks import Floats, Integers

Source = Literal["stated", "learned", "assumed", "free"]

_FEWEST_TRACKS, _FEWEST_STEPS = 8, 200
_CELLS = 72
# How much likelier, in logs, the data must be to overturn a full-frame exposure and equal errors.
_FULL_FRAME_ODDS, _EQUAL_ERROR_ODDS = 1.5, 3.0
_AXIAL_RATIOS = (1 / 8, 32)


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


class _Sample(NamedTuple):
    steps: Steps
    members: Integers
    longest_exposure: float
    """In frames."""

    def exposure(self, share: float) -> float:
        stated = self.steps.tracks.recordings[0].exposure is not None
        return self.steps.exposure if stated else share * self.longest_exposure


def calibrate(files: Sequence[Steps], error: StatedError, workers: int) -> list[Camera]:
    """One camera learned from all the given files, in the terms of each."""
    n_ranked = [int((steps.status == OK).sum()) for steps in files]
    samples = [
        _Sample(*pieces(steps, -(-MOST_PIECES * count // sum(n_ranked))), steps.shortest_step)
        for steps, count in zip(files, n_ranked, strict=True)
        if count
    ]
    samples = [sample for sample in samples if len(sample.members)]
    n_steps = sum(sample.steps.n_steps[sample.members].sum() for sample in samples)
    learn = error.learn and sum(n_ranked) >= _FEWEST_TRACKS and n_steps >= _FEWEST_STEPS

    @cache
    def outcome(share: float, ratio: float) -> tuple[InverseGammaVariance | None, float]:
        return _outcome(samples, share, ratio, error.sigma, learn, workers)

    share, ratio, told_apart = 1.0, error.axial_ratio or 1.0, False
    find_ratio = bool(samples) and files[0].tracks.dim == 3 and not error.axial_ratio
    if find_ratio:
        ratio = _best_ratio(lambda ratio: outcome(1.0, ratio)[1])
    if any(sample.steps.tracks.recordings[0].exposure is None for sample in samples):
        share, told_apart = _best_exposure(lambda share: outcome(share, ratio)[1])
    if find_ratio and share != 1:
        ratio = _best_ratio(lambda ratio: outcome(share, ratio)[1])

    found: dict[str, Any] = {}
    if learn:
        found |= {"sigma": outcome(share, ratio)[0], "sigma_source": "learned"}
    if find_ratio and ratio != 1:
        found |= {"axial_ratio": ratio, "axial_source": "learned"}
    cameras = []
    for steps in files:
        [recording] = steps.tracks.recordings
        exposure = share * steps.shortest_step * recording.frame_interval
        camera = replace(Camera.unlearned(recording.exposure, exposure, error), **found)
        learned = told_apart and recording.exposure is None
        cameras.append(replace(camera, exposure_source="learned") if learned else camera)
    return cameras


def _best_exposure(score: Callable[[float], float]) -> tuple[float, bool]:
    """The likeliest share of the frame, to a quarter, and whether the data had a preference."""
    scores = {share: score(share) for share in (0.0, 0.5, 1.0)}
    parabola = np.polyfit(list(scores), list(scores.values()), 2)
    quarter = max((0.0, 0.25, 0.5, 0.75, 1.0), key=lambda share: np.polyval(parabola, share))
    scores[quarter] = score(quarter)
    best = max(scores, key=lambda share: scores[share] + _FULL_FRAME_ODDS * (share == 1))
    return best, scores[best] - min(scores.values()) > _FULL_FRAME_ODDS


def _best_ratio(score: Callable[[float], float]) -> float:
    from scipy.optimize import minimize_scalar  # Slow to import, and only 3-D tracks need it.

    best = minimize_scalar(
        lambda x: -score(float(np.exp(x))),
        bounds=tuple(np.log(_AXIAL_RATIOS)),
        method="bounded",
        options={"xatol": 0.03},
    )
    return float(np.exp(best.x)) if -best.fun > score(1.0) + _EQUAL_ERROR_ODDS else 1.0


def _outcome(
    samples: list[_Sample],
    share: float,
    ratio: float,
    sigma: Prior | None,
    learn: bool,
    workers: int,
) -> tuple[InverseGammaVariance | None, float]:
    """The error's distribution, if that is to be learned, and the log marginal likelihood."""
    plans = [Plan(Stated(model, {"sigma": sigma} if sigma else {})) for model in DEFAULT_MODELS]
    request = Request(("sigma",) if learn else (), keep_marginals=learn, one_grid=True)
    fits = [
        fit(
            each.steps.with_camera(each.exposure(share), ratio),
            each.members,
            plans,
            request,
            workers,
        )
        for each in samples
    ]
    log_evidences = np.hstack([[model.log_evidence for model in each] for each in fits]).T
    # A piece that the arithmetic fails on teaches nothing.
    sound = np.isfinite(log_evidences.max(axis=1))
    peaks = log_evidences[sound].max(axis=1)
    evidences = np.exp(log_evidences[sound] - peaks[:, None])
    if not learn:
        shares = error_distribution.model_shares(evidences)
        return None, peaks.sum() + np.log((evidences * shares).sum(axis=1)).sum()

    log_steps = np.log(np.concatenate([s.steps.mean_squared_steps[s.members] for s in samples]))
    low, high = np.quantile(log_steps, [0.02, 0.98])
    edges = np.linspace(low - 13, high + 1, _CELLS + 1)
    masses = np.concatenate([_cell_masses(each, edges) for each in fits])[sound]
    likelihoods = evidences[:, :, None] * masses + 1e-12
    prior, log_marginal = error_distribution.learn(likelihoods, (edges[1:] + edges[:-1]) / 2)
    return prior, peaks.sum() + log_marginal


def _cell_masses(fits: list[Fit], log_variances: Floats) -> Floats:
    """Per track and model, the posterior of sigma under its flat prior, which is its likelihood."""
    below = [cumulative(each.marginals[:, 0].copy(), log_variances / 2) for each in fits]
    return np.diff(np.stack(below, axis=1), axis=2).clip(min=0)
