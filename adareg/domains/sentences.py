"""Tables whose text is also read by a pretrained encoder, which does not train."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, Self

import jax
import numpy as np

from adareg.config import Config
from adareg.domains.base import Intake
from adareg.domains.families import SMALL, Family
from adareg.domains.frozen import Frozen
from adareg.domains.tables import Tables
from adareg.domains.texts import Texts
from adareg.errors import InputError, listed
from adareg.io import Source
from adareg.models.pretrained import load_pretrained
from adareg.tasks import Targets, Task

KEY = "sentences"  # In model.json, and among the network's inputs.
DEFAULT_ENCODER = "minilm"
MAX_CHARACTERS_ON_CPU = 3_000_000  # Unless the user asks. More would take many minutes.
READ_CHARACTERS = 600  # About as much of a text as the encoder's 128 tokens cover.
WORTH_IN_COLUMNS = 24  # Hundreds of standardised features would drown the table's other columns.


@dataclass(frozen=True)
class TablesWithSentences(Tables):
    """`reader` gives a vector for each row, which goes beside its numbers and n-grams."""

    reader: Frozen

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        return with_vectors(super().encode(source), self.reader.encode(source, None, progress))

    def network(self, family: Family, task: Task, config: Config) -> Any:
        mlp = super().network(family, task, config)
        return replace(mlp, sentence_width=self.reader.encoder.width)

    def dense_features(self, inputs: Any) -> np.ndarray:
        return np.hstack([inputs["numbers"], inputs[KEY]])

    def encoder_features(self, inputs: Any) -> np.ndarray:
        return self.reader.encoder_features({"numbers": inputs[KEY] / _weight(inputs[KEY])})

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {KEY: self.reader.to_json()}

    @classmethod
    def restore(
        cls, table: Tables, own: Mapping[str, Any], task: Task, weights: Mapping[str, Any]
    ) -> Self:
        reader = Frozen.restore(Texts.from_json(own, task), own[Frozen.name], weights)
        return cls(table.encoder, reader)

    @property
    def weights(self) -> dict[str, np.ndarray]:
        return self.reader.weights


def with_sentences(
    table: Tables, inputs: Any, intake: Intake, task: Task, rows: np.ndarray
) -> tuple[Tables, Any, list[str]]:
    """The domain and its inputs, with the encoder if one is to be used, and notes on that."""
    asked, cells = intake.config.model.encoder, intake.source.table
    texts = {
        column: [text[:READ_CHARACTERS] for text in cells.words(column) if text]
        for column in table.encoder.text_columns
    }
    sizes = {name: sum(map(len, own)) for name, own in texts.items() if asked or _is_language(own)}
    longest = sorted(sizes, key=sizes.__getitem__)[-2:]
    columns = [name for name in texts if name in longest]
    if asked not in (None, "none") and not columns:
        raise InputError(f"{cells.name} has no column of text for --encoder. Leave it out.")
    if not columns:
        return table, inputs, []
    family, notes = text_encoder(asked, sum(sizes[each] for each in columns), "as n-grams")
    if family is None:
        return table, inputs, notes
    intake = intake._replace(family=family, columns=tuple(columns))
    reader, vectors = Frozen.around(Texts.fit(intake, task, rows), intake, rows)
    note = (
        f"The encoder {family.name} reads {listed(columns)} too. To save time, give --encoder none."
    )
    return TablesWithSentences(table.encoder, reader), with_vectors(inputs, vectors), [note]


def text_encoder(
    asked: str | None, characters: int, otherwise: str
) -> tuple[Family | None, list[str]]:
    """The one that `--encoder` names, or the default if it is at hand; or None, and why."""
    name = asked or os.environ.get("ADAREG_ENCODER") or DEFAULT_ENCODER
    if name == "none":
        return None, []

    def without(reason: str) -> tuple[None, list[str]]:
        return None, [f"Text is read {otherwise} alone. {reason}"]

    if not asked:
        if not (find_spec("tokenizers") and find_spec("huggingface_hub")):
            return without("To add a pretrained encoder, run pip install 'adareg[pretrained]'.")
        if characters > MAX_CHARACTERS_ON_CPU and jax.default_backend() == "cpu":
            return without(
                f"An encoder would be slow on so much. To add it, give --encoder {name}."
            )
    try:
        family = Family(name, SMALL, load_pretrained(name, 0))
    except InputError as error:
        if asked:
            raise
        return without(str(error))
    if not family.reads_text:
        raise InputError(f"{name} does not read text. Give --encoder minilm, or none.")
    return family, []


def _is_language(texts: list[str]) -> bool:
    """Codes and lists of numbers mean nothing to an encoder."""
    sample = "".join(texts[:: len(texts) // 200 + 1])
    return 2 * sum(map(str.isalpha, sample)) > len(sample)


def with_vectors(inputs: dict[str, Any], read: dict[str, Any]) -> dict[str, Any]:
    return inputs | {KEY: read["numbers"] * _weight(read["numbers"])}


def _weight(vectors: np.ndarray) -> float:
    return min(WORTH_IN_COLUMNS / vectors.shape[1], 1) ** 0.5
