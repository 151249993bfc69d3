"""The column names and units of the trackers that bard knows. A new table format is a new row.

Names are bare, as `split_heading` leaves them: lower case, without punctuation or a unit.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from bard.readers.units import LENGTH_UNITS, TIME_UNITS
from bard.tracks import AXES, MICROMETRE, PIXEL, SECOND

PRECISIONS = ("precision", "x_err", "y_err", "z_err")

_AXIS_NAMES = "position{0} {0} centroid{0} {0}position pos{0} {0}pos loc{0}"
_ERROR_NAMES = "{0}err {0}error ep{0} uncertainty{0} {0}uncertainty precision{0} {0}precision"

NAMES = {
    role: tuple(names.split())
    for role, names in {
        "file": "file",
        "track_id": "trackid particle trajectory track trackn trackno tracknumber trajectoryid "
        "particleid trajid traj tid id",
        "frame": "frame frames framenumber frameid frameindex plane slicen sliceno slice timeindex",
        "t": "positiont t time tim timestamp birth",
        **{axis: _AXIS_NAMES.format(axis) for axis in AXES},
        "precision": "precision uncertaintyxy uncertainty ep localizationerror localisationerror "
        "localizationprecision localisationprecision sigma",
        **{f"{axis}_err": _ERROR_NAMES.format(axis) for axis in AXES},
        "unit": "unit",
    }.items()
}
"""For each role that a column can play, its names, the most telling first."""

STATED_ABOVE = {
    ("pixelsize", MICROMETRE): "pixel_size",
    ("frameduration", SECOND): "frame_interval",
}
"""The options that PALMTracer's two lines of metadata supply, by name and unit."""

ROLES = tuple(NAMES)
KNOWN_NAMES = frozenset(name for names in NAMES.values() for name in names)


@dataclass(frozen=True)
class Dialect:
    """What a tracker's tables mean without saying so."""

    name: str
    signature: str
    """Names that all appear in its tables."""
    whole_signature: bool = False
    """Whether its tables have no other columns."""
    units: Mapping[str, str] = field(default_factory=dict)
    """By name, for columns that carry no label."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """By name, for columns that carry no label and play an unusual role."""
    untracked_id: int | None = None
    default_seconds: bool = False
    """Whether it labels time as seconds also when nobody has set the frame interval."""
    t_leads: bool = False
    """Whether an unlabelled time is kept even though there is a frame column."""


_IN_PIXELS = dict.fromkeys(AXES, PIXEL)

# The first match counts.
DIALECTS = (
    Dialect("Imaris", "positionx unit", roles={"time": "frame"}, default_seconds=True),
    Dialect("TrackMate", "positionx", default_seconds=True),
    Dialect(
        "Spot-On",
        "frame t trajectory x y",
        whole_signature=True,
        units={"x": MICROMETRE, "y": MICROMETRE, "t": SECOND},
    ),
    Dialect("bard", "trackid frame t x", t_leads=True),
    Dialect("trackpy", "particle frame x", units=_IN_PIXELS),
    Dialect(
        "quot, saspt, MOSAIC or PySTACHIO", "trajectory frame x", units=_IN_PIXELS, untracked_id=-1
    ),
    Dialect("PALMTracer", "track plane x", units=_IN_PIXELS),
    Dialect("PALMTracer", "track plane centroidx"),
    Dialect("Manual Tracking", "trackn slicen x", units=_IN_PIXELS),
    Dialect("swift", "trackid segid x"),
    Dialect("MINFLUX", "tid x", units={"t": SECOND, "tim": SECOND}),
    Dialect("plain", ""),
)


def dialect_of(names: Set[str]) -> Dialect:
    return next(
        dialect
        for dialect in DIALECTS
        if (signature := set(dialect.signature.split())) <= names
        and (signature == names or not dialect.whole_signature)
    )


def units_for(role: str) -> tuple[str, ...]:
    if role == "t":
        return TIME_UNITS
    return LENGTH_UNITS if role in AXES + PRECISIONS else ()
