"""Motion without memory, stepped through time: free, between walls, or in a harmonic well."""

import numpy as np
from numpy.random import Generator

from bard.compiled import helper, jit
from bard.simulation.shutter import Shutter
from bard.tracks import Floats, Integers

# A mean of n positions misses the covariance of continuous blur by 1 / n^2.
_FEWEST_SUBSTEPS = 32
_SUBSTEPS_PER_RELAXATION = 10
# Bounds the cost of motion so fast that blur leaves under 1% of its range.
_MOST_SUBSTEPS = 10_000
_STEP_IN_RADII = 0.07
# A wait that needs more steps forgets most of its start, and with it the error of longer steps.
_MOST_STEPS_PER_WAIT = 100
# After this many relaxation times nothing of the start is left, so waiting longer changes nothing.
_RELAXATIONS_TO_FORGET = 20
_MOST_BOUNCES = 1000


def immobile(rng: Generator, shutter: Shutter, n_points: Integers, dim: int) -> Floats:
    return np.zeros((n_points.sum(), dim))


def brownian(rng: Generator, shutter: Shutter, n_points: Integers, dim: int, D: Floats) -> Floats:
    never = np.full(len(n_points), np.inf)
    substeps, waits = _schedule(shutter, never)
    step_sd = np.sqrt(2 * D[:, None] * waits)
    return _blurred_walk(rng, np.zeros((len(n_points), dim)), n_points, substeps, step_sd)


def tethered(
    rng: Generator,
    shutter: Shutter,
    n_points: Integers,
    dim: int,
    D: Floats,
    radius: Floats | None = None,
    relaxation_time: Floats | None = None,
) -> Floats:
    """An Ornstein-Uhlenbeck process, whose steps are exact at any length."""
    if relaxation_time is None:
        assert radius is not None
        relaxation_time = radius**2 / (dim * D)
    substeps, waits = _schedule(shutter, relaxation_time)
    relaxations = waits / relaxation_time[:, None]
    spread = np.sqrt(D * relaxation_time)[:, None]
    start = spread * rng.standard_normal((len(n_points), dim))
    step_sd = spread * np.sqrt(-np.expm1(-2 * relaxations))
    return _blurred_walk(rng, start, n_points, substeps, step_sd, decay=np.exp(-relaxations))


def confined(
    rng: Generator, shutter: Shutter, n_points: Integers, dim: int, D: Floats, radius: Floats
) -> Floats:
    """Brownian steps, short against the radius, mirrored at the wall."""
    relaxation_time = radius**2 / ((dim + 1.5) * D)  # Roughly: it only sets the step size.
    substeps, waits = _schedule(shutter, relaxation_time)
    waits = np.minimum(waits, _RELAXATIONS_TO_FORGET * relaxation_time[:, None])
    variance = 2 * D[:, None] * waits
    n_steps = np.ceil(variance / (_STEP_IN_RADII * radius[:, None]) ** 2)
    n_steps = n_steps.clip(1, _MOST_STEPS_PER_WAIT)
    distance = radius * rng.random(len(n_points)) ** (1 / dim)
    start = distance[:, None] * random_directions(rng, len(n_points), dim)
    step_sd = np.sqrt(variance / n_steps)
    return _blurred_walk(rng, start, n_points, substeps, step_sd, n_steps=n_steps, wall=radius)


def random_directions(rng: Generator, count: int, dim: int) -> Floats:
    vectors = rng.standard_normal((count, dim))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _schedule(shutter: Shutter, relaxation_time: Floats) -> tuple[Integers, Floats]:
    """Per track: the substeps, and the waits between two of them and from the last to the first."""
    if shutter.exposure == 0:
        substeps = np.ones_like(relaxation_time)
    elif shutter.substeps is None:
        needed = np.ceil(_SUBSTEPS_PER_RELAXATION * shutter.exposure / relaxation_time)
        substeps = needed.clip(_FEWEST_SUBSTEPS, _MOST_SUBSTEPS)
    else:
        substeps = np.full_like(relaxation_time, shutter.substeps)
    within = shutter.exposure / substeps
    across = shutter.frame_interval - shutter.exposure + within
    return substeps.astype(np.int64), np.column_stack([within, across])


def _blurred_walk(
    rng: Generator,
    start: Floats,
    n_points: Integers,
    substeps: Integers,
    step_sd: Floats,
    *,
    decay: Floats | float = 1.0,
    n_steps: Floats | int = 1,
    wall: Floats | float = np.inf,
) -> Floats:
    """`step_sd`, `decay` and `n_steps` have a column for each of the schedule's two waits."""
    steps = np.stack(np.broadcast_arrays(n_steps, decay, step_sd), axis=-1)
    sums = np.zeros((n_points.sum(), start.shape[1]))
    padded_start = np.pad(start, [(0, 0), (0, 3 - start.shape[1])])
    _sum_substeps(rng, padded_start, n_points, substeps, steps, np.full(len(start), wall), sums)
    return sums / np.repeat(substeps, n_points)[:, None]


@jit
def _sum_substeps(
    rng: Generator,
    start: Floats,
    n_points: Integers,
    substeps: Integers,
    steps: Floats,
    wall: Floats,
    sums: Floats,
) -> None:
    dim = sums.shape[1]
    row = 0
    for track in range(len(n_points)):
        x, y, z = start[track, 0], start[track, 1], start[track, 2]
        for _ in range(n_points[track]):
            for substep in range(substeps[track]):
                sums[row, 0] += x
                if dim > 1:
                    sums[row, 1] += y
                if dim > 2:
                    sums[row, 2] += z
                wait = 1 if substep == substeps[track] - 1 else 0
                decay, sd = steps[track, wait, 1], steps[track, wait, 2]
                for _ in range(int(steps[track, wait, 0])):
                    dx = sd * rng.standard_normal()
                    dy = sd * rng.standard_normal() if dim > 1 else 0.0
                    dz = sd * rng.standard_normal() if dim > 2 else 0.0
                    x, y, z = _move(decay * x, decay * y, decay * z, dx, dy, dz, wall[track])
            row += 1


@helper
def _move(
    x: float, y: float, z: float, dx: float, dy: float, dz: float, radius: float
) -> tuple[float, float, float]:
    """Bounce like a billiard ball, which keeps the occupation exactly uniform at any step size."""
    wall = radius * radius
    for _ in range(_MOST_BOUNCES):
        end_x, end_y, end_z = x + dx, y + dy, z + dz
        if end_x * end_x + end_y * end_y + end_z * end_z <= wall:
            return end_x, end_y, end_z
        length = dx * dx + dy * dy + dz * dz
        outward = x * dx + y * dy + z * dz
        room = wall - (x * x + y * y + z * z)
        if length == 0:
            break
        to_wall = (np.sqrt(abs(outward * outward + length * room)) - outward) / length
        x, y, z = x + to_wall * dx, y + to_wall * dy, z + to_wall * dz
        mirror = 2 * (x * dx + y * dy + z * dz) / wall
        left = 1 - to_wall
        dx, dy, dz = left * (dx - mirror * x), left * (dy - mirror * y), left * (dz - mirror * z)
    return x, y, z
