"""Columns of text, which Arrow holds and searches."""

from typing import Any

import numpy as np
import pandas as pd

# What pandas 3 calls "str". In pandas 2, that name would turn a missing value into "nan".
TEXT: Any = "string[pyarrow_numpy]" if pd.__version__.startswith("2.") else "str"


def contains(cells: pd.Series, pattern: str) -> np.ndarray:
    """By RE2, which knows Unicode's classes. pandas 2 would try the pattern with `re` first."""
    import pyarrow as pa
    import pyarrow.compute as pc

    found = pc.match_substring_regex(pa.array(cells, pa.large_string()), pattern)
    return np.asarray(found.fill_null(False))


def extract(cells: pd.Series, pattern: str) -> dict[str, pd.Series]:
    """The named groups, empty where there is no match. Far faster than `Series.str.extract`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    groups = pc.extract_regex(pa.array(cells, pa.large_string()), pattern)
    return {
        field.name: pd.Series(pc.struct_field(groups, field.name).fill_null(""), dtype=TEXT)
        for field in groups.type
    }
