"""Make and score data of the AnDi challenges, with their own package.

run_andi.py whole FOLDER TRACKS POINTS    writes <model>.npy, with so many tracks for each alpha
run_andi.py make FOLDER FIELDS_OF_VIEW    writes <experiment>.csv and truth.json
run_andi.py score FOLDER                  reads found.json and gives the scores
"""

import json
import sys
from pathlib import Path

import numpy as np
from andi_datasets import utils_challenge
from andi_datasets.datasets_challenge import challenge_phenom_dataset
from andi_datasets.datasets_theory import datasets_theory

EXPERIMENTS = ["single state", "multi state", "immobile traps", "dimerization", "confinement"]
THRESHOLD = 10  # Frames within which a change counts as found.
SLOW, FAST = [0.3, 0.5, 0.7], [1.3, 1.5, 1.7]
ALPHAS = {"fbm": SLOW + FAST, "sbm": SLOW + FAST, "ctrw": SLOW, "attm": SLOW, "lw": FAST}


def whole(folder: Path, n_tracks: int, n_points: int) -> None:
    generator = datasets_theory()
    for name, alphas in ALPHAS.items():
        model = generator.avail_models_name.index(name)
        rows = generator.create_dataset(n_points, n_tracks, alphas, model, dimension=2)
        np.save(folder / f"{name}.npy", rows)


def make(folder: Path, n_fields: int) -> None:
    """Each field of view is a fresh draw of the experiment's default parameters."""
    truth = {}
    for number, name in enumerate(EXPERIMENTS, 1):
        tables, labels, _ = challenge_phenom_dataset(experiments=[number] * n_fields)
        for field, (table, rows) in enumerate(zip(tables, labels, strict=True)):
            table.to_csv(folder / f"{name} {field}.csv", index=False)
            # A row is the track's number, then D, alpha, state and end of each segment.
            truth[f"{name} {field}"] = [np.reshape(row[1:], (-1, 4)).tolist() for row in rows]
    (folder / "truth.json").write_text(json.dumps(truth))


def score(truths: list, founds: list) -> dict:
    changes, alphas, diffusions = [], [], []
    for truth, found in zip(map(np.array, truths), map(np.array, founds), strict=True):
        ends = [np.append(each[:-1, 3], truth[-1, 3]).astype(int) for each in (truth, found)]
        changes.append([each[:-1] for each in ends])
        alpha, diffusion, _ = utils_challenge.segment_property_errors(
            *(ends[0], truth[:, 1], truth[:, 0], truth[:, 2]),
            *(ends[1], found[:, 1], found[:, 0], found[:, 2]),
            return_pairs=True,
        )
        alphas.append(alpha)
        diffusions.append(diffusion)
    rmse, jaccard = utils_challenge.ensemble_changepoint_error(
        *zip(*changes, strict=True), threshold=THRESHOLD
    )
    return {
        "tracks": len(truths),
        "true_changes": sum(len(true) for true, _ in changes),
        "jaccard": float(jaccard),
        "rmse_frames": float(rmse),
        "alpha_mae": float(utils_challenge.metric_anomalous_exponent(*np.vstack(alphas).T)),
        "D_msle": float(utils_challenge.metric_diffusion_coefficient(*np.vstack(diffusions).T)),
    }


def score_all(folder: Path) -> dict:
    truth, found = (json.loads((folder / f"{n}.json").read_text()) for n in ("truth", "found"))
    scores = {}
    for name in [*EXPERIMENTS, ""]:
        keys = [key for key in truth if key.startswith(name)]
        pair = ([track for key in keys for track in each[key]] for each in (truth, found))
        scores[name or "all"] = score(*pair)
    return scores


if __name__ == "__main__":
    np.random.seed(0)  # noqa: NPY002  The generator draws from the global state.
    sys.modules["stochastic.random"].seed(0)
    job = {"whole": whole, "make": make, "score": score_all}[sys.argv[1]]
    print("\n" + json.dumps(job(Path(sys.argv[2]), *map(int, sys.argv[3:]))))
