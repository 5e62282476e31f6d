"""Tokens for the MLP: the spelling around each, and a frozen encoder's vector if there is one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from adareg.config import Config
from adareg.domains.base import Intake
from adareg.domains.families import SMALL, Defaults, Family
from adareg.domains.frozen import Frozen
from adareg.domains.sentences import KEY, text_encoder
from adareg.domains.tables.ngrams import tf_idf
from adareg.domains.tokens.base import Tokens
from adareg.domains.tokens.pieces import WordPieces
from adareg.domains.tokens.spelling import SpellingEncoder
from adareg.errors import InputError
from adareg.io import Source
from adareg.models import MLPConfig
from adareg.tasks import Targets, Task

DEFAULTS = Defaults(2e-3, 40, 4, None, 0.3, largest_batch=512)
DEPTH = 0.55  # The share of the encoder's blocks to run. Its last ones know less of single words.
SCALE = 0.25  # Of the standardised vectors, which would otherwise drown the spelling.
WEIGHTS = (1.0, 0.25, 0.5, 0.5, 0.25, 0.4)  # Of the bags, in a linear model.


@dataclass(frozen=True)
class Words(Tokens):
    reader: Frozen | None = None

    name, encoder_type, is_dense = "words", SpellingEncoder, True
    networks: ClassVar = {"mlp": SMALL}
    uses = ("text", "encoder", "max_length")

    @classmethod
    def runs(cls, family: Family, is_frozen: bool) -> bool:
        return family.name in cls.networks or (family.reads_text and is_frozen)

    @classmethod
    def adapted(cls, family: Family) -> Family:
        return replace(family, defaults=DEFAULTS)

    @classmethod
    def with_inputs(
        cls, intake: Intake, task: Task, targets: Targets
    ) -> tuple[Self, Any, list[str]]:
        labels: Any = intake.labels
        words, rows, options = labels.sentences.words, targets.training_rows, intake.config.model
        domain = cls(SpellingEncoder.fit(labels.tokens, words[rows]))
        if options.frozen and options.encoder:
            raise InputError("--frozen and --encoder both name an encoder. Leave one out.")
        size = sum(map(len, words)) + len(words)
        family, notes = (
            (intake.family, [])
            if options.frozen
            else text_encoder(options.encoder, size, "by spelling")
        )
        inputs = domain.encode(intake.source)
        if family is None:
            if options.max_length:
                raise InputError("Without an encoder, --max-length has no use. Leave it out.")
            return domain, inputs, notes
        intake = intake._replace(family=_lower_blocks(WordPieces.adapted(family)))
        pieces = WordPieces.fit(intake, task, rows)
        reader, vectors = Frozen.around(pieces, intake, rows)
        note = f"The encoder {family.name} reads the tokens too. To save time, give --encoder none."
        notes = [note] * (not options.frozen) + pieces.notes(intake)
        return (
            replace(domain, reader=reader),
            inputs | {"numbers": SCALE * vectors["numbers"]},
            notes,
        )

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        bags = self.encoder.transform(self.sentences(source))
        if self.reader is None:
            return {"numbers": np.zeros((len(bags[0]), 0), np.float32), "tokens": bags}
        return {
            "numbers": SCALE * self.reader.encode(source, None, progress)["numbers"],
            "tokens": bags,
        }

    def network(self, family: Family, task: Task, config: Config) -> Any:
        width, sizes = (
            self.reader.encoder.width if self.reader else 0,
            self.encoder.vocabulary_sizes,
        )
        return MLPConfig(
            width, task.num_outputs, config.model.hidden or (128,), vocabulary_sizes=sizes
        )

    def sparse_features(self, inputs: Any) -> Any:
        bags = list(map(tf_idf, inputs["tokens"], self.encoder.vocabulary_sizes))
        return sparse.hstack(
            [weight * bag for weight, bag in zip(WEIGHTS, bags, strict=True)], "csr"
        )

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | ({KEY: self.reader.to_json()} if self.reader else {})

    @classmethod
    def restored(
        cls, description: Mapping[str, Any], task: Task, weights: Mapping[str, Any]
    ) -> Self:
        domain = cls.from_json(description, task)
        if not (own := description.get(KEY)):
            return domain
        return replace(
            domain,
            reader=Frozen.restore(WordPieces.from_json(own, task), own[Frozen.name], weights),
        )

    @property
    def weights(self) -> dict[str, np.ndarray]:
        return self.reader.weights if self.reader else {}


def _lower_blocks(family: Family) -> Family:
    pretrained: Any = family.pretrained
    whole = pretrained.config.depth
    config = replace(pretrained.config, depth=max(round(DEPTH * whole), 1))
    unused = tuple(f"blocks/{index}/" for index in range(config.depth, whole))
    weights = {name: own for name, own in pretrained.weights.items() if not name.startswith(unused)}
    return replace(family, pretrained=pretrained._replace(config=config, weights=weights))
