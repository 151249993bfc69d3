"""What a population's numbers say, and what they cannot, in sentences."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from bard.display import words
from bard.ensemble.census import MISFIT, repeated
from bard.ensemble.inference import Inference
from bard.ensemble.summaries import interval
from bard.likelihood.steps import NO_MOVEMENT
from bard.models import ANOMALOUS, BROWNIAN

_WORTH_NAMING, _SURELY_PRESENT = 0.05, 0.02
_WIDE = 0.2  # Of an interval on a fraction.
_SMALLEST_DEVIATION = 0.04  # Of alpha from one.
FEWEST_TRACKS = 20


def share(row: "pd.Series[float]") -> str:
    return words.share(row["fraction"], row["lo"], row["hi"])


def findings(
    inference: Inference, fractions: pd.DataFrame, peaks: pd.DataFrame, unit: str
) -> Iterator[str]:
    common = fractions[fractions["fraction"] >= _WORTH_NAMING].sort_values("fraction")[::-1]
    parts = [f"{share(row)} are {name}" for name, row in common.iterrows()]
    yield f"Of the tracks, {words.listed(parts)}."
    if _surely_some_move(inference) and peaks["fraction"].sum() >= _WORTH_NAMING:
        places = [
            f"{row['D']:.3g} {unit} ({row['D_lo']:.3g} to {row['D_hi']:.3g})"
            + f" for {share(row)} of the tracks" * (len(peaks) > 1)
            for _, row in peaks.iterrows()
        ]
        if not peaks["distinct"].all():
            yield (
                f"D varies widely, with a slow part at {places[0]} and a fast part at {places[1]}. "
                "A gap between them is not certain."
            )
        elif len(peaks) > 1:
            yield f"D has {len(peaks)} peaks: {words.listed(places)}."
        else:
            yield f"The moving tracks have a typical D of {places[0]}."
    yield from _nearly_brownian(inference, fractions)


def _surely_some_move(inference: Inference) -> bool:
    """If not, the distribution of D may be only its prior."""
    moves = inference.kinds.diffusing
    return bool(interval(inference.fractions[:, moves].sum(axis=1))[0] > _SURELY_PRESENT)


def _nearly_brownian(inference: Inference, fractions: pd.DataFrame) -> Iterator[str]:
    kinds = inference.kinds
    if not {BROWNIAN, ANOMALOUS} <= set(kinds.models):
        return
    counted = kinds.label == kinds.models.index(BROWNIAN)
    alphas = np.where(kinds.family == kinds.models.index(ANOMALOUS), kinds.shape, 1.0)[counted]
    weights = inference.weights[:, counted]
    means = weights @ alphas / weights.sum(axis=1)
    low, high = interval(means)
    alpha, is_common = np.median(means), fractions["lo"][BROWNIAN.name] >= _WORTH_NAMING
    if is_common and not low <= 1 <= high and abs(alpha - 1) >= _SMALLEST_DEVIATION:
        yield (
            f"The Brownian tracks are nearly Brownian, alpha {alpha:.2f} ({low:.2f} to "
            f"{high:.2f}): the deviation is real, but too small to count as another kind of motion."
        )


def caveats(inference: Inference, fractions: pd.DataFrame) -> Iterator[str]:
    census, draws = inference.census, inference.fractions
    if copies := repeated(census.fingerprints.items()):
        yield counted_twice(copies)
    if census.n_tracks < FEWEST_TRACKS:
        yield "There are too few tracks to say much about a population."
        return
    if census.n_long < FEWEST_TRACKS <= census.n_tracks - census.n_long:
        yield (
            "Hardly any track has four points, too few to tell motion from localisation error: "
            "unless that is stated, D may lie well outside its interval."
        )
    if (np.abs(inference.rivals - fractions["fraction"].to_numpy()) > 2 * _WIDE).any():
        yield (
            "Most tracks are so short that quite different mixtures fit about equally well. The "
            "intervals of D hold only for the mixture that is given."
        )
    names, widths = list(fractions.index), (fractions["hi"] - fractions["lo"]).to_numpy()
    for first, second in combinations(range(len(names)), 2):
        pair = draws[:, [first, second]]
        # Sampling alone moves the two by little, and does not trade one for the other.
        traded = pair.sum(axis=1).var() < 0.6 * pair.var(axis=0).sum()
        sampling = 4 * np.sqrt(pair.mean(axis=0) * (1 - pair.mean(axis=0)) / census.n_tracks)
        if traded and (widths[[first, second]] > np.maximum(_WIDE, 1.5 * sampling)).all():
            low, high = interval(pair.sum(axis=1))
            yield (
                f"These data cannot tell {names[first]} from {names[second]} motion well: "
                f"together they make {low:.0%} to {high:.0%} of the tracks."
            )
    if (frozen := census.left_out.get(NO_MOVEMENT, 0)) > _WORTH_NAMING / 5 * census.n_tracks:
        yield (
            f"{frozen:,} tracks never move at all, as where positions are rounded. They are left "
            "out, so the immobile fraction may be too low."
        )
    if misfits := census.left_out.get(MISFIT):
        yield (
            f"No single model fits {misfits:,} of the tracks, as when they switch or jump. "
            "They are left out of the fractions."
        )


def counted_twice(copies: list[tuple[str, str]]) -> str:
    (name, original), more = copies[0], len(copies) - 1
    others = f", and {words.count(more, 'more file')} likewise" * bool(more)
    return (
        f"{name} holds the same tracks as {original}{others}. They count as independent, which "
        "makes the intervals wrong: give each recording once."
    )
