"""A second hypothesis: the track alternates between one kind of run and one kind of pause.

Independent stretches each pay for their own D, speed and error. Many short ones then lose to one
superdiffusive model, although all runs are alike. Here a track pays for those parameters once.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bard.evidence.plan import Plan
from bard.switching.candidates import change_scores, persistence, seed_cells, suspect_jumps
from bard.switching.group import Group
from bard.switching.partitions import STRETCH, Hypothesis, Partitions
from bard.switching.sharing import PAUSE, RUN, Pieces, estimate, narrow
from bard.switching.stretches import Stretches
from bard.tracks import Floats, Integers

# A run is followed by a pause or by a turn; a pause, nearly always, by a run.
_TRANSITIONS = np.log([[0.15, 0.85], [0.99, 0.01]])
_PERSISTENT = 2.0  # In SDs.
# The first look joins a few cells of about so many points, and spares a cut what sharing will.
_CELL, _MOST_CELLS, _FIRST_TRANSITIONS = 8, 3, np.full((2, 2), 3.0)


class Recurring(NamedTuple):
    tracks: Integers
    """Their places in the group."""
    plans: Integers
    """The numbers of the run's plan and of those that a pause may follow."""
    hypothesis: Hypothesis
    log_prior: Floats


def run_and_pause(general: Hypothesis) -> Recurring | None:
    """The hypothesis for tracks that seem to run and pause, with the values that suit each."""
    group, all_plans = _fully_blurred(general.stretches.group), general.stretches.plans
    numbers = _simple_plans(all_plans, general.log_model_priors[0])
    tracks = np.flatnonzero(persistence(group) > _PERSISTENT)
    if not (len(numbers) and len(tracks)):
        return None
    plans, allowed = [all_plans[k] for k in numbers], np.full((2, len(numbers)), -np.inf)
    allowed[RUN, 0] = allowed[PAUSE, 1:] = 0.0
    first = Stretches(replace(group, members=group.members[tracks]), plans)
    pieces = _first_look(Hypothesis(first, allowed, _FIRST_TRANSITIONS))
    turns = np.diff(pieces.is_run) & (np.diff(pieces.track) == 0)
    chosen = np.bincount(pieces.track[1:][turns], minlength=len(tracks)) > 1
    if not chosen.any():
        return None
    group = replace(group, members=group.members[tracks[chosen]])
    shared = estimate(group, plans, pieces.among(chosen, first.group, group))
    hypothesis = Hypothesis(
        Stretches(group, plans, partial(narrow, plans, shared)), allowed, _TRANSITIONS
    )
    return Recurring(tracks[chosen], numbers, hypothesis, shared.log_prior)


def _fully_blurred(group: Group) -> Group:
    """With the longest exposure, unless one was stated.

    Runs and pauses mislead a camera that was learned from whole tracks. For free diffusion a
    shorter exposure is the same as a greater error, which is fitted here.
    """
    steps = group.steps
    if steps.tracks.recordings[0].exposure is not None or steps.exposure >= steps.shortest_step:
        return group
    return replace(group, steps=steps.with_camera(steps.shortest_step, steps.axial_ratio))


def _simple_plans(plans: Sequence[Plan], log_priors: Floats) -> Integers:
    """Of the models without a shape: one that drifts, then those that do not. Or nothing."""
    simple = [k for k, plan in enumerate(plans) if not plan.model.shape and log_priors[k] > -np.inf]
    runs = [k for k in simple if plans[k].model.drift and plans[k].moves]
    pauses = [k for k in simple if not plans[k].model.drift]
    return np.array(runs[:1] + pauses if runs and pauses else [], dtype=np.int64)


def _first_look(hypothesis: Hypothesis) -> Pieces:
    """The best partition into short stretches, few of which will hold both kinds of motion."""
    group = hypothesis.stretches.group
    jumps = suspect_jumps(group)
    cells = seed_cells(group, change_scores(group), jumps, _CELL, np.inf)
    left = np.repeat(np.arange(len(cells.anchors)), _MOST_CELLS)
    right = np.minimum(left + 1 + np.arange(len(left)) % _MOST_CELLS, left[-1])
    same = (left < right) & (group.track[cells.anchors[left]] == group.track[cells.anchors[right]])
    guess = Partitions(hypothesis, cells, jumps, (left[same], right[same]))
    path = guess.best()
    path = path[guess.arcs.kinds[path] == STRETCH]
    starts, ends = (cells.anchors[side[path]] for side in (guess.lefts, guess.rights))
    return Pieces(starts, ends, guess.arcs.states[path] == RUN, group.track[starts])
