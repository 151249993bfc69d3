"""Likelihoods against the dense Gaussian; evidences and quantiles against brute force."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bard
from bard.tracks import Floats, Tracks
from benchmarks.reference import gaussian
from benchmarks.reference.cases import FRAME_INTERVAL, SIGMA, Filming, Truth, draw_truth
from benchmarks.reference.evidence import brute_force
from benchmarks.reference.motions import for_bard
from benchmarks.reporting import main

DEFAULT_MODELS = ("immobile", "brownian", "anomalous", "confined", "directed")
EXACT_MODELS = (
    *("immobile", "brownian", "confined", "directed", "tethered", "persistent"),
    *("immobile+drift", "confined+drift", "tethered+drift"),
)
FILMINGS = {
    "plain": Filming(),
    "no blur": Filming(blur=0.0),
    "1-D, gaps": Filming(dim=1, blur=0.5, missing=0.2),
    "uneven times": Filming(uneven=True),
    "per-point errors, gaps": Filming(point_errors=True, missing=0.1),
    "3-D, axial error": Filming(dim=3, axial_ratio=2.5),
    "3-D, everything": Filming(3, 0.7, 0.2, uneven=True, point_errors=True, axial_ratio=2.5),
}
STATED = {
    "D": bard.LogUniform(1e-3, 30.0),
    "K": bard.LogNormal(0.3, 2.0),
    "alpha": bard.Normal(1.0, 0.5),
    "radius": bard.Exponential(1.0),
    "speed": bard.Gamma(2.0, 2.0),
    "sigma": bard.Uniform(0.01, 0.06),
}
SETTINGS = ("default priors", "free error", "known error", "stated priors")
CONTENDING = 10.0
"""How far below the best log evidence a model still counts."""
_QUANTILES = {"_lo": 0.025, "": 0.5, "_hi": 0.975}

# By model, drift and noise: log10 evidences of the two tracks of Krog et al. 2018, by quadrature.
KROG_TRACKS = ("subdiffusive", "superdiffusive")
KROG = {
    ("brownian", False): (-814.900, -806.533),
    ("directed", False): (-814.569, -804.248),
    ("brownian", True): (-809.029, -809.081),
    ("directed", True): (-794.950, -806.682),
    ("anomalous", False): (-815.514, -801.063),
    ("anomalous+drift", False): (-793.079, -803.458),
    ("anomalous", True): (-795.552, -799.656),
    ("anomalous+drift", True): (-794.490, -803.233),
}


def likelihood_error(truth: Truth, filming: Filming, n_points: int, rng: Any) -> float:
    """bard's log-likelihood less the dense one, for a track drawn from the truth."""
    model, values = truth
    tracks = filming.record([truth], n_points, rng)
    [track] = gaussian.split(tracks, tracks.recordings[0].exposure or 0.0, filming.axial_ratio)
    axial = {"sigma_z": filming.axial_ratio * values["sigma"]} if filming.dim == 3 else {}
    [fast] = bard.log_likelihood(tracks, for_bard(model), **values, **axial)
    return float(fast) - gaussian.log_likelihood(track, model, **values)


def power_law(alpha: float, step_over_error: float) -> Truth:
    amplitude = (step_over_error * SIGMA) ** 2 / (2 * FRAME_INTERVAL**alpha)
    return "anomalous", {"K": amplitude, "alpha": alpha, "sigma": SIGMA}


def against_brute_force(
    tracks: Tracks,
    models: Iterable[str] = DEFAULT_MODELS,
    priors: Mapping[str, Any] | None = None,
    likelihood: str = "exact",
    localization_error: Any = None,
) -> pd.DataFrame:
    """Per track and model that either side finds contending: the errors of bard's results.

    A quantile's error is the distance from the true one, over the width of the 95% interval.
    """
    models, priors = list(models), dict(priors or {})
    result = bard.analyze(
        tracks, map(for_bard, models), priors, None, localization_error, likelihood, workers=1
    )
    [camera] = result.cameras.values()
    if camera.sigma_source == "stated":
        priors["sigma"] = camera.sigma
    rows = []
    for track, (_, found) in zip(
        gaussian.split(tracks, camera.exposure, camera.axial_ratio),
        result.table.iterrows(),
        strict=True,
    ):
        if found["status"] == "too few MSD points":  # Gaps can empty a short track's first lags.
            continue
        exact = [brute_force(track, m, priors, camera.learned_sigma, likelihood) for m in models]
        fast = found[[f"log_evidence_{model}" for model in models]].to_numpy(float)
        slow = np.array([posterior.log_evidence for posterior in exact])
        for k in np.flatnonzero(~(np.maximum(fast, slow) < slow.max() - CONTENDING)):
            row = {"track": found["track_id"], "model": models[k], "evidence": fast[k] - slow[k]}
            for name in set(exact[k].marginals) & _reported(found, models[k]):
                true = np.log(exact[k].quantiles(name, list(_QUANTILES.values())))
                stated = np.log([found[f"{models[k]}_{name}{end}"] for end in _QUANTILES])
                row[name] = np.abs(stated - true).max() / (true[-1] - true[0])
            rows.append(row)
    return pd.DataFrame(rows)


def _reported(row: "pd.Series[Any]", model: str) -> set[str]:
    return {column.removeprefix(f"{model}_") for column in row.index}


def quantile_errors(errors: pd.DataFrame) -> Floats:
    labels = ["case", "setting", "n_points", "filming", "track", "model", "evidence"]
    values = errors.drop(columns=labels, errors="ignore").to_numpy(float)
    return values[~np.isnan(values)]


def krog_errors(folder: Path) -> dict[str, float]:
    """In log10, under the paper's priors."""
    amplitude = bard.LogUniform(0.5, 5e5)
    priors = {
        "D": amplitude,
        "K": amplitude,
        "alpha": bard.Uniform(0, 2),
        "velocity": bard.Uniform(-1000, 1000),
    }
    errors = {}
    for k, name in enumerate(KROG_TRACKS):
        tracks = bard.load(folder / f"{name}_track.txt", exposure=0, columns={"x": 0, "y": 1})
        for (model, noise), expected in KROG.items():
            error = bard.Uniform(0, 1000) if noise else 0
            table = bard.analyze(tracks, model, priors, localization_error=error).table
            found = table[f"log_evidence_{model}"].item() / math.log(10)
            errors[f"{name}, {model}{', noise' * noise}"] = found - expected[k]
    return errors


def _likelihoods(quick: bool) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    lengths = [4, 50] if quick else [4, 10, 30, 100, 300]
    cases = list(product(FILMINGS.values(), lengths if quick else [*lengths, 1000]))
    figures = {}
    for model in EXACT_MODELS:
        errors = [
            likelihood_error(draw_truth(model, n, filming.dim, rng), filming, n, rng)
            for filming, n in cases
        ]
        figures[model] = {"tracks": len(errors), "worst": float(np.abs(errors).max())}
    # Outside the default prior, and the one place where the kernel is not exact.
    errors = [
        likelihood_error(("confined", {"D": 3.0, "radius": r, "sigma": SIGMA}), each, 100, rng)
        for r, each in product([0.02, 0.05, 0.1, 0.2], [Filming(d, uneven=True) for d in (1, 2, 3)])
    ]
    figures["confined, relaxing within a fifth of a frame, uneven times, touching exposures"] = {
        "tracks": len(errors),
        "worst": float(np.abs(errors).max()),
    }
    for alpha in (0.2, 0.6, 1.4, 1.8):
        errors = [
            likelihood_error(power_law(alpha, rng.choice([1, 30])), filming, n, rng)
            for filming, n in cases
        ]
        figures[f"alpha {alpha}"] = {"tracks": len(errors), "worst": float(np.abs(errors).max())}
    return figures


def evidence_errors(
    setting: str, likelihood: str, filming: Filming, n_points: int, count: int, seed: Any
) -> pd.DataFrame:
    """The default models, on tracks of each in turn."""
    rng = np.random.default_rng(seed)
    first = rng.integers(len(DEFAULT_MODELS))
    models = np.resize(np.roll(DEFAULT_MODELS, first), count).tolist()
    truths = [draw_truth(model, n_points, filming.dim, rng) for model in models]
    tracks = filming.record(truths, n_points, rng)
    if setting == "stated priors":
        return against_brute_force(tracks, priors=STATED, likelihood=likelihood)
    known = (SIGMA, SIGMA * filming.axial_ratio) if filming.dim == 3 else SIGMA
    error = {"default priors": None, "free error": "free", "known error": known}[setting]
    return against_brute_force(tracks, likelihood=likelihood, localization_error=error)


def _evidence_cases(quick: bool) -> Iterator[tuple[str, str, int, int]]:
    """Setting, filming, points and tracks. Long tracks take the filmings in turn."""
    counts = {4: 2, 30: 1} if quick else {4: 5, 10: 5, 30: 10, 100: 5, 300: 5, 1000: 1}
    for n_points, count in counts.items():
        # The reference's cost grows with the number of distinct lags.
        names = [name for name, each in FILMINGS.items() if n_points <= 100 or not each.uneven]
        pairs = product(SETTINGS, names)
        if quick or n_points > 100:
            pairs = zip(SETTINGS, np.roll(names, n_points // 4).tolist(), strict=False)
        yield from ((setting, name, n_points, count) for setting, name in pairs)


def _summary(errors: pd.DataFrame) -> dict[str, Any]:
    per_track = errors["evidence"].abs().groupby([errors["case"], errors["track"]]).max()
    quantiles = quantile_errors(errors)
    return {
        "tracks": len(per_track),
        "within 0.05": float((per_track <= 0.05).mean()),
        "worst": float(per_track.max()),
        "quantile error, median": float(np.median(quantiles)),
        "99th percentile": float(np.quantile(quantiles, 0.99)),
        "greatest": float(quantiles.max()),
    }


def _evidences(likelihood: str, quick: bool) -> dict[str, Any]:
    errors = pd.concat(
        evidence_errors(setting, likelihood, FILMINGS[name], n_points, count, seed).assign(
            case=seed, setting=setting, filming=name, n_points=n_points
        )
        for seed, (setting, name, n_points, count) in enumerate(_evidence_cases(quick))
    ).reset_index(drop=True)
    figures = {"all": _summary(errors)}
    for column, suffix in {"setting": "", "filming": "", "n_points": " points"}.items():
        figures |= {f"{key}{suffix}": _summary(rows) for key, rows in errors.groupby(column)}
    return figures


def measure(quick: bool = False) -> dict[str, Any]:
    figures = {"log-likelihood": _likelihoods(quick)}
    for likelihood in ("exact", "msd"):
        figures[f"ln evidence, {likelihood} likelihood"] = _evidences(likelihood, quick)
    if folder := os.environ.get("BARD_TEST_DATA"):
        errors = np.abs(list(krog_errors(Path(folder, "krog2018")).values()))
        figures["log10 evidence, Krog et al."] = {"count": len(errors), "worst": errors.max()}
    return figures


if __name__ == "__main__":
    main(measure)
