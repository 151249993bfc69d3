"""Run one benchmark from the command line and print its figures."""

import argparse
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any


def main(measure: Callable[..., Mapping[str, Any]]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--quick", action="store_true", help="fewer tracks and cases")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    options = parser.parse_args()
    figures = measure(quick=options.quick)
    print_figures(figures)
    if options.json:
        options.json.write_text(json.dumps(figures, indent=2), encoding="utf-8")


def print_figures(figures: Mapping[str, Any], indent: str = "") -> None:
    for name, value in figures.items():
        if not isinstance(value, Mapping):
            print(f"{indent}{name}: {_short(value)}")
        elif any(isinstance(inner, Mapping) for inner in value.values()):
            print(f"{indent}{name}")
            print_figures(value, indent + "  ")
        else:
            print(f"{indent}{name}: " + ", ".join(f"{k} {_short(v)}" for k, v in value.items()))


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
