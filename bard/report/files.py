"""A run's figures as files, for a paper."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from bard.comparison import Comparison
from bard.display import words
from bard.display.palette import colours
from bard.errors import BardError
from bard.likelihood.steps import OK
from bard.plots import figures
from bard.plots.chart import Chart
from bard.plots.drawing import draw
from bard.plots.ensembles import condition_charts, shape_charts
from bard.report.browser import MOST_FILES
from bard.report.run import Run

Drawing = tuple[str, tuple[float, float], Any]
"""A name, a size in inches, and a function that draws on `ax`."""

# Text stays text, in fonts that journals take, and the same run gives the same bytes.
_STYLE: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "bard"}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
