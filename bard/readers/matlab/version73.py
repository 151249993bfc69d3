"""MAT files of version 7.3, which are HDF5 with every matrix transposed."""

import io
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import h5py
import numpy as np

from bard.errors import BardError
from bard.readers.limits import MOST_BYTES, check_size
from bard.readers.matlab.variable import Matrix, Structs, Variables
from bard.readers.matlab.version5 import from_sparse
from bard.tracks import Floats


def variables(data: bytes) -> Variables:
    file = h5py.File(io.BytesIO(data), "r")
    found: Variables = {}
    for name, node in _members(file).items():
        if name.startswith("#"):
            continue
        if "MATLAB_sparse" in node.attrs:
            shape = int(node.attrs["MATLAB_sparse"]), len(_members(node)["jc"]) - 1
            found[name] = Matrix(shape, partial(_matrix, node))
        elif isinstance(node, h5py.Group):
            found[name] = Structs(list(_members(node)), partial(_structs, node))
        elif "MATLAB_empty" in node.attrs:
            found[name] = Matrix((0, 0), partial(_matrix, node))
        elif node.dtype.kind in "iuf" and node.attrs.get("MATLAB_class") != b"char":
            found[name] = Matrix(node.shape[::-1], partial(_matrix, node))
    return found


def _members(group: Any) -> dict[str, Any]:
    """Without links, which may lead to other files."""
    return {
        name: group[name]
        for name in group
        if isinstance(group.get(name, getlink=True), h5py.HardLink)
    }


def _values(dataset: Any) -> np.ndarray:
    if dataset.external or dataset.is_virtual:
        raise BardError("it keeps data in other files, which bard does not open: save it again")
    check_size(8 * math.prod(dataset.shape), MOST_BYTES, "bytes in a matrix")
    return np.asarray(dataset[()])


def _matrix(node: Any) -> Floats:
    if isinstance(node, h5py.Group):
        parts = _members(node)
        stored = (
            _values(parts[k]) if k in parts else np.zeros(0, int) for k in ("ir", "jc", "data")
        )
        return from_sparse(int(node.attrs["MATLAB_sparse"]), *stored)
    if node.ndim < 2:  # An empty matrix is stored as the list of its dimensions.
        return np.empty((0, 0))
    return _values(node).T.astype(np.float64)


def _structs(group: Any, wanted: Sequence[str]) -> list[list[Floats]]:
    """A single struct holds its matrices; an array of structs holds references to them."""
    members, file = _members(group), group.file
    columns = []
    for node in map(members.__getitem__, wanted):
        if isinstance(node, h5py.Dataset) and h5py.check_ref_dtype(node.dtype):
            columns.append([_matrix(file[reference]) for reference in _values(node).ravel()])
        else:
            columns.append([_matrix(node)])
    return columns
