"""Reads Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from adareg.io.limits import check_bytes, check_columns
from adareg.io.refusals import refusing
from adareg.io.tables.frames import frame_grid
from adareg.io.tables.grid import Grid


def is_parquet(content: bytes) -> bool:
    return content.startswith(b"PAR1") and b"\0" in content[:4096]


@contextmanager
def opened(content: bytes, name: str) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    problem = f"{name} is not a readable Parquet file"
    with refusing(problem, "Export it again.", pa.ArrowException, OSError):
        yield pq.ParquetFile(pa.BufferReader(content))


def has_rows(content: bytes, name: str) -> bool:
    with opened(content, name) as file:
        return file.metadata.num_rows > 0


def read_parquet(content: bytes, name: str) -> Grid:
    import pyarrow as pa

    with opened(content, name) as file:
        check_columns(file.metadata.num_columns, name)
        # The stored size says little: a long run of one value takes a few bytes.
        batches, size = [], 0
        for batch in file.iter_batches(batch_size=4096):
            size += batch.nbytes
            check_bytes(size, name)
            batches.append(batch)
        frame = frame_from_arrow(pa.Table.from_batches(batches, file.schema_arrow))
    grid = frame_grid(frame, name)
    grid.places = range(1, len(frame) + 1)
    grid.layout = {"format": "parquet"}
    return grid


def frame_from_arrow(table: Any) -> pd.DataFrame:
    import pyarrow as pa

    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    # Integers with gaps would otherwise become floats, which round long ids.
    frame = table.to_pandas(ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame.drop(columns="__index_level_0__", errors="ignore")
