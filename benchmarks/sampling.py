"""bard's evidences beside nested sampling of the same likelihood and priors by dynesty."""

import json
from typing import Any

import numpy as np
import pandas as pd

import bard
from benchmarks import peers
from benchmarks.reporting import main
from benchmarks.stopwatch import warm

MODELS = ["brownian", "anomalous"]
BOUNDS = {"D": (1e-3, 10.0), "K": (1e-3, 10.0), "sigma": (0.003, 0.3), "alpha": (0.1, 1.9)}
PRIORS = {
    name: (bard.Uniform if name == "alpha" else bard.LogUniform)(*ends)
    for name, ends in BOUNDS.items()
}
BATCH = 1000


def measure(quick: bool = False) -> dict[str, Any]:
    if reason := peers.skipped("dynesty"):
        return {"dynesty": reason}
    alphas = np.resize([0.6, 1.0, 1.4], BATCH)
    batch = bard.simulate("anomalous", BATCH, 50, 26, exposure=0, alpha=alphas)
    some = batch.select(slice(1 if quick else 6))
    theirs = peers.run_peer("dynesty", some, json.dumps(BOUNDS))
    sampled = pd.DataFrame(theirs["log_evidences"])
    table = bard.analyze(some, MODELS, PRIORS).table
    gap = table[[f"log_evidence_{model}" for model in MODELS]].to_numpy().ravel() - sampled["value"]
    alone = warm(lambda: bard.analyze(batch.select(slice(1)), MODELS, PRIORS)).cpu_s
    return {
        "ln evidence, bard less dynesty": {
            "evidences": len(gap),
            "mean": gap.mean(),
            "RMS": np.sqrt((gap**2).mean()),
            "worst": gap.abs().max(),
            "dynesty's own error": sampled["error"].mean(),
        },
        "CPU ms for a track": {
            "dynesty": 1e3 * theirs["cpu_s"] / len(some),
            "bard, alone": 1e3 * alone,
            "bard, in a batch": 1e3
            * warm(lambda: bard.analyze(batch, MODELS, PRIORS)).cpu_s
            / BATCH,
        },
    }


if __name__ == "__main__":
    main(measure)
