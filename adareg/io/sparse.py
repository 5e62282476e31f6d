"""Reads and checks examples that come as a SciPy sparse matrix."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from adareg.errors import InputError
from adareg.io.refusals import refusing
from adareg.io.streaming import LazyArray, Workers

# The arrays that `scipy.sparse.save_npz` writes. Every format has the first three.
PARTS = ("format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets")


def with_matrix(arrays: dict[str, Any], path: Path) -> dict[str, Any]:
    """The arrays of an .npz file, with the parts of any sparse matrix joined as `x`."""
    if "x" in arrays or not arrays.keys() >= set(PARTS[:3]):
        return arrays
    fix = "Save it again with `scipy.sparse.save_npz`."
    errors = ValueError, KeyError, TypeError, NotImplementedError
    with refusing(f"{path} is a damaged sparse matrix", fix, *errors):
        matrix = sparse.load_npz(path)
        if hasattr(matrix, "check_format"):  # SciPy would follow a wrong index out of bounds.
            matrix.check_format()
    return {"x": matrix} | {k: v for k, v in arrays.items() if k not in (*PARTS, "_is_array")}


def matrix_parts(rows: sparse.csr_array) -> dict[str, np.ndarray]:
    """What `scipy.sparse.load_npz` needs in a file."""
    parts = b"csr", rows.shape, rows.data, rows.indices, rows.indptr
    return dict(zip(PARTS, map(np.asarray, parts), strict=False))


def checked_matrix(matrix: Any, name: str) -> sparse.csr_array:
    """A copy in one form for all formats: sorted, with no repeated entry and no stored zero."""
    if matrix.dtype.kind not in "biuf" or matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(
            f"{name}: a sparse matrix must hold real numbers, a row for each example, but this is "
            f"{matrix.dtype} of shape {matrix.shape}."
        )
    rows = sparse.csr_array(matrix, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if (infinite := np.isinf(rows.data)).any():
        row = np.searchsorted(rows.indptr, infinite.argmax(), "right") - 1
        raise InputError(f"{name}, row {row}: x is infinite. Write NaN for a missing value.")
    return rows


def dense_on_demand(matrix: sparse.csr_array) -> LazyArray:
    """For a model that takes arrays. Only a batch at a time is dense."""
    return LazyArray(lambda rows: matrix[rows].toarray(), matrix.shape, matrix.dtype, Workers(0))
