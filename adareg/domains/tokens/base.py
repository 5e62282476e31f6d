"""What the ways of reading sentences share. An example is a token."""

from typing import Any

import numpy as np

from adareg.domains.base import Domain, Intake, table_of
from adareg.domains.tables.embedding import topics
from adareg.errors import listed
from adareg.io import Source
from adareg.tasks.tags.labels import Sentences


class Tokens(Domain):
    """Its encoder has the name of the tokens' `column`."""

    content, suited = "tagged sentences", "mlp, or a pretrained text encoder such as minilm"

    @classmethod
    def choose_columns(cls, intake: Intake) -> tuple[list[str], list[str]]:
        labels: Any = intake.labels
        names = (name for name in intake.source.table.names if name != labels.tokens)
        others = [name for name in names if name not in intake.reserved]
        note = f"A tagger reads only the tokens, so {listed(others)} is left out."
        return [labels.tokens], [note] * bool(others)

    def sentences(self, source: Source) -> Sentences:
        return Sentences.of(table_of(source), self.encoder.column)

    def embedding(self, source: Source, inputs: Any) -> np.ndarray:
        """Of each sentence."""
        sentences = self.sentences(source)
        return topics(map(" ".join, sentences.split(sentences.words)))

    @property
    def naming_columns(self) -> list[str]:
        return [self.encoder.column]
