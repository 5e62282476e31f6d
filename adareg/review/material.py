"""Opens a run with its data: all that a review shows and learns from, by row."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from adareg.config import ColumnOptions, ReadOptions
from adareg.errors import InputError
from adareg.io import Source
from adareg.pipeline import store as files
from adareg.pipeline.labelling import matching
from adareg.pipeline.labelling.corrections import is_source, read_edits, stored_labels
from adareg.pipeline.labelling.targets import open_labelled
from adareg.pipeline.run import Run
from adareg.pipeline.saving import load
from adareg.review.features import features_of
from adareg.review.parts import PARTS, Parts
from adareg.tasks import TASKS, Labels
from adareg.tasks.rows_file import bookkeeping_columns


@dataclass(frozen=True)
class Material:
    run: Run
    folder: Path
    source: Source
    labels: Labels  # As in rows.csv.
    classes: list[str] | None  # None for quantities, and for labels that have `parts`.
    predicted: np.ndarray  # Held out: each class's probability, or a value. NaN for none.
    scores: np.ndarray
    is_settled: np.ndarray  # Verified, or corrected in rows.csv, before this review.
    was_wrong: np.ndarray  # Those of them whose label is no longer the data's.
    given: np.ndarray  # The data's own labels.
    votes: pd.DataFrame  # `row`, `annotator` and `label`, sorted by row.
    parts: Parts | None

    @classmethod
    def open(cls, run: Run | str | os.PathLike[str], data: Any, target: Any) -> Self:
        if isinstance(run, Run) and run.folder is None:
            raise InputError("A review keeps its answers in the run's folder. Give `out` to it.")
        folder = Path(run.folder if isinstance(run, Run) else run)  # type: ignore[arg-type]
        run = load(folder)
        if "audit" not in run.metrics or run.heldout is None:
            raise InputError(
                f"{folder} has no scores or no {files.HELDOUT}. Run `adareg audit` on its data."
            )
        if not TASKS[run.metrics["task"]].takes_votes:
            raise InputError(
                f"A review is not for {run.metrics['task']}. "
                f"Mend the rows that {files.ROWS} flags in the data itself."
            )
        source = _checked_source(run, folder, data, target)
        given = stored_labels(source.table, run.metrics)
        options = ColumnOptions(
            id=run._plan["settings"]["id"], text=run.metrics["target"].get("tokens", ())
        )
        edits = read_edits(files.locate(folder, files.ROWS), source, given, options)

        count, rows, lines = len(source.table), edits.rows, edits.labels.table
        values, scores, is_settled = given.values.copy(), np.zeros(count), np.zeros(count, bool)
        values[rows], is_settled[rows] = edits.labels.values, edits.edited | edits.confirmed
        scores[rows] = np.nan_to_num(matching.scores(lines)[edits.lines])
        labels = replace(given, values=values).beside(source, options)
        is_changed = labels.differ_from(given.values) & ~pd.isna(given.values)
        known = scores, is_settled, is_settled & is_changed, given.values, _votes(run)
        if kind := PARTS.get(run.metrics["task"]):
            return cls(run, folder, source, labels, None, scores, *known, kind(run, labels))
        classes = run.metrics["target"].get("classes", {}).get("labels")
        outputs = run.heldout.predictions
        outputs = softmax(outputs, axis=1) if classes else outputs.reshape(-1)
        predicted = np.full((count, *outputs.shape[1:]), np.nan, outputs.dtype)
        predicted[run.heldout.ids] = outputs
        return cls(run, folder, source, labels, classes, predicted, *known, None)

    @property
    def columns(self) -> list[str]:
        """The user's own, without the target."""
        table, settings = self.source.table, self.run._plan["settings"]
        hidden = {self.labels.column, *bookkeeping_columns(table), *settings.get("annotators", ())}
        return [name for name in table.names if name not in hidden]

    def features(self) -> np.ndarray:
        return features_of(self.run, self.folder, self.source, self.labels, self.predicted)

    def votes_on(self, row: int) -> pd.DataFrame:
        return self.votes.iloc[slice(*self.votes["row"].searchsorted([row, row + 1]))]


def _checked_source(run: Run, folder: Path, data: Any, target: Any) -> Source:
    name, column = run.metrics["data"], run.metrics["target"]["column"]
    options = ColumnOptions(column if target is None else target, run.metrics["task"])
    try:
        source = open_labelled(
            name if data is None else data, ReadOptions(**run._plan["read"]), options
        )[0]
    except InputError as error:
        if data is not None:
            raise
        raise InputError(
            f"The data of {folder} is not at hand. {error} Give the data after the run, as in "
            f"`adareg review {folder} DATA`, or in Python, `Review(run, data, target)`."
        ) from None
    is_same = len(source.table) == run.metrics["rows"]["all"]
    if not is_same or not is_source(run._plan["source"], source, column):
        raise InputError(
            f"{folder} was made from other data: the rows or the labels of {source.name} differ. "
            "Give the data, and any separate targets, as they were, or audit them again."
        )
    return source


def _votes(run: Run) -> pd.DataFrame:
    if files.VOTES not in run._plan["files"]:
        return pd.DataFrame({"row": np.arange(0), "annotator": [], "label": []})
    return run.vote_scores[["row", "annotator", "label"]].sort_values("row", kind="stable")
