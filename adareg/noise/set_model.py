"""How true sets of labels come about, and how they turn into given ones.

    P(true set y | x)  is proportional to  exp(sum over k in y of (a z_k(x) + b_k) + c[size of y])

The term for the size makes the labels compete, so that an unlikely label is more doubtful beside a
likely one than alone. An annotator misses each true label, and adds each other one, at rates that
depend on the label and on them. Or else they swap one true label for another. All sums over the
true sets have closed forms, and their gradients are the labels' chances.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.nn import log_sigmoid, logsumexp, sigmoid, softplus

from adareg.noise.annotations import Votes

SIZES = 5  # Sets of 0 to 3 labels have a term each, and all larger ones share the last.
NEVER = -1e9


class SetModel(NamedTuple):
    sharpness: jax.Array  # a.
    bias: jax.Array  # b.
    sizes: jax.Array  # c.
    by_label: jax.Array  # `(2, K)` log-odds of missing a label, and of adding it.
    by_annotator: jax.Array  # `(2, A)`, added to those.
    swapping: jax.Array  # Its log-odds. Several votes show a swap as a miss and an addition.
    landing: (
        jax.Array
    )  # `(K,)` log chances of the new label in a swap. One already there undoes it.

    def logits(self, heldout: jax.Array) -> jax.Array:
        return self.sharpness * heldout + self.bias[None]

    def evidence(self, votes: Votes, count: int) -> jax.Array:
        """`(count, K, 2)` log chances of a row's votes on a label that is false, or true."""
        missing, spurious = self.by_label[:, None] + self.by_annotator[:, :, None]
        odds = jnp.stack([spurious, -missing], -1)
        cast, yes, no = votes.labels[..., None], log_sigmoid(odds), log_sigmoid(-odds)
        own = (cast == 1) * yes[votes.annotators] + (cast == 0) * no[votes.annotators]
        return votes.by_row(own, count)

    def log_weights(self, logits: jax.Array, sets: jax.Array) -> jax.Array:
        return jnp.sum(logits * sets, 1) + self.sizes[jnp.clip(sets.sum(1), 0, SIZES - 1)]

    def log_partitions(self, logits: jax.Array) -> jax.Array:
        """Of the weights of all sets, from the distribution of the size without the term for it."""

        def add(counts: jax.Array, chance: jax.Array) -> tuple[jax.Array, None]:
            rising = counts[:-1] * chance[None]
            gained, lost = (jnp.pad(rising, (ends, (0, 0))) for ends in ((1, 0), (0, 1)))
            return counts + gained - lost, None

        empty = jnp.zeros((SIZES, len(logits)), logits.dtype).at[0].set(1)
        counts, _ = jax.lax.scan(add, empty, sigmoid(logits.T))
        return softplus(logits).sum(1) + jnp.log(jnp.exp(self.sizes) @ counts)

    def log_joint(
        self, logits: jax.Array, evidence: jax.Array, given: jax.Array, true: jax.Array
    ) -> jax.Array:
        """The weight of the `true` set, times the chance of what was given under it."""
        apart = jnp.sum(jnp.where(true > 0, evidence[..., 1], evidence[..., 0]), 1)
        added, lost = given > true, given < true
        is_swap = (added.sum(1) == 1) & (lost.sum(1) == 1)
        swapped = jnp.sum(added * self.landing[None], 1) - jnp.log(jnp.maximum(true.sum(1), 1))
        swapped = jnp.where((given == true).all(1), self._undone(given), swapped + NEVER * ~is_swap)
        return self.log_weights(logits, true) + self._mixed(apart, swapped, given)

    def log_marginal(self, logits: jax.Array, evidence: jax.Array, given: jax.Array) -> jax.Array:
        """The sum of `log_joint` over all true sets."""
        if_false, if_true = evidence[..., 0], evidence[..., 1]
        apart = if_false.sum(1) + self.log_partitions(logits + if_true - if_false)
        added = logsumexp(jnp.where(given > 0, self.landing[None] - logits, NEVER), 1)
        lost = logsumexp(jnp.where(given > 0, NEVER, logits), 1)
        changed = added + lost - jnp.log(jnp.maximum(given.sum(1), 1))
        swapped = self.log_weights(logits, given) + jnp.logaddexp(self._undone(given), changed)
        return self._mixed(apart, swapped, given)

    def _undone(self, given: jax.Array) -> jax.Array:
        chances = jnp.sum((given > 0) * jnp.exp(self.landing)[None], 1)
        return jnp.log(jnp.where((given > 0).any(1), chances, 1))

    def _mixed(self, apart: jax.Array, swapped: jax.Array, given: jax.Array) -> jax.Array:
        both = jnp.logaddexp(
            log_sigmoid(-self.swapping) + apart, log_sigmoid(self.swapping) + swapped
        )
        return jnp.where(given[:, 0] >= 0, both, apart)
