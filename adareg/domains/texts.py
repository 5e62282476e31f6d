"""A sentence or a pair, as a pretrained encoder's tokens."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from adareg.batching import Sequences
from adareg.domains.base import Domain, Intake, table_of
from adareg.domains.families import Family
from adareg.domains.tables.embedding import joined, topics
from adareg.errors import InputError, listed
from adareg.io import Source, Table, find_column
from adareg.io.tables.strings import TEXT
from adareg.splits import joined_groups
from adareg.tasks import Targets, Task

MAX_TOKENS = 128
TEXTS_AT_ONCE = 8192  # The tokenizer's records are far larger than the ids that we keep.


@dataclass(frozen=True)
class TextEncoder:
    columns: list[str]
    max_length: int  # In tokens. The longer text of a pair is cut first.
    tokenizer: str  # The content of a tokenizer.json.

    @classmethod
    def fit(cls, intake: Intake) -> Self:
        pretrained: Any = intake.family.pretrained
        wanted, most = intake.config.model.max_length, pretrained.config.max_length
        if wanted and wanted > most:
            raise InputError(f"{intake.family.name} takes {most} tokens. Lower --max-length.")
        return cls([*intake.columns], wanted or min(MAX_TOKENS, most), pretrained.tokenizer)

    def transform(self, table: Table) -> Sequences:
        unnamed = [str(index) for index in range(len(self.columns))]  # As in a list of pairs.
        names = unnamed if table.names == unnamed else self.columns
        columns = [_texts(table, find_column(table, name)) for name in names]
        texts: list[Any] = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        tokenizer = load_tokenizer(self.tokenizer, self.max_length)
        tokens, segments = [], []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            for encoding in tokenizer.encode_batch(texts[start : start + TEXTS_AT_ONCE]):
                tokens.append(encoding.ids or [0])
                segments.append(encoding.type_ids or [0])
        values = {
            name: np.fromiter(chain.from_iterable(lists), np.int32)
            for name, lists in (("tokens", tokens), ("segments", segments))
        }
        return Sequences.of(values, np.array(list(map(len, tokens))))


class Texts(Domain):
    name, encoder_type = "text", TextEncoder
    uses = ("text", "max_length")

    @classmethod
    def takes(cls, source: Source, family: Family) -> bool:
        return not source.arrays and family.reads_text

    @classmethod
    def choose_columns(cls, intake: Intake) -> tuple[list[str], list[str]]:
        table, candidates = intake.source.table, intake.candidates
        named = intake.config.columns.text
        for name in named:
            table.require(name)
            if name in intake.reserved:
                raise InputError(
                    f"--text names {name!r}, which is the target or is left out. Check it."
                )
        texts = [*named] or [name for name in candidates if table.kind(name) == "text"]
        if not texts and len(candidates) == 1 and table.kind(candidates[0]) in ("category", "id"):
            texts = candidates
        if not 1 <= len(texts) <= 2:
            found = f"Found {listed(texts)}" if texts else f"It has {listed(candidates, 30)}"
            raise InputError(
                f"{table.name}: a text encoder takes one column of text, or a pair. {found}. "
                "Name them with --text."
            )
        others = [name for name in candidates if name not in texts]
        note = f"The model takes only text, so {listed(others)} is left out."
        return texts, [note] if others else []

    @classmethod
    def keys(cls, intake: Intake) -> np.ndarray:
        """Texts repeat if they are alike as written, or have the same tokens up to the cut."""
        texts = TextEncoder.fit(intake).transform(intake.source.table)
        tokens = [each.tobytes() for each in np.split(texts.values["tokens"], texts.starts[1:])]
        return joined_groups(pd.factorize(np.array(tokens, object))[0], super().keys(intake))

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        return cls(TextEncoder.fit(intake))

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        return self.encoder.transform(table_of(source))

    def embedding(self, source: Source, inputs: Any) -> np.ndarray:
        return joined([topics(_texts(source.table, name)) for name in self.encoder.columns])

    def parts(self) -> list[Domain]:
        """An encoder that was never tuned on pairs does better with each text alone."""
        return [Texts(replace(self.encoder, columns=[name])) for name in self.encoder.columns]


def _texts(table: Table, column: str) -> list[str]:
    """As written: to a language model, "None" and "n/a" are words."""
    return table.cells[column].astype(TEXT).fillna("").tolist()


@lru_cache(2)
def load_tokenizer(description: str, max_length: int) -> Any:
    try:
        from tokenizers import Tokenizer
    except ImportError:
        raise InputError(
            "Text encoders need the tokenizers package. Run pip install 'adareg[pretrained]'."
        ) from None
    try:
        tokenizer = Tokenizer.from_str(description)
    except Exception as error:  # The library raises nothing more exact.
        raise InputError(f"The model's tokenizer is damaged ({error}). Get it again.") from None
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_length)
    return tokenizer
