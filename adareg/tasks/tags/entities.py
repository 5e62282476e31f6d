"""Entities from logits, and their precision and recall. Tags are numbered as in `schemes`."""

from typing import NamedTuple, Self

import numpy as np


def likeliest_tags(scores: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm: the best sum of scores in which each I goes on with an entity.

    The sentences lie end to end, and advance together.
    """
    starts = np.flatnonzero(is_first)
    lengths = np.diff(np.r_[starts, len(scores)])
    order = np.argsort(-lengths, kind="stable")
    starts, lengths = starts[order], lengths[order]
    by_position = [
        starts[:count] + position
        for position, count in enumerate(np.searchsorted(-lengths, -np.arange(lengths.max())))
    ]
    best = scores.astype(float)  # Becomes the best sum up to each token, for each of its tags.
    best[starts, 2::2] = -np.inf
    for tokens in by_position[1:]:
        before = best[tokens - 1]
        before -= before.max(1, keepdims=True)
        best[tokens, 2::2] += np.maximum(before[:, 1::2], before[:, 2::2])
    tags = best.argmax(1)
    for tokens in reversed(by_position[1:]):
        tokens = tokens[(tags[tokens] > 0) & (tags[tokens] % 2 == 0)]
        inside = tags[tokens]
        tags[tokens - 1] = inside - (best[tokens - 1, inside - 1] >= best[tokens - 1, inside])
    return tags


class Entities(NamedTuple):
    starts: np.ndarray
    ends: np.ndarray  # Their last tokens.
    types: np.ndarray

    @classmethod
    def of(cls, tags: np.ndarray) -> Self:
        is_inside = (tags > 0) & (tags % 2 == 0)
        starts = np.flatnonzero(tags % 2 == 1)
        return cls(
            starts, np.flatnonzero((tags > 0) & ~np.r_[is_inside[1:], False]), tags[starts] // 2
        )

    def are_among(self, others: "Entities", by_type: bool = True) -> np.ndarray:
        if not len(others.starts):
            return np.zeros(len(self.starts), bool)
        at = np.searchsorted(others.starts, self.starts).clip(max=len(others.starts) - 1)
        pairs = list(zip(self, others, strict=True))[: 2 + by_type]
        return np.all([ours == theirs[at] for ours, theirs in pairs], axis=0)


def entity_scores(
    predicted: np.ndarray, true: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float]:
    """Over all types together. An entity counts if its ends and its type are right."""
    ours, theirs = Entities.of(predicted), Entities.of(true)
    weights = np.ones(len(true)) if weights is None else weights
    starts = ours.starts[ours.are_among(theirs)], ours.starts, theirs.starts
    hits, found, wanted = (float(weights[each].sum()) for each in starts)
    totals = {"f1": (found + wanted) / 2, "precision": found, "recall": wanted}
    return {name: hits / total if total else 0.0 for name, total in totals.items()}
