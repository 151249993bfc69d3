"""No motion: only localisation error."""

from bard.models.model import Model

IMMOBILE = Model("immobile", msd=None)
