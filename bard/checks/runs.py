"""Runs and pauses: diffusion whose mean velocity changes along the track.

A persistent model soaks these up and leaves clean innovations. So they are fitted as a rival to
the best model, which they must beat by more than the search for them explains.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bard.checks.statistics import SHORTEST_STRETCH, critical
from bard.compiled import helper, inlined, jit
from bard.evidence.plan import Plan
from bard.evidence.statements import Stated
from bard.likelihood import exact
from bard.likelihood.grid import Grid, shared
from bard.likelihood.steps import Steps
from bard.models import Model
from bard.models.anomalous import ANOMALOUS
from bard.models.brownian import BROWNIAN
from bard.tracks import Floats, Integers

_SMALLEST_CHANGE = 0.5  # Of the step's mean, in step SDs.
_WORTH_TESTING = 14.0  # As a chi-square that takes the steps for independent.
_MOST_RUNS = 32


def changes_velocity(
    steps: Steps, members: Integers, deviance: Floats, grid: Grid, room: Floats
) -> NDArray[np.bool_]:
    """Per member, given its best model's `deviance` and `grid`.

    `room` is shaped like the positions, and the members' rows of it are overwritten.
    """
    n_steps = steps.n_steps[members]
    price, cuts = np.zeros(len(members)), np.empty(n_steps.max() + 1, np.bool_)
    starts = steps.tracks.offsets[members]
    _remove_runs(steps.positions, steps.times, starts, n_steps, cuts, room, price)
    changes = price > 0
    if changes.any():
        price[changes] += _deviance(
            replace(steps, positions=room), members[changes], BROWNIAN, grid
        )
        changes &= price < deviance
    for model in (BROWNIAN, ANOMALOUS):  # With as much freedom as the runs had, unlike the best.
        if changes.any():
            changes[changes] = price[changes] < _deviance(steps, members[changes], model, grid)
    return changes


def _deviance(steps: Steps, members: Integers, model: Model, like: Grid) -> Floats:
    """Of a model with a steady velocity added, at its best shape and level of error."""
    box = Plan(Stated(model)).box(like.sampling, like.span)
    rows = shared(replace(like, model=model, box=box)).covariances
    table = exact.tabulate(steps, members, rows, drift=True)
    n_data = steps.n_steps[members, None, None] * steps.tracks.dim
    deviances = n_data * table[:, exact.LOG_QUADRATIC] + table[:, exact.LOG_DETERMINANT]
    computed = np.arange(rows.levels.shape[1]) < rows.n_levels[:, None]
    return deviances[:, computed].min(axis=1)


@jit
def _remove_runs(
    positions: Floats,
    times: Floats,
    starts: Integers,
    n_steps: Integers,
    cuts: NDArray[np.bool_],
    left: Floats,
    price: Floats,
) -> None:
    """Take the clearest runs out of each track, one by one, and add up what they must gain."""
    dim = positions.shape[1]
    for track in range(len(starts)):
        n, rows = n_steps[track], slice(starts[track], starts[track] + n_steps[track] + 1)
        for i in range(n + 1):
            cuts[i] = i == n
        if n < 3 * SHORTEST_STRETCH:
            continue
        n_edges = 0
        variance = at_first = _straighten(positions[rows], times[rows], cuts, left[rows])
        for _ in range(_MOST_RUNS):
            worth = _WORTH_TESTING + 2 * max(math.log(n / 50), 0.0) * (n_edges == 0)
            first, last = _clearest_run(left[rows], times[rows], variance, worth)
            edges = int(first > 0 and not cuts[first]) + int(not cuts[last])
            if first == last or not edges:
                break
            # Each edge frees a velocity, and is chosen from many points. The first pay for chance.
            if n_edges:
                price[track] += edges * (2 * math.log(n / n_edges) + 2 * dim)
            else:
                price[track] = edges * math.log(n) + critical(dim * (1 + edges / 2), 4.0)
            cuts[first] = cuts[last] = True
            n_edges += edges
            variance = _straighten(positions[rows], times[rows], cuts, left[rows])
        if n_edges:
            # Velocities that are measured more finely cost more, and so do few steps to spare.
            price[track] += 2 * n_edges * dim * math.log(at_first / max(variance, 1e-12 * at_first))
            price[track] *= n / max(n - n_edges - 1, 1)
            price[track] *= _unevenness(positions[rows], times[rows], cuts, left[rows])


@helper
def _straighten(positions: Floats, times: Floats, cuts: NDArray[np.bool_], left: Floats) -> float:
    """Subtract the line from cut to cut; return the variance per axis and frame that is left."""
    first, squares = 0, 0.0
    for last in range(1, len(times)):
        if cuts[last]:
            for axis in range(positions.shape[1]):
                origin = positions[first, axis]
                velocity = (positions[last, axis] - origin) / (times[last] - times[first])
                left[first, axis] = 0.0
                for i in range(first + 1, last + 1):
                    left[i, axis] = (
                        positions[i, axis] - origin - velocity * (times[i] - times[first])
                    )
                    squares += (left[i, axis] - left[i - 1, axis]) ** 2
            first = last
    return squares / (positions.shape[1] * times[-1])


@helper
def _unevenness(positions: Floats, times: Floats, cuts: NDArray[np.bool_], left: Floats) -> float:
    """How much more the steps scatter where, and in the direction in which, the runs go.

    Unequal axes and a change of D make chance runs that much likelier.
    """
    n, dim = len(times) - 1, positions.shape[1]
    first, along, expected, squares = 0, 0.0, 0.0, 0.0
    for last in range(1, n + 1):
        if cuts[last]:
            for i in range(first, last):
                duration, product = times[i + 1] - times[i], 0.0
                for axis in range(dim):
                    run = (positions[last, axis] - positions[first, axis]) / (
                        times[last] - times[first]
                    )
                    run -= (positions[n, axis] - positions[0, axis]) / times[n]
                    step = left[i + 1, axis] - left[i, axis]
                    product += run * step
                    expected += run * run * duration
                    squares += step * step
                along += product * product
            first = last
    return max(along / expected * dim * times[n] / squares, 1.0) if squares else 1.0


@helper
def _clearest_run(left: Floats, times: Floats, variance: float, worth: float) -> tuple[int, int]:
    """The points between which the velocity differs most from the rest; equal if none counts."""
    n, best, length = len(times) - 1, 0.0, SHORTEST_STRETCH
    first = last = n
    while length <= n - SHORTEST_STRETCH:
        for start in range(0, n - length // 2, length // 2):
            i = min(start, n - length)
            gain = _gain(left, times, i, i + length, variance)
            if gain > best:
                best, first, last = gain, i, i + length
        length *= 2
    for _ in range(2 if best > 0.75 * worth else 0):
        reach = last - first
        for i in range(max(first - reach, 0), last - SHORTEST_STRETCH + 1):
            gain = _gain(left, times, i, last, variance)
            if gain > best:
                best, first = gain, i
        for i in range(first + SHORTEST_STRETCH, min(last + reach, n) + 1):
            gain = _gain(left, times, first, i, variance)
            if gain > best:
                best, last = gain, i
    return first, last if best > worth else first


@inlined
def _gain(left: Floats, times: Floats, first: int, last: int, variance: float) -> float:
    """The chi-square of a stretch's own velocity, or zero if the change is too small to count."""
    start, end = np.uint64(first), np.uint64(last)  # Unsigned, to spare the test for wrapping.
    square, inside = 0.0, times[end] - times[start]
    for axis in range(left.shape[1]):
        change = left[end, axis] - left[start, axis]
        square += change * change
    weight = inside * (times[-1] - inside)
    gain = square * times[-1] / (weight * variance)
    long_enough = last - first <= len(times) - 1 - SHORTEST_STRETCH
    return gain if long_enough and gain * times[-1] > _SMALLEST_CHANGE**2 * weight else 0.0
