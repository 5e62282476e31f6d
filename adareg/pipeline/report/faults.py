"""The rows that the report shows of near-duplicates, leaks and outliers."""

from typing import Any

import numpy as np
import pandas as pd

from adareg.io import Source
from adareg.pipeline.auditing import AuditedRows
from adareg.pipeline.prepare import Dataset
from adareg.pipeline.report.listings import MAX_COLUMNS, users_columns
from adareg.pipeline.report.pictures import thumbnails
from adareg.tasks.rows_file import later_columns, stem

MOST_GROUPS, MOST_OF_A_GROUP = 12, 4
MOST_OUTLIERS = 24
MOST_OF_A_SLICE = 6

Line = dict[str, Any]


class Showcase:
    """Each method gives groups of lines, for the template to set apart."""

    def __init__(self, dataset: Dataset, audited: AuditedRows) -> None:
        self.dataset, self.audited, self.table = dataset, audited, audited.table
        self.columns = users_columns(self.table)[:MAX_COLUMNS]
        later = later_columns([*self.table.columns])
        self.found = pd.DataFrame({role: self.table[name] for role, name in later.items()})

    def duplicates(self) -> list[list[Line]]:
        """Those whose labels conflict come first, and then the largest."""
        groups = self.found.groupby("duplicate_group")["duplicate_conflict"].agg(["any", "size"])
        shown = groups.sort_values(["any", "size"], ascending=False, kind="stable")[:MOST_GROUPS]
        listed = []
        for group, conflicts, size in shown.itertuples():
            labels = self.table["label"][self.found["duplicate_group"].isin([group])]
            rows = (
                labels.astype(str).duplicated().sort_values(kind="stable").index
            )  # Each label first.
            lines = self._lines(np.sort(rows[:MOST_OF_A_GROUP]), doubted=conflicts)
            lines[0]["note"] = f"{size:,} rows" + ", in conflict" * conflicts
            listed.append(lines)
        return listed

    def leaks(self, split: str) -> list[list[Line]]:
        pairs = np.array(self.audited.summary["leaks"][split]["pairs"][:MOST_GROUPS])
        test = self.audited.test if split == "test" else None
        copies = self._test_lines(test, pairs[:, 0]) if test else self._lines(pairs[:, 0])
        return [
            [copy | {"note": split}, original | {"note": "training"}]
            for copy, original in zip(copies, self._lines(pairs[:, 1]), strict=True)
        ]

    def outliers(self) -> list[list[Line]]:
        scores = self.found["outlier_score"][self.found["outlier"]].nlargest(MOST_OUTLIERS)
        lines = zip(self._lines(scores.index.to_numpy()), scores, strict=True)
        return [[line | {"note": f"{score:.1f}"} for line, score in lines]]

    def slices(self) -> list[list[Line]]:
        """The most suspect rows of each."""
        listed = []
        for number, each in enumerate(self.audited.summary["slices"], 1):
            scores = self.table["score"][self.found["slice"].isin([each["where"]])]
            lines = self._lines(scores.nlargest(MOST_OF_A_SLICE).index.to_numpy(), doubted=True)
            listed.append([lines[0] | {"note": str(number)}, *lines[1:]])
        return listed

    def _lines(self, rows: np.ndarray, doubted: bool = False) -> list[Line]:
        lines = _laid_out(self.dataset.source, rows, self.table[["label", *self.columns]], doubted)
        readable = self.dataset.labels.readable
        return [line | {"label": readable(line["row"], line["label"])} for line in lines]

    def _test_lines(self, test: Source, rows: np.ndarray) -> list[Line]:
        """A column of the user's has a suffix in rows.csv if it is named like one of ours."""
        names = [name if name in self.dataset.source.table else stem(name) for name in self.columns]
        cells = test.table.cells.reindex(
            range(len(test.table)), columns=[self.dataset.labels.column, *names]
        )
        return _laid_out(test, rows, cells, doubted=False)


def _laid_out(source: Source, rows: np.ndarray, cells: pd.DataFrame, doubted: bool) -> list[Line]:
    """The first column of `cells` is the label."""
    pictures: Any = thumbnails(source.array, rows) if source.array is not None else None
    lines = zip(
        rows,
        cells.iloc[rows].astype(object).to_numpy(),
        pictures or [None] * len(rows),
        strict=True,
    )
    return [
        {
            "row": row,
            "label": own[0],
            "cells": own[1:],
            "picture": url,
            "doubted": doubted,
            "note": "",
        }
        for row, own, url in lines
    ]
