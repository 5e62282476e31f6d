"""Intervals for the share of wrong labels, where no verified rows can settle it."""

import jax
import jax.numpy as jnp
from jax.scipy.special import logit
from jax.typing import ArrayLike

from adareg.losses import masked_mean

Z, ONE_SIDED_Z = 1.96, 1.645  # For 95%.
DOUBT = 2.0  # In log-odds.
CLEAREST = (0.05, 0.1, 0.25, 0.5)  # Shares of each class.
DIFFICULTY_DISCOUNT = 0.4  # Enough to bring the low end to 0 on clean tables that are hard.


def wilson(share: ArrayLike, count: ArrayLike, z: float = Z) -> jax.Array:
    """Wilson's 95% interval for a share of `count` draws, along a new last axis."""
    share, count = jnp.clip(share, 0, 1), jnp.asarray(count)
    half = z * jnp.sqrt(count * share * (1 - share) + z**2 / 4)
    low, high = ((count * share + z**2 / 2 + each) / (count + z**2) for each in (-half, half))
    # Rounding must not move an end off 0 or 1.
    return jnp.stack([jnp.where(share > 0, low, 0), jnp.where(share < 1, high, 1)], -1).clip(0, 1)


def score_bounds(score: ArrayLike, labelled: ArrayLike, doubt: float = DOUBT) -> jax.Array:
    """The least and the greatest share, if all the scores' log-odds may be off by `doubt`."""
    count, odds = jnp.sum(jnp.asarray(labelled)), logit(jnp.asarray(score))
    low, high = (masked_mean(jax.nn.sigmoid(odds + each), labelled) for each in (-doubt, doubt))
    # Less than one wrong label is none.
    return jnp.stack([wilson(low * (low * count >= 1), count)[0], wilson(high, count)[1]])


def class_bounds(
    heldout: jax.Array, labels: jax.Array, score: jax.Array, sample: jax.Array
) -> jax.Array:
    """The least and the greatest share, if mistakes depend on nothing but the true class.

    Such mistakes hit the clearest examples of a class as often as the others, so the disagreement
    on those bounds them from above. No bound from below holds without the model, as any label may
    be an outcome of chance. So that one shrinks as more of the disagreement is left unexplained.
    """
    labelled, classes = labels >= 0, jnp.arange(heldout.shape[1])[None]
    count, share = labelled.sum(), masked_mean(score, labelled)
    unexplained = jnp.maximum(masked_mean(heldout.argmax(1) != labels, labelled) - share, 0)
    low = score_bounds(score, labelled, DOUBT / 2)[0] - DIFFICULTY_DISCOUNT * unexplained

    labels, logits = labels[sample], jax.nn.log_softmax(heldout[sample])
    order = jnp.argsort(jnp.where(labels[:, None] >= 0, -logits, jnp.inf), axis=0)
    sizes = jnp.sum(labels[:, None] == classes, 0, keepdims=True)

    def disagreement(part: jax.Array) -> jax.Array:
        clearest = jnp.arange(len(labels))[:, None] < part * sizes
        disagree = masked_mean(labels[order] != classes, clearest)
        return wilson(disagree, clearest.sum(), ONE_SIDED_Z)[1]

    high = jax.lax.map(disagreement, jnp.array(CLEAREST)).min()
    return jnp.stack([jnp.maximum(low, 0), jnp.maximum(high, wilson(share, count)[1])])
