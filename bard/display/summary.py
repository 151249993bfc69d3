"""A result in a few lines, at the prompt and in a notebook."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import pandas as pd

from bard.display import printable, words
from bard.display.palette import colours
from bard.likelihood.steps import OK
from bard.models import Model
from bard.ranking import NONE_FITS, UNDECIDED


class Summary(NamedTuple):
    title: str
    header: tuple[str, ...]
    rows: dict[str, tuple[str, ...]]
    """By verdict, the cells that follow its name."""
    footer: str
    palette: dict[str, str]

    def text(self) -> str:
        lines = [self.header, *((name, *cells) for name, cells in self.rows.items())]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = [
            "  ".join(["", name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in lines
        ]
        return "\n".join([self.title, *(table if self.rows else []), self.footer])

    def html(self) -> str:
        header = "".join(f"<th>{escape(cell)}</th>" for cell in self.header)
        rows = "".join(
            f'<tr><td style="text-align:left"><span style="color:{self.palette[name]}">●</span> '
            f"{escape(name)}</td>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
            for name, cells in self.rows.items()
        )
        table = f"<table><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>"
        # The classes keep a notebook from reading a track's id as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.title)}</b></p>'
            f"{table if self.rows else ''}<p>{escape(self.footer)}</p></div>"
        )


def summarise(
    table: pd.DataFrame, models: Sequence[Model], length_unit: str, time_unit: str
) -> Summary:
    names, is_ranked = [model.name for model in models], table["status"] == OK
    title = (
        f"Result: {is_ranked.sum():,} of {words.count(len(table), 'track')} ranked; "
        f"length in {length_unit}, time in {time_unit}"
    )
    if not is_ranked.any():
        return Summary(title, (), {}, "The table's status column says why.", {})
    if is_ranked.sum() == 1:
        row = table[is_ranked].to_dict("records")[0]
        return _of_one_track(
            title, {str(k): v for k, v in row.items()}, models, length_unit, time_unit
        )
    best, verdicts = (table[column].value_counts() for column in ("best_model", "verdict"))
    rows: dict[str, tuple[str, ...]] = {
        name: (f"{best.get(name, 0):,}" * (name in names), f"{verdicts.get(name, 0):,}")
        for name in [*names, *(name for name in (UNDECIDED, NONE_FITS) if name in verdicts)]
    }
    footer = "These counts are not fractions of the population: for those, use bard.population."
    return Summary(title, ("", "best model", "verdict"), rows, footer, colours(names))


def _of_one_track(title: str, row: dict, models: Sequence[Model], *units: str) -> Summary:
    ranking = words.by_probability(models, row)
    best = ranking[0]
    estimates = (words.estimate(row, best, each) for each in words.parameters(best, *units))
    footer = (
        f"Verdict for track {printable(row['track_id'])}: {row['verdict']}. "
        f"If it is {best.name}: {'; '.join(f'{value} ({note})' for value, note in estimates)}."
    )
    rows: dict[str, tuple[str, ...]] = {
        model.name: (words.probability(row[f"p_{model.name}"]),) for model in ranking
    }
    return Summary(title, ("", "probability"), rows, footer, colours(m.name for m in models))
