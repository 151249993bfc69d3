"""Zip files of JSON, arrays and tables. Nothing in one is pickled or run."""

import json
import os
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bard.storage.sheets import Columns


class Archive(zipfile.ZipFile):
    def put_json(self, name: str, value: Any) -> None:
        self.writestr(zipfile.ZipInfo(f"{name}.json"), json.dumps(value, default=plain))

    def json(self, name: str) -> Any:
        return json.loads(self.read(f"{name}.json"))

    def put_array(self, name: str, array: NDArray[Any]) -> None:
        with self.open(f"{name}.npy", "w", force_zip64=True) as stream:
            np.lib.format.write_array(stream, array, allow_pickle=False)

    def array(self, name: str) -> NDArray[Any]:
        with self.open(f"{name}.npy") as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)

    def put_table(self, name: str, columns: Columns) -> None:
        """One matrix for each type of number. Text goes as labels, and places among them."""
        rows: dict[str, list[NDArray[Any]]] = defaultdict(list)
        described = {}
        for heading, values in columns.items():
            labels = None
            if values.dtype.kind not in "biuf":
                codes, distinct = pd.factorize(values.astype(object, copy=False))
                values, labels = codes.astype(np.int64, copy=False), distinct.tolist()
            kind = values.dtype.name
            described[heading] = {"matrix": kind, "row": len(rows[kind]), "labels": labels}
            rows[kind].append(values)
        self.put_json(name, described)
        for kind, arrays in rows.items():
            self._put_rows(f"{name}.{kind}", arrays)

    def table(self, name: str) -> dict[str, NDArray[Any]]:
        described = self.json(name)
        kinds = {column["matrix"] for column in described.values()}
        matrices = {kind: self.array(f"{name}.{kind}") for kind in kinds}
        columns = {}
        for heading, column in described.items():
            values, labels = matrices[column["matrix"]][column["row"]], column["labels"]
            if labels is not None:
                values = np.fromiter([*labels, None], object)[values]
            columns[heading] = values
        return columns

    def _put_rows(self, name: str, rows: list[NDArray[Any]]) -> None:
        """As `put_array` of their stack, without a second copy in memory."""
        shape, dtype = (len(rows), len(rows[0])), rows[0].dtype
        header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        with self.open(f"{name}.npy", "w", force_zip64=True) as stream:
            np.lib.format.write_array_header_1_0(stream, header)
            for row in rows:
                stream.write(row.astype(dtype, copy=False).tobytes())


@contextmanager
def reading(path: Path) -> Iterator[Archive]:
    """A part may hold a thousand files, so its list of members is not read again for each."""
    with path.open("rb") as stream:
        status = os.fstat(stream.fileno())
        archive = copy(_listed(path, status.st_size, status.st_mtime_ns))
        archive.fp = stream
        yield archive


@lru_cache(maxsize=1)
def _listed(path: Path, *_version: int) -> Archive:
    with path.open("rb") as stream:
        return Archive(stream)


def plain(value: Any) -> Any:
    """What stands in JSON for a value of another type."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
