"""Sums over all the ways to tag a sentence: the forward algorithm of a linear chain.

A tag is 0 outside any entity, `2k + 1` at the start of one of type k, and `2k + 2` inside it. A
state is a tag, except that the outside is four states, by whether an entity comes before and after.
So whatever depends on being next to an entity depends on the state alone.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from adareg.noise.tagged import owners_and_positions

FAR, AFTER, BEFORE, BETWEEN, START, INSIDE = range(6)  # The roles of a state.
MIN_LANE = 256
FLOOR = -25.0  # Of a state's score below its token's best, so that no sentence is impossible.


def roles_of_states(num_tags: int) -> np.ndarray:
    return np.r_[FAR, AFTER, BEFORE, BETWEEN, np.tile([START, INSIDE], num_tags // 2)]


def tags_of_states(num_tags: int) -> np.ndarray:
    return np.r_[0, 0, 0, np.arange(num_tags)]


def states_of(tags: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """For sentences that lie end to end."""
    is_entity = tags > 0
    follows, precedes = np.roll(is_entity, 1) & ~is_first, np.roll(is_entity & ~is_first, -1)
    return np.where(is_entity, tags + BETWEEN, AFTER * follows + BEFORE * precedes)


def may_follow(num_tags: int) -> np.ndarray:
    """Whether the column's state can come after the row's."""
    roles, types = roles_of_states(num_tags), (tags_of_states(num_tags) + 1) // 2
    old, new, is_entity = roles[:, None], roles[None], types[:, None] > 0
    return np.select(
        [new == INSIDE, new == START, np.isin(new, (AFTER, BETWEEN))],
        [types[:, None] == types, is_entity | np.isin(old, (BEFORE, BETWEEN)), is_entity],
        np.isin(old, (FAR, AFTER)),
    )


class Lanes(NamedTuple):
    """Sentences packed into `(steps, lanes)`, with a gap after each that is outside any entity."""

    tokens: np.ndarray  # -1 in a gap.
    sentences: np.ndarray  # A gap belongs to the sentence before it.

    @classmethod
    def of(cls, lengths: np.ndarray) -> Self:
        spans = lengths + 1
        width, starts = max(4 * spans.max(), MIN_LANE), np.cumsum(spans) - spans
        lanes = starts // width
        offsets = starts - starts[np.searchsorted(lanes, lanes)]
        owners, positions = owners_and_positions(lengths)
        tokens, sentences = np.full((2, (offsets + spans).max(), lanes[-1] + 1), -1, np.int32)
        tokens[offsets[owners] + positions, lanes[owners]] = np.arange(len(owners))
        sentences[offsets, lanes] = np.arange(len(spans))
        return cls(tokens, np.maximum.accumulate(sentences))

    def log_partitions(self, scores: jax.Array, pairs: jax.Array, count: int) -> jax.Array:
        """For each of `count` sentences, the log of the sum of `exp(scores + pairs)` by path.

        `scores` is `(tokens, states)` and `floored`. `pairs` is 0 to and from the outside.
        """
        size = scores.shape[1]
        roles, moves = roles_of_states(size - BETWEEN), may_follow(size - BETWEEN) * jnp.exp(pairs)
        peaks, is_token = jax.lax.stop_gradient(scores.max(1, keepdims=True)), self.tokens >= 0
        factors = jnp.where(
            is_token[..., None], jnp.exp(scores - peaks)[self.tokens], roles < START
        )

        def forward(chances: jax.Array, own: jax.Array) -> tuple[jax.Array, jax.Array]:
            chances = jnp.matmul(chances, moves, precision="highest") * own
            total = chances.sum(1, keepdims=True)
            return chances / total, total[:, 0]

        first = jnp.broadcast_to(np.isin(roles, (FAR, BEFORE)) / 2, factors.shape[1:])
        totals = jax.lax.scan(forward, first.astype(factors.dtype), factors)[1]
        logs = jnp.log(totals) + is_token * peaks[self.tokens, 0]
        return jax.ops.segment_sum(logs.ravel(), self.sentences.ravel(), count)


def floored(scores: jax.Array) -> jax.Array:
    return jnp.maximum(scores, scores.max(1, keepdims=True) + FLOOR)
