"""The pictures of those subjects whose figures form curves or matrices."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

_STYLE = {
    "axes.prop_cycle": cycler(color=["#0072B2", "#56B4E9", "#E69F00", "#CC79A7", "#009E73"]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "font.size": 9,
    "legend.frameon": False,
}


def _numbers(rows: Any) -> pd.DataFrame:
    """Without the columns of skipped peers."""
    return pd.DataFrame.from_dict(rows, orient="index").select_dtypes("number")


def _against_length(ax: Axes, table: pd.DataFrame) -> None:
    lengths = [int(name.split()[0]) for name in table.index]
    dashes = iter([":", "--"])
    for name, values in table.items():
        bound = str(name).startswith("bound")
        style = {"color": "black", "ls": next(dashes), "zorder": 3} if bound else {"marker": "."}
        ax.semilogx(lengths, values, label=name, **style)
    ax.set_xticks(lengths, map(str, lengths))
    ax.set_xticks([], minor=True)
    ax.set_xlabel("points in a track")


def _confusion(figure: Figure, figures: Any) -> None:
    curves, *grids = figure.subplots(1, 4, width_ratios=[1.4, 1, 1, 1])
    _against_length(curves, pd.DataFrame(figures["best model right"]))
    curves.set(ylabel="best model right", ylim=(0, 1))
    curves.legend(ncols=2, loc="lower right", columnspacing=0.8, handlelength=1.2)
    for ax, length in zip(grids, ["10 points", "30 points", "100 points"], strict=True):
        matrix = _numbers(figures["details"]["error 0.3"][length])
        ax.imshow(matrix, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (row, column), share in np.ndenumerate(matrix):
            colour = "white" if share > 0.55 else "black"
            ax.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=colour)
        ax.set_xticks(range(matrix.shape[1]), matrix.columns, rotation=40, ha="right")
        ax.set_yticks(range(len(matrix)), matrix.index if ax is grids[0] else [])
        ax.set(title=f"{length}, error 0.3", xlabel="best model (%)")
    grids[0].set_ylabel("true model")


def _precision(figure: Figure, figures: Any) -> None:
    cases = {name: rows for name, rows in figures.items() if name.startswith("error of")}
    axes = figure.subplots(1, len(cases), sharey=True)
    for ax, (name, rows) in zip(axes, cases.items(), strict=True):
        _against_length(ax, _numbers(rows))
        ax.set(title=name, yscale="log")
    axes[0].set_ylabel("relative RMS error in D")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")


def _classifier(figure: Figure, figures: Any) -> None:
    axes = figure.subplots(1, 2, sharey=True)
    for ax, (name, rows) in zip(axes, figures["100 points"].items(), strict=True):
        table = _numbers(rows).sort_index(axis=1).rename(index=lambda name: name.split(":")[0])
        table.plot.barh(ax=ax, width=0.8, legend=False, xlabel=f"{name}, 100 points")
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")


PICTURES: dict[str, Callable[[Figure, Any], None]] = {
    "confusion": _confusion,
    "precision": _precision,
    "classifier": _classifier,
}


def draw(subject: str, figures: Any, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    with rc_context(_STYLE):
        figure = Figure(figsize=(10, 3), layout="constrained")
        PICTURES[subject](figure, figures)
        figure.savefig(path, dpi=100)
