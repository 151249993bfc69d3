"""What the sum over partitions says about each track, point and stretch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bard.switching.candidates import best_of_each
from bard.switching.partitions import CHANGE, JUMP, LINK, STRETCH, Partitions
from bard.tracks import Floats, Integers


class Cuts(NamedTuple):
    """The stretches of the most probable partitions, in order."""

    starts: Integers
    ends: Integers
    follows_change: NDArray[np.bool_]
    precedes_change: NDArray[np.bool_]


class Posterior(NamedTuple):
    log_evidence: Floats
    p_switch: Floats
    p_change: Floats
    """Per point, as are the next two."""
    p_jump: Floats
    """That the step which leaves the point is a jump."""
    p_models: Floats
    """That the step which leaves the point follows each plan."""
    cuts: Cuts


def summarise(partitions: Partitions) -> Posterior:
    cells, jumps = partitions.cells, partitions.of_kind(JUMP)
    within = np.exp(cells.profile - cells.log_weights[cells.of_point])
    p_jump = np.zeros(len(within))
    p_jump[cells.anchors[partitions.lefts[jumps]]] = partitions.probabilities[jumps]
    return Posterior(
        partitions.log_evidence,
        partitions.p_switch,
        partitions.p_change[cells.of_point] * within,
        p_jump,
        _model_probabilities(partitions, within),
        best_cuts(partitions),
    )


def best_cuts(partitions: Partitions) -> Cuts:
    cells, path = partitions.cells, partitions.best()
    kinds = np.append(partitions.arcs.kinds[path], LINK)  # A short stretch can be the last arc.
    place = np.flatnonzero(kinds == STRETCH)
    left, right = partitions.lefts[path[place]], partitions.rights[path[place]]
    likeliest = best_of_each(cells.of_point, cells.profile)
    # Each was found with its neighbours at their anchors, and two might now lie too close.
    crowded = likeliest[right] - likeliest[left] < np.minimum(
        cells.anchors[right] - cells.anchors[left], 3
    )
    for side in (left[crowded], right[crowded]):
        likeliest[side] = cells.anchors[side]
    return Cuts(
        likeliest[left], likeliest[right], kinds[place - 1] == CHANGE, kinds[place + 1] == CHANGE
    )


def _model_probabilities(partitions: Partitions, within: Floats) -> Floats:
    """Each stretch's probability is shared among the models, and spread over its ends' cells."""
    cells, hypothesis, arcs = partitions.cells, partitions.hypothesis, partitions.of_kind(STRETCH)
    arcs = arcs[partitions.probabilities[arcs] > 1e-12]
    left, right = partitions.lefts[arcs], partitions.rights[arcs]
    joint = hypothesis.stretches.log_evidences(cells.anchors[left], cells.anchors[right])
    joint = joint + hypothesis.log_model_priors[partitions.arcs.states[arcs]]
    with np.errstate(invalid="ignore"):
        shares = np.exp(joint - np.logaddexp.reduce(joint, axis=1, keepdims=True))
    shares = np.nan_to_num(shares) * partitions.probabilities[arcs, None]
    flows = np.zeros((len(cells.anchors), shares.shape[1]))
    np.add.at(flows, left, shares)
    np.subtract.at(flows, right, shares)
    return np.cumsum(flows[cells.of_point] * within[:, None], axis=0).clip(0, 1)
