"""Finds the test rows that repeat a training row, by the same keys that keep repeats together."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from adareg.config import ReadOptions
from adareg.io import Source, Table, find_column, table_from_frame
from adareg.io.sources import GraphSet
from adareg.io.streaming import LazyArray
from adareg.pipeline.prepare import Dataset


def overlap_warnings(test: Source, rows: np.ndarray, dataset: Dataset) -> list[str]:
    """`rows` are those of `test` that are measured."""
    data, count = dataset.by_row(), len(dataset.source.table)
    if dataset.domain.is_sequential or (both := _joined(dataset, test)) is None:
        return []
    ours, theirs = np.split(dataset.keys_of(both), [count])
    if len(np.unique(np.c_[ours, data.groups], axis=0)) > len(np.unique(ours)):
        return []  # The features take few values, so equal rows are separate examples.
    repeats = rows[np.isin(theirs[rows], ours[data.on_every_row().training_rows])]
    if not len(repeats):
        return []
    return [
        f"{len(repeats):,} of the {len(rows):,} test rows have the features of a training row, "
        f"such as {test.table.place(repeats[0])} of {test.name}. So the test figures may be too "
        "good. Remove the repeats from one of the two."
    ]


def _joined(dataset: Dataset, test: Source) -> Source | None:
    """The training rows and then the test rows, or None if they come in different forms."""
    own, fields = dataset.source, {}
    for name in ("array", "matrix", "graphs", "tree"):
        first, second = getattr(own, name), getattr(test, name)
        if first is None:
            continue
        if second is None or getattr(first, "shape", ())[1:] != getattr(second, "shape", ())[1:]:
            return None
        fields[name] = _stacked(first, second)
    return replace(own, table=_joined_table(own.table, test.table, dataset.columns), **fields)


def _joined_table(own: Table, test: Table, names: tuple[str, ...]) -> Table:
    def cells(table: Table, name: str) -> pd.Series:
        kind, found = own.kind(name), find_column(table, name)
        if kind in ("number", "date"):
            return pd.Series(table.values(found, kind, own.style(name)))
        return pd.Series(table.words(found)) if kind in ("category", "text") else table.cells[found]

    tables = own, test.with_markers(own.markers)
    columns = {n: pd.concat([cells(each, n) for each in tables], ignore_index=True) for n in names}
    kinds = {name: own.kind(name).replace("date", "number") for name in names}
    frame = pd.DataFrame(columns or {"row": pd.Series(range(len(own) + len(test)))})
    return table_from_frame(frame, own.name, ReadOptions(kinds=kinds))


def _stacked(first: Any, second: Any) -> Any:
    if isinstance(first, dict):
        shared = first.keys() & second.keys()
        return {key: jax.tree.map(_stacked, first[key], second[key]) for key in shared}
    if isinstance(first, GraphSet):
        pairs = zip(vars(first).values(), vars(second).values(), strict=True)
        parts: list[Any] = [None if a is None or b is None else _stacked(a, b) for a, b in pairs]
        return GraphSet(*parts)
    if sparse.issparse(first):
        return sparse.vstack([first, second], "csr")
    if not (lazy := [each for each in (first, second) if isinstance(each, LazyArray)]):
        return np.concatenate([first, second])
    shape = len(first) + len(second), *first.shape[1:]

    def read(rows: np.ndarray) -> np.ndarray:
        block, is_first = np.empty((len(rows), *shape[1:]), first.dtype), rows < len(first)
        for part, own, start in ((first, is_first, 0), (second, ~is_first, len(first))):
            if own.any():
                block[own] = getattr(part, "read", part.__getitem__)(rows[own] - start)
        return block

    return replace(lazy[0], read=read, shape=shape, dtype=first.dtype)
