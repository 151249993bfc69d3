"""From a template and its contents to the page's text."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bard.plots.chart import Chart
from bard.report.methods import software
from bard.report.packing import pack
from bard.storage.folders import REPORT, durable

_SCRIPTS = ("data.js", "charts.js", "map.js", "sheet.js", "browser.js", "page.js")


def render(
    template: str, charts: Mapping[str, Chart], browser: Mapping[str, Any] | None, **contents: Any
) -> str:
    environment = Environment(
        loader=PackageLoader("bard.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template).render(
        style=_static("report.css"),
        script=_static(*_SCRIPTS),
        data={"charts": pack(charts), "browser": browser},
        software=software(),
        **contents,
    )
    return page.encode(errors="backslashreplace").decode()  # A file's name can hold any bytes.


def save_report(page: str, folder: Path) -> None:
    with durable(folder / REPORT) as stream:
        stream.write(page.encode())


def _static(*names: str) -> Markup:
    folder = files("bard.report") / "static"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))
