"""Describes each kind of example by numbers, without its label and without training."""

from collections.abc import Iterator, Sequence

import numpy as np

from adareg.domains.arrays import array_of
from adareg.faults.neighbours import sample
from adareg.faults.views.base import Views
from adareg.faults.views.graphs import graph_views
from adareg.faults.views.images import image_views
from adareg.faults.views.tables import Column, read_column, table_views
from adareg.faults.views.vectors import sparse_views, vector_views
from adareg.io import Source
from adareg.io.arrays import pixel_peak
from adareg.io.pictures import Scale, image_scale
from adareg.io.streaming import Array, blocks

MOST_COLUMNS = 64  # An array that is no wider counts as a table.


def views_of(
    sources: Sequence[Source],
    columns: Sequence[str] = (),
    are_texts: bool = False,
    features: np.ndarray | None = None,
) -> Views:
    """Duplicates are sought among all the sources' rows in turn, and outliers among the first's.

    `columns` are those that hold features, and `features` an encoder's, of the first source.
    """
    views = _of_data(sources, columns, are_texts)
    own = [view[: len(sources[0].table)] for view in views.for_outliers]
    learnt = [] if features is None else vector_views([features]).for_outliers
    return views._replace(for_outliers=own, learnt=learnt)


def _of_data(sources: Sequence[Source], columns: Sequence[str], are_texts: bool) -> Views:
    first = sources[0]
    if columns:
        unnamed = [str(at) for at in range(len(columns))] * are_texts  # As in a list of pairs.
        tables = [each.table for each in sources]
        tables = [each.renamed(columns) if each.names == unnamed else each for each in tables]
        return table_views([read_column(tables, name, are_texts) for name in columns])
    if first.graphs is not None:
        return graph_views([each.graphs for each in sources if each.graphs])
    arrays = [array_of(each) for each in sources]
    if all(each.matrix is not None for each in sources):
        return sparse_views([each.matrix for each in sources])
    if scale := _pixel_scale(first):
        return image_views(_pictures(arrays, scale))
    return table_views(narrow) if (narrow := array_columns(arrays)) else vector_views(arrays)


def _pixel_scale(source: Source) -> Scale | None:
    """None unless the examples are images. With two axes, they could also be series."""
    if (array := source.array) is None:
        return None
    are_pixels = len(array.shape) > 3 or pixel_peak(array, np.sort(sample(len(array), 500)))
    return image_scale(array) if are_pixels else None


def array_columns(arrays: Sequence[Array]) -> list[Column]:
    """Their columns, if they have few."""
    if len(arrays[0].shape) > 2 or np.prod(arrays[0].shape[1:]) > MOST_COLUMNS:
        return []
    parts = [block.reshape(len(block), -1) for each in arrays for block in blocks(each)]
    whole = np.concatenate(parts, dtype=float)
    return [Column(f"column {at}", "number", values) for at, values in enumerate(whole.T)]


def _pictures(arrays: Sequence[Array], usual: Scale) -> Iterator[np.ndarray]:
    for array in arrays:
        scale = usual if array is arrays[0] else image_scale(array) or usual
        yield from map(scale.applied, blocks(array))
