"""Columns of text, which Arrow holds and searches."""

import numpy as np
import pandas as pd

# What pandas 3 calls "str". In pandas 2, that name would turn a missing value into "nan".
TEXT = {"2.2": "string[pyarrow_numpy]", "2.3": "string[pyarrow_numpy]"}.get(
    pd.__version__[:3], "str"
)


def contains(cells: pd.Series, pattern: str) -> np.ndarray:
    """By RE2, which knows Unicode's classes. pandas 2 would try the pattern with `re` first."""
    import pyarrow as pa
    import pyarrow.compute as pc

    found = pc.match_substring_regex(pa.array(cells, pa.large_string()), pattern)
    return np.asarray(found.fill_null(False))
