"""The review's loop in Python: ask for rows, and give answers."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from adareg.errors import InputError
from adareg.io.tables.names import unique_names
from adareg.pipeline.labelling import answers as log
from adareg.pipeline.run import Run
from adareg.review.material import Material
from adareg.review.session import Progress, Session
from adareg.tasks.classes import Classes

PYTHON = "python"


class Review:
    """`Review(run, data=None, target=None)` checks a run's suspects, as `adareg review` does.

    `run` is a `Run` or its folder. `data`, and `target` if it was an array, are those of the run.
    A file is found by the name that the run was given. Each answer goes to the run's folder at
    once, where `export` and `corrections=` find it. A keyword `seed` fixes the random draws.
    """

    def __init__(
        self,
        run: Run | str | os.PathLike[str],
        data: Any = None,
        target: Any = None,
        *,
        seed: int | None = None,
    ) -> None:
        self._session = Session(Material.open(run, data, target), seed)

    def next_rows(self, count: int = 10) -> pd.DataFrame:
        """The rows to check next, in the light of all answers so far. One in ten is a random one.

        The columns are `row`, `label`, `suggested`, `score`, `random`, and then your own. Rows come
        again until they are answered or skipped.
        """
        if count < 1:
            raise InputError(f"count must be at least 1, but is {count}.")
        self._session.rerank()
        draws = self._session.rows_for(PYTHON, count)
        rows, material = np.array([*draws], int), self._session.material
        columns = [rows, self._typed(material.labels.values[rows])]
        columns += [
            self._typed(self._session.queue.suggestions(rows)),
            self._session.queue.chances[rows],
        ]
        columns += [np.array([each is not None for each in draws.values()], bool)]
        columns += [material.source.table.cells[name].array[rows] for name in material.columns]
        names, _ = unique_names(["row", "label", "suggested", "score", "random", *material.columns])
        return pd.DataFrame(dict(zip(names, columns, strict=True)))

    def answer(self, labels: Mapping[int, Any]) -> None:
        """Gives these rows' true labels. A row's own label keeps it, and None drops the row.

        With several labels a row, or with tags, give a list or a text as in rows.csv.
        """
        answers = [
            (r, log.DROP if pd.isna(v) is True else log.CHANGE, v) for r, v in labels.items()
        ]
        self._session.answer(PYTHON, answers)

    def skip(self, *rows: int) -> None:
        """Leaves these rows as they are, and does not show them again."""
        self._session.answer(PYTHON, [(row, log.SKIP, None) for row in rows])

    def undo(self) -> list[int]:
        """Takes back the last call of `answer` or `skip`, and returns its rows."""
        return self._session.undo(PYTHON)

    @property
    def progress(self) -> Progress:
        """The answers so far, the wrong labels that are left, and whether to go on."""
        self._session.rerank()
        return self._session.progress()

    def _typed(self, labels: np.ndarray) -> np.ndarray:
        """As the user's own labels are, such as integers."""
        material = self._session.material
        about = material.classes and material.run.metrics["target"]["classes"]
        return Classes(**about).values[Classes(**about).encode(labels)] if about else labels
