"""Parquet files become a Table."""

from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from bard.readers.header import interpret_header
from bard.readers.limits import MOST_ROWS, check_size, decoding
from bard.readers.options import Options
from bard.readers.table import Table


def read_parquet(data: bytes, options: Options) -> Table:
    with decoding("Parquet file"):
        file = parquet.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        n_rows = sum(group.num_rows for group in groups)
        check_size(n_rows, MOST_ROWS, "rows")
        names = file.schema_arrow.names
    header = interpret_header(["" if n.startswith("__index_") else n for n in names], options)

    def column_at(position: int) -> "pd.Series[Any]":
        name = names[position]
        with decoding("Parquet file"):
            column = file.read([name], use_threads=False).column(names[:position].count(name))
            if pa.types.is_dictionary(column.type):
                column = column.cast(column.type.value_type)
            column.validate(full=True)
            if len(column) != n_rows:
                raise ValueError(f"column {name!r} has {len(column):,} of {n_rows:,} rows")
            return column.to_pandas(integer_object_nulls=True)

    return Table.of(header, column_at, "row {}".format)
