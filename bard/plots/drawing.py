"""Charts, drawn by matplotlib."""

from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Drawn
from matplotlib.transforms import ScaledTranslation

from bard.display.palette import INK
from bard.display.words import number
from bard.plots.chart import Axis, Chart, Mark

_POINTS_PER_PIXEL = 0.75
_LONGEST_LINE = 10_000  # Agg fails on a path that is much longer.
_QUIET = "#5b636d"
# By the number of rows in a sheet: each one's bottom and height.
_ROWS = {
    1: [(0.12, 0.8)],
    2: [(0.53, 0.39), (0.11, 0.2)],
    3: [(0.67, 0.26), (0.35, 0.14), (0.06, 0.12)],
}


def draw(chart: Chart, ax: Axes) -> Axes:
    legend = {
        mark.label: artist for mark in chart.marks if (artist := _mark(mark, ax)) and mark.label
    }
    _axis(chart.x, ax, "x")
    _axis(chart.y, ax, "y")
    if chart.equal:
        ax.set_aspect("equal", adjustable="datalim")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_title(
        chart.title,
        loc="left",
        fontsize=9.5,
        fontweight="bold",
        parse_math=False,
        pad=18 if chart.note else 8,
    )
    ax.annotate(
        chart.note,
        (0, 1),
        (0, 5),
        "axes fraction",
        "offset points",
        color=_QUIET,
        fontsize="small",
        parse_math=False,
    )
    if legend:
        # Under the axes, where it hides no data.
        below = ax.transAxes + ScaledTranslation(0, -0.48, ax.figure.dpi_scale_trans)
        box = ax.legend(
            legend.values(),
            legend.keys(),
            loc="upper left",
            bbox_to_anchor=(0, 0),
            bbox_transform=below,
            borderaxespad=0,
            ncols=3,
            frameon=False,
            fontsize="small",
            handlelength=1.2,
            columnspacing=1.2,
        )
        for text in box.get_texts():
            text.set_parse_math(False)
    return ax


def draw_panels(title: str, rows: list[list[Chart]], ax: Axes) -> Axes:
    """Up to three rows of charts within one axes, the first the tallest."""
    ax.set_axis_off()
    ax.set_title(title, loc="left", parse_math=False)
    for charts, (bottom, height) in zip(rows, _ROWS[len(rows)], strict=True):
        width = 0.98 / (max(len(charts), 3) if len(charts) > 1 else 1)
        for place, chart in enumerate(charts):
            left = 0.03 if chart.y.names == () else 0.075
            panel = ax.inset_axes((place * width + left, bottom, width - left - 0.03, height))
            panel.set_in_layout(False)
            draw(chart, panel)
    return ax


def _mark(mark: Mark, ax: Axes) -> Any:
    x, y, size = np.asarray(mark.x, float), np.asarray(mark.y, float), mark.size * _POINTS_PER_PIXEL
    style: dict[str, Any] = {"color": mark.colour, "alpha": mark.opacity}
    match mark.kind:
        case "line":
            pieces = (slice(i, i + _LONGEST_LINE + 1) for i in range(0, len(x), _LONGEST_LINE))
            lines = [
                ax.plot(x[each], y[each], lw=size, solid_capstyle="butt", **style)
                for each in pieces
            ]
            return lines[0][0]
        case "points":
            return ax.plot(x, y, "o", markersize=2 * size, markeredgewidth=0, **style)[0]
        case "band":
            return ax.fill_between(x, y, mark.y2, lw=0, **style)
        case "boxes":
            return ax.bar(x, mark.y2 - y, mark.x2 - x, y, align="edge", lw=0, **style)
    for text, point in zip(mark.texts or (), zip(x, y, strict=True), strict=True):
        ax.annotate(
            text,
            point,
            (4, 0),
            textcoords="offset points",
            va="center",
            color=INK,
            fontsize="small",
            annotation_clip=False,
        )
    return None


def _axis(axis: Axis, ax: Axes, which: str) -> None:
    drawn: Drawn = getattr(ax, f"{which}axis")
    drawn.set_label_text(axis.label, parse_math=False)
    if axis.log:
        ax.set(**{f"{which}scale": "log"})
    if axis.limits:
        ax.set(**{f"{which}lim": axis.limits})
    if axis.names is not None:
        drawn.set_ticks(range(len(axis.names)), axis.names, parse_math=False)
    elif axis.log:
        _plain_log_ticks(drawn)
    else:
        drawn.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    drawn.set_inverted(axis.reverse)


def _plain_log_ticks(drawn: Drawn) -> None:
    """Over a short range, matplotlib's own labels are long and run into each other."""
    low, high = sorted(drawn.get_view_interval())
    decades = np.log10(high / low)
    if decades < 0.8:
        drawn.set_major_locator(ticker.MaxNLocator(3))
    else:
        drawn.set_major_locator(ticker.LogLocator(subs=(1, 3) if decades < 2 else (1,), numticks=5))
    drawn.set_major_formatter(lambda value, _: number(value) if decades > 0.8 else f"{value:g}")
    drawn.set_minor_formatter(ticker.NullFormatter())
