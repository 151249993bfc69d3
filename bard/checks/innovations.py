"""Each track's standardised innovations under one model, and what is wrong with them."""

import math
from typing import NamedTuple

import numpy as np

from bard.checks.statistics import CORRELATION, FITS, JUMP, OUTLIER, examine
from bard.compiled import helper, jit
from bard.compiled.lanes import WIDTH, load, store
from bard.likelihood.steps import Steps
from bard.likelihood.whitening import (
    CROSS,
    SQUARES,
    STATE,
    Batch,
    Covariances,
    Points,
    Work,
    collect,
    sweep,
)
from bard.tracks import Floats, Integers


class Inspection(NamedTuple):
    cause: Integers
    deviance: Floats
    """Per track: -2 ln L at the best overall scale, up to a constant that depends on its length."""
    innovations: Floats
    """Of the last track, per axis and step."""


def inspect(
    steps: Steps, members: Integers, rows: Covariances, row: Integers, levels: Floats, drift: bool
) -> Inspection:
    """Whiten each track with its `row`, at the likeliest of its twelve `levels` of error."""
    dim, n_steps = steps.tracks.dim, steps.n_steps[members]
    longest = n_steps.max()
    found = Inspection(
        np.full(len(members), FITS), np.zeros(len(members)), np.empty((dim, longest))
    )
    tracks = np.column_stack([steps.tracks.offsets[members], n_steps, steps.is_plain[members], row])
    work = Work.of(rows, longest, dim, drift, traced=True)
    _inspect(Points.of(steps), tracks, rows, levels, work, np.empty((2, longest + WIDTH)), found)
    return found


@jit
def _inspect(
    points: Points,
    tracks: Integers,
    rows: Covariances,
    levels: Floats,
    work: Work,
    scratch: Floats,
    found: Inspection,
) -> None:
    innovations = found.innovations
    for track in range(len(tracks)):
        start, n, row = tracks[track, 0], tracks[track, 1], tracks[track, 3]
        stride = (STATE + rows.n_modes[row]) * WIDTH
        lane, squares, log_determinant = -1, 0.0, 0.0
        for run in range(len(points.axis_runs) - 1):
            axes = (points.axis_runs[run], points.axis_runs[run + 1])
            n_series = collect(work, points, tracks[track][:1], n, axes, 1.0)
            batch = Batch(n, n_series, tracks[track, 2])
            store(scratch, (0, 0), sweep(work, batch, rows, row, load(levels, (track, 0))))
            if lane < 0:
                lane = _likeliest(work.state, stride, work.drift, batch, scratch)
            log_determinant += (axes[1] - axes[0]) * scratch[0, lane]
            for i in range(n):
                scratch[1, i] = math.sqrt(work.trace[i, 0, lane])
            for series in range(work.drift, n_series):
                axis = axes[0] + series - work.drift
                velocity = _velocity(work.state, series * stride, work.drift, lane)
                for i in range(n):
                    left = work.trace[i, series + 1, lane] - velocity * work.trace[i, 1, lane]
                    innovations[axis, i] = left * scratch[1, i]
                    squares += innovations[axis, i] ** 2
        found.deviance[track] = n * len(innovations) * math.log(squares) + log_determinant
        cause, step = examine(innovations, n, work.drift, scratch)
        if cause == JUMP:
            cause = _kind_of_jump(points.positions, start, n, step)
        found.cause[track] = cause


@helper
def _velocity(state: Floats, own: int, drift: int, lane: int) -> float:
    return state[own + CROSS * WIDTH + lane] / state[CROSS * WIDTH + lane] if drift else 0.0


@helper
def _likeliest(state: Floats, stride: int, drift: int, batch: Batch, log_dets: Floats) -> int:
    best, least = 0, math.inf
    for lane in range(WIDTH):
        squares = 0.0
        for series in range(drift, batch.n_series):
            own = series * stride
            explained = _velocity(state, own, drift, lane) * state[own + CROSS * WIDTH + lane]
            squares += state[own + SQUARES * WIDTH + lane] - explained
        deviance = batch.n_steps * math.log(squares) + log_dets[0, lane]
        if deviance < least:
            best, least = lane, deviance
    return best


@helper
def _kind_of_jump(positions: Floats, start: int, n_steps: int, step: int) -> int:
    """Tell from the steps on either side what the huge innovation at `step` stands for."""
    for other in (step - 1, step + 1):
        if 0 <= other < n_steps:
            leap, net, change = 0.0, 0.0, 0.0
            for axis in range(positions.shape[1]):
                own = positions[start + step + 1, axis] - positions[start + step, axis]
                beside = positions[start + other + 1, axis] - positions[start + other, axis]
                leap += own * own
                net += (own + beside) * (own + beside)
                change += (own - beside) * (own - beside)
            if net < leap / 4:
                return OUTLIER
            if step == 0 and change < leap / 4:  # A speed that the model takes a step to learn.
                return CORRELATION
    return JUMP
