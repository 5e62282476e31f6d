"""Writes CSV files that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from adareg.files import write_bytes
from adareg.io.tables.formulas import escape_formulas
from adareg.io.tables.spelling import cell_text
from adareg.io.tables.strings import TEXT


def write_csv(path: str | Path, frame: pd.DataFrame, separator: str = ",") -> None:
    """Writes atomically, without the index. `read_table` gives the same cells back."""
    header = without_formulas(pd.Series(map(str, frame.columns), dtype=TEXT)).tolist()
    columns = (without_formulas(cells) for _, cells in frame.reset_index(drop=True).items())
    guarded = pd.DataFrame(dict(enumerate(columns)))  # By position, since names may repeat.
    text = guarded.to_csv(sep=separator, header=header, index=False, lineterminator="\r\n")
    # Excel needs a byte-order mark to see UTF-8, but it trips some programs: add it only if needed.
    write_bytes(Path(path), text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def without_formulas(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "biufM":
        return cells
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = pd.Series(map(cell_text, cells.astype(object)), dtype=TEXT)
    return escape_formulas(cells.fillna("").astype(TEXT))
