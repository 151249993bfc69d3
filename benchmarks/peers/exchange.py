"""What the scripts in the peers' environment share: tracks in, timed answers out."""

import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def read_points(path: str) -> tuple[pd.DataFrame, float]:
    """A table of x, y, frame and particle, and the frame interval."""
    stored = np.load(path)
    positions, n_points = stored["positions"], np.diff(stored["offsets"])
    table = pd.DataFrame(positions, columns=["x", "y"]).assign(
        frame=stored["frame"], particle=np.repeat(np.arange(len(n_points)), n_points)
    )
    return table, float(stored["frame_interval"])


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the CPU seconds of this process and of children that end meanwhile."""
    before = sum(os.times()[:4])
    result = call()
    return result, sum(os.times()[:4]) - before


def answer(**figures: Any) -> None:
    print("\n" + json.dumps(figures))
