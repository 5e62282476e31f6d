"""Describes examples by numbers. A view depends on the data alone, and not on a model or labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from adareg.domains.arrays import ArrayEncoder, array_of
from adareg.faults.neighbours import sample
from adareg.faults.views.base import Views, sketched
from adareg.faults.views.graphs import graph_views
from adareg.faults.views.images import image_views
from adareg.faults.views.tables import MAX_WIDTH, Column, read_column, table_views
from adareg.io import Source
from adareg.io.arrays import pixel_peak
from adareg.io.pictures import Scale, image_scale
from adareg.io.streaming import Array, blocks

MOST_COLUMNS = 64  # An array that is no wider counts as a table.


def views_of(sources: Sequence[Source], columns: Sequence[str], are_texts: bool = False) -> Views:
    """Of the sources' rows in turn. The first is the training data, which has these `columns`."""
    first = sources[0]
    if columns:
        unnamed = [str(at) for at in range(len(columns))] * are_texts  # As in a list of pairs.
        tables = [each.table for each in sources]
        tables = [each.renamed(columns) if each.names == unnamed else each for each in tables]
        return table_views([read_column(tables, name, are_texts) for name in columns])
    if first.graphs is not None:
        return graph_views([each.graphs for each in sources if each.graphs])
    arrays = [array_of(each) for each in sources]
    if first.matrix is not None:
        own = (
            [each.matrix] if each.matrix is not None else blocks(array)
            for each, array in zip(sources, arrays, strict=True)
        )
        return _of_vectors(
            np.concatenate([sketched(part, MAX_WIDTH) for parts in own for part in parts])
        )
    if scale := pixel_scale(first):
        return image_views(_pictures(arrays, scale))
    if narrow := array_columns(arrays):
        return table_views(narrow)
    scaler = ArrayEncoder.fit(arrays[0], np.sort(sample(len(arrays[0]))))
    parts = (scaler.transform(block, first.name) for each in arrays for block in blocks(each))
    return _of_vectors(np.concatenate([sketched(part["numbers"], MAX_WIDTH) for part in parts]))


def pixel_scale(source: Source) -> Scale | None:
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


def _of_vectors(vectors: np.ndarray) -> Views:
    return Views([sketched(vectors)], [vectors], vectors.any(axis=1))


def _pictures(arrays: Sequence[Array], usual: Scale) -> Iterator[np.ndarray]:
    for array in arrays:
        scale = usual if array is arrays[0] else image_scale(array) or usual
        yield from map(scale.applied, blocks(array))
