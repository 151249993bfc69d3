"""The public figures. matplotlib is imported only when one is drawn."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from bard.comparison import Comparison
from bard.display import printable, words
from bard.ensemble.population import Population
from bard.ensemble.population import population as learn_population
from bard.errors import BardError
from bard.likelihood.steps import OK
from bard.plots import ensembles
from bard.plots.chart import Chart
from bard.plots.paths import map_chart, stretches
from bard.plots.pooled import EnsembleMsd
from bard.plots.sheets import Row, Sheet, probability_chart, sheets
from bard.result import Result, check_result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIZE, MAP_SIZE, SHEET_SIZE = (4.8, 4.0), (6.5, 6.5), (11.5, 8.5)
"""In inches."""

_NO_TRACKS = "this result was made from MSD curves, so it has no tracks to draw"
_Value = TypeVar("_Value")


def track_map(
    result: Result,
    file: str | None = None,
    by: Literal["verdict", "best_model"] = "verdict",
    ax: "Axes | None" = None,
) -> "Axes":
    """One file's tracks, coloured by their verdict or their best model."""
    check_result(result, "plots.track_map")
    if by not in ("verdict", "best_model"):
        raise BardError(f"by must be 'verdict' or 'best_model', not {by!r}")
    name = result.one_file(file)
    if (steps := result.files[name].steps) is None:
        raise BardError(_NO_TRACKS)
    labels = result.table[by].iloc[result.rows_of(name)].reset_index(drop=True)
    return _draw(map_chart(result, steps.tracks, labels), ax, MAP_SIZE)


def track_sheet(
    result: Result,
    track_id: Any,
    file: str | None = None,
    model: str | None = None,
    segments: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """A track's path, MSD, probabilities and posteriors, as panels within `ax`.

    Args:
        model: Whose posteriors; by default the best model's.
        segments: What `bard.segment` returned, or its table.
    """
    from bard.plots.drawing import draw_panels

    row, sheet = _sheet(result, track_id, file, segments)
    title, panels = f"Track {printable(row['track_id'])}: ", [[sheet.path], [sheet.timeline]]
    if row["status"] == OK:
        title += words.verdict(row["verdict"]) + f" ({row['misfit']})" * bool(row["misfit"])
        model = model or row["best_model"]
        title += f". Posteriors if it is {words.verdict(model)}"
        panels[0] += [sheet.msd, probability_chart(result, row)]
        posteriors = _one_of(sheet.posteriors, model, "model")
        panels.append([chart for chart in posteriors if chart.marks])  # A fixed value has none.
    else:
        title += f"not ranked ({row['status']})"
    rows = [[chart for chart in charts if chart] for charts in panels]
    return draw_panels(title, [charts for charts in rows if charts], _axes(ax, SHEET_SIZE))


def track_path(
    result: Result,
    track_id: Any,
    file: str | None = None,
    segments: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """A track's path, in the colour of its verdict or of each of its segments."""
    if (path := _sheet(result, track_id, file, segments)[1].path) is None:
        raise BardError(_NO_TRACKS)
    return _draw(path, ax)


def track_msd(
    result: Result, track_id: Any, file: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """A track's MSD under each model's posterior median and 95% band, blur and error included."""
    chart = _sheet(result, track_id, file, ranked=True)[1].msd
    assert chart
    return _draw(chart, ax)


def probabilities(
    result: Result, track_id: Any, file: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The probability of each model for one track."""
    return _draw(probability_chart(result, _sheet(result, track_id, file, ranked=True)[0]), ax)


def posterior(
    result: Result,
    track_id: Any,
    model: str,
    parameter: str,
    file: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The posterior of one of a track's parameters, with its 95% interval."""
    charts = _one_of(_sheet(result, track_id, file, ranked=True)[1].posteriors, model, "model")
    [names] = (each.parameters for each in result.models if each.name == model)
    return _draw(_one_of(dict(zip(names, charts, strict=True)), parameter, "parameter"), ax)


def ensemble_msd(result: Result, ax: "Axes | None" = None) -> "Axes":
    """The MSD of all tracks, and of those with each verdict."""
    check_result(result, "plots.ensemble_msd")
    pooled = EnsembleMsd()
    for _, file, rows in result.each_file():
        if (steps := file.steps) is None:
            raise BardError(_NO_TRACKS)
        pooled.add(steps.tracks, result.table["verdict"].iloc[rows].to_numpy())
    if (chart := pooled.chart(result)) is None:
        raise BardError("no track moves, so there is no MSD to draw")
    return _draw(chart, ax)


def fractions(population: Population | Result, ax: "Axes | None" = None) -> "Axes":
    """Each model's share of the tracks, with its 95% interval."""
    return _draw(ensembles.fraction_chart(_population(population).fractions), ax)


def diffusion(
    result: Result, population: Population | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The distribution of D over the population, which is learned here unless it is passed."""
    check_result(result, "plots.diffusion")
    return _draw(ensembles.diffusion_chart(_population(population or result), result), ax)


def distribution(
    result: Result,
    parameter: str = "anomalous_alpha",
    population: Population | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The distribution of alpha over the population, or of another `<model>_<parameter>`."""
    check_result(result, "plots.distribution")
    charts = ensembles.shape_charts(_population(population or result), result)
    return _draw(_one_of(charts, parameter, "parameter"), ax)


def dwell_times(result: Result, segments: Any, ax: "Axes | None" = None) -> "Axes":
    """How long the tracks that switch stay in each kind of motion."""
    return _draw(_segment_chart(result, segments, "dwell_times"), ax)


def runs(result: Result, segments: Any, ax: "Axes | None" = None) -> "Axes":
    """The speed of each run against its length, for the tracks that switch."""
    return _draw(_segment_chart(result, segments, "runs"), ax)


def conditions(comparison: Comparison, quantity: str = "D", ax: "Axes | None" = None) -> "Axes":
    """Conditions side by side, with a point per file. `quantity` is "D" or a model's name."""
    if not isinstance(comparison, Comparison):
        raise BardError("plots.conditions takes what bard.compare returns")
    return _draw(_one_of(ensembles.condition_charts(comparison), quantity, "quantity"), ax)


def _sheet(
    result: Result, track_id: Any, file: str | None, segments: Any = None, ranked: bool = False
) -> tuple[Row, Sheet]:
    if not isinstance(result, Result):
        raise BardError("a track's figures take what bard.analyze returns, and the track's id")
    name = result.file_of(track_id, file)
    rows = result.table.iloc[result.rows_of(name)].reset_index(drop=True)
    rows = rows[rows["track_id"] == track_id]
    row: Any = rows.to_dict("records")[0]
    if ranked and row["status"] != OK:
        raise BardError(f"track {track_id!r} was not ranked: {row['status']}")
    own = {}
    if segments is not None:
        table = ensembles.segment_table(segments)
        own = stretches(result, table[(table["file"] == name) & (table["track_id"] == track_id)])
    return row, next(sheets(result, result.files[name], rows, own))


def _segment_chart(result: Result, segments: Any, name: str) -> Chart:
    check_result(result, f"plots.{name}")
    charts = ensembles.segment_charts(result, ensembles.segment_table(segments))
    if name not in charts:
        raise BardError(f"no track that switches has {name.replace('_', ' ')} to draw")
    return charts[name]


def _population(source: Any) -> Population:
    return source if isinstance(source, Population) else learn_population(source)


def _one_of(choices: Mapping[str, _Value], name: str, kind: str) -> _Value:
    if name not in choices:
        raise BardError(f"there is no {kind} {name!r} here: choose from {', '.join(choices)}")
    return choices[name]


def _axes(ax: "Axes | None", size: tuple[float, float]) -> "Axes":
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def _draw(chart: Chart, ax: "Axes | None", size: tuple[float, float] = SIZE) -> "Axes":
    from bard.plots.drawing import draw

    return draw(chart, _axes(ax, size))
