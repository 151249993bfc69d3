"""Sums and maxima over the paths through a graph whose arcs all lead to higher vertices."""

import numpy as np

from bard.compiled import inlined, jit
from bard.compiled.lanes import Lanes, at_least, exp, load, log, store, total
from bard.tracks import Floats, Integers

IMPOSSIBLE = -1e30
"""The log of zero: finite, so that differences of it are not NaN."""


@inlined
def _log_add(a: Lanes, b: Lanes) -> Lanes:
    return at_least(a, b) + log(1.0 + exp(-abs(a - b)))


@jit
def accumulate(
    sources: Integers,
    targets: Integers,
    weights: Floats,
    kinds: Integers,
    extra: Floats,
    sums: Floats,
) -> None:
    """Carry log `sums` along the arcs in the order given, for twelve priors at once.

    An arc's log weight is its own plus the row of `extra` that its kind names.
    """
    for arc in range(len(sources)):
        value = load(sums, (sources[arc], 0)) + load(extra, (kinds[arc], 0)) + weights[arc]
        store(sums, (targets[arc], 0), _log_add(value, load(sums, (targets[arc], 0))))


@jit
def arc_probabilities(
    sources: Integers,
    targets: Integers,
    weights: Floats,
    kinds: Integers,
    extra: Floats,
    forward: Floats,
    backward: Floats,
    out: Floats,
) -> None:
    for arc in range(len(sources)):
        value = load(forward, (sources[arc], 0)) + load(backward, (targets[arc], 0))
        out[arc] = total(exp(value + load(extra, (kinds[arc], 0)) + weights[arc]))


@jit
def _choose(
    sources: Integers, targets: Integers, weights: Floats, best: Floats, choices: Integers
) -> None:
    for arc in range(len(sources) - 1, -1, -1):
        value = weights[arc] + best[targets[arc]]
        if value > best[sources[arc]]:
            best[sources[arc]], choices[sources[arc]] = value, arc


def best_paths(
    sources: Integers, targets: Integers, weights: Floats, ends: tuple[Integers, Integers]
) -> Integers:
    """The arcs, sorted by source, of the heaviest path between each pair of `ends`."""
    count = ends[1][-1] + 1
    best, choices = np.full(count + 1, 0.5 * IMPOSSIBLE), np.full(count + 1, -1)
    best[ends[1]] = 0.0
    _choose(sources, np.minimum(targets, count), weights, best, choices)
    path, choice, target = [], choices.tolist(), targets.tolist()
    for vertex in ends[0].tolist():
        while choice[vertex] >= 0:
            path.append(choice[vertex])
            vertex = target[choice[vertex]]
    return np.array(path, dtype=np.int64)
