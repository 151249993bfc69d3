"""What the command finds in each file beyond its ranking: drift, segments and sensitivity."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bard.ensemble.drift import common_drift
from bard.result import Result
from bard.sensitivity import prior_sensitivity
from bard.storage import parts
from bard.storage.parts import SEGMENTS_TABLE, SENSITIVITY_TABLE, Entry
from bard.storage.sheets import columns_of

if TYPE_CHECKING:
    from bard.movies.tracking import TrackedMovie

_OVERLAY_DPI = 110


@dataclass(frozen=True)
class Further:
    segment: bool = False
    """All tracks, and not only those that no model fits."""
    sensitivity: bool = False

    def entries(self, result: Result, workers: int, shares_camera: bool) -> Iterator[Entry]:
        sensitivity = prior_sensitivity(result, workers=workers) if self.sensitivity else None
        for entry in parts.by_file(result):
            file = entry.file
            if sensitivity is not None:
                rows = columns_of(sensitivity[sensitivity["file"] == file.recording.name])
                entry = entry._replace(tables={**entry.tables, SENSITIVITY_TABLE: rows})
            if file.steps:
                entry = _with_drift(entry)
            if self.segment or not file.fits.all():
                entry = self._with_segments(entry, result, workers, shares_camera)
            yield entry

    def _with_segments(
        self, entry: Entry, result: Result, workers: int, shares_camera: bool
    ) -> Entry:
        from bard.switching import segment_file  # Most runs load none of its kernels.

        members = np.flatnonzero(~entry.file.fits | self.segment)
        found = segment_file(
            entry.file, members, result.model_priors, workers, relearn_camera=not shares_camera
        )
        # A track that switches must not count in the population under one label.
        fits = entry.file.fits.copy()
        fits[members[found.tracks["n_segments"] > 1]] = False
        tables = {**entry.tables, SEGMENTS_TABLE: columns_of(found.table)}
        return entry._replace(file=replace(entry.file, fits=fits), tables=tables)


def _with_drift(entry: Entry) -> Entry:
    assert entry.file.steps
    [drift] = common_drift(entry.file.steps.tracks).values()
    record = {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in vars(drift).items()
    }
    return entry._replace(findings={**entry.findings, "drift": record})


def of_movie(entry: Entry, movie: "TrackedMovie") -> Entry:
    from bard.plots.overlay import plot_overlay

    figure, picture = plot_overlay(movie).get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.savefig(picture, format="png", dpi=_OVERLAY_DPI, bbox_inches="tight")
    tracking = movie.settings | {"description": movie.description()}
    findings = {**entry.findings, "tracking": tracking}
    return entry._replace(findings=findings, overlay=picture.getvalue())
