"""Times, dwells and runs, from a table of segments: a Segmentation's own, or a saved one."""

import numpy as np
import pandas as pd

from bard.errors import BardError

_NAMES = ["file", "track_id", "segment", "start_frame", "end_frame", "motion"]
_NEEDED = [*_NAMES, "began_by", "ended_by", "duration", "distance"]


def dwell_times(table: pd.DataFrame) -> pd.DataFrame:
    """One row per ranked segment.

    A dwell is `censored` unless a change both began and ended it: its duration is a lower limit.
    """
    if missing := [name for name in _NEEDED if name not in table]:
        raise BardError(f"this is not a table of segments: it has no column {missing[0]!r}")
    ranked = table[table["motion"].notna()]
    censored = (ranked[["began_by", "ended_by"]] != "change").any(axis=1)
    return ranked[[*_NAMES, "duration", "began_by", "ended_by"]].assign(censored=censored)


def time_in_motion(table: pd.DataFrame) -> pd.DataFrame:
    """One row per kind of motion (the index).

    `mean_dwell` is the time spent in it over the number of changes out of it. For exponential
    dwells that is the maximum-likelihood mean, censored ones included.
    """
    dwells = dwell_times(table)
    groups = dwells.assign(left=dwells["ended_by"] == "change").groupby("motion")
    time, n_left = groups["duration"].sum(), groups["left"].sum()
    return pd.DataFrame(
        {
            "time": time,
            "fraction": time / time.sum(),
            "n_segments": groups.size(),
            "n_censored": groups["censored"].sum(),
            "mean_dwell": time / n_left.where(n_left > 0),
        }
    )


def runs(table: pd.DataFrame) -> pd.DataFrame:
    """One row per segment whose motion has a speed. Its `length` is from end to end."""
    table = table.reset_index(drop=True)
    dwells = dwell_times(table)
    dwells = dwells[np.array([f"{name}_speed" in table for name in dwells["motion"]], dtype=bool)]
    found = dwells.assign(length=table["distance"][dwells.index])
    for column in ("speed", "speed_lo", "speed_hi"):
        found[column] = np.nan
        for name, rows in dwells.groupby("motion").groups.items():
            found.loc[rows, column] = table.loc[rows, f"{name}_{column}"]
    return found
