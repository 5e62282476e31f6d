"""What every format's reader hands to a `Table`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from adareg.io import limits


@dataclass
class Grid:
    """Cells under unique names, not yet interpreted."""

    cells: dict[str, Any]  # A Series with the default index, or an array of numbers.
    places: Sequence[int]  # Where each row is in the file.
    place_word: str = "row"
    layout: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unnamed_first_column: bool = False
    # Cells such as 1.234 whose point is known to be decimal.
    stored_fractions: Collection[str] = ()
    # Columns whose cells are strings, in a format that could have held numbers.
    strings: Collection[str] = ()
    # What the format declares. The cells of a declared category are names, to be taken as written.
    kinds: dict[str, str] = field(default_factory=dict)

    def check_cell_lengths(self, name: str) -> None:
        for cells in self.cells.values():
            if isinstance(cells.dtype, pd.StringDtype):
                too_long = (cells.str.len().fillna(0) > limits.MAX_CELL_CHARACTERS).to_numpy(bool)
                if too_long.any():
                    place = f"{self.place_word} {self.places[too_long.argmax()]}"
                    raise limits.long_cell(name, place)
