"""Tracks that split or merge are cut into pieces that do neither."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bard.errors import BardError
from bard.tracks import Floats, Integers


@dataclass(frozen=True)
class Pieces:
    track: Integers
    """Per row: its place in `ids`, or -1."""
    ids: NDArray[Any]
    tracks_cut: int = 0
    notes: tuple[str, ...] = ()


def link_rows(spot_ids: NDArray[Any], links: NDArray[Any]) -> Integers:
    """Pairs of spot ids as pairs of rows."""
    spots = pd.Index(spot_ids)
    if not spots.is_unique:
        raise BardError(f"two spots have the id {spots[spots.duplicated()][0]}: export it again")
    rows = spots.get_indexer(pd.Index(links.ravel()))
    if (rows < 0).any():
        raise BardError(
            f"a link names spot {links.ravel()[rows.argmin()]}, which is missing: export it again"
        )
    return rows.reshape(-1, 2).astype(np.int64)


def connected(links: Integers, n_rows: int) -> Integers:
    """A label for each row, shared by the rows that links join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(links), bool), (links[:, 0], links[:, 1])), (n_rows, n_rows))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def cut_graph(track: Integers, ids: NDArray[Any], links: Integers, time: Floats) -> Pieces:
    """Drop every link that leaves a split or enters a merge. Each spot stays, once."""
    n_rows = len(track)
    backwards = time[links[:, 0]] > time[links[:, 1]]
    links = np.where(backwards[:, None], links[:, ::-1], links)
    links = links[time[links[:, 0]] < time[links[:, 1]]]
    early, late = np.divmod(pd.unique(links[:, 0] * n_rows + links[:, 1]), n_rows)
    plain = (np.bincount(early)[early] == 1) & (np.bincount(late)[late] == 1)
    piece = connected(np.column_stack([early[plain], late[plain]]), n_rows)
    return name_pieces(track, ids, piece, time, "at splits and merges")


def name_pieces(
    track: Integers, ids: NDArray[Any], piece: Integers, time: Floats, where: str
) -> Pieces:
    """Give each piece an id that shows the track it is from. Whole tracks keep theirs."""
    rows = np.flatnonzero(track >= 0)
    rows = rows[np.lexsort((time[rows], track[rows]))]
    label = pd.factorize(piece[rows] * len(ids) + track[rows])[0]  # by track, then by start
    parent = np.empty(label.max(initial=-1) + 1, np.int64)
    parent[label] = track[rows]
    n_pieces = np.bincount(parent)
    if not (is_cut := n_pieces[parent] > 1).any():
        return Pieces(track, ids)
    number = np.where(is_cut, np.arange(len(parent)) - np.searchsorted(parent, parent) + 1, 0)
    names = _piece_ids(ids, parent, number)
    new_ids, place = np.unique(names, return_inverse=True)
    new_track = np.full(len(track), -1)
    new_track[rows] = place[label]
    first, n_cut = is_cut.argmax(), int(np.count_nonzero(n_pieces > 1))
    note = (
        f"Cut {n_cut:,} track(s) {where} into {np.count_nonzero(is_cut):,} pieces; those of "
        f"track {ids[parent[first]]} are {names[first]}, {names[first + 1]} and so on."
    )
    return Pieces(new_track, new_ids, n_cut, (note,))


def _piece_ids(ids: NDArray[Any], parent: Integers, number: Integers) -> NDArray[Any]:
    if ids.dtype.kind == "i" and ids.min() >= 0:
        stride = max(1000, 10 ** len(str(ids.max())))
        if stride * (int(number.max()) + 1) < 2**53:
            return ids[parent] + stride * number
    text, mark = [str(name) for name in ids], "_"
    while any(mark in name for name in text):
        mark += "_"
    pairs = zip(parent, number, strict=True)
    return np.array([f"{text[p]}{mark}{n}" if n else text[p] for p, n in pairs], dtype=object)
