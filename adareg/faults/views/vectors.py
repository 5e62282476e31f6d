"""Long rows of numbers, such as an encoder's features or a sparse matrix's rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from adareg.domains.arrays import LARGEST, ArrayEncoder
from adareg.faults.neighbours import sample
from adareg.faults.views.base import MAX_WIDTH, Views, sketched
from adareg.io.streaming import Array, blocks

LARGEST_SHARE = 0.2  # If one column has more of the squares' sum, the columns have their own units.


def vector_views(arrays: Sequence[Array]) -> Views:
    """Standardised; and for outliers also as directions, by which encoders' features compare."""
    from sklearn.preprocessing import normalize

    rows = np.sort(sample(len(arrays[0])))
    scaler = ArrayEncoder.fit(arrays[0], rows)
    standardised, directions, squares = [], [], np.zeros(scaler.width)
    for block in (block for array in arrays for block in blocks(array)):
        standardised.append(sketched(scaler.transform(block, "")["numbers"], MAX_WIDTH))
        flat = np.nan_to_num(block.reshape(len(block), -1).astype(float)).clip(-LARGEST, LARGEST)
        unit = normalize(flat)
        directions.append(sketched(unit, MAX_WIDTH))
        squares += np.square(unit).sum(axis=0)
    share_a_unit = squares.max() < LARGEST_SHARE * squares.sum()
    return _views(standardised, *[directions] * int(share_a_unit))


def sparse_views(matrices: Sequence[Any]) -> Views:
    """Each column goes up to 1, since standardising would blow up the rare ones."""
    from sklearn.preprocessing import maxabs_scale

    matrix = sparse.vstack(matrices, "csr", float)
    matrix.data = np.nan_to_num(matrix.data)
    return _views([sketched(maxabs_scale(matrix), MAX_WIDTH)])


def _views(*parts: list[np.ndarray]) -> Views:
    views = [np.concatenate(each) for each in parts]
    return Views([sketched(views[0])], views, np.count_nonzero(views[0], axis=1) > 0)
