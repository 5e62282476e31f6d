"""The result of `fit` or `audit`."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adareg.config import ReadOptions
from adareg.errors import DataWarning, InputError
from adareg.heldout import HeldOut
from adareg.io import Source
from adareg.io.lists import are_sentences
from adareg.io.opening import image_options, open_source
from adareg.io.tables.names import unique_names
from adareg.io.token_lines import by_sentence
from adareg.pipeline import store as files
from adareg.pipeline.model import Model
from adareg.pipeline.summary import as_text
from adareg.tasks import Predictions
from adareg.tasks.classes import Classes
from adareg.tasks.tags.labels import Sentences


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """What `fit`, `audit` and `load` return. Printing it gives a summary.

    Attributes:
        metrics: The content of metrics.json.
        history: For each entry of `metrics["search"]`, the logs of each epoch.
        heldout: The held-out predictions, if the run made or used any.
        folder: Where the run is stored, if anywhere.
    """

    metrics: dict[str, Any]
    history: list[list[dict[str, float]]]
    heldout: HeldOut | None
    folder: Path | None
    _model: Model | None
    _plan: dict[str, Any]
    _rows: pd.DataFrame | Callable[[], pd.DataFrame] | None
    _tables: Mapping[str, pd.DataFrame | Callable[[], pd.DataFrame]] | None = None  # By file.

    @cached_property
    def rows(self) -> pd.DataFrame:
        """A line for every input row, as in rows.csv."""
        if self._rows is None:
            raise InputError("This run did not check its labels. Fit without --no-audit.")
        return self._rows if isinstance(self._rows, pd.DataFrame) else self._rows()

    @cached_property
    def annotators(self) -> pd.DataFrame:
        """With votes, each annotator's accuracy and its interval, as in annotators.csv."""
        return self._table(files.ANNOTATORS)

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """With votes, what each annotator calls each true class, as in confusions.csv."""
        return self._table(files.CONFUSIONS)

    @cached_property
    def vote_scores(self) -> pd.DataFrame:
        """With votes, the chance that each is wrong, as in vote_scores.csv."""
        return self._table(files.VOTES)

    @cached_property
    def tokens(self) -> pd.DataFrame:
        """With tags, a line for every token, as in tokens.csv."""
        return self._table(files.TOKENS)

    @cached_property
    def label_scores(self) -> pd.DataFrame:
        """With several labels a row, those that may be wrong, as in label_scores.csv."""
        return self._table(files.LABEL_SCORES)

    @cached_property
    def to_verify(self) -> pd.DataFrame:
        """Random rows, as in to_verify.csv. Fill in their `label`, and give it as `verified`."""
        return self._table(files.TO_VERIFY)

    @property
    def classes(self) -> np.ndarray | None:
        """The user's labels, in the order of `predict_proba`'s columns. None for regression."""
        target = self.metrics["target"]
        return Classes(**target["classes"]).values if "classes" in target else None

    def predict(self, data: Any, **read_options: Any) -> np.ndarray:
        """Labels or quantities as the user wrote them, for a file, a data frame or an array.

        With several labels a row, or with tags, each row has a list.
        """
        return self._predictions(self._open(data, read_options)).values

    def predict_proba(self, data: Any, **read_options: Any) -> np.ndarray:
        """A probability for each of `classes`. With tags, each sentence has an array of them."""
        if self.classes is None:
            raise InputError("A regression model has no probabilities. Use `predict`.")
        probabilities = self._predictions(self._open(data, read_options)).probabilities
        if probabilities is None:
            raise InputError("There are too many labels for a probability each. Use `predict`.")
        return probabilities

    def predict_table(self, data: Any, **read_options: Any) -> pd.DataFrame:
        """What `adareg predict` writes: `row`, `prediction`, `p_<class>`, and the id columns."""
        source = self._open(data, read_options)
        values, probabilities, extra = self._predictions(source)
        first = {"row": np.arange(len(values)), "prediction": values, **extra}
        names, columns = list(first), list[Any](first.values())
        if probabilities is not None and probabilities.ndim == 2:
            names += [f"p_{label}" for label in self.metrics["target"]["classes"]["labels"]]
            columns += list(probabilities.astype(np.float32).T)
        wanted = [*self._plan["settings"]["id"], *self._trained.domain.naming_columns]
        wanted += ["file"] * source.are_images
        ids = [name for name in dict.fromkeys(wanted) if name in source.table]
        columns += [source.table.cells[name] for name in ids]
        return pd.DataFrame(dict(zip(unique_names(names + ids)[0], columns, strict=True)))

    def own_model(self) -> Any:
        """Your NNX model with its trained weights, in evaluation mode; or else the weights."""
        return self._trained.own()

    def export_model(self, folder: str | os.PathLike[str]) -> None:
        """Writes the model for serving without adareg, as docs/serving.md describes."""
        from adareg.pipeline.serving import export_model

        export_model(self._trained, self._plan["layout"], Path(folder))

    def __repr__(self) -> str:
        return as_text(self.metrics, self.folder)

    @property
    def _trained(self) -> Model:
        if self._model is None:
            raise InputError("An audit keeps no model. Train one with `adareg fit`.")
        return self._model

    def _table(self, name: str) -> pd.DataFrame:
        if (table := (self._tables or {}).get(name)) is None:
            raise InputError(f"This run has no {name}. docs/runs.md says which runs have one.")
        return table if isinstance(table, pd.DataFrame) else table()

    def _open(self, data: Any, given: dict[str, Any]) -> Source:
        options = {name: value for name, value in given.items() if value is not None}
        if (tokens := self.metrics["target"].get("tokens")) and are_sentences(data):
            data = {tokens: pd.Series(data, dtype=object)}
        by_position = self._plan["layout"].get("header") is False
        options.setdefault("header", False if by_position else self._plan["read"]["header"])
        source = open_source(data, ReadOptions(**image_options(self._plan["layout"]) | options))
        if tokens:
            table = by_sentence(source).table
            own = Sentences.column_in(table, tokens)
            return Source(table.renamed([tokens if name == own else name for name in table.names]))
        columns, table = self._plan["columns"], source.table
        if (
            not by_position
            or table.layout.get("header") is not False
            or len(table.names) >= len(columns)
        ):
            return source
        features = [name for name in columns if name != self.metrics["target"]["column"]]
        if len(table.names) != len(features):
            raise InputError(
                f"{table.name} has {len(table.names)} columns and no header. Give the "
                f"{len(columns)} of the training file, with or without its target."
            )
        return Source(table.renamed(features))

    def _predictions(self, source: Source) -> Predictions:
        predictions = self._trained.predict(source)
        for remark in self._trained.remarks(source):
            warnings.warn(remark, DataWarning, stacklevel=3)
        return predictions
