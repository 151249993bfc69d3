"""dynesty's nested sampling of the Gaussian density of each track's steps: no blur, no gaps.

run_dynesty.py TRACKS BOUNDS    with the priors' bounds as JSON; all but alpha's are log-uniform
"""

import json
import sys

import numpy as np
from dynesty import NestedSampler
from exchange import answer, read_points, timed
from scipy.linalg import lapack

PARAMETERS = {"brownian": ["sigma", "D"], "anomalous": ["sigma", "K", "alpha"]}


def evidence(steps: np.ndarray, interval: float, bounds: dict[str, list[float]]) -> dict:
    index = np.arange(len(steps))
    apart, tau = np.abs(index[:, None] - index), interval * np.abs(np.arange(-1, len(steps) + 1))

    def log_likelihood(values: np.ndarray) -> float:
        sigma, amplitude, alpha = (*values, 1.0)[:3]
        half_msd = amplitude * tau**alpha + sigma**2 * (tau > 0)
        factor, solved, _ = lapack.dposv(np.diff(half_msd, 2)[apart], steps)
        log_determinant = 2 * steps.shape[1] * np.log(factor.diagonal()).sum()
        return -(np.vdot(steps, solved) + log_determinant + steps.size * np.log(2 * np.pi)) / 2

    low, high = np.array(list(bounds.values())).T
    uniform = np.array(list(bounds)) == "alpha"

    def from_unit_cube(u: np.ndarray) -> np.ndarray:
        return np.where(uniform, low + u * (high - low), low * (high / low) ** u)

    sampler = NestedSampler(
        log_likelihood, from_unit_cube, len(bounds), rstate=np.random.default_rng(0)
    )
    sampler.run_nested(print_progress=False)
    return {"value": sampler.results.logz[-1], "error": sampler.results.logzerr[-1]}


def main(path: str, bounds: dict[str, list[float]]) -> None:
    table, interval = read_points(path)
    tracks = [np.diff(rows[["x", "y"]], axis=0) for _, rows in table.groupby("particle")]
    found, seconds = timed(
        lambda: [
            evidence(steps, interval, {name: bounds[name] for name in names})
            for steps in tracks
            for names in PARAMETERS.values()
        ]
    )
    answer(cpu_s=seconds, log_evidences=found)


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
