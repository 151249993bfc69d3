"""The XML of TrackMate, the ISBI 2012 challenge and Icy."""

from array import array
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NoReturn
from xml.parsers import expat

import numpy as np

from bard.errors import BardError
from bard.readers.branches import cut_graph, link_rows
from bard.readers.cells import whole_frames
from bard.readers.limits import DEEPEST_XML
from bard.readers.options import Options
from bard.readers.points import Points, assemble
from bard.readers.text import Bytes
from bard.readers.timing import TimeLabel
from bard.readers.units import SECONDS_PER, TIME_UNITS, length_units, unit_named
from bard.tracks import AXES, FRAME, PIXEL, Floats, Tracks

_Attributes = Mapping[str, str]
_INTERPOLATED = 2
"""Icy's type for a point that fills a gap."""
_FLATTENED = (
    "This export does not mark splits and merges: if there were any, load TrackMate's own XML."
)


def read_xml(text: Bytes, name: str, options: Options) -> list[Tracks]:
    """From UTF-8, whatever encoding the text declares."""
    document = _Document(text)
    if "TrackMate" in document.heads or "AllSpots" in document.heads:
        points = _trackmate_model(document, name)
    elif document.heads.keys() & {"Tracks", "TrackContestISBI2012", "trackgroup"}:
        points = _track_list(document, name)
    else:
        raise BardError(
            f"this XML (<{document.root[:40]}>) is not from TrackMate, ISBI or Icy: "
            "export the tracks as CSV"
        )
    return [assemble(points, options)]


class _Document:
    """The numbers of the elements that matter, gathered in one pass without building a tree."""

    def __init__(self, text: Bytes) -> None:
        self.root = ""
        self.heads: dict[str, _Attributes] = {}
        """The attributes of the first element of each other kind."""
        self.spots, self.edges, self.detections = array("d"), array("q"), array("d")
        self.track_ids: list[str] = []
        self.shown: set[int] = set()
        self._depth = 0
        self._lineage = -1
        self._readers: dict[str, Callable[[_Attributes], Any]] = {
            "Spot": self._spot,
            "Track": self._track,
            "Edge": self._edge,
            "TrackID": lambda a: self.shown.add(int(a["TRACK_ID"])),
            "detection": self._detection,
            **dict.fromkeys(
                ("particle", "track"), lambda a: self.track_ids.append(a.get("id", ""))
            ),
        }
        self._parse(text)

    def _parse(self, text: Bytes) -> None:
        parser = expat.ParserCreate("utf-8")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = _refuse_entity
        view = memoryview(text)[text.find(b"<") :]
        try:
            for start in range(0, len(view), 1 << 24):
                parser.Parse(view[start : start + (1 << 24)])
            parser.Parse(b"", True)
        except BardError:
            raise
        except expat.ExpatError as error:
            raise BardError(
                f"the XML is damaged or cut short ({error}): copy or export it again"
            ) from error
        except (KeyError, ValueError, OverflowError) as error:
            fault = (
                f"lacks {error}" if isinstance(error, KeyError) else f"has a bad number ({error})"
            )
            raise BardError(
                f"line {parser.CurrentLineNumber}: an element {fault[:150]}: export it again"
            ) from error

    def _start(self, tag: str, attributes: _Attributes) -> None:
        self._depth += 1
        if self._depth > DEEPEST_XML:
            raise BardError(
                f"the XML nests deeper than the limit of {DEEPEST_XML}: export it again"
            )
        self.root = self.root or tag
        if read := self._readers.get(tag):
            read(attributes)
        elif self._depth <= 3:
            self.heads.setdefault(tag, attributes)

    def _end(self, _: str) -> None:
        self._depth -= 1

    def _spot(self, a: _Attributes) -> None:
        place = a["POSITION_X"], a["POSITION_Y"], a.get("POSITION_Z", "nan")
        self.spots.extend(map(float, (a["ID"], a["FRAME"], a.get("POSITION_T", "nan"), *place)))

    def _track(self, a: _Attributes) -> None:
        self._lineage = int(a["TRACK_ID"]) if "AllTracks" in self.heads else -1

    def _edge(self, a: _Attributes) -> None:
        self.edges.extend((self._lineage, int(a["SPOT_SOURCE_ID"]), int(a["SPOT_TARGET_ID"])))

    def _detection(self, a: _Attributes) -> None:
        values = a.get("type", 1), a["t"], a["x"], a["y"], a.get("z", "nan")
        self.detections.extend((len(self.track_ids) - 1, *map(float, values)))


def _refuse_entity(*_: Any) -> NoReturn:
    raise BardError("the XML declares entities, which bard does not expand: export it again")


def _trackmate_model(document: _Document, name: str) -> Points:
    spot_ids, frame, t, *position = np.frombuffer(document.spots).reshape(-1, 6).T
    edges = np.frombuffer(document.edges, np.int64).reshape(-1, 3)
    if not len(edges):
        raise BardError(
            f"it has {len(spot_ids):,} spots but no tracks, so the spots are not linked: "
            "run TrackMate's tracker and save again"
        )
    links = link_rows(spot_ids, edges[:, 1:])
    ids, lineage = np.unique(edges[:, 0], return_inverse=True)
    track = np.full(len(spot_ids), -1)
    track[links] = lineage[:, None]
    is_shown = np.isin(ids, list(document.shown)) | ("FilteredTracks" not in document.heads)
    if not is_shown.any():
        raise BardError("TrackMate's track filters hide every track: loosen them and save again")
    hidden = (track >= 0) & ~is_shown[track]

    model = document.heads.get("Model", {})
    numbers = {"frame": whole_frames(frame, "FRAME"), **dict(zip(AXES, position, strict=True))}
    if np.isfinite(t).all():
        numbers["t"] = t
    units, notes = length_units(model.get("spatialunits"))
    time_unit = unit_named(model.get("timeunits"))
    time = TimeLabel(time_unit if time_unit in TIME_UNITS else None, default_seconds=True)
    points = Points(name, track, ids, numbers, units, time, notes, "TrackMate model XML")
    points = points.cut(cut_graph(np.where(hidden, -1, track), ids, links, frame))
    return points.without({"in tracks that TrackMate's filters hide": hidden})


def _track_list(document: _Document, name: str) -> Points:
    track, kind, frame, *position = np.frombuffer(document.detections).reshape(-1, 6).T
    if not len(track):
        raise BardError("the XML lists no detections: export the tracks again")
    numbers = {"frame": whole_frames(frame, "t"), **dict(zip(AXES, position, strict=True))}
    ids = np.arange(len(document.track_ids))
    points = Points(name, track.astype(np.int64), ids, numbers, {}, TimeLabel(FRAME))
    if "trackgroup" in document.heads:
        points = replace(_with_own_ids(points, document), units={"x": PIXEL}, format="Icy XML")
        return points.without({"that Icy interpolated": kind == _INTERPOLATED})
    if "TrackContestISBI2012" in document.heads:
        return replace(points, format="ISBI 2012 XML", notes=(_FLATTENED,))
    head = document.heads["Tracks"]
    units, notes = length_units(head.get("spaceUnits"))
    points = replace(points, units=units, notes=(*notes, _FLATTENED), format="TrackMate track XML")
    return _with_interval(points, head.get("frameInterval", "1"), head.get("timeUnits", ""))


def _with_own_ids(points: Points, document: _Document) -> Points:
    """Icy's ids where they are usable; otherwise tracks stay numbered in order."""
    try:
        ids, place = np.unique(np.array(document.track_ids, np.int64), return_inverse=True)
    except (ValueError, OverflowError):
        return points
    if len(ids) < len(place):
        return points
    return replace(points, track=np.append(place, -1)[points.track], ids=ids)


def _with_interval(points: Points, stated: str, label: str) -> Points:
    try:
        interval = float(stated)
    except ValueError:
        interval = np.nan
    if (unit := unit_named(label)) in SECONDS_PER and 0 < interval < 1e12:
        t: Floats = points.numbers["frame"] * interval
        time = TimeLabel(unit, default_seconds=True)
        return replace(points, numbers={**points.numbers, "t": t}, time=time)
    if interval == 1:
        return points
    return points.noting(
        f"The file's interval, {stated[:20]} {label[:20]!r}, is not a time, and was ignored."
    )
