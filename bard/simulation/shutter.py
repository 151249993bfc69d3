"""When the camera looks at the path."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shutter:
    """Each frame reports the mean position over the first `exposure` of its interval."""

    frame_interval: float
    exposure: float
    substeps: int | None
    """Evenly spaced positions averaged per exposure; None stands for the continuous average."""
