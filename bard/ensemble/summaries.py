"""From the draws of a population to its tables."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special

from bard.ensemble.inference import Inference
from bard.ensemble.kinds import LATTICE_STEP
from bard.models import Model
from bard.tracks import Floats

_LEVEL = 0.95
_BIN = 0.3  # In the log of an unbounded parameter.
# Two peaks need a valley this far below both, and each this share of the moving tracks.
_VALLEY, _SMALLEST_PEAK = 0.8, 0.03
# Without a valley, slow and fast parts need this ratio of D, and each this share.
_FAR_APART, _SMALLEST_PART = 12.0, 0.1


def interval(draws: Floats) -> tuple[Floats, Floats]:
    low, high = np.quantile(draws, [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2], axis=0)
    return low, high


def fraction_table(draws: Floats, names: list[str], of: str) -> pd.DataFrame:
    """Medians that sum to one, and intervals that reach 0 or 1 where the draws pile up there."""
    medians = np.median(draws, axis=0)
    fractions = medians / medians.sum()
    low, high = interval(draws)
    tail, head = np.quantile(draws, [1 - _LEVEL, _LEVEL], axis=0)
    from_zero, to_one = head < high - low, 1 - tail < high - low
    low, high = (
        np.select([from_zero, to_one], [0.0, tail], low),
        np.select([from_zero, to_one], [head, 1.0], high),
    )
    columns = {"fraction": fractions, "lo": low.clip(max=fractions), "hi": high.clip(min=fractions)}
    return pd.DataFrame(columns, pd.Index(names, name="model")).rename_axis(columns=of)


def widened(table: pd.DataFrame, inference: Inference) -> pd.DataFrame:
    """An interval that misses a rival reaches beyond it, by half as far again."""
    below, above = 1.5 * inference.unexplored
    return table.assign(lo=(table["lo"] - below).clip(0), hi=(table["hi"] + above).clip(upper=1))


def time_spent(inference: Inference, rng: np.random.Generator) -> Floats:
    """Per draw, model and D: the share of all tracked time."""
    in_label, totals = inference.kinds.in_label, inference.totals
    tracks, time = in_label @ totals.counts
    overall = time.sum() / tracks.sum()
    durations = (time + 1e-6 * overall) / (tracks + 1e-6)
    # A model's mean duration is itself uncertain, most where a few long tracks make it.
    count = tracks.sum(axis=1) + 1
    mean = (time.sum(axis=1) + overall) / count
    plain, once, twice = totals.spread_of_time
    sd = np.sqrt((twice / mean**2 - 2 * once / mean + plain).clip(min=0) / inference.power) / count
    noise = np.exp(sd * rng.standard_normal(inference.fractions.shape))
    cells = inference.cells.clip(min=1e-300)
    scales = inference.fractions * noise / cells.sum(axis=2)
    return _shares(cells * scales[:, :, None] * durations)


def in_the_volume(inference: Inference, time: Floats, focal_depth: float) -> Floats:
    """Shares of time become shares of molecules: a step is seen only if it ends in focus too."""
    intervals, times = zip(*inference.census.time_by_interval.items(), strict=True)
    depth = focal_depth / np.sqrt(4 * np.outer(intervals, np.exp(inference.kinds.log_diffusions)))
    stays = special.erf(depth) + np.expm1(-(depth**2)) / (depth * math.sqrt(math.pi))
    stays = np.average(stays, axis=0, weights=times)
    return _shares(time / np.where(inference.kinds.diffusing[:, None], stays, 1.0))


def _shares(cells: Floats) -> Floats:
    return cells / cells.sum(axis=(1, 2), keepdims=True)


def moving(inference: Inference, cells: Floats) -> Floats:
    """Per draw and D, over the models that have one."""
    return cells[:, inference.kinds.diffusing].sum(axis=1)


def diffusion_table(inference: Inference) -> pd.DataFrame:
    """Densities are fractions of all tracks per decade of D."""
    kinds, cells = inference.kinds, inference.cells * (math.log(10) / LATTICE_STEP)
    total = moving(inference, cells)
    low, high = interval(total)
    by_model = {
        model.name: density
        for model, density in zip(kinds.models, cells.mean(axis=0), strict=True)
        if model.msd
    }
    columns = {"density": total.mean(axis=0), "lo": low, "hi": high, **by_model}
    return pd.DataFrame({"D": np.exp(kinds.log_diffusions), **columns}).clip(lower=0)


def mean_log_diffusion(inference: Inference, cells: slice = slice(None)) -> Floats:
    """Per draw, over the moving tracks in a range of D."""
    masses = moving(inference, inference.cells)[:, cells]
    values = inference.kinds.log_diffusions[cells]
    return np.clip(masses @ values / masses.sum(axis=1), values[0], values[-1])


def peak_table(inference: Inference, weighings: dict[str, Floats]) -> pd.DataFrame:
    """The moving tracks, divided at the valleys of D, or else into a slow and a fast part if D
    varies widely. Other `weighings` add a column each."""
    masses, rows = moving(inference, inference.cells), []
    edges = _valleys(masses) if inference.kinds.diffusing.any() else []
    if has_no_gap := len(edges) == 2:
        edges[1:1] = _widest_split(masses.mean(axis=0))
    for start, stop in pairwise(edges):
        diffusion = np.exp(mean_log_diffusion(inference, slice(start, stop)))
        shares = masses[:, start:stop].sum(axis=1).clip(0, 1)
        others = (moving(inference, each)[:, start:stop].sum(axis=1) for each in weighings.values())
        rows.append([*_estimate(diffusion), *_estimate(shares), *map(np.median, others)])
    table = pd.DataFrame(rows, columns=["D", "D_lo", "D_hi", "fraction", "lo", "hi", *weighings])
    return table.assign(distinct=len(rows) == 1 or not has_no_gap)


def _widest_split(masses: Floats) -> list[int]:
    """The cut that explains most of the variance of ln D, if its sides lie far enough apart."""
    shares, places = masses / masses.sum(), LATTICE_STEP * np.arange(len(masses))
    below = np.cumsum(shares)[:-1].clip(1e-9, 1 - 1e-9)
    apart = -np.cumsum(shares * (places - shares @ places))[:-1] / (below * (1 - below))
    best = int((apart**2 * below * (1 - below)).argmax())
    is_wide = apart[best] > math.log(_FAR_APART) and abs(below[best] - 0.5) < 0.5 - _SMALLEST_PART
    return [best + 1] * bool(is_wide)


def _estimate(draws: Floats) -> list[float]:
    return [float(np.median(draws)), *map(float, interval(draws))]


def _valleys(masses: Floats) -> list[int]:
    """The edges of the peaks: every dip, less the faintest one until all are deep and certain."""
    mean = masses.mean(axis=0)
    dips = np.flatnonzero((mean[1:-1] <= mean[:-2]) & (mean[1:-1] < mean[2:])) + 1
    edges = [0, *dips.tolist(), len(mean)]
    while len(edges) > 2:
        faults = []
        for before, dip, after in zip(edges, edges[1:], edges[2:], strict=False):
            tops = [before + mean[before:dip].argmax(), dip + mean[dip:after].argmax()]
            lesser = min(mean[before:dip].sum(), mean[dip:after].sum()) / mean.sum()
            doubt = (masses[:, tops].min(axis=1) < masses[:, dip]).mean() / (1 - _LEVEL)
            depth = mean[dip] / max(mean[tops].min(), 1e-12)
            faults.append(max(depth / _VALLEY, _SMALLEST_PEAK / max(lesser, 1e-12), doubt))
        if max(faults) <= 1:
            break
        del edges[int(np.argmax(faults)) + 1]
    return edges


def shape_tables(inference: Inference) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """By `<model>_<parameter>`: its distribution, and its median over the model's tracks."""
    kinds, distributions, medians = inference.kinds, {}, {}
    for index, model in enumerate(kinds.models):
        own, counted = kinds.family == index, kinds.label == index
        if not (own & counted).any():
            continue
        masses = _own_cells(inference, index, own & counted)
        parameters = {name: each[counted[own]] for name, each in kinds.parameters(model).items()}
        for name, values in parameters.items():
            centres, binned = _binned(model, name, values, masses)
            low, high = interval(binned)
            columns = {"value": centres, "fraction": binned.mean(axis=0), "lo": low, "hi": high}
            distributions[f"{model.name}_{name}"] = pd.DataFrame(columns)
            medians[f"{model.name}_{name}"] = _estimate(_medians(centres, binned))
        if model.msd:
            by_diffusion = inference.cells[:, index].clip(min=1e-300)
            diffusions = np.exp(kinds.log_diffusions)
            medians[f"{model.name}_D"] = _estimate(_medians(diffusions, by_diffusion))
    table = pd.DataFrame(medians.values(), list(medians), columns=["median", "lo", "hi"])
    return distributions, table.rename_axis("parameter")


def _own_cells(inference: Inference, label: int, which: np.ndarray) -> Floats:
    """Per draw, kind and D. The tracks' own counts know how D goes with the shape."""
    counts = inference.totals.counts[0][which] + 1e-300
    factors = (1 + inference.rises[:, label]).clip(min=0.05)
    scales = inference.weights[:, which] / (factors @ counts.T)
    return scales[:, :, None] * counts * factors[:, None]


def _binned(model: Model, name: str, values: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """Each cell is shared between the two nearest bins."""
    if model.shape and name == model.shape.name:
        centres = np.unique(values)
        widths = np.diff(centres)
        if math.isfinite(model.shape.upper) and len(widths):  # Keep the hole around Brownian.
            centres = np.linspace(centres[0], centres[-1], round(widths.sum() / widths.min()) + 1)
    else:
        centres = np.exp(np.arange(np.log(values.min()), np.log(values.max()) + _BIN, _BIN))
    places = np.interp(np.log(values.ravel()), np.log(centres), np.arange(len(centres)))
    sharing = (1 - np.abs(places[:, None] - np.arange(len(centres)))).clip(min=0)
    return centres, masses.reshape(len(masses), -1) @ sharing


def _medians(values: Floats, masses: Floats) -> Floats:
    """Per draw, with each bin's mass spread evenly across it."""
    below = np.cumsum(masses, axis=1)
    half, draws = below[:, -1] / 2, np.arange(len(masses))
    middle = (below < half[:, None]).sum(axis=1)
    places = middle + 0.5 - (below[draws, middle] - half) / masses[draws, middle]
    return np.exp(np.interp(places, np.arange(len(values)), np.log(values)))
