"""Free diffusion: 2 D tau."""

from bard.models.model import Model

BROWNIAN = Model("brownian", msd=lambda tau, shape, dim: 2 * tau)
