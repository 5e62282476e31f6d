"""A source's features column by column, from which `joined_groups` tells copies from chance."""

from collections.abc import Sequence

from adareg.io import Source
from adareg.splits import Columns, columns_of

SHORT_KINDS = ("number", "date", "category")


def feature_columns(source: Source, names: Sequence[str]) -> Columns | None:
    """None if equal examples can only be copies, as with texts, vectors and graphs."""
    if source.array is not None:
        return columns_of([source.array])
    if (matrix := source.matrix) is not None:
        return lambda rows: (each.toarray().ravel() for each in matrix[rows].T.tocsr())
    if source.arrays:
        return None if source.tree is None else columns_of(source.arrays)
    if any(source.table.kind(name) not in SHORT_KINDS for name in names):
        return None
    return lambda rows: (source.table.values(name)[rows] for name in names)
