"""A run's figures as files, for a paper."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from bard.errors import BardError
from bard.plots import figures
from bard.plots.chart import Chart
from bard.plots.drawing import draw
from bard.plots.ensembles import shape_charts
from bard.plots.paths import map_chart
from bard.report.browser import MOST_FILES
from bard.report.run import Run
from bard.storage import Stored

# Text stays text, and the same results give the same bytes.
_STYLE: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "bard"}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_DPI = 300


class Drawing(NamedTuple):
    name: str
    draw: Callable[..., Any]
    """Takes `ax`."""
    size: tuple[float, float] = figures.SIZE


def save(drawings: Iterable[Drawing], folder: Path, formats: Sequence[str]) -> None:
    with matplotlib.rc_context(_STYLE):
        for drawing in drawings:
            figure = Figure(drawing.size, layout="constrained")
            drawing.draw(ax=figure.add_subplot())
            name = re.sub(r"[^A-Za-z0-9-]+", "_", drawing.name)[:80]
            for format in formats:
                path = folder / f"figure-{name}.{format}"
                figure.savefig(path, dpi=_DPI, metadata=_UNDATED[format])


def of_charts(charts: Mapping[str, Chart]) -> Iterator[Drawing]:
    return (Drawing(name, partial(draw, chart)) for name, chart in charts.items())


def of_run(run: Run) -> Iterator[Drawing]:
    result = run.result
    shapes = shape_charts(run.population, result) if run.population else {}
    yield from of_charts(shapes | run.overall_charts() | run.segment_charts())
    by_file = islice(result.table.groupby("file", sort=False)["verdict"], MOST_FILES)
    for number, (name, verdicts) in enumerate(by_file, start=1):
        if steps := result.files[str(name)].steps:
            chart = map_chart(result, steps.tracks, verdicts)
            title = f"map-{number}-{name}" if len(run.sources) > 1 else "map"
            yield Drawing(title, partial(draw, chart), figures.MAP_SIZE)


def of_tracks(run: Run, stored: Stored, ids: Sequence[str]) -> list[Drawing]:
    """The sheet of every track with one of these ids, in whichever file."""
    drawings, missing = [], set(ids)
    for number, columns in enumerate(stored.rows() if ids else (), start=1):
        for place, track_id in enumerate(columns["track_id"].tolist()):
            if str(track_id) not in ids:
                continue
            missing.discard(str(track_id))
            own = replace(run.result, table=pd.DataFrame(dict(columns)))
            segments = stored.entry(columns["file"][0]).tables.get("segments")
            table = pd.DataFrame(dict(segments)) if segments else None
            # Ids of text may differ only in signs or case that a file's name cannot keep.
            name = f"file-{number}-" * (len(stored) > 1) + f"track-{track_id}"
            name = f"row-{place + 1}-{name}" if isinstance(track_id, str) else name
            sheet = partial(figures.track_sheet, own, track_id, segments=table)
            drawings.append(Drawing(name, sheet, figures.SHEET_SIZE))
    if missing:
        raise BardError(f"there is no track {min(missing)!r} in {stored.folder}")
    return drawings
