"""How likely a sample of tracks is under a camera, whatever their motion."""

from dataclasses import replace

import numpy as np

from bard.calibration import error_distribution
from bard.calibration.sample import Sample
from bard.evidence.fit import Fit, Request, fit
from bard.evidence.marginals import cumulative
from bard.evidence.plan import Plan
from bard.evidence.statements import Stated
from bard.models import ANOMALOUS, DEFAULT_MODELS
from bard.priors import InverseGammaVariance, Prior, Uniform
from bard.tracks import Floats

# Error mimics subdiffusion, so how common that is must be learned apart from superdiffusion.
_KINDS = [
    *(Stated(model) for model in DEFAULT_MODELS if model != ANOMALOUS),
    Stated(ANOMALOUS, {"alpha": Uniform(0.1, 1.0)}),
    Stated(ANOMALOUS, {"alpha": Uniform(1.0, 1.9)}),
]
_CELLS = 64


def with_error(
    samples: list[Sample], share: float, axial_ratio: float, sigma: Prior | None, workers: int
) -> float:
    """The log marginal likelihood where the error is stated, or free for each track."""
    error = {"sigma": sigma} if sigma else {}
    plans = [Plan(replace(kind, priors={**kind.priors, **error})) for kind in _KINDS]
    request = Request((), one_grid=True)
    fits = [
        fit(s.seen_with(share, axial_ratio), s.members, plans, request, workers) for s in samples
    ]
    log_scale, evidences = _relative_evidences(fits)
    shares = error_distribution.model_shares(evidences)
    return log_scale + np.log((evidences * shares).sum(axis=1)).sum()


def with_learned_error(
    samples: list[Sample], share: float, axial_ratio: float, workers: int
) -> tuple[InverseGammaVariance, float]:
    """The error's distribution over tracks, and the log marginal likelihood."""
    log_steps = np.log(np.concatenate([s.steps.mean_squared_steps[s.members] for s in samples]))
    low, high = np.quantile(log_steps, [0.02, 0.98])
    edges = np.linspace(low - 13, high + 1, _CELLS + 1)
    plans = [Plan(kind) for kind in _KINDS]
    request = Request(
        ("sigma",), lambda marginals: cumulative(marginals[:, 0], edges / 2), one_grid=True
    )
    fits = [
        fit(s.seen_with(share, axial_ratio), s.members, plans, request, workers) for s in samples
    ]
    log_scale, evidences = _relative_evidences(fits)
    # Under its flat prior, the posterior of sigma is its likelihood.
    below = np.concatenate([np.stack([kind.marginals for kind in each], axis=1) for each in fits])
    likelihoods = evidences[:, :, None] * np.nan_to_num(np.diff(below)).clip(min=0) + 1e-12
    prior, log_marginal = error_distribution.learn(likelihoods, (edges[1:] + edges[:-1]) / 2)
    return prior, log_scale + log_marginal


def _relative_evidences(fits: list[list[Fit]]) -> tuple[float, Floats]:
    """The log of the product of the pieces' best evidences, and each evidence over its best."""
    logs = np.hstack([[kind.log_evidence for kind in each] for each in fits]).T
    logs[~np.isfinite(logs.max(axis=1))] = 0.0  # A piece that no kind explains teaches nothing.
    peaks = logs.max(axis=1, keepdims=True)
    return float(peaks.sum()), np.exp(logs - peaks)
