"""GEFF: a graph of spots in a zarr folder."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bard.errors import BardError
from bard.readers.branches import connected, cut_graph, link_rows
from bard.readers.cells import rank_ids, whole_frames
from bard.readers.limits import MOST_ROWS, check_size, decoding
from bard.readers.options import Options
from bard.readers.points import Points, assemble
from bard.readers.timing import TimeLabel
from bard.readers.units import TIME_UNITS, length_units, split_heading, unit_named
from bard.readers.vocabulary import NAMES
from bard.tracks import AXES, PIXEL, Floats, Tracks

_Axis = Mapping[str, Any]
_MOST_CHUNKS = 100_000


def read_geff(folder: Path, name: str, options: Options) -> list[Tracks]:
    try:
        import zarr
    except ImportError:
        raise BardError("reading GEFF needs an extra: pip install 'bard-spt[geff]'") from None
    with decoding("GEFF folder"):
        graph = _graph_in(zarr.open_group(folder, mode="r", use_consolidated=False))
        points = _points(graph, name, options)
    return [assemble(points, options)]


def _graph_in(group: Any) -> Any:
    """A graph may sit beside its images, one level down."""
    if "geff" in group.attrs:
        return group
    graphs = [child for _, child in group.groups() if "geff" in child.attrs]
    if len(graphs) != 1:
        raise BardError(f"this zarr folder holds {len(graphs)} GEFF graphs: name a graph's folder")
    return graphs[0]


def _points(graph: Any, name: str, options: Options) -> Points:
    metadata = graph.attrs["geff"]
    spot_ids = _array(graph, "nodes/ids")
    links = link_rows(spot_ids, _array(graph, "edges/ids"))
    if not len(links):
        raise BardError("the graph has no edges, so the spots are not linked: link them first")
    numbers: dict[str, Floats] = {}
    units: dict[str, str] = {}
    notes: list[str] = []
    time = TimeLabel(None)
    for role, axis in _axes(metadata.get("axes") or [], metadata.get("display_hints") or {}):
        values = _property(graph, axis["name"])
        # zarr reads a lost chunk as zeros, and only the stated range can show it.
        if axis.get("min") and (values[values == 0] < axis["min"]).any():
            raise ValueError(f"{axis['name']} has zeros below its stated minimum")
        numbers[role], label = _scaled(values, role, axis, options)
        if role == "t":
            unit = unit_named(label)
            time = TimeLabel(unit if unit in TIME_UNITS else None, not axis.get("scale"))
        else:
            stated, unknown = length_units(label, role)
            units |= stated
            notes += unknown
    for key in {"frame", "FRAME"} & set(graph["nodes/props"]):
        numbers["frame"] = whole_frames(_property(graph, key), key)
    if any(values.shape != spot_ids.shape for values in numbers.values()):
        raise ValueError("a property does not have one value for each node")

    lineage = pd.Series(connected(links, len(spot_ids)))
    if own := (metadata.get("track_node_props") or {}).get("lineage"):
        lineage = pd.Series(_array(graph, f"nodes/props/{own}/values"))
    track, ids = rank_ids(lineage)
    track = np.where(np.bincount(links.ravel(), minlength=len(track)) > 0, track, -1)
    points = Points(name, track, ids, numbers, units, time, tuple(dict.fromkeys(notes)))
    return replace(points, format="GEFF").cut(cut_graph(track, ids, links, numbers["t"]))


def _axes(axes: list[_Axis], hints: Mapping[str, Any]) -> list[tuple[str, _Axis]]:
    """Each axis's role: by its name, else by the display hints, else in zarr's order z, y, x."""

    def named(axis: _Axis, role: str) -> bool:
        name = axis["name"].lower()
        return split_heading(name)[0] in NAMES[role] or name.endswith(f"_{role}")

    untyped = [axis for axis in axes if not axis.get("type")]
    times = [axis for axis in axes if axis.get("type") == "time"]
    times += [axis for axis in untyped if named(axis, "t") or named(axis, "frame")]
    spaces = [axis for axis in axes if axis.get("type") == "space"]
    spaces += [axis for axis in untyped if any(named(axis, role) for role in AXES)]
    if not times or not 1 <= len(spaces) <= len(AXES):
        raise BardError(
            "its metadata must name a time axis and one to three space axes: export it with axes"
        )
    shown = [hints.get(f"display_{way}") for way in ("horizontal", "vertical", "depth")]

    def place(axis: _Axis) -> int:
        by_name = [i for i, role in enumerate(AXES) if named(axis, role)]
        return (by_name or [i for i, name in enumerate(shown) if name == axis["name"]] or [3])[0]

    spaces.reverse()
    return [("t", times[0]), *zip(AXES, sorted(spaces, key=place), strict=False)]


def _scaled(values: Floats, role: str, axis: _Axis, options: Options) -> tuple[Floats, str | None]:
    """The values with the file's calibration, unless the user's replaces it, and their unit."""
    label, scale = axis.get("unit"), float(axis.get("scale") or 1)
    in_pixels = label is None or unit_named(label) == PIXEL
    overridden = role in ("x", "y") and in_pixels and (options.pixel_size or options.length_unit)
    if overridden or (scale == 1 and not axis.get("scaled_unit")):
        return values, label
    return values * scale + float(axis.get("offset") or 0), axis.get("scaled_unit")


def _property(graph: Any, key: str) -> Floats:
    values = _array(graph, f"nodes/props/{key}/values").astype(np.float64)
    if f"nodes/props/{key}/missing" in graph:
        values[_array(graph, f"nodes/props/{key}/missing").astype(bool)] = np.nan
    return values


def _array(graph: Any, path: str) -> NDArray[Any]:
    stored = graph[path]
    if "pickle" in json.dumps(stored.metadata.to_dict() | {"attributes": 0}, default=str).lower():
        raise BardError(f"{path} is pickled, and bard unpickles nothing: save it with plain codecs")
    for shape in stored.shape, stored.chunks:
        check_size(int(np.prod(shape, dtype=object)), MOST_ROWS, f"values in {path}")
    check_size(stored.nchunks, _MOST_CHUNKS, f"chunks in {path}")
    return np.asarray(stored[...])
