"""Writes CSV files that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from adareg.data.tables.formulas import escape_formulas
from adareg.data.tables.spelling import cell_text
from adareg.files import atomic_path


def write_csv(path: str | Path, frame: pd.DataFrame, separator: str = ",") -> None:
    """Writes atomically, without the index. `read_table` gives the same cells back."""
    names = escape_formulas(pd.Series(list(map(str, frame.columns)), dtype="str"))
    columns = [harmless(cells) for _, cells in frame.reset_index(drop=True).items()]
    texts = [names, *(cells for cells in columns if cells.dtype == "str")]
    # Excel needs a byte-order mark to see UTF-8, but it trips some programs: add it only if needed.
    encoding = "utf-8" if all(cells.str.isascii().all() for cells in texts) else "utf-8-sig"
    with atomic_path(Path(path)) as draft:
        pd.DataFrame(dict(enumerate(columns))).to_csv(
            draft,
            sep=separator,
            header=list(names),
            index=False,
            encoding=encoding,
            lineterminator="\r\n",
        )


def harmless(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "biufM":
        return cells
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = pd.Series([cell_text(cell) for cell in cells.astype(object)], dtype="str")
    return escape_formulas(cells.fillna("").astype("str"))
