"""What the compiled integrator is told about one track and one model, and its scratch space.

It integrates over, from the outside in: the shape's coordinate; the ratio ln(signal / sigma^2);
the scale ln(signal + sigma^2); and the speed. Ratios fill the lanes of every vector.
"""

from typing import Any, NamedTuple

import numpy as np

from bard.compiled.lanes import WIDTH
from bard.priors import Density
from bard.tracks import Floats, Integers

Job = Any
"""In annotations: one record of `JOB`."""

SPEED, VELOCITY = 1, 2  # What a prior on drift is on; zero without drift.
ABSOLUTE, PER_DIFFUSION, PER_SIGMA = 0, 1, 2

DENSITY = np.dtype([(name, float) for name in Density._fields], align=True)
JOB = np.dtype(
    [
        # Priors. The amplitude's is on D where `prior_on_diffusion`, and on that over sigma^2
        # where `relative`. The speed's is on speed over the root of its reference.
        ("amplitude", DENSITY),
        ("shape", DENSITY),
        ("size", DENSITY),
        ("sigma", DENSITY),
        ("speed", DENSITY),
        # Where the bulk of a stated prior on speed begins, peaks and ends.
        ("speed_bulk", float, (3,)),
        # Per axis: the ends of a uniform prior, or the mean and SD of a normal one.
        ("velocity", float, (3, 2)),
        ("velocity_is_uniform", np.int64),
        ("prior_on_diffusion", np.int64),
        ("relative", np.int64),
        ("has_size_prior", np.int64),
        ("drift", np.int64),
        ("speed_reference", np.int64),
        # Whether the scale integrates out in closed form.
        ("conjugate", np.int64),
        ("log_size_coefficient", float),
        ("shape_upper", float),
        ("shape_low", float),
        ("shape_high", float),
        # The data and the table.
        ("uses_msd", np.int64),
        ("dim", np.int64),
        ("isotropic", np.int64),
        ("n_data", float),
        ("box_low", float),
        ("box_high", float),
        ("warp", float),
        ("slope_below", float),
        ("slope_above", float),
        ("effort", float),
        # The integrator's place.
        ("axis_low", float),
        ("axis_high", float),
        ("coordinate", float),
        ("log_unit", float),
        ("log_diffusion", float),
        ("amplitude_offset", float),
        ("signal_low", float),
        ("signal_high", float),
        ("gamma_shape", float),
        ("gamma_constant", float),
        # The log evidence as far as it is known, and its even split among the present ratios.
        ("found", float),
        ("even_share", float),
        ("n_particles", np.int64),
        ("surveying", np.int64),
        ("n_rows", np.int64),
    ],
    align=True,
)

# What is known at a vector of ratios. The last entries serve one likelihood or the other.
LOG_SIGNAL_SHARE, LOG_NOISE_SHARE, BASE, QUADRATIC, SIGNIFICANCE = range(5)
LOG_INFORMATION, ESTIMATE = 5, 8
DATA_BY_CURVE, CURVE_SQUARED, CURVE_BY_DRIFT = 5, 6, 7
# Where the axes have different errors: each one's information and squared pull, over the common.
AXIS_INFORMATION, AXIS_PULL = 11, 14
NODE_FIELDS = 17

# A particle is a weighted piece of the posterior. It has a spread where a variable was integrated
# in closed form, and a gap to its neighbours where it was integrated by a rule.
WEIGHT, LOG_AMPLITUDE, COORDINATE, LOG_DIFFUSION, LOG_VARIANCE, LOG_SPEED = range(6)
SCALE_SD, SCALE_SKEW, SCALE_GAP, SPEED_SD, SPEED_SKEW, SPEED_GAP = range(6, 12)
PARTICLE_FIELDS = 12

MOST_NODES = 32 * WIDTH
# Not literals, for each of which numba would compile a function once more.
SCALE_LEVEL, SPEED_LEVEL, OUTER_LEVELS = np.arange(3)


class Work(NamedTuple):
    row: Floats
    """Per field of the table, its series at the present shape."""
    node: Floats
    values: Floats
    """Per inner level, node and lane, the log of the integrand; then those of the outer levels."""
    windows: Floats
    """Per inner level, a `Rule`'s four limits and the last sum, for each lane."""
    terms: Floats
    """The Chebyshev polynomials at the present shape."""
    survey: Floats
    """Per surveyed row, the window of ratios that holds its bulk."""
    particles: Floats
    row_ends: Integers
