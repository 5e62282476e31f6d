"""Sentences as a pretrained encoder's word pieces. A word's output is that of its first piece."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from adareg.batching.windows import Windows
from adareg.domains.base import Intake
from adareg.domains.families import Family
from adareg.domains.texts import Texts, load_tokenizer
from adareg.domains.tokens.base import Tokens
from adareg.errors import counted
from adareg.io import Source
from adareg.models.tagger import TaggerConfig
from adareg.models.transformer import EncoderConfig
from adareg.tasks import Targets, Task
from adareg.tasks.tags.labels import Sentences

MAX_PIECES = 12  # Of one word, such as a web address.
MARGIN = 1 / 4  # Of a window, on each side, for words that another window tags.
MIN_EPOCHS = 5  # Entities are rare, so a tagger takes longer to start than a classifier.
# A sentence encoder's pooling, and the layers after it, have no place in a tagger.
OF_ENCODER = (
    *(each.name for each in fields(EncoderConfig)),
    *("vocabulary_size", "max_length", "num_segments"),
)


@dataclass(frozen=True)
class PieceEncoder:
    column: str
    max_length: int  # Of a window, in pieces.
    tokenizer: str  # The content of a tokenizer.json.

    def transform(self, sentences: Sentences) -> Windows:
        tokenizer = load_tokenizer(self.tokenizer, self.max_length)
        first, *last = tokenizer.encode("").ids or [0]
        room, (codes, words) = self.max_length - 1 - len(last), pd.factorize(sentences.words)
        # Within a text a word has a space before it, which some tokenizers take as part of it.
        *found, stand_in = tokenizer.encode_batch([f" {w}" for w in (*words, "?")], False, False)
        most = min(MAX_PIECES, room // 2)
        pieces = [each.ids[:most] or stand_in.ids[:1] for each in found]
        sizes = np.array(list(map(len, pieces)))[codes]
        tokens, rows, lengths = list[int](), list[int](), list[int]()
        owners = np.zeros(len(codes), np.int32)
        for own in filter(len, sentences.split(np.arange(len(codes)))):
            for seen, tagged in windows(sizes[own], room):
                owners[own[tagged]], start = len(lengths), len(tokens)
                tokens.append(first)
                rows.append(-1)
                for at, word in enumerate(own[seen].tolist(), seen.start):
                    tokens += pieces[codes[word]]
                    rows += [
                        word if tagged.start <= at < tagged.stop else -1,
                        *[-1] * (sizes[word] - 1),
                    ]
                tokens += last
                rows += [-1] * len(last)
                lengths.append(len(tokens) - start)
        values = {"tokens": np.array(tokens, np.int32), "segments": np.zeros(len(tokens), np.int32)}
        return Windows.of(values, np.array(lengths), np.array(rows, np.int32), owners)


def windows(sizes: np.ndarray, room: int) -> Iterator[tuple[slice, slice]]:
    """The words that each window sees, and those that it tags. Each is tagged exactly once."""
    edges, done = np.r_[0, np.cumsum(sizes)], 0
    while done < len(sizes):
        start = np.searchsorted(edges, min(edges[done] - MARGIN * room, edges[-1] - room))
        stop = np.searchsorted(edges, edges[start] + room, "right") - 1
        inner = np.searchsorted(edges, edges[stop] - MARGIN * room, "right") - 1
        end = stop if stop == len(sizes) else max(inner, done + 1)
        yield slice(int(start), int(stop)), slice(done, int(end))
        done = int(end)


class WordPieces(Tokens):
    name, encoder_type = "word pieces", PieceEncoder
    uses = ("text", "max_length")

    @classmethod
    def runs(cls, family: Family, is_frozen: bool) -> bool:
        return family.reads_text and not is_frozen

    @classmethod
    def adapted(cls, family: Family) -> Family:
        pretrained: Any = family.pretrained
        own = {name: getattr(pretrained.config, name) for name in OF_ENCODER}
        weights = {
            k: v for k, v in pretrained.weights.items() if k.startswith(("embeddings/", "blocks/"))
        }
        tagger = pretrained._replace(config=TaggerConfig(**own, pooling="mean"), weights=weights)
        defaults = family.defaults._replace(epochs=max(family.defaults.epochs, MIN_EPOCHS))
        return replace(family, pretrained=tagger, defaults=defaults)

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        text = Texts.fit(intake, task, rows).encoder
        return cls(PieceEncoder(text.columns[0], text.max_length, text.tokenizer))

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        return self.encoder.transform(self.sentences(source))

    def notes(self, intake: Intake) -> list[str]:
        sentences = self.sentences(intake.source)
        by_sentence = sentences.split(self.encoder.transform(sentences).owners)
        if not (count := sum(own[0] != own[-1] for own in by_sentence if len(own))):
            return []
        return [
            f"The encoder reads {counted(count, 'long sentence')} in overlapping windows of "
            f"{self.encoder.max_length} pieces, and tags every token. See --max-length."
        ]
