"""Charts of many tracks at once: the population, the ensemble MSD, segments and conditions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bard.comparison import Comparison
from bard.display import printable, words
from bard.display.palette import INK, MUTED, colours
from bard.ensemble.population import Population
from bard.errors import BardError
from bard.plots.chart import Axis, Chart, Mark, intervals, spread_out
from bard.plots.posteriors import on_log_axis
from bard.result import Result

_WORTH_SHOWING = 0.05


def fraction_chart(fractions: pd.DataFrame) -> Chart:
    palette, places = colours(fractions.index), np.arange(len(fractions), dtype=float)
    value, low, high = (100 * fractions[name].to_numpy(float) for name in ("fraction", "lo", "hi"))
    marks = [
        Mark("boxes", [0], [place - 0.32], palette[name], x2=[share], y2=[place + 0.32])
        for place, name, share in zip(places, fractions.index, value, strict=True)
    ]
    texts = [f"{share:.0f}%" for share in value]
    marks += [intervals(places, low, high, False), Mark("text", high, places, texts=texts)]
    x = Axis(f"share {fractions.columns.name} (%)", limits=(0, min(100, 1.15 * float(high.max()))))
    y = Axis(names=[*map(words.verdict, fractions.index)], reverse=True)
    return Chart("Kinds of motion", x, y, marks, "with 95% intervals")


def diffusion_chart(population: Population, result: Result) -> Chart:
    table, palette = population.diffusion, colours(population.fractions.index)
    held = np.flatnonzero(table["density"] >= 0.02 * table["density"].max())
    table = table.iloc[max(held[0] - 1, 0) : held[-1] + 2]
    columns = {name: np.array(table[name], dtype=float) for name in table}
    values = columns["D"]
    marks = [Mark("band", values, columns["lo"], MUTED, opacity=0.2, y2=columns["hi"])]
    marks.append(Mark("line", values, columns["density"], INK, 2.2, label="all"))
    marks += [
        Mark("line", values, columns[name], colour, 1.6, label=words.verdict(name))
        for name, colour in palette.items()
        if name in columns
    ]
    x = Axis(f"D ({words.diffusion_unit(result.length_unit, result.time_unit)})", log=True)
    y = Axis("density (share per decade)", limits=(0, 1.05 * float(columns["hi"].max()) or 1.0))
    return Chart("Diffusion coefficient", x, y, marks, "with a 95% band")


def population_charts(population: Population, result: Result) -> dict[str, Chart]:
    """What is worth showing: the distributions of models that hardly occur are only their prior."""
    charts, shares = {"fractions": fraction_chart(population.fractions)}, population.fractions
    if population.diffusion["density"].max() > 0:
        charts["diffusion"] = diffusion_chart(population, result)
    common = tuple(f"{name}_" for name in shares.index[shares["fraction"] >= _WORTH_SHOWING])
    shapes = shape_charts(population, result)
    return charts | {name: chart for name, chart in shapes.items() if name.startswith(common)}


def shape_charts(population: Population, result: Result) -> dict[str, Chart]:
    """By `<model>_<parameter>`: the distribution of alpha, radius, speed and the like."""
    palette, charts = colours(result.model_priors), {}
    for model in result.models:
        for parameter in words.parameters(model, result.length_unit, result.time_unit):
            if (table := population.shapes.get(key := f"{model.name}_{parameter.name}")) is None:
                continue
            log = on_log_axis(model, parameter.name)
            chart = _histogram(table, Axis(parameter.axis, log), palette[model.name])
            chart.title = (
                f"{parameter.label.capitalize()} of the {words.verdict(model.name)} tracks"
            )
            if parameter.name == "alpha" and "brownian" in palette:
                chart.note = f"within {population.settings['tolerance']:g} of 1 counts as Brownian"
            charts[key] = chart
    return charts


def _histogram(table: pd.DataFrame, x: Axis, colour: str) -> Chart:
    if x.log:
        held = np.flatnonzero(table["fraction"] >= 0.01 * table["fraction"].max())
        table = table.iloc[max(held[0] - 1, 0) : held[-1] + 2]
    values = np.array(table["value"], dtype=float)
    share, low, high = (100 * table[name].to_numpy(float) for name in ("fraction", "lo", "hi"))
    places = np.log(values) if x.log else values
    half = 0.44 * (np.diff(places).min() if len(places) > 1 else 0.1)
    left, right = (np.exp(each) if x.log else each for each in (places - half, places + half))
    marks = [
        Mark("boxes", left, np.zeros(len(left)), colour, x2=right, y2=share),
        intervals(values, low, high, True, size=1, opacity=0.55),
    ]
    y = Axis("share of tracks (%)", limits=(0, 1.05 * float(max(high.max(), share.max())) or 1.0))
    return Chart("", x, y, marks, "with 95% intervals")


def segment_table(segments: Any) -> pd.DataFrame:
    table = getattr(segments, "table", segments)
    if not (isinstance(table, pd.DataFrame) and {"began_by", "motion"} <= set(table)):
        raise BardError("segments must be what bard.segment returns, or its table")
    return table


def switching(segments: pd.DataFrame) -> pd.DataFrame:
    """The segments of the tracks that change their motion."""
    changes = segments["ended_by"] == "change"
    return segments[changes.groupby([segments["file"], segments["track_id"]]).transform("any")]


def segment_charts(result: Result, segments: pd.DataFrame) -> dict[str, Chart]:
    """Those of `dwell_times` and `runs` that the tracks that switch have."""
    from bard.switching import dwell_times, runs  # Most reports need not load its kernels.

    table, palette, charts = switching(segments), colours(result.model_priors), {}
    if len(dwells := dwell_times(table)):
        charts["dwell_times"] = _dwell_chart(dwells, palette, result.time_unit)
    if len(found := runs(table).dropna(subset="speed")):
        charts["runs"] = _run_chart(found, palette, result.length_unit, result.time_unit)
    return charts


def _dwell_chart(dwells: pd.DataFrame, palette: Mapping[str, str], time_unit: str) -> Chart:
    """Kaplan and Meier's estimate, in which a stay that no change ended is a lower limit."""
    marks = []
    for name, colour in palette.items():
        if (own := dwells[dwells["motion"] == name]).empty:
            continue
        times, which, counts = np.unique(own["duration"], return_inverse=True, return_counts=True)
        ended = np.bincount(which, own["ended_by"] == "change")
        lasting = 100 * np.cumprod(1 - ended / counts[::-1].cumsum()[::-1])
        kept = spread_out(len(times), 500)
        x, y = np.repeat([0, *times[kept]], 2)[1:], np.repeat([100, *lasting[kept]], 2)[:-1]
        marks.append(Mark("line", x, y, colour, 1.8, label=words.verdict(name)))
    axes = Axis(f"dwell time ({time_unit})"), Axis("stays that last longer (%)", limits=(0, 102))
    return Chart("Dwell times", *axes, marks, "allowing for tracks that end first")


def _run_chart(
    runs: pd.DataFrame, palette: Mapping[str, str], length_unit: str, time_unit: str
) -> Chart:
    shown, marks = runs.iloc[spread_out(len(runs), 2000)], []
    for name, own in shown.groupby("motion"):
        x, y = (np.array(own[column], dtype=float) for column in ("length", "speed"))
        marks.append(Mark("points", x, y, palette[str(name)], 3, 0.65, words.verdict(str(name))))
    axes = Axis(f"run length ({length_unit})"), Axis(f"speed ({length_unit}/{time_unit})")
    for axis, column in zip(axes, ("length", "speed"), strict=True):
        axis.limits = (0, 1.08 * float(shown[column].max()) or 1.0)
    note = f"{len(shown):,} of {len(runs):,} runs" if len(shown) < len(runs) else "a point per run"
    return Chart("Runs", *axes, marks, note)


def condition_charts(comparison: Comparison) -> dict[str, Chart]:
    """By quantity, a model's name or D: a point per file, beside each condition's interval."""
    estimates, files, charts = comparison.conditions, comparison.files, {}
    names = list(dict.fromkeys(estimates["condition"]))
    quantities = list(dict.fromkeys(estimates["quantity"]))
    quantities.sort(key=lambda name: name != "D")
    palette = colours(name for name in quantities if name != "D") | {"D": MUTED}
    unit = words.diffusion_unit(comparison.length_unit, comparison.time_unit)
    for quantity in quantities:
        scale, marks = 1 if quantity == "D" else 100, []
        for place, name in enumerate(names):
            own = files[files["condition"] == name]
            beside = place - 0.08 + 0.24 * (np.arange(1, len(own) + 1) * 0.618 % 1 - 0.6)
            values, texts = (
                scale * own[quantity].to_numpy(float),
                [*map(printable, own["file"])],
            )
            marks.append(Mark("points", beside, values, palette[quantity], 3.8, 0.8, texts=texts))
        rows = estimates[estimates["quantity"] == quantity]
        places = np.array([names.index(name) + 0.16 for name in rows["condition"]])
        value, low, high = (scale * rows[name].to_numpy(float) for name in ("value", "lo", "hi"))
        marks += [intervals(places, low, high, True), Mark("points", places, value, INK, 3.5)]
        x = Axis(limits=(-0.6, len(names) - 0.4), names=[*map(printable, names)])
        title, y = "Typical D", Axis(f"D ({unit})", log=True)
        if quantity != "D":
            label = words.verdict(quantity)
            title, y = label[0].upper() + label[1:], Axis("share of tracks (%)", limits=(-3, 103))
        charts[quantity] = Chart(title, x, y, marks, "a point per file; 95% interval")
    return charts
