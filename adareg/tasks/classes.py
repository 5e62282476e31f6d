"""Class labels as users write them, and their numbers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import InputError, listed, shown
from adareg.io import Source, Table
from adareg.io.limits import MAX_CLASSES
from adareg.io.tables.folding import alike_labels, in_one_spelling
from adareg.tasks.detection import MAX_UNORDERED_NUMBERS, minus_one_is_marker, minus_one_is_open
from adareg.tasks.labels import Labels
from adareg.tasks.spellings import as_known, matched

LABEL_TYPES: dict[str, Any] = {
    "text": str,
    "integer": int,
    "float": float,
    "boolean": lambda label: label.lower() == "true",
}


@dataclass(frozen=True)
class Classes:
    labels: list[str]
    label_type: str

    @classmethod
    def fit(cls, written: np.ndarray, table: Table, column: str) -> Self:
        """`written` has the label of each labelled row."""
        labels = pd.unique(written).tolist()
        where = f"{table.name}, column {column!r}"
        if len(labels) < 2:
            raise InputError(f"{where} has one class, {labels[0]!r}. Training needs two or more.")
        if len(labels) > min(MAX_CLASSES, max(len(written) * 0.75, MAX_UNORDERED_NUMBERS)):
            raise InputError(
                f"{where} has {len(labels):,} classes in {len(written):,} rows. Classes must "
                f"recur, and the limit is {MAX_CLASSES:,}. Check --target and --task."
            )
        label_type = _label_type(labels, table, column)
        return cls(sorted(labels, key=LABEL_TYPES[label_type]), label_type)

    @property
    def values(self) -> np.ndarray:
        values = list(map(LABEL_TYPES[self.label_type], self.labels))
        return np.array(values, object if self.label_type == "text" else None)

    def encode(self, written: np.ndarray) -> np.ndarray:
        """Class numbers, with -1 for no label or an unknown one."""
        known, given = pd.Index(self.labels, dtype=object), pd.Index(written, dtype=object)
        return known.get_indexer(given).astype(np.int32)


@dataclass(frozen=True)
class ClassLabels(Labels):
    """A text for every row, or None."""

    compared_as = "category"

    @classmethod
    def parse(cls, table: Table, column: str) -> np.ndarray:
        labels, words = table.values(column, "category"), table.words(column)
        if stored_type(table, column) == "string":
            words = table.cells[column].astype(object).to_numpy()
        elif not any(re.match(r"0[0-9]", word) for word in set(words) if word):
            return labels  # In a text file, 1 and 1.00 are one class. A code like 02 is no number.
        return np.where(pd.isna(labels), labels, words)

    @classmethod
    def read(cls, source: Source, column: str, options: ColumnOptions) -> Self:
        words, remarks = source.table.words(column), []
        if minus_one_is_marker(source, column, options):
            options = replace(options, unlabelled=("-1",))
            remarks = ["Read the label -1 as no label. If it is a class, give --unlabelled none."]
        elif minus_one_is_open(source, options) and set(words) - {None} == {"-1", "0", "1"}:
            remarks = ["Read the label -1 as a class. If it means no label, give --unlabelled -1."]
        labels = super().read(source, column, options)
        remarks += _merged_spellings(labels.values, words)
        if not options.keep_spellings:
            remarks += folded_spellings(labels.values)
            labels = replace(labels, values=in_one_spelling(labels.values))
        return replace(labels, warnings=(*labels.warnings, *remarks))

    def as_in(self, target: Mapping[str, Any]) -> Self:
        return replace(self, values=as_known(self.values, target["classes"]["labels"]))

    @cached_property
    def classes(self) -> Classes:
        votes = self.annotations and self.annotations.votes
        written = np.r_[self.values, votes.labels] if votes else self.values
        return Classes.fit(written[~pd.isna(written)], self.table, self.column)

    def strata(self) -> np.ndarray:
        return self.classes.encode(self.values[self.rows])

    def read_like(self, table: Table, column: str) -> Self:
        labels = super().read_like(table, column)
        return replace(labels, values=as_known(labels.values, self.classes.labels))

    def spelled_like(self, known: Labels, as_written: bool) -> Self:
        votes = known.annotations and known.annotations.votes
        classes = np.r_[known.values, votes.labels] if votes else known.values
        values, warnings = matched(self.values, self.table, classes, as_written)
        return replace(self, values=values, warnings=(*self.warnings, *warnings))

    def differ_from(self, before: np.ndarray) -> np.ndarray:
        return self.values != before

    def most_voted(self, rows: np.ndarray, annotators: np.ndarray) -> pd.Series:
        """A tie goes to those annotators who most often agree with the others."""
        codes, labels = pd.factorize(self.values, sort=True)
        votes = pd.DataFrame({"row": rows, "label": codes, "one": 1})
        alike = votes.groupby(["row", "label"])["one"].transform("size") - 1
        others = votes.groupby("row")["one"].transform("size") - 1
        agreement = (np.bincount(annotators, alike) + 1) / (np.bincount(annotators, others) + 2)
        tallies = votes.assign(trust=agreement[annotators]).groupby(["row", "label"]).sum()
        best = tallies.round(9).sort_values(["one", "trust"]).reset_index().groupby("row").last()
        return pd.Series(labels[best["label"]], best.index, object)

    def include(self, rows: np.ndarray, labels: np.ndarray) -> pd.Series:
        return pd.Series(self.values == labels[rows]).groupby(rows).any()

    def as_cells(self, rows: np.ndarray) -> Sequence[Any]:
        return self.values[rows].tolist()

    def as_stored(self, target: Mapping[str, Any]) -> pd.Series:
        classes = Classes(**target["classes"])
        known = dict(zip(classes.labels, classes.values.tolist(), strict=True))
        return pd.Series([known.get(label, label) for label in as_known(self.values, known)])


def stored_type(table: Table, column: str) -> str | None:
    """Such as "string" or "boolean". None for a format whose cells have no type."""
    if table.layout["format"] not in ("frame", "arrays", "parquet"):
        return None
    return pd.api.types.infer_dtype(table.cells[column].astype(object))


def _merged_spellings(labels: np.ndarray, words: np.ndarray) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for label, word in dict.fromkeys(zip(labels, words, strict=True)):
        if label is not None:
            spellings.setdefault(label, []).append(word)
    return [
        f"Read the labels {listed(alike)} as one number. To keep them apart, give the column "
        "--kind COLUMN=category."
        for alike in spellings.values()
        if len(alike) > 1
    ]


def folded_spellings(labels: np.ndarray) -> list[str]:
    alike = alike_labels(labels)
    others = f", and {len(alike) - 1:,} more classes likewise" if len(alike) > 1 else ""
    return [
        f"Read the labels {listed(first)} as the class {shown(first[0])}{others}, as only letter "
        "case or spaces differ. To keep them apart, give --keep-spellings."
        for first in alike[:1]
    ]


def _label_type(labels: list[str], table: Table, column: str) -> str:
    stored = stored_type(table, column)
    if stored == "boolean":
        return "boolean"
    for label_type in () if stored == "string" else ("integer", "float"):
        try:
            values = list(map(LABEL_TYPES[label_type], labels))
        except ValueError:
            continue
        as_written = [str(value).removesuffix(".0") for value in values] == labels
        if as_written and all(abs(value) < 2**63 for value in values):
            return label_type
    return "text"
