"""Tables, whose columns become numbers and tokens for the MLP."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from adareg.config import Config
from adareg.domains.base import WIDE_INPUT, Domain, Intake, table_of
from adareg.domains.families import SMALL, Family
from adareg.domains.tables.embedding import joined, topics
from adareg.domains.tables.encoder import TableEncoder
from adareg.domains.tables.leakage import leakage_warnings
from adareg.domains.tables.ngrams import tf_idf
from adareg.domains.tables.repeats import repeat_keys
from adareg.domains.tables.selection import notes_on_guesses, select_features
from adareg.errors import InputError
from adareg.io import Source
from adareg.tasks import Targets, Task

FREQUENCIES = 8


class Tables(Domain):
    name, is_dense = "table", True
    networks: ClassVar = {"mlp": SMALL}
    uses = ("encoder",)
    content, suited = "a table", "mlp, or for text a pretrained encoder such as minilm"

    @classmethod
    def holds(cls, source: Source) -> bool:
        return not source.arrays

    @classmethod
    def choose_columns(cls, intake: Intake) -> tuple[list[str], list[str]]:
        features, notes = select_features(intake.source.table, intake.candidates)
        if not features:
            advice = " ".join(notes) or "Add features."
            raise InputError(f"{intake.source.name} has no column to learn from. {advice}")
        return features, notes + notes_on_guesses(intake.source.table, features)

    @classmethod
    def keys(cls, intake: Intake) -> np.ndarray:
        return repeat_keys(intake.source.table, intake.columns)

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        return cls(TableEncoder.fit(intake.source.table, intake.columns, rows))

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        return self.encoder.transform(table_of(source))

    def network(self, family: Family, task: Task, config: Config) -> Any:
        mlp = super().network(family, task, config)
        is_narrow = 0 < self.encoder.width <= WIDE_INPUT
        return replace(mlp, frequencies=FREQUENCIES) if is_narrow else mlp

    def embedding(self, source: Source, inputs: Any) -> np.ndarray | None:
        blocks = [topics(source.table.words(name)) for name in self.encoder.text_columns]
        blocks = [inputs["numbers"]] * bool(self.encoder.width) + blocks
        return joined(blocks) if blocks else None

    def sparse_features(self, inputs: Any) -> Any:
        bags = list(map(tf_idf, inputs["tokens"], self.encoder.vocabulary_sizes))
        return sparse.hstack(bags, "csr") / len(bags) ** 0.5

    @property
    def token_kinds(self) -> set[str]:
        kinds = {each.kind for each in self.encoder.features if not each.codec.width}
        return {"category" if kind == "category" else "text" for kind in kinds}

    def warnings(self, intake: Intake) -> list[str]:
        labels, table = intake.labels, intake.source.table
        voted = None if labels.column in table else labels.values
        are_classes = labels.compared_as == "category"
        return leakage_warnings(table, intake.columns, labels.column, are_classes, voted)

    def remarks(self, source: Source) -> list[str]:
        return self.encoder.unseen(source.table)

    def to_json(self) -> dict[str, Any]:
        return {self.name: self.encoder.to_json()}

    @classmethod
    def from_json(cls, description: Mapping[str, Any], task: Task) -> Self:
        return cls(TableEncoder.from_json(description[cls.name]))
