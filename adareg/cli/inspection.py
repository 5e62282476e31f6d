"""What `adareg inspect` says about a file."""

from dataclasses import asdict
from typing import Any

import numpy as np

from adareg.config import ReadOptions
from adareg.io.arrays import pixel_peak
from adareg.io.opening import open_source
from adareg.io.sources import SEQUENCE
from adareg.io.streaming import LazyArray, missing_counts


def describe(data: str, options: dict[str, Any]) -> dict[str, Any]:
    source = open_source(data, ReadOptions(**options))
    columns = [asdict(column) for column in source.table.columns.values()]
    if (array := source.array) is not None:
        detail = f"{'pixels' if pixel_peak(array) else 'values'} of shape {array.shape[1:]}"
        missing = int(missing_counts(array).sum())
        columns.insert(0, {"name": "x", "kind": "number", "missing": missing, "detail": detail})
    if (matrix := source.matrix) is not None:
        detail = f"a sparse matrix of {matrix.shape[1]:,} columns and {matrix.nnz:,} entries"
        missing = int(np.isnan(matrix.data).sum())
        columns.insert(0, {"name": "x", "kind": "number", "missing": missing, "detail": detail})
    table, notes = source.table, [*source.table.notes]
    if isinstance(array, LazyArray):
        notes.append("The examples are streamed: read as they are needed, and not held in memory.")
    if (graphs := source.graphs) is not None:
        notes.append(
            f"The graphs have {graphs.node_counts.sum():,} nodes and {len(graphs.edges):,} "
            f"directed edges. The largest has {graphs.node_counts.max():,} nodes."
        )
    if source.task == "events":
        notes.append(f"The events form {table.cells[SEQUENCE].nunique():,} sequences.")
    return {"rows": len(table), "columns": columns, "layout": table.layout, "notes": notes}


def as_text(description: dict[str, Any]) -> str:
    layout = ", ".join(f"{name} {value!r}" for name, value in description["layout"].items())
    rows = [("column", "kind", "missing", "")] + [
        (_printable(each["name"]), each["kind"], f"{each['missing']:,}", each["detail"])
        for each in description["columns"]
    ]
    width = min(max(len(name) for name, *_ in rows), 40)
    lines = [f"{a:<{width}}  {b:<8}  {c:>7}  {d}".rstrip() for a, b, c, d in rows]
    notes = ["", *description["notes"]] if description["notes"] else []
    return "\n".join([f"{description['rows']:,} rows; {layout}", "", *lines, *notes])


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)
