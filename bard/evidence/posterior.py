"""The marginal densities of one track's parameters, recomputed on a finer rule."""

import numpy as np
import pandas as pd

from bard.evidence.fit import Request, fit
from bard.evidence.marginals import cumulative
from bard.evidence.plan import Data, Plan

_CELLS, _TAIL = 80, 5e-4


def marginal_densities(data: Data, track: int, plan: Plan) -> dict[str, pd.DataFrame]:
    # Four nested rules would take the fourth power of the effort.
    effort = 2 if plan.model.drift and plan.model.shape else 4
    [result] = fit(data, np.array([track]), [plan], Request(None, np.copy, effort))
    if not np.isfinite(result.log_evidence[0]):
        return {}
    densities = {}
    for name, mixture, (median, low, high) in zip(
        result.parameters, result.marginals[0], result.quantiles[0], strict=True
    ):
        if high - low < 1e-6:  # Fixed by the other parameters.
            continue
        scan = median + (high - low) * np.linspace(-4, 4, 1600)
        below = np.maximum.accumulate(cumulative(mixture[None], scan)[0])
        start, end = np.interp([_TAIL * below[-1], (1 - _TAIL) * below[-1]], below, scan)
        ends = plan.reading(name, plan.physical(name, np.array([start, end])))
        edges = np.linspace(ends[0], ends[1], _CELLS + 1)
        values = plan.physical(name, edges)
        # Smoothing spills a little over a prior's hard limits; the end cells take it back.
        mass = np.diff([0.0, *np.interp(edges[1:-1], scan, below), below[-1]])
        density = mass / mass.sum() / np.diff(values)
        at_edges = np.interp(edges, (edges[1:] + edges[:-1]) / 2, density)
        at_edges /= np.trapezoid(at_edges, values)
        densities[name] = pd.DataFrame({"value": values, "density": at_edges})
    return densities
