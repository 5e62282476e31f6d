"""Tagging. An example is a token, which is classified, and a row is its sentence."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import softmax

from adareg.config import Config
from adareg.errors import counted, listed
from adareg.io import Table
from adareg.noise import NoiseEstimate
from adareg.noise.tagged import are_first, owners_and_positions
from adareg.noise.tags import TagAnnotations, tag_noise
from adareg.tasks import metrics
from adareg.tasks.base import Audit, Metric, Predictions, Targets
from adareg.tasks.classes import Classes
from adareg.tasks.classification import Classification
from adareg.tasks.imbalance import class_weights
from adareg.tasks.labels import Labels
from adareg.tasks.lists import objects, rare_warnings
from adareg.tasks.tags.audit import audit_tags
from adareg.tasks.tags.entities import entity_scores, likeliest_tags
from adareg.tasks.tags.labels import Sentences, TagLabels
from adareg.tasks.tags.schemes import Scheme


@dataclass(frozen=True)
class Tags(Classification):
    """An exact target is a tag's number and the token's position in its sentence."""

    scheme: Scheme = field(kw_only=True, compare=False)
    tokens: str = field(kw_only=True, compare=False)  # The name of their column.

    name = "tags"
    label_type = TagLabels
    domains = ("words", "word pieces")
    gains_from_mixup = False
    finding = "sentences have a wrong tag"
    fault = "a tag of it is wrong"
    assumption = "an entity is missed or mistaken at the same rate whatever it looks like"

    @classmethod
    def of(cls, scheme: Scheme, tokens: str) -> Self:
        return cls(len(scheme.tags), (), Classes(scheme.tags, "text"), scheme=scheme, tokens=tokens)

    @classmethod
    def fit(cls, labels: Any, rows: np.ndarray, config: Config) -> Self:
        task = cls.of(labels.scheme, labels.tokens)
        if not (wanted := config.columns.class_weight):
            return task
        tags = labels.tagged(task.scheme, labels.values).among(rows, labels.sentences.lengths).tags
        weights = class_weights(wanted, task.classes, np.bincount(tags, None, task.num_outputs))
        return replace(task, class_weights=tuple(weights.tolist()))

    def encode(self, labels: Any) -> Targets:
        lengths, known = labels.sentences.lengths, labels.annotations
        tagged = partial(labels.tagged, self.scheme)
        tags = tagged(labels.values, "verified tags" if known and not known.votes else "tags")
        numbers, (owners, positions) = tags.by_token(lengths), owners_and_positions(lengths)
        given = TagAnnotations(
            lengths, tags, tagged(labels.values[:0]), np.zeros(len(lengths), bool)
        )
        if known:
            own, verified = tagged(known.labels), tagged(known.verified)
            given = TagAnnotations(lengths, own, verified, known.picked)
        if votes := known and known.votes:
            cast = tagged(votes.labels, "voted tags", votes)
            given = given._replace(votes=cast, num_annotators=votes.num_annotators)
        is_new = numbers >= self.num_outputs
        new = sorted(set(labels.items_of(labels.values)[0][is_new[numbers >= 0]]))
        warning = f"The test set has tags that training lacks: {listed(new)}. They count as missed."
        return Targets(
            np.where(is_new, 0, np.maximum(numbers, 0)),
            np.c_[numbers, positions],
            np.flatnonzero(numbers >= 0),
            (warning,) * bool(new),
            annotations=given,
            owners=owners,
        )

    def decode(self, summaries: np.ndarray) -> Predictions:
        """Of one sentence."""
        is_first = np.arange(len(summaries)) == 0
        tags = self.scheme.decode(self.likeliest(summaries, is_first), is_first)
        return Predictions(tags, softmax(summaries.astype(float), axis=1))

    def decode_rows(self, summaries: np.ndarray, table: Table) -> Predictions:
        sentences = Sentences.of(table, self.tokens)
        is_first = sentences.is_first
        tags = self.scheme.decode(self.likeliest(summaries, is_first), is_first)
        lists = [each.tolist() for each in sentences.split(tags)]
        chances = objects(sentences.split(softmax(summaries.astype(float), axis=1)))
        cells = np.array(list(map(TagLabels.join, lists)), object)
        return Predictions(objects(lists), chances, {"prediction": cells})

    def likeliest(self, scores: np.ndarray, is_first: np.ndarray) -> np.ndarray:
        return likeliest_tags(scores, is_first) if self.scheme.has_entities else scores.argmax(1)

    def warnings(self, targets: Targets, config: Config) -> list[str]:
        counts = np.bincount(targets.encoded[targets.training_rows], minlength=self.num_outputs)
        return rare_warnings(
            self.scheme.types, counts[1::2] if self.scheme.has_entities else counts
        )

    def notes(self, labels: Any) -> list[str]:
        tags, lengths = labels.items_of(labels.values)
        is_first = are_first(lengths)
        odd = tags[self.scheme.decode(self.scheme.encode(tags, is_first), is_first) != tags]
        found = f"Found {counted(len(labels.sentences.words), 'token')} in {self.tokens!r}."
        note = (
            f"{counted(len(odd), 'tag')}, such as {listed(odd[:1])}, break the scheme or its "
            "spelling. Letter case means nothing, and an I that continues nothing begins an entity."
        )
        return [found, *[note] * bool(len(odd))]

    def loss(self, outputs: jax.Array, targets: jax.Array) -> jax.Array:
        """A batch may hold tokens, or windows of them."""
        flat = jax.lax.collapse(targets, 0, outputs.ndim - 1)
        return jnp.reshape(super().loss(jax.lax.collapse(outputs, 0, -1), flat), outputs.shape[:-1])

    @property
    def metrics(self) -> dict[str, Metric]:
        own = ("f1", "precision", "recall") * self.scheme.has_entities
        names = (*own, "accuracy", *["f1"] * (not own), "nll")
        return {name: Metric(partial(self._measure, name), name != "nll") for name in names}

    def default_metric(self, customary: str | None) -> str:
        return next(iter(self.metrics))

    def reliability(self, summaries: np.ndarray, exact: np.ndarray) -> Any:
        return super().reliability(summaries, exact[:, 0])

    def for_labels(self, labels: Any) -> Self:
        return self.of(labels.scheme, self.tokens)

    def estimate_noise(self, heldout: np.ndarray, targets: Targets) -> NoiseEstimate:
        return self.estimate_from_annotations(heldout, targets, None)

    def estimate_from_annotations(
        self, heldout: np.ndarray, targets: Targets, features: np.ndarray | None
    ) -> NoiseEstimate:
        given = targets.annotations
        where = np.isin(np.arange(len(given.lengths)), targets.owners[targets.training_rows])
        return tag_noise(heldout, given, where, self.scheme.has_entities, features)

    def disputed(self, noise: NoiseEstimate, targets: Targets) -> np.ndarray:
        tags = targets.exact[:, 0]
        differs = (tags >= 0) & (np.asarray(noise.prior).argmax(1) != tags)
        return np.bincount(targets.owners, differs, len(noise.score)) > 0

    def audit(
        self,
        heldout: np.ndarray,
        noise: NoiseEstimate,
        labels: Labels,
        targets: Targets,
        flagged: np.ndarray,
    ) -> Audit:
        return audit_tags(self, heldout, noise, labels, targets, flagged)

    def to_json(self) -> dict[str, Any]:
        return {"target": {"task": self.name, **self.about_target()}}

    @classmethod
    def from_json(cls, description: Mapping[str, Any]) -> Self:
        target = description["target"]
        return cls.of(Scheme(**target["scheme"]), target["tokens"])

    def about_target(self) -> dict[str, Any]:
        return super().about_target() | {"scheme": asdict(self.scheme), "tokens": self.tokens}

    @classmethod
    def describe(cls, target: Mapping[str, Any]) -> str:
        scheme = Scheme(**target["scheme"])
        if not scheme.has_entities:
            return f"{len(scheme.types):,} tags in {target['column']!r}"
        types = counted(len(scheme.types), "type")
        return f"entities of {types} in {target['column']!r}, as {scheme.name}"

    def _measure(
        self, name: str, logits: np.ndarray, targets: np.ndarray, weights: Any = None
    ) -> float:
        if targets.ndim == 2:
            tags, is_first = targets[:, 0], targets[:, 1] == 0
        else:  # Between epochs the sentences are not known. No entity reaches over two likely Os.
            tags, is_outside = targets, logits.argmax(1) == 0
            is_first = np.r_[True, is_outside[1:] & is_outside[:-1]]
        if name == "nll":
            known = tags < self.num_outputs
            return metrics.nll(
                logits[known], tags[known], None if weights is None else weights[known]
            )
        if not self.scheme.has_entities:
            return metrics.OF_CLASSES[name].measure(logits, tags, weights)
        predicted = likeliest_tags(logits, is_first)
        if name == "accuracy":
            return float(np.average(predicted == tags, weights=weights))
        return entity_scores(predicted, tags, weights)[name]
