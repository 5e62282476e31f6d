"""Tags for whole sentences, and what a noise model believes of them."""

from typing import NamedTuple, Self

import numpy as np


class Tagged(NamedTuple):
    """Any number of taggings, whose `tags` lie end to end."""

    rows: np.ndarray  # The sentence of each tagging.
    annotators: np.ndarray
    tags: np.ndarray

    def places(self, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each tag: its tagging, its position in the sentence, and its token among all."""
        taggings, positions = owners_and_positions(lengths[self.rows])
        return taggings, positions, (np.cumsum(lengths) - lengths)[self.rows][taggings] + positions

    def among(self, rows: np.ndarray, lengths: np.ndarray) -> Self:
        """Those of these sorted sentences, which are numbered anew."""
        kept = self.where(np.isin(self.rows, rows), lengths)
        return kept._replace(rows=np.searchsorted(rows, kept.rows))

    def where(self, kept: np.ndarray, lengths: np.ndarray) -> Self:
        tags = self.tags[np.repeat(kept, lengths[self.rows])]
        return type(self)(self.rows[kept], self.annotators[kept], tags)

    def by_token(self, lengths: np.ndarray) -> np.ndarray:
        """With at most one tagging a sentence: every token's tag, or -1."""
        tags = np.full(lengths.sum(), -1, np.int32)
        tags[self.places(lengths)[2]] = self.tags
        return tags


class Beliefs(NamedTuple):
    prior: np.ndarray  # `(tokens, tags)`, as is the posterior.
    posterior: np.ndarray
    of_labels: np.ndarray  # The log chance that each tagging is right throughout.
    of_votes: np.ndarray


def owners_and_positions(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each token of sentences that lie end to end."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]


def are_first(lengths: np.ndarray) -> np.ndarray:
    """Whether each of those tokens starts its sentence."""
    return owners_and_positions(lengths)[1] == 0
