"""How likely a sample of tracks is under a camera, whatever their motion."""

from dataclasses import replace

import numpy as np

from bard.calibration import error_distribution
from bard.calibration.error_likelihood import CELLS, error_likelihoods
from bard.calibration.nodes import SUBDIFFUSIVE, SUPERDIFFUSIVE
from bard.calibration.sample import Sample
from bard.evidence.fit import Request, fit
from bard.evidence.plan import Plan
from bard.evidence.statements import Stated
from bard.models import ANOMALOUS, DEFAULT_MODELS
from bard.priors import InverseGammaVariance, Prior, Uniform
from bard.tracks import Floats

KINDS = [
    *(Stated(model) for model in DEFAULT_MODELS if model != ANOMALOUS),
    Stated(ANOMALOUS, {"alpha": Uniform(*SUBDIFFUSIVE)}),
    Stated(ANOMALOUS, {"alpha": Uniform(*SUPERDIFFUSIVE)}),
]


def with_stated_error(
    samples: list[Sample], share: float, axial_ratio: float, sigma: Prior, workers: int
) -> float:
    """The log marginal likelihood. A stated error can be too sharp for fixed nodes."""
    plans = [Plan(replace(kind, priors={**kind.priors, "sigma": sigma})) for kind in KINDS]
    request = Request((), one_grid=True)
    fits = [
        fit(s.seen_with(share, axial_ratio), s.members, plans, request, workers) for s in samples
    ]
    logs = np.hstack([[kind.log_evidence for kind in each] for each in fits]).T
    logs[~np.isfinite(logs.max(axis=1))] = 0.0  # A piece that no kind explains teaches nothing.
    peaks = logs.max(axis=1, keepdims=True)
    return float(peaks.sum()) + error_distribution.mixture_log_likelihood(np.exp(logs - peaks))


def with_free_error(samples: list[Sample], share: float, axial_ratio: float) -> float:
    """The log marginal likelihood, where each track has an error of its own."""
    log_scale, evidences, _ = _likelihoods(samples, share, axial_ratio, _log_variances(samples))
    return log_scale + error_distribution.mixture_log_likelihood(evidences)


def with_learned_error(
    samples: list[Sample], share: float, axial_ratio: float
) -> tuple[InverseGammaVariance, float]:
    """The error's distribution over tracks, and the log marginal likelihood."""
    log_variances = _log_variances(samples)
    log_scale, _, likelihoods = _likelihoods(samples, share, axial_ratio, log_variances)
    prior, log_marginal = error_distribution.learn(likelihoods, log_variances)
    return prior, log_scale + log_marginal


def _log_variances(samples: list[Sample]) -> Floats:
    squares = np.sort(np.concatenate([s.steps.mean_squared_steps[s.members] for s in samples]))
    outliers = len(squares) // 50
    low, high = np.log(squares[[outliers, -1 - outliers]])
    return low - 13 + (np.arange(CELLS) + 0.5) * (high - low + 14) / CELLS


def _likelihoods(
    samples: list[Sample], share: float, axial_ratio: float, log_variances: Floats
) -> tuple[float, Floats, Floats]:
    each = [
        error_likelihoods(s.seen_with(share, axial_ratio), s.members, log_variances)
        for s in samples
    ]
    log_scales, evidences, likelihoods = (
        map(np.concatenate, zip(*each, strict=True)) if len(each) > 1 else each[0]
    )
    failed = ~np.isfinite(log_scales + evidences.sum(axis=1))
    log_scales[failed], evidences[failed], likelihoods[failed] = (
        0.0,
        1.0,
        1.0,
    )  # They teach nothing.
    return float(log_scales.sum()), evidences, likelihoods
