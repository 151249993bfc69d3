"""Free diffusion with a constant velocity: 2 D tau + (v tau)^2."""

from bard.models.brownian import BROWNIAN

DIRECTED = BROWNIAN.with_drift("directed")
