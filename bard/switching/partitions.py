"""The posterior over a track's partitions, as a sum over paths through its cells.

A path is a chain of stretches. One passes to the next by a change, at a shared point, or by a jump,
which leaves a step out. The rate of changes is unknown, and is summed over.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bard.compiled.lanes import WIDTH
from bard.likelihood.steps import FEWEST_STEPS
from bard.switching.candidates import Cells, Jumps
from bard.switching.group import Group
from bard.switching.paths import IMPOSSIBLE, accumulate, arc_probabilities, best_paths
from bard.switching.stretches import Stretches
from bard.tracks import Floats, Integers

# Half the prior is on no change. The rest is on rates from one per track to one per 8 points.
NEVER, HIGHEST_RATE = 0.5, 1 / 8
# Jumps expected per track, and the chance that one follows another, as around a stray point.
JUMPS, JUMP_BACK = 0.1, 0.2
STRETCH, CHANGE, JUMP, LINK = range(4)


class Hypothesis(NamedTuple):
    """What stretches may be: each is in a state, which says how likely each model is."""

    stretches: Stretches
    log_model_priors: Floats
    """Per state and plan."""
    log_transitions: Floats

    def by_state(self, starts: Integers, ends: Integers) -> Floats:
        joint = self.stretches.log_evidences(starts, ends)[:, None] + self.log_model_priors
        with np.errstate(invalid="ignore"):
            return np.maximum(np.logaddexp.reduce(joint, axis=2), IMPOSSIBLE)


class Arcs(NamedTuple):
    sources: Integers
    targets: Integers
    weights: Floats
    kinds: Integers
    states: Integers


def change_priors(n_steps: Integers) -> tuple[Floats, Floats]:
    """Per track and rate: the log odds of a change at a point, and the log prior of none at all."""
    lowest = np.minimum(1 / n_steps, HIGHEST_RATE)
    rates = np.geomspace(lowest, HIGHEST_RATE, WIDTH - 1, axis=1)
    odds, nothing = np.full((2, len(n_steps), WIDTH), IMPOSSIBLE)
    odds[:, 1:], nothing[:, 0] = np.log(rates / (1 - rates)), math.log(NEVER)
    nothing[:, 1:] = math.log((1 - NEVER) / (WIDTH - 1)) + (n_steps[:, None] - 1) * np.log1p(-rates)
    return odds, nothing


@dataclass(eq=False)
class Partitions:
    """All partitions made of the given stretches, each a pair of cells.

    A cell's vertices are: after a jump; the end of a stretch in each state; before a jump; and the
    start of a stretch in each state. A track begins after a jump and ends before one.
    """

    hypothesis: Hypothesis
    cells: Cells
    jumps: Jumps
    pairs: tuple[Integers, Integers]

    def __post_init__(self) -> None:
        group, n_states = self.group, len(self.hypothesis.log_transitions)
        self._width, self._leaving = 2 * n_states + 2, n_states + 1
        self.arcs = self._arcs()
        self.lefts, self.rights = self.arcs.sources // self._width, self.arcs.targets // self._width
        self._tracks = group.track[self.cells.anchors[self.lefts]]
        self._ends = (
            self.cells.of_point[group.firsts] * self._width,
            self.cells.of_point[group.lasts] * self._width + self._leaving,
        )
        self._sum_paths()

    @property
    def group(self) -> Group:
        return self.hypothesis.stretches.group

    def of_kind(self, kind: int) -> Integers:
        return np.flatnonzero(self.arcs.kinds == kind)

    @cached_property
    def p_change(self) -> Floats:
        """Per cell."""
        arcs = self.of_kind(CHANGE)
        sums = np.bincount(self.lefts[arcs], self.probabilities[arcs], len(self.cells.anchors))
        return sums.astype(float)

    def best(self) -> Integers:
        """The arcs of each track's most probable partition, given whether it switches."""
        sources, targets, _, kinds, _ = self.arcs
        with np.errstate(invalid="ignore"):
            onwards = self.probabilities / np.bincount(sources, self.probabilities)[sources]
        weights = np.where(self.arcs.weights > 0.5 * IMPOSSIBLE, np.log(onwards), IMPOSSIBLE)
        lengths = self.cells.anchors[self.rights] - self.cells.anchors[self.lefts]
        whole = (kinds == STRETCH) & (lengths == self.group.n_steps[self._tracks])
        weights[np.where(self.p_switch[self._tracks] > 0.5, whole, kinds == CHANGE)] = IMPOSSIBLE
        return best_paths(sources, targets, weights, self._ends)

    def _sum_paths(self) -> None:
        odds, nothing = change_priors(self.group.n_steps)
        sources, targets, weights, kinds, _ = self.arcs
        rows = np.where(kinds == CHANGE, self._tracks + 1, 0)
        extra = np.vstack([np.zeros(WIDTH), odds])
        forward, backward = np.full((2, len(self.cells.anchors) * self._width, WIDTH), IMPOSSIBLE)
        forward[self._ends[0]] = nothing
        accumulate(sources, targets, weights, rows, extra, forward)
        by_rate = forward[self._ends[1]]
        with np.errstate(invalid="ignore"):
            self.log_evidence = np.logaddexp.reduce(by_rate, axis=1)
        backward[self._ends[1]] = -self.log_evidence[:, None]
        reverse = (each[::-1].copy() for each in (targets, sources, weights, rows))
        accumulate(*reverse, extra, backward)
        self.probabilities = np.empty(len(sources))
        arc_probabilities(
            sources, targets, weights, rows, extra, forward, backward, self.probabilities
        )
        unchanged = by_rate[:, 0] - nothing[:, 0] + np.logaddexp.reduce(nothing, axis=1)
        self.p_switch = -np.expm1(np.minimum(unchanged - self.log_evidence, 0.0)) + 0.0

    def _arcs(self) -> Arcs:
        group, cells, leaving = self.group, self.cells, self._leaving
        transitions = self.hypothesis.log_transitions
        states = np.arange(len(transitions))
        ending, starting, log_share = 1 + states, leaving + 1 + states, -math.log(len(states))
        left, right = (each[:, None] * self._width for each in self.pairs)
        starts, ends = (cells.anchors[each] for each in self.pairs)
        values, short = self.hypothesis.by_state(starts, ends), ends - starts < FEWEST_STEPS
        every = np.arange(len(cells.anchors))[:, None] * self._width
        changes = cells.log_weights[:, None, None] + transitions
        jump = cells.of_point[self.jumps.starts] * self._width
        log_rate = np.log(JUMPS / group.n_steps[group.track[self.jumps.starts]])
        # A track's first step has no jump before it, and its last point none after it.
        again = np.where(np.isin(jump, self._first_vertices()), 0.0, math.log(JUMP_BACK) - log_rate)
        last = cells.of_point[group.lasts] * self._width
        parts: list[tuple[Any, ...]] = [
            (left[~short] + starting, right[~short] + ending, values[~short], STRETCH, states),
            (left[short], right[short] + leaving, values[short] + log_share, STRETCH, states),
            (every[..., None] + ending[:, None], every[..., None] + starting, changes, CHANGE, 0),
            (jump + leaving, jump + self._width, self.jumps.log_densities + log_rate, JUMP, 0),
            (jump, jump + leaving, again, LINK, 0),
            (last, last + leaving, 0.0, LINK, 0),
            (every, every + starting, log_share, LINK, 0),
            (every + ending, every + leaving, 0.0, LINK, 0),
        ]
        flat = [[each.ravel() for each in np.broadcast_arrays(*part)] for part in parts]
        columns = [np.concatenate(column) for column in zip(*flat, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        return Arcs(*(column[order] for column in columns))

    def _first_vertices(self) -> Integers:
        return self.cells.of_point[self.group.firsts] * self._width
