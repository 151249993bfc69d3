"""Fractional Brownian motion: 2 K tau^alpha."""

from bard.models.model import Model, Shape
from bard.priors import Uniform

ANOMALOUS = Model(
    "anomalous",
    msd=lambda tau, alpha, dim: 2 * tau**alpha,
    amplitude="K",
    shape=Shape("alpha", Uniform(0.1, 1.9), upper=2.0),
)
