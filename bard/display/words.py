"""Numbers, units and names, as a reader should see them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from bard.display.palette import NOT_RANKED
from bard.models import Model
from bard.ranking import NONE_FITS
from bard.tracks import FILE_UNIT, FRAME, PIXEL, Recording

UNITS = {PIXEL: "pixels", FRAME: "frames", FILE_UNIT: "file units"}
SOURCES = {
    "stated": "stated",
    "learned": "learned from the tracks",
    "assumed": "assumed",
    "free": "fitted track by track",
}
_VERDICTS = {NONE_FITS: "none fits", NOT_RANKED: "not ranked", "brownian": "Brownian"}
_PARAMETERS = {"sigma": "localisation error", "relaxation_time": "relaxation time"}


class Parameter(NamedTuple):
    name: str
    label: str
    unit: str

    @property
    def axis(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


def parameters(model: Model, length_unit: str, time_unit: str) -> list[Parameter]:
    labels = _PARAMETERS | ({"D": "apparent D"} if model.amplitude != "D" else {})
    return [
        Parameter(name, labels.get(name, name), unit(model.unit(name, length_unit, time_unit)))
        for name in model.parameters
    ]


def estimate(row: Mapping[str, Any], model: Model, parameter: Parameter) -> tuple[str, str]:
    """A parameter in one row of the table: its value, and what to know about that."""
    column, label = f"{model.name}_{parameter.name}", parameter.label
    median, low, high = (row[column + end] for end in ("", "_lo", "_hi"))
    if is_amplitude(model, parameter.name) and row.get(f"{model.name}_D_is_upper_limit"):
        return f"{label} < {number(high)} {parameter.unit}".rstrip(), "upper limit"
    interval = f"95%: {number(low)} to {number(high)}" if low < high else "fixed"
    return f"{label} = {number(median)} {parameter.unit}".rstrip(), interval


def by_probability(models: Iterable[Model], row: Mapping[str, Any]) -> list[Model]:
    """The most probable first. Evidences order those whose probabilities underflow."""
    return sorted(models, key=lambda m: (-row[f"p_{m.name}"], -row[f"log_evidence_{m.name}"]))


def is_amplitude(model: Model, parameter: str) -> bool:
    return parameter in ("D", model.amplitude)


def verdict(name: str) -> str:
    return _VERDICTS.get(name, name)


def capitalised(sentence: str) -> str:
    return sentence.replace("brownian", verdict("brownian"))


def unit(text: str) -> str:
    """With brackets where a unit of two words is raised to a power."""
    return text.replace(f"{FILE_UNIT}²", f"({FILE_UNIT})²").replace("^alpha", "ᵅ")


def diffusion_unit(length_unit: str, time_unit: str) -> str:
    return unit(f"{length_unit}²/{time_unit}")


def number(value: float) -> str:
    """Three significant digits."""
    if not math.isfinite(value):
        return "–"
    rounded = float(f"{value:.3g}")
    if rounded and not 1e-4 <= abs(rounded) < 1e6:
        mantissa, exponent = f"{rounded:.2e}".split("e")
        return f"{float(mantissa):g}e{int(exponent)}"
    return f"{rounded:g}"


def probability(value: float) -> str:
    return "< 0.001" if value < 0.0005 else "> 0.999" if value >= 0.9995 else f"{value:.3f}"


def share(value: float, low: float = math.nan, high: float = math.nan) -> str:
    interval = f" ({low:.0%} to {high:.0%})" * bool(low <= high)
    return "–" if math.isnan(value) else f"{value:.0%}{interval}"


def span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(map(number, (ordered[0], ordered[-1]))))


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def listed(parts: Iterable[str]) -> str:
    words = list(parts)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def notes(recordings: Iterable[Recording]) -> list[tuple[str, str]]:
    """Each distinct note, the commonest first, after the file or the number of files it is on."""
    files_with = defaultdict(list)
    for recording in recordings:
        for note in recording.notes:
            files_with[note].append(recording.name)
    return [
        (names[0] if len(names) == 1 else count(len(names), "file"), note)
        for note, names in sorted(files_with.items(), key=lambda item: -len(item[1]))
    ]
