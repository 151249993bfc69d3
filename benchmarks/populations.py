"""How well the population's fractions, peaks and learned priors match a known truth."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bard
from bard.tracks import Floats, Tracks
from benchmarks.accuracy import CONFIDENT, load_beads
from benchmarks.mixture import PARAMETERS, as_one_file, mixture, standard_mixture
from benchmarks.reporting import main


def fractions_of(tracks: Tracks) -> pd.DataFrame:
    return bard.population(bard.analyze(tracks)).fractions


def pure(model: str, n_points: int, seeds: range, **recipe: Any) -> dict[str, float]:
    """The least, over the seeds, of the true model's fraction and of its interval's top."""
    rows = [
        fractions_of(mixture([model] * 3000, n_points, seed, **recipe)[0]).loc[model]
        for seed in seeds
    ]
    return pd.DataFrame(rows)[["fraction", "hi"]].min().to_dict()


def varied_mixture(seed: int) -> tuple[Tracks, "pd.Series[float]"]:
    """Random fractions, some of them zero, with random parameters, lengths and exposure."""
    rng = np.random.default_rng([seed, 1])
    names = ["immobile", *PARAMETERS]
    present = rng.permutation([True, True, *(rng.random(3) < 0.7)])
    truth = pd.Series(0.0, names)
    truth[present] = rng.dirichlet(np.full(present.sum(), 2.0))
    n_tracks = int(rng.choice([300, 1000, 3000]))
    mean_length = [8, 10, 8, 20, 30, 100][seed % 6]
    n_points = np.full(n_tracks, mean_length)
    if seed % 2 == 0:
        n_points = 1 + rng.geometric(1 / (mean_length - 1), n_tracks)
    smallest = np.exp(rng.uniform(np.log(0.3), np.log(1.5)))
    lowest_alpha = rng.choice([0.3, 0.4, 0.5, 1.4])
    tracks, _ = mixture(
        rng.choice(names, n_tracks, p=truth),
        n_points,
        seed,
        exposure=rng.choice([1.0, 1.0, 0.2]),
        step_sds=(smallest, smallest * rng.choice([1.5, 4, 10])),
        alphas=(lowest_alpha, lowest_alpha + rng.choice([0.01, 0.2])),
        typical_points=mean_length if rng.random() < 0.5 else None,
    )
    return tracks, truth


def coverage(seeds: range) -> dict[str, float]:
    rows = []
    for seed in seeds:
        tracks, truth = varied_mixture(seed)
        geometric = len(set(tracks.n_points)) > 1
        rows.append(fractions_of(tracks).assign(truth=truth, geometric=geometric))
    table = pd.concat(rows)
    covered, present = table["truth"].between(table["lo"], table["hi"]), table["truth"] > 0
    return {
        "mixtures": len(seeds),
        "covered": float(covered.mean()),
        "of models that are present": float(covered[present].mean()),
        "with geometric lengths": float(covered[table["geometric"]].mean()),
        "median width": float((table["hi"] - table["lo"])[present].median()),
    }


def standard(seeds: range) -> dict[str, float]:
    """4,000 tracks of 100 points: the fractions, and the ranking under learned priors."""
    errors, right, sure = [], [], []
    for seed in seeds:
        tracks, truth = standard_mixture(4000, 100, seed)
        result = bard.analyze(tracks, priors="learned")
        errors.append(
            (result.learned_priors.fractions["fraction"][list(PARAMETERS)] - 0.25).abs().max()
        )
        right.append(result.table["best_model"] == truth["model"])
        sure.append(result.table.filter(regex="^p_").max(axis=1) > CONFIDENT)
    return {
        "worst error of a fraction": float(max(errors)),
        "right": float(np.mean(right)),
        "worst file": float(np.mean(right, axis=1).min()),
        "wrong when confident": float(1 - np.array(right)[np.array(sure)].mean()),
    }


def two_speeds(n_tracks: int, seed: int, **camera: Any) -> Tracks:
    """40% at D = 0.02 µm²/s and the rest at 0.5, with a mean of 8 points."""
    rng = np.random.default_rng([seed, 2])
    D: Floats = np.where(np.arange(n_tracks) % 5 < 2, 0.02, 0.5)
    lengths = 1 + rng.geometric(1 / 7, n_tracks)
    tracks = bard.simulate("brownian", n_tracks, lengths, seed, sigma=0.03, D=D, **camera)
    return as_one_file([tracks])


def peaks(seeds: range) -> dict[str, float]:
    """The worst errors over the seeds; infinite unless there are just two peaks."""
    errors = []
    for seed in seeds:
        found = bard.population(bard.analyze(two_speeds(5000, seed))).peaks
        errors.append(
            [found["fraction"][0] - 0.4, *(found["D"] / [0.02, 0.5] - 1)]
            if len(found) == 2
            else [np.inf] * 3
        )
    names = ["slow fraction", "slow D, relative", "fast D, relative"]
    return dict(zip(names, np.abs(errors).max(axis=0).tolist(), strict=True))


def real_files(folder: Path) -> Mapping[str, Tracks]:
    nls = folder / "quot_saspt_csv/saspt_halotag_nls_region_0.csv"
    return {
        "beads in water": load_beads(folder),
        "Halo-Sox2": bard.load(folder / "spoton_mat/spoton_Sox2_cell01.mat"),
        "HaloTag-NLS": bard.load(nls, frame_interval=0.00748, pixel_size=0.16),
    }


def shares(tracks: Tracks) -> dict[str, float]:
    found = bard.population(bard.analyze(tracks))
    return {
        "Brownian": found.fractions["fraction"]["brownian"],
        "slow, D under 0.4 µm²/s": found.peaks.query("D < 0.4")["fraction"].sum(),
        "fast, D over 2 µm²/s": found.peaks.query("D > 2")["fraction"].sum(),
    }


def measure(quick: bool = False) -> dict[str, Any]:
    seeds = range(1 if quick else 5)
    figures: dict[str, Any] = {
        "Brownian, 10 points": pure("brownian", 10, seeds),
        "the same, steps 2.5 times smaller": pure("brownian", 10, seeds, step_sds=(0.2, 2.0)),
        "subdiffusive, 30 points": pure("anomalous", 30, seeds),
        "varied mixtures": coverage(range(3 if quick else 90)),
        "standard mixture, learned priors": standard(seeds),
        "two Brownian populations": peaks(seeds),
    }
    if folder := os.environ.get("BARD_TEST_DATA"):
        files = real_files(Path(folder))
        figures["real files"] = {name: shares(tracks) for name, tracks in files.items()}
    return figures


if __name__ == "__main__":
    main(measure)
