"""A group's posterior as three tables: by stretch, by track and by point."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bard.checks import check
from bard.evidence.fit import Request
from bard.likelihood.steps import FEWEST_STEPS, NO_MOVEMENT, OK, TOO_SHORT
from bard.result import AnalysedFile
from bard.switching.group import Group
from bard.switching.posterior import Cuts, Posterior
from bard.switching.stretches import Stretches
from bard.tabulation import ranking_table, with_findings
from bard.tracks import AXES, Floats, Integers, gather_ranges

BY_CHANGE, BY_JUMP, TRACK_START, TRACK_END = "change", "jump", "track start", "track end"


class Tables(NamedTuple):
    """Each is indexed by its rows' tracks' places in the file."""

    table: pd.DataFrame
    tracks: pd.DataFrame
    frames: pd.DataFrame


def unsplit(group: Group, n_models: int) -> Posterior:
    """Stands for the posterior of tracks that cannot be ranked."""
    by_track, by_point = np.full(len(group.members), np.nan), np.full(len(group.rows), np.nan)
    never = np.zeros(len(group.members), dtype=bool)
    cuts = Cuts(group.firsts, group.lasts, never, never)
    return Posterior(
        by_track, by_track, by_point, by_point, np.tile(by_point, (n_models, 1)).T, cuts
    )


def tabulate(
    file: AnalysedFile, model_priors: Mapping[str, float], group: Group, posterior: Posterior
) -> Tables:
    cuts = posterior.cuts
    track = group.track[cuts.starts]
    numbers = np.arange(len(track)) - np.searchsorted(track, track)
    places = _places(group, cuts, numbers) | {"motion": _motion(posterior, list(model_priors))}
    labels = _labels(file, group.members[track]) | places
    table = _ranked(file, group, cuts, labels, model_priors)
    n_tracks = len(group.members)
    dropped = group.n_steps - np.bincount(track, cuts.ends - cuts.starts, n_tracks)
    tracks = _labels(file, group.members) | {
        "n_points": group.n_steps + 1,
        "status": pd.array(file.status[group.members], dtype="str"),
        "p_switch": posterior.p_switch,
        "n_segments": np.bincount(track, minlength=n_tracks),
        "n_changes": np.bincount(track[cuts.precedes_change], minlength=n_tracks),
        "n_jumps": dropped.astype(np.int64),
    }
    frames = _labels(file, group.members[group.track]) | _points(group, posterior, numbers)
    frames |= zip(
        [f"p_{name}" for name in model_priors], _by_point(group, posterior).T, strict=True
    )
    return Tables(
        table.set_axis(group.members[track]),
        pd.DataFrame(tracks, group.members),
        pd.DataFrame(frames, group.members[group.track]),
    )


def _labels(file: AnalysedFile, members: Integers) -> dict[str, Any]:
    return {"file": file.recording.name, "track_id": file.track_id[members]}


def _places(group: Group, cuts: Cuts, numbers: Integers) -> dict[str, Any]:
    tracks, first, last = group.steps.tracks, group.rows[cuts.starts], group.rows[cuts.ends]
    began = np.where(np.isin(cuts.starts, group.firsts), TRACK_START, BY_JUMP)
    ended = np.where(np.isin(cuts.ends, group.lasts), TRACK_END, BY_JUMP)
    return {
        "segment": numbers,
        "start_frame": tracks.frame[first],
        "end_frame": tracks.frame[last],
        "began_by": np.where(cuts.follows_change, BY_CHANGE, began),
        "ended_by": np.where(cuts.precedes_change, BY_CHANGE, ended),
        "duration": tracks.t[last] - tracks.t[first],
        "distance": np.linalg.norm(tracks.positions[last] - tracks.positions[first], axis=1),
        "n_points": last - first + 1,
    }


def _motion(posterior: Posterior, names: list[str]) -> "pd.Series[Any]":
    """The model that most of each stretch follows, in the light of the whole track."""
    cuts = posterior.cuts
    sums = np.cumsum(np.vstack([np.zeros(len(names)), np.nan_to_num(posterior.p_models)]), axis=0)
    within = sums[cuts.ends] - sums[cuts.starts]
    known = (within.max(axis=1) > 0) & (cuts.ends - cuts.starts >= FEWEST_STEPS)
    return pd.Series(
        np.array([*names, None])[np.where(known, within.argmax(axis=1), -1)], dtype="str"
    )


def _ranked(
    file: AnalysedFile,
    group: Group,
    cuts: Cuts,
    labels: Mapping[str, Any],
    model_priors: Mapping[str, float],
) -> pd.DataFrame:
    stretches = Stretches(group, list(file.plans.values()), exact=True)
    status = file.status[group.members[group.track[cuts.starts]]]
    still = group.is_still(cuts.starts, cuts.ends)
    status[(status == OK) & still] = NO_MOVEMENT
    status[cuts.ends - cuts.starts < FEWEST_STEPS] = TOO_SHORT
    fits = stretches.fit(cuts.starts[status == OK], cuts.ends[status == OK], Request())
    axial_ratio = file.camera.axial_ratio if group.steps.tracks.dim == 3 else None
    table = ranking_table(labels, status, stretches.plans, fits, model_priors, axial_ratio)
    if not (status == OK).any():
        return table.astype({"best_model": "str", "verdict": "str"})
    pieces = group.steps.pieces(group.rows[cuts.starts], cuts.ends - cuts.starts + 1)
    return with_findings(table, check(pieces, file.plans, table, True, 1))


def _points(group: Group, posterior: Posterior, numbers: Integers) -> dict[str, Any]:
    tracks, cuts = group.steps.tracks, posterior.cuts
    segment = np.full(len(group.rows), -1)
    counts = cuts.ends - cuts.starts + ~cuts.precedes_change
    segment[gather_ranges(cuts.starts, counts)[0]] = np.repeat(numbers, counts)
    return {
        "frame": tracks.frame[group.rows],
        "t": tracks.t[group.rows],
        **dict(zip(AXES, tracks.positions[group.rows].T, strict=False)),
        "segment": segment,
        "p_change": posterior.p_change.clip(0, 1),
        "p_jump": posterior.p_jump.clip(0, 1),
    }


def _by_point(group: Group, posterior: Posterior) -> Floats:
    """A point moves as the step that leaves it; where that is a jump or none, as the one before."""
    leaving, missing = posterior.p_models, posterior.p_jump.copy()
    missing[group.lasts] = 1.0
    arriving = np.roll(leaving, 1, axis=0)
    arriving[group.firsts] = 0.0
    joined = leaving + missing[:, None] * arriving
    total = joined.sum(axis=1, keepdims=True)
    return joined / np.where(total > 0.01, total, np.nan)
