"""The report of a comparison of conditions."""

import os
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

import pandas as pd

from bard.comparison import Comparison
from bard.display import words
from bard.errors import BardError
from bard.plots.ensembles import condition_charts
from bard.report.closing import Table
from bard.report.methods import software, tolerance
from bard.report.page import render


def comparison_report(comparison: Comparison, summary: Mapping[str, Any] | None = None) -> str:
    """The text of report.html.

    Args:
        summary: The comparison's summary.json, for its `settings`, the inputs that `failed`, and
            the `folders` that hold each condition's own report.
    """
    if not isinstance(comparison, Comparison):
        raise BardError("comparison_report takes what bard.compare returns")
    settings, failed, folders = (
        (summary or {}).get(key, {}) for key in ("settings", "failed", "folders")
    )
    files, charts = comparison.files, condition_charts(comparison)
    unit = words.diffusion_unit(comparison.length_unit, comparison.time_unit)
    titles = {name: f"D ({unit})" if name == "D" else words.verdict(name) for name in charts}
    return render(
        "comparison.html",
        charts,
        None,
        title=words.listed(comparison.populations),
        facts=[words.count(len(files), "file"), words.count(files["n_tracks"].sum(), "track")],
        headline=_headline(comparison.differences),
        findings=list(comparison.findings),
        warnings=[f"{name} could not be analysed: {why}" for name, why in failed.items()],
        limits=[
            *comparison.caveats,
            "Where no difference stands out, any within its interval may still exist.",
        ],
        overall=list(charts),
        conditions=Table(
            ["Condition", "Files", *titles.values()], [*_conditions(comparison, titles)]
        ),
        differences=Table(
            ["Condition", "Against", "Quantity", "Change (95% interval)", "p", "Stands out"],
            [*map(_difference, comparison.differences.to_dict("records"))],
        ),
        files=Table(["File", "Condition", "Tracks", *titles.values()], [*_files(files, titles)]),
        links={name: f"./{quote(os.fsencode(path))}/report.html" for name, path in folders.items()},
        methods=_methods(comparison, settings),
    )


def _headline(differences: pd.DataFrame) -> str:
    if differences["p_value"].isna().all():
        return "There are too few files to tell whether the conditions differ"
    found = list(differences["quantity"][differences["differs"]].unique())
    if not found:
        return "No difference between the conditions stands out"
    models = [words.verdict(name) for name in found if name != "D"]
    parts = ["D"] * ("D" in found) + [f"the share of {words.listed(models)} tracks"] * bool(models)
    return f"The conditions differ in {' and in '.join(parts)}"


def _conditions(comparison: Comparison, titles: Mapping[str, str]) -> Iterator[list[str]]:
    for name, rows in comparison.conditions.groupby("condition", sort=False):
        by_quantity = rows.set_index("quantity")[["value", "lo", "hi"]].reindex(list(titles))
        cells = [
            _with_interval(*row) if q == "D" else words.share(*row)
            for q, row in by_quantity.iterrows()
        ]
        yield [str(name), f"{rows['n_files'].max():,}", *cells]


def _files(files: pd.DataFrame, titles: Mapping[str, str]) -> Iterator[list[str]]:
    for row in files.to_dict("records"):
        cells = [
            words.number(row[name]) if name == "D" else words.share(row[name]) for name in titles
        ]
        yield [str(row["file"]), str(row["condition"]), f"{row['n_tracks']:,}", *cells]


def _with_interval(value: float, low: float, high: float) -> str:
    interval = f" ({words.number(low)} to {words.number(high)})" * bool(low <= high)
    return words.number(value) + interval


def _difference(row: Mapping[Any, Any]) -> list[str]:
    value, low, high = (row[name] for name in ("estimate", "lo", "hi"))
    change = f"× {_with_interval(value, low, high)}"
    if row["measure"] != "ratio":
        interval = f" ({100 * low:+z.0f} to {100 * high:+z.0f})" * bool(low <= high)
        change = f"{100 * value:+z.0f} points{interval}"
    is_tested = row["p_value"] >= 0
    return [
        str(row["condition"]),
        str(row["against"]),
        "D" if row["quantity"] == "D" else f"share of {words.verdict(row['quantity'])} tracks",
        change,
        words.probability(row["p_value"]) if is_tested else "–",
        ("yes" if row["differs"] else "no") if is_tested else "–",
    ]


def _methods(comparison: Comparison, settings: Mapping[str, Any]) -> str:
    sizes = comparison.files.groupby("condition", sort=False)["n_tracks"]
    groups = (
        f"{name} ({words.count(len(own), 'file')}, {words.count(own.sum(), 'track')})"
        for name, own in sizes
    )
    first = next(iter(comparison.populations.values()))
    models = list(first.fractions.index)
    sentences = [
        f"We compared {words.listed(groups)} with {software()}.",
        *["Where a file's tracks had a drift in common, it was subtracted."]
        * bool(settings.get("subtract_drift")),
        f"The fractions of {words.listed(map(words.verdict, models))} tracks, and the geometric "
        "mean diffusion coefficient D of the moving ones, were inferred with a hierarchical "
        "Bayesian mixture, allowing for motion blur and localisation error.",
        *[tolerance(first.settings["tolerance"])] * ("brownian" in models),
        "The file was the unit of replication: each condition was compared with the first by a "
        "t-test on the files' estimates (of ln D, for D), with Satterthwaite's degrees of freedom "
        "and with the mixture's own uncertainty added to the variance.",
        "P-values have Holm's correction over all tests; the 95% intervals are not corrected.",
    ]
    return " ".join(sentences)
