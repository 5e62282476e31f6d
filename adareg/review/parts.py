"""Reviewing labels that have parts: the names in a set, or the tags of a sentence."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from adareg.errors import InputError, counted, listed, shown
from adareg.pipeline.run import Run
from adareg.tasks.multilabel.labels import LabelSets
from adareg.tasks.spellings import as_known
from adareg.tasks.tags.labels import TagLabels
from adareg.tasks.tags.schemes import Scheme

MOST_LISTED = 9


class Parts(ABC):
    """`lines` has a `row` and a `score` for each part, and is sorted by row."""

    kind: str  # For the page.
    lines: pd.DataFrame
    names: list[str]  # Those that an answer may hold.

    def __init__(self, labels: Any) -> None:
        self.labels = labels

    def suspicions(self, *columns: str) -> np.ndarray:
        """A number for each row, shared by those whose most doubtful part is doubted alike."""
        worst = self.lines.loc[self.lines.groupby("row")["score"].idxmax()]
        codes = np.zeros(len(self.labels.values), int)
        codes[worst["row"]] = worst.groupby(list(columns), dropna=False).ngroup()
        return codes

    def of(self, row: int) -> pd.DataFrame:
        return self.lines.iloc[slice(*self.lines["row"].searchsorted([row, row + 1]))]

    def parsed(self, row: int, label: Any) -> str:
        """From a list, or from a text as in rows.csv."""
        items = self.labels.split(label or "[]") if isinstance(label, str) else label
        if not isinstance(items, list | tuple | set | np.ndarray):
            raise InputError(f"{shown(label)} is no answer for row {row}. Give a list of names.")
        items = as_known(np.array([str(item).strip() for item in items], object), self.names)
        for item in (item for item in items if item not in self.names):
            raise InputError(
                f"There is no label {shown(item)}. Choose from {listed(self.names, 20)}, "
                "or write a new one into rows.csv."
            )
        return self.labels.join(items)

    @property
    @abstractmethod
    def codes(self) -> np.ndarray: ...

    @abstractmethod
    def alternative(self, row: int) -> str:
        """What the row's label would be if it were wrong."""

    @abstractmethod
    def listed(self, row: int) -> list[dict[str, Any]]:
        """For the page: each part's `text`, its `label`, what is `suggested`, and its `score`."""


class SetParts(Parts):
    kind = "set"

    def __init__(self, run: Run, labels: LabelSets) -> None:
        super().__init__(labels)
        self.lines = run.label_scores.sort_values("row", kind="stable", ignore_index=True)
        self.names = run.metrics["target"]["classes"]["labels"]

    @property
    def codes(self) -> np.ndarray:
        return self.suspicions("class", "fault")

    def alternative(self, row: int) -> str:
        own = self.of(row)
        return LabelSets.join(own["class"][(own["fault"] == "spurious") != own["likeliest"]])

    def listed(self, row: int) -> list[dict[str, Any]]:
        own = self.of(row).sort_values(["fault", "score"], ascending=False)
        own = own[: max(MOST_LISTED, int(np.sum(own["fault"] == "spurious")) + 2)]
        columns = own["class"], own["fault"] == "spurious", own["likeliest"], own["score"]
        return [
            {"text": name, "label": given, "suggested": given != changes, "score": score}
            for name, given, changes, score in zip(*columns, strict=True)
        ]


class TagParts(Parts):
    kind = "tags"

    def __init__(self, run: Run, labels: TagLabels) -> None:
        super().__init__(labels)
        self.lines = run.tokens.sort_values(["row", "position"], ignore_index=True)
        written = set(self.lines["original_label"].dropna())
        names = Scheme(**run.metrics["target"]["scheme"]).written
        self.names = [*names, *sorted(written - set(names))]

    @property
    def codes(self) -> np.ndarray:
        return self.suspicions("original_label", "alternative")

    def alternative(self, row: int) -> str:
        return TagLabels.join(self.of(row)["alternative"])

    def listed(self, row: int) -> list[dict[str, Any]]:
        names = {"token": "text", "label": "label", "alternative": "suggested", "score": "score"}
        return self.of(row)[[*names]].rename(columns=names).to_dict("records")  # type: ignore[return-value]

    def parsed(self, row: int, label: Any) -> str:
        tags, wanted = super().parsed(row, label), len(self.of(row))
        if (count := len(TagLabels.split(tags))) != wanted:
            raise InputError(
                f"Row {row} has {counted(wanted, 'token')}, and the answer "
                f"{counted(count, 'tag')}. Give one for each."
            )
        return tags


PARTS = {"multilabel": SetParts, "tags": TagParts}
