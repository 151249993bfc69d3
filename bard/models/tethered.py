"""Diffusion in a harmonic well. The radius is the RMS distance from its centre."""

import numpy as np

from bard.models.confined import RELAXATION_TIME
from bard.models.model import Model, Size

TETHERED = Model(
    "tethered",
    msd=lambda tau, relaxation, dim: -2 * relaxation * np.expm1(-tau / relaxation),
    shape=RELAXATION_TIME,
    size=Size("radius", lambda dim: dim),
)
