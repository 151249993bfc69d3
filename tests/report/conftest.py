from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import bard
from benchmarks import chromium

EXAMPLE = Path(__file__).parents[2] / "data" / "example.csv"


@pytest.fixture(scope="package")
def example():
    return bard.analyze(EXAMPLE)


@pytest.fixture(scope="package")
def population(example):
    return bard.population(example)


@pytest.fixture(scope="package")
def switching():
    """Tracks that run between frames 40 and 80, and their segments."""
    steps = np.random.default_rng(0).normal(0, 0.05, (6, 120, 2))
    steps[:, 41:81, 0] += 0.2
    tracks = bard.load(list(steps.cumsum(axis=1)), frame_interval=0.05, length_unit="um")
    result = bard.analyze(tracks, localization_error=0.001, exposure=0)
    return result, bard.segment(result)


@pytest.fixture(scope="package")
def comparison():
    def cells(diffusion, first):
        tracks = (bard.simulate("brownian", 30, 12, first + i, D=diffusion) for i in range(3))
        return [bard.analyze(each, ["brownian", "confined"]) for each in tracks]

    return bard.compare({"<b>control</b>": cells(0.1, 0), "$drug_{$": cells(0.4, 3)})


@pytest.fixture
def ax():
    return Figure((11, 7), dpi=40, layout="constrained").add_subplot()


@pytest.fixture(scope="module")
def browser():
    if reason := chromium.why_not():
        pytest.skip(reason)
    with chromium.chromium() as launched:
        yield launched


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page from a file. A console message or a request fails the test."""
    with ExitStack() as pages:

        def show(text):
            (tmp_path / "report.html").write_text(text, encoding="utf-8")
            return pages.enter_context(chromium.opened(browser, tmp_path / "report.html"))

        yield show
