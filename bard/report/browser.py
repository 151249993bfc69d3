"""What the track browser holds: the table, the maps and the sheets, gathered a file at a time."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from bard.display import printable, words
from bard.display.palette import NOT_RANKED, colours
from bard.errors import BardError
from bard.likelihood.steps import OK
from bard.plots.chart import spread_out
from bard.plots.paths import map_note, map_paths, plane, stretches
from bard.plots.sheets import sheets
from bard.report.packing import pack, pack_array, three_digits
from bard.report.run import Run
from bard.result import AnalysedFile, Result
from bard.tracks import Integers, Tracks

MOST_FILES = 24
_MAP_POINTS, _SHEET_POINTS = 250_000, 200_000
_SHORTEST_CUT, _LONGEST_PATH = 200, 10_000
_SHEETS_AT_ONCE, _SHEETS_PER_CHUNK = 1500, 50


class Browser:
    """Rows are places in the run's table."""

    def __init__(self, run: Run, most_sheets: int, workers: int) -> None:
        self._run, self._result, self._workers = run, run.result, workers
        table = run.result.table
        self._is_ranked = (table["status"] == OK).to_numpy()
        self._file, self._names = pd.factorize(table["file"])
        self._drawn = _preferring(np.bincount(self._file, self._is_ranked) > 0, MOST_FILES)
        self._has_sheet = self._longest_of_each_kind(most_sheets)
        self._most_points = _longest_path(table["n_points"].to_numpy()[self._has_sheet])
        self._maps: list[dict[str, Any]] = []
        self._chunks: list[dict[str, Any]] = []
        self._failure = ""
        for number in np.flatnonzero(self._drawn).tolist():
            self._add(self._names[number], np.flatnonzero(self._file == number))

    def _add(self, name: str, rows: Integers) -> None:
        file = self._result.files[name]
        if file.steps:
            self._maps.append(self._map(file.steps.tracks, rows))
        try:
            charted = rows[self._has_sheet[rows]]
            for start in range(0, len(charted), _SHEETS_AT_ONCE):
                self._chunks += self._sheets(name, file, charted[start : start + _SHEETS_AT_ONCE])
        except BardError as error:  # A user's model has no curve once it is read from a folder.
            self._has_sheet[rows], self._failure = False, str(error)

    def data(self) -> dict[str, Any]:
        result, table = self._result, self._result.table
        palette = colours(result.model_priors)
        remarks = table["status"].where(table["status"] != OK, table["misfit"])
        labels = {
            name: pd.Index(list(palette)).get_indexer(pd.Index(table[column].fillna(NOT_RANKED)))
            for name, column in [("verdict", "verdict"), ("best", "best_model")]
        }
        labels["remark"], remark_texts = pd.factorize(remarks.fillna(""))
        labels["note"], note_texts = pd.factorize(table["note"].fillna(""))
        probabilities = table[[f"p_{name}" for name in result.model_priors]].to_numpy(float).T
        estimates, labels["is_limit"] = _of_best_model(result, table)
        about = {
            "ids": [*map(printable, table["track_id"].tolist())],
            "files": [*map(printable, self._names)],
            "verdicts": [{"label": words.verdict(k), "colour": v} for k, v in palette.items()],
            "models": [*_models(result)],
            "remarks": list(remark_texts),
            "notes": list(note_texts),
        }
        return {
            "about": pack(about),
            "bytes": {name: pack_array(codes, "u1") for name, codes in labels.items()},
            "file": pack_array(self._file, "u4"),
            "points": pack_array(table["n_points"], "u4"),
            "thousandths": pack_array(np.nan_to_num(1000 * probabilities).round(), "u2"),
            "estimates": pack_array(three_digits(estimates), "u2"),
            "maps": self._maps,
            "sheets": self._chunks,
        }

    def subsets(self) -> Iterator[str]:
        """What is left out, in sentences."""
        survey = self._run.survey
        if len(self._file) < survey.n_tracks:
            yield (
                f"The table lists {len(self._file):,} of the {survey.n_tracks:,} tracks, "
                "evenly chosen and the ranked ones first; ranking.csv has them all."
            )
        if self._drawn.sum() < len(survey.sources):
            yield f"{self._drawn.sum()} of the {len(survey.sources):,} files have maps and charts."
        n_sheets, n_ranked = (self._has_sheet & self._is_ranked).sum(), survey.n_ranked
        if self._failure:
            yield f"Tracks show their numbers without charts: {self._failure}."
        elif n_sheets < n_ranked:
            yield (
                f"{n_sheets:,} of the {n_ranked:,} ranked tracks, the longest of each verdict, "
                "have charts on their sheet. The others show their numbers."
            )

    def _longest_of_each_kind(self, count: int) -> np.ndarray:
        """Verdicts, files and split tracks take turns, so that the rare ones are shown."""
        table, chosen = self._result.table, np.zeros(len(self._file), bool)
        on_maps, segments = self._drawn[self._file], self._run.segments
        rows = np.flatnonzero(on_maps & self._is_ranked)
        rows = rows[np.argsort(-table["n_points"].to_numpy()[rows], kind="stable")]
        kinds = table[["file", "track_id", "verdict"]].iloc[rows].assign(split=False)
        if segments is not None:
            split = set(zip(segments["file"], segments["track_id"], strict=True))
            keys = zip(kinds["file"].tolist(), kinds["track_id"].tolist(), strict=True)
            kinds["split"] = [key in split for key in keys]
        turns = kinds.groupby(["file", "verdict", "split"]).cumcount().to_numpy()
        chosen[rows[np.argsort(turns, kind="stable")[:count]]] = True
        # A path alone is still worth seeing, where there is room.
        others = np.flatnonzero(on_maps & ~self._is_ranked & (table["n_points"].to_numpy() > 1))
        chosen[others[: max(count - len(rows), 0)]] = True
        return chosen

    def _map(self, tracks: Tracks, rows: Integers) -> dict[str, Any]:
        share = _MAP_POINTS // int(self._drawn.sum())
        places = self._result.table.index.to_numpy()[rows]
        paths = map_paths(tracks, places, self._is_ranked[rows], share)
        low, high = paths.points.min(axis=1), paths.points.max(axis=1)
        step = np.where(high > low, high - low, 1.0) / (2**16 - 1)
        cells = np.round((paths.points - low[:, None]) / step[:, None]).astype(np.int64)
        x, y = plane(tracks)
        about = {"x": x, "y": y, "equal": tracks.dim > 1, "note": map_note(paths, tracks)}
        about |= {"low": low.tolist(), "high": high.tolist(), "step": step.tolist()}
        return {
            "file": int(self._file[rows[0]]),
            "about": pack(about),
            "rows": pack_array(rows[np.searchsorted(places, paths.members)], "u4"),
            "offsets": pack_array(paths.offsets, "u4"),
            "moves": pack_array(np.diff(cells, prepend=0) % 2**16, "u2"),
        }

    def _sheets(self, name: str, file: AnalysedFile, rows: Integers) -> Iterator[dict[str, Any]]:
        own, segments = self._result.table.iloc[rows], {}
        if (table := self._run.segments) is not None:
            wanted = (table["file"] == name) & table["track_id"].isin(own["track_id"])
            segments = stretches(self._result, table[wanted])
        drawn = sheets(self._result, file, own, segments, self._most_points, self._workers)
        for start in range(0, len(rows), _SHEETS_PER_CHUNK):
            listed = rows[start : start + _SHEETS_PER_CHUNK]
            yield {"rows": listed.tolist(), "sheets": pack([*islice(drawn, len(listed))])}


def _preferring(is_preferred: np.ndarray, most: int) -> np.ndarray:
    """Flags for at most so many places, evenly spread."""
    chosen = np.zeros(len(is_preferred), bool)
    for group in np.flatnonzero(is_preferred), np.flatnonzero(~is_preferred):
        chosen[group[spread_out(len(group), most - chosen.sum())]] = True
    return chosen


def _longest_path(lengths: Integers) -> int:
    """The most points of a path, so that all paths together stay within their allowance."""
    most = _LONGEST_PATH
    while most > _SHORTEST_CUT and np.minimum(lengths, most).sum() > _SHEET_POINTS:
        most = most * 4 // 5
    return most


def _models(result: Result) -> Iterator[dict[str, Any]]:
    for model in result.models:
        parameters = [
            each._asdict() | {"is_amplitude": words.is_amplitude(model, each.name)}
            for each in words.parameters(model, result.length_unit, result.time_unit)
        ]
        yield {"name": model.name, "parameters": parameters}


def _of_best_model(result: Result, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Per parameter and its interval's two ends, and per track; and whether D is an upper limit."""
    most = max(len(model.parameters) for model in result.models)
    estimates, is_limit = np.full((3 * most, len(table)), np.nan), np.zeros(len(table), bool)
    for model in result.models:
        own, ends = (table["best_model"] == model.name).to_numpy(), ("", "_lo", "_hi")
        columns = [f"{model.name}_{name}{end}" for name in model.parameters for end in ends]
        estimates[: len(columns), own] = table.loc[own, columns].to_numpy(float).T
        if (flag := f"{model.name}_D_is_upper_limit") in table:
            is_limit[own] = table.loc[own, flag].to_numpy(bool)
    return estimates, is_limit
