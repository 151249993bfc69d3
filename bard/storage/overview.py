"""What the summaries say of a result, gathered a file at a time in memory that stays small."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bard.calibration import Camera
from bard.evidence.describe import SYMBOLS, describe
from bard.likelihood.steps import OK
from bard.result import units_of
from bard.storage import parts, records
from bard.storage.archive import Archive
from bard.storage.sheets import Columns
from bard.storage.stored import Stored
from bard.tracks import Floats, Recording

_SIGNIFICANT_BITS = 16
_MERGE_FROM = 20_000


class Median:
    """Of any number of values, to five digits: those that agree so far share a count."""

    def __init__(self) -> None:
        self._values: Floats = np.empty(0)
        self._counts: Any = np.empty(0)
        self._new: list[Floats] = []
        self._n_new = 0

    def add(self, values: Floats) -> None:
        self._new.append(values)
        self._n_new += len(values) + 16  # An array's own weight.
        if self._n_new > _MERGE_FROM:
            self._merge()

    @property
    def value(self) -> float:
        self._merge()
        if not len(below := np.cumsum(self._counts)):
            return np.nan
        middle = np.searchsorted(below, [(below[-1] + 1) // 2, below[-1] // 2 + 1])
        return float(self._values[middle].mean())

    def _merge(self) -> None:
        new = np.concatenate([np.empty(0), *self._new])
        fractions, powers = np.frexp(new[~np.isnan(new)])
        new = np.ldexp(np.round(np.ldexp(fractions, _SIGNIFICANT_BITS)), powers - _SIGNIFICANT_BITS)
        self._values, which = np.unique(np.append(self._values, new), return_inverse=True)
        self._counts = np.bincount(which, np.append(self._counts, np.ones(len(new))))
        self._new, self._n_new = [], 0


@dataclass(eq=False)
class Overview:
    stored: Stored
    n_points: int = 0
    counts: dict[str, Counter[str]] = field(
        default_factory=lambda: {name: Counter() for name in ("status", "verdict", "best_model")}
    )
    """Of tracks, by the values of these columns."""
    medians: dict[str, Median] = field(default_factory=lambda: defaultdict(Median))
    """Of each model's columns, over the tracks that have it as their verdict."""
    first_ranked: dict[str, Any] = field(default_factory=dict)
    """The first row that was ranked."""
    recordings: dict[str, Recording] = field(default_factory=dict)
    cameras: dict[str, Camera] = field(default_factory=dict)
    n_tracks: dict[str, int] = field(default_factory=dict)
    priors: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    findings: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def units(self) -> dict[str, str]:
        kind = self.stored.kind
        return units_of(self.stored.models, kind.length_unit, kind.time_unit)

    def gather(self) -> Iterator[Columns]:
        """Each file's rows of the ranking, which are counted as they pass."""
        return self.stored.each(self._add)

    def record(self, settings: dict[str, Any]) -> dict[str, Any]:
        """For summary.json."""
        stored, learned = self.stored, self.stored.learned_priors
        used = {"models": list(stored.model_priors), "likelihood": stored.likelihood}
        status, verdict, best = (dict(each.most_common()) for each in self.counts.values())
        return {
            "settings": settings | used | {"dim": stored.kind.dim},
            "units": self.units,
            "has_tracks": stored.kind.has_tracks,
            "counts": {
                "files": len(stored),
                "tracks": sum(self.n_tracks.values()),
                "points": self.n_points,
                "ranked": status.pop(OK, 0),
                "not_ranked": status,
                "verdict": verdict,
                "best_model": best,
            },
            "models": {model.name: records.of_model(model) for model in stored.models},
            "model_priors": dict(stored.model_priors),
            "priors": {"learned": bool(learned), "symbols": SYMBOLS, "by_file": self.priors},
            "population": learned and learned.to_dict(),
            "failed": {},
            "files": {name: self._of_file(name) for name in stored},
        }

    def _add(self, part: Archive, place: int, name: str) -> Columns:
        about = parts.read_about(part, place, name, self.stored.models)
        self.recordings[name], self.cameras[name], plans = about
        self.priors[name] = {model: describe(plan) for model, plan in plans.items()}
        self.findings[name] = {"drift": None, "tracking": None} | part.json(f"{place}/findings")
        rows = parts.read_table(part, place, name, parts.RANKING_TABLE)
        self.n_tracks[name] = len(rows["status"])
        self.n_points += int(rows["n_points"].sum())
        for column, counts in self.counts.items():
            counts.update(filter(None, rows[column].tolist()))
        if not self.first_ranked and len(ranked := np.flatnonzero(rows["status"] == OK)):
            self.first_ranked = {column: values[ranked[0]] for column, values in rows.items()}
        for model in self.stored.models:
            decided = rows["verdict"] == model.name
            own = [each + end for each in model.parameters for end in ("", "_hi")]
            for column in (f"{model.name}_{each}" for each in (*own, "D_is_upper_limit")):
                if column in rows:
                    self.medians[column].add(rows[column][decided])
        return rows

    def _of_file(self, name: str) -> dict[str, Any]:
        recording, camera = self.recordings[name], self.cameras[name]
        error = {"value": camera.localization_error, "source": camera.sigma_source}
        return {
            "tracks": self.n_tracks[name],
            "frame_interval": recording.frame_interval,
            "camera": {
                "exposure": {"value": camera.exposure, "source": camera.exposure_source},
                "localization_error": error,
                "axial_ratio": {"value": camera.axial_ratio, "source": camera.axial_source},
            },
            "format": recording.format,
            "rows_read": recording.rows_read,
            "rows_left_out": recording.left_out,
            "tracks_cut": recording.tracks_cut,
            "notes": list(recording.notes),
            **self.findings[name],
            **self.stored.addresses[name]._asdict(),
        }
