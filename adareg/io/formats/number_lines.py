"""Text files that hold only numbers, on lines of any length."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adareg.errors import InputError, counted, shown
from adareg.io.tables.numbers import PLAIN


@dataclass(frozen=True)
class NumberLines:
    """Blank lines are left out."""

    name: str
    values: np.ndarray  # Line after line.
    counts: np.ndarray
    lines: np.ndarray  # Their numbers in the file.

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {self.lines[row]}: {cause}")

    def refuse(self, wrong: np.ndarray, cause: str) -> None:
        """`wrong` has an entry for each line."""
        if wrong.any():
            raise self.error(int(wrong.argmax()), cause)

    def matrix(self, width: int | None = None) -> np.ndarray:
        width = width or (int(self.counts[0]) if len(self) else 1)
        self.refuse(self.counts != width, f"expected {counted(width, 'number')}. Mend that line.")
        return self.values.reshape(-1, width)

    def integers(self, width: int | None = None) -> np.ndarray:
        matrix = self.matrix(width)
        self.refuse(np.any(~is_whole(matrix), axis=1), "expected whole numbers. Mend that line.")
        return matrix.astype(np.int64)


def is_whole(values: np.ndarray) -> np.ndarray:
    return (values == np.round(values)) & (np.abs(values) < 2**53)


def parse_lines(text: str, name: str) -> NumberLines:
    """Numbers are separated by white space. Arrow does in a second what Python does in ten."""
    import pyarrow as pa
    import pyarrow.compute as pc

    text = text.replace("\r\n", "\n").replace("\r", "\n")
    rows = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    rows = pc.utf8_trim_whitespace(rows)
    filled = pc.not_equal(rows, "")
    lines = np.flatnonzero(filled.to_numpy(zero_copy_only=False)) + 1
    split = pc.utf8_split_whitespace(rows.filter(filled))
    words, counts = split.flatten(), pc.list_value_length(split).to_numpy().astype(np.int64)
    try:
        values = words.cast(pa.float64()).to_numpy()
        wrong = ~np.isfinite(values)
    except pa.ArrowInvalid:
        wrong = ~pc.match_substring_regex(words, f"^{PLAIN}$").to_numpy(zero_copy_only=False)
    if wrong.any():
        at = int(wrong.argmax())
        line = lines[np.searchsorted(np.cumsum(counts), at, "right")]
        word = shown(words[at].as_py())
        raise InputError(f"{name}, line {line}: {word} is not a finite number. Mend that line.")
    return NumberLines(name, values, counts, lines)
