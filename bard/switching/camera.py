"""The camera, learned again from stretches: whole tracks that switch are read as noise or blur."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bard.calibration import StatedError, calibrate
from bard.likelihood.steps import OK
from bard.result import AnalysedFile
from bard.switching.group import Group
from bard.switching.posterior import Posterior

_MISLEADING = 0.1  # The share of a file's steps that must lie in tracks that were cut.


def relearned(
    file: AnalysedFile, groups: Sequence[Group], posteriors: Sequence[Posterior], workers: int
) -> AnalysedFile:
    """What the user stated stays. So does an error that was left free."""
    assert file.steps
    steps, whole = file.steps, np.ones(len(file.status), dtype=bool)
    starts, ends = [], []
    for group, posterior in zip(groups, posteriors, strict=True):
        cuts, track = posterior.cuts, group.track[posterior.cuts.starts]
        partial = cuts.ends - cuts.starts < group.n_steps[track]
        whole[group.members[track[partial]]] = False
        starts.append(group.rows[cuts.starts[partial]])
        ends.append(group.rows[cuts.ends[partial]] + 1)
    if steps.n_steps[~whole].sum() <= _MISLEADING * steps.n_steps[file.status == OK].sum():
        return file
    first = np.concatenate([*starts, steps.tracks.offsets[:-1][whole]])
    after = np.concatenate([*ends, steps.tracks.offsets[1:][whole]])
    stretches = steps.pieces(first, after - first)
    old = file.camera
    error = StatedError(
        old.sigma if old.sigma_source == "stated" else None,
        old.axial_ratio if old.axial_source == "stated" else None,
        old.sigma_source == "learned",
    )
    camera = calibrate([stretches], error, workers).camera(steps)
    plans = {name: replace(p, learned_sigma=camera.learned_sigma) for name, p in file.plans.items()}
    return replace(file, camera=camera, plans=plans, steps=camera.seen(steps))
