"""A track's sheet: its path, its MSD under each model, the probabilities and the posteriors."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bard.display import words
from bard.display.palette import INK, NOT_RANKED, colours
from bard.features import time_averaged
from bard.likelihood.steps import OK, Steps
from bard.models import Model
from bard.plots.bands import msd_bands
from bard.plots.chart import Axis, Chart, Mark, Values, short
from bard.plots.paths import Stretch, path_charts
from bard.plots.posteriors import Posteriors, on_log_axis
from bard.result import AnalysedFile, Result
from bard.tracks import Floats, Integers

_LAG_RATIO, _FEWEST_LAGS, _MOST_MSD_POINTS = 1.3, 3, 40

Row = Mapping[str, Any]


@dataclass(slots=True)
class Sheet:
    path: Chart | None
    """None for a ready-made MSD curve."""
    timeline: Chart | None
    """Where the track has several segments, or a third axis."""
    segments: list[Stretch]
    msd: Chart | None
    """None for a track that was not ranked."""
    posteriors: dict[str, list[Chart]]
    """By model, the most probable first: one for each parameter."""


class _Fitted(NamedTuple):
    """One model, with a row for each track."""

    model: Model
    colour: str
    parameters: list[words.Parameter]
    bands: Floats
    densities: dict[str, tuple[Values, Values]]
    possible: np.ndarray


def sheets(
    result: Result,
    file: AnalysedFile,
    rows: pd.DataFrame,
    segments: Mapping[Any, list[Stretch]],
    most_points: int = 20_000,
    workers: int = 1,
) -> Iterator[Sheet]:
    """For some of a file's rows of the table, indexed by their rising places in that file."""
    palette, places = colours(result.model_priors), rows.index.to_numpy()
    is_ranked = (rows["status"] == OK).to_numpy()
    records: list[Any] = rows.to_dict("records")
    ranked = [row for row, flag in zip(records, is_ranked, strict=True) if flag]
    fitted = _fitted_charts(result, file, places[is_ranked], ranked, workers)
    for place, row, flag in zip(places.tolist(), records, is_ranked, strict=True):
        path, timeline, own = None, None, segments.get(row["track_id"], [])
        if file.steps:
            colour = palette[row["verdict"] if flag else NOT_RANKED]
            path, timeline = path_charts(file.steps.tracks, place, colour, own, most_points)
        msd, posteriors = next(fitted) if flag else (None, {})
        yield Sheet(path, timeline, own, msd, posteriors)


def probability_chart(result: Result, row: Row) -> Chart:
    palette = colours(result.model_priors)
    names = [model.name for model in words.by_probability(result.models, row)]
    values = [row[f"p_{name}"] for name in names]
    marks = [
        Mark("boxes", [0], [place - 0.3], palette[name], x2=[value], y2=[place + 0.3])
        for place, (name, value) in enumerate(zip(names, values, strict=True))
    ]
    marks.append(
        Mark("text", values, list(range(len(names))), texts=[*map(words.probability, values)])
    )
    models = Axis(names=[*map(words.verdict, names)], reverse=True)
    return Chart("Model probabilities", Axis("probability", limits=(0, 1)), models, marks)


def msd_axes(result: Result) -> tuple[Axis, Axis]:
    area = words.unit(f"{result.length_unit}²")
    return Axis(f"lag τ ({result.time_unit})", log=True), Axis(f"MSD ({area})", log=True)


def _fitted_charts(
    result: Result, file: AnalysedFile, members: Integers, rows: list[Row], workers: int
) -> Iterator[tuple[Chart, dict[str, list[Chart]]]]:
    measured, interval = list(_measured(file, members)), file.data.sampling.frame_interval
    first = min(tau[0] for tau, _ in measured) / interval
    last = max(tau[-1] for tau, _ in measured) / interval
    lags = first * _LAG_RATIO ** np.arange(np.log(last / first) / np.log(_LAG_RATIO) + 1.5)
    fits = {each.name: _fit(result, file, each, members, lags, workers) for each in result.models}
    taus = short(lags * interval)
    for track, (row, (tau, msd)) in enumerate(zip(rows, measured, strict=True)):
        ranking = (fits[model.name] for model in words.by_probability(result.models, row))
        possible = [each for each in ranking if each.possible[track]]
        reach = slice(max(np.searchsorted(taus, tau[-1] * 0.999) + 1, 2))
        curves = {each.model.name: (each, each.bands[:, track, reach]) for each in possible}
        yield (
            _msd_chart(result, row, (tau, msd), taus[reach], curves),
            {each.model.name: list(_posterior_charts(each, track, row)) for each in possible},
        )


def _fit(
    result: Result, file: AnalysedFile, model: Model, members: Integers, lags: Floats, workers: int
) -> _Fitted:
    plan = file.plans[model.name]
    posteriors, densities = Posteriors.of(file.data, members, plan, workers), {}
    for name in plan.free_parameters:
        values, density = posteriors.density(name)
        densities[name] = short(values), density.round(2).astype(np.float32, order="C")
    return _Fitted(
        model,
        colours(result.model_priors)[model.name],
        words.parameters(model, result.length_unit, result.time_unit),
        short(msd_bands(posteriors, file.data, members, lags), 3),
        densities,
        posteriors.possible,
    )


def _measured(file: AnalysedFile, members: Integers) -> Iterator[tuple[Floats, Floats]]:
    """The points that the MSD likelihood used; or else, those up to half the track."""
    if isinstance(data := file.data, Steps):
        # Between long gaps there may be no pair at all within half the track.
        last_lags = np.maximum(data.spans // 2, _FEWEST_LAGS * np.ceil(data.shortest_steps))
        curves = time_averaged(data.tracks.select(members), last_lags[members].astype(np.int64))
        members = np.arange(len(members))
    else:
        curves = data.curves
    taus, msds = short(curves.tau), short(curves.msd)
    for start, end in zip(curves.offsets[members], curves.offsets[members + 1], strict=True):
        kept: Any = slice(start, end)
        if end - start > _MOST_MSD_POINTS:
            kept = (
                start
                - 1
                + np.unique(np.geomspace(1, end - start, _MOST_MSD_POINTS).round().astype(int))
            )
        yield taus[kept], msds[kept]


def _msd_chart(
    result: Result,
    row: Row,
    measured: tuple[Floats, Floats],
    taus: Floats,
    curves: Mapping[str, tuple[_Fitted, Floats]],
) -> Chart:
    bands, lines, seen = [], [], [measured[1]]
    for name, (fitted, (median, low, high)) in curves.items():
        is_best, label = name == row["best_model"], words.verdict(name)
        bands.append(
            Mark(
                "band", taus, low, fitted.colour, 0, 0.25 if is_best else 0.07, y2=high, model=name
            )
        )
        lines.append(
            Mark(
                "line",
                taus,
                median,
                fitted.colour,
                2.5 if is_best else 1.2,
                label=label,
                model=name,
            )
        )
        seen += [low, high] * is_best
    x, y = msd_axes(result)
    values = np.concatenate(seen)
    if len(values := values[values > 0]):  # A model that fails by far must not set the scale.
        y.limits = (float(values.min()) / 1.5, float(values.max()) * 1.5)
    points = Mark("points", *measured, INK, 2.3)
    return Chart(
        "MSD", x, y, [*bands, *lines, points], "dots: measured; lines: models, with 95% bands"
    )


def _posterior_charts(fitted: _Fitted, track: int, row: Row) -> Iterator[Chart]:
    for parameter in fitted.parameters:
        title, note = words.estimate(row, fitted.model, parameter)
        x = Axis(parameter.axis, on_log_axis(fitted.model, parameter.name))
        chart = Chart(title, x, Axis("density", limits=(0, 1.08), names=()), note=note)
        column = f"{fitted.model.name}_{parameter.name}"
        ends = [float(f"{row[column + end]:.4g}") for end in ("_lo", "_hi")]
        if parameter.name in fitted.densities and ends[0] < ends[1]:
            values, density = fitted.densities[parameter.name]
            chart.marks = [
                Mark("band", values[track], density[track], fitted.colour, 0, 0.4, y2=0),
                Mark("line", ends, [0, 0], fitted.colour, 7),
            ]
        yield chart
