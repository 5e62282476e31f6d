"""Tells labelling rules, which name one class or abstain, from other annotators."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from adareg.noise.annotations import Votes

EVIDENCE = 7.0  # In nats, that an annotator can only ever vote for one class.
MAX_DOUBT = 0.8


class Rules(NamedTuple):
    """An entry for each vote.

    Other annotators can judge a rule, or a spammer who always gives one answer. Other rules hardly
    can, as few fire on the same rows. Then the fewer rows a rule fires on, the more it is trusted.
    """

    is_rule: jax.Array
    doubt: jax.Array  # In its measured accuracy, from 0 to 1.
    narrowness: jax.Array  # The share of rows on which it abstains.

    @classmethod
    def among(cls, votes: Votes, given: jax.Array, where: jax.Array) -> "Rules":
        """From the one-hot votes `given` on the rows in `where`."""
        is_cast, fitted = votes.labels >= 0, given * where[votes.rows, None]
        is_rule = is_cast & are_rules(votes, fitted)[votes.annotators]
        weights, judges = fitted.sum(1), votes.by_row(1 * (is_cast & ~is_rule), len(where))
        counts = jnp.maximum(votes.by_annotator(weights), 1)
        doubt = MAX_DOUBT * votes.by_annotator(weights * (judges == 0)[votes.rows]) / counts
        narrowness = 1 - counts / (jnp.sum(votes.by_row(weights, len(where)) > 0) + 1)
        return cls(is_rule, doubt[votes.annotators], narrowness[votes.annotators])


def are_rules(votes: Votes, given: jax.Array) -> jax.Array:
    """For each annotator, from the one-hot votes."""
    tallies = votes.by_annotator(given)
    surprise = tallies @ -jnp.log((tallies.sum(0) + 1) / (tallies.sum() + tallies.shape[1]))
    is_narrow = (tallies > 0).sum(1) <= 1
    return is_narrow & ((surprise > EVIDENCE) | is_narrow.all())
