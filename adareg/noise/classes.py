"""How likely each class label is to be wrong, sparing the classes too rare to judge."""

from functools import partial

import jax
import jax.numpy as jnp
import optax

from adareg.losses import masked_mean
from adareg.noise.averaging import Accounts, weigh_accounts
from adareg.noise.estimate import NoiseEstimate
from adareg.noise.share import class_bounds
from adareg.noise.subsets import spread_rows

MAX_FITTED_LOGITS = 100_000  # A sample of this size pins the few parameters down.
MIN_FITTED_ROWS = 10_000
MIN_CLASS_SIZE = 10
MIN_FOUND = 0.15  # The share of a class's rows.
MIN_CLEAR_NOISE = 0.05  # Less can be mere difficulty.
TINY = 1e-30  # Keeps a class that the logits rule out from dividing 0 by 0.
UNJUDGED_SCALE = 0.25  # Keeps the order of such rows, below any that is flagged.


def class_noise(heldout: jax.Array, labels: jax.Array, where: jax.Array) -> NoiseEstimate:
    """The noise model in which each true class has its own chances of getting each label."""
    given = labels[:, None] == jnp.arange(heldout.shape[1])[None]
    labelled = given.any(1)
    fit, unjudged = _fit(heldout, jnp.where(where & labelled, labels, -1))
    prior, joint = fit.prior_and_joint(heldout, given)
    prior, joint = prior + TINY, joint + TINY * given
    likelihood = jnp.where(labelled[:, None], jnp.minimum(joint / prior, 1), 1)
    posterior = jnp.where(labelled[:, None], joint / joint.sum(1, keepdims=True), prior)
    score = chance_of_another(posterior, labels)
    # Where the held-out model cannot judge a class, its rows would otherwise be taught another.
    spared = labelled & unjudged[labels]
    score = jnp.where(spared, UNJUDGED_SCALE * score, score)
    prior, posterior, likelihood = (
        jnp.where(spared[:, None], given, each) for each in (prior, posterior, likelihood)
    )
    some = _some(labelled, heldout.shape[1])
    return NoiseEstimate(
        *(prior, posterior, likelihood, score, masked_mean(score, labelled)),
        transitions=fit.transitions,
        unjudged=unjudged,
        share_interval=class_bounds(heldout, jnp.where(labelled, labels, -1), score, some),
        confidence=posterior.max(1),
        priority=jnp.where(labelled, score, 1 - posterior.max(1)),
    )


def chance_of_another(posterior: jax.Array, labels: jax.Array) -> jax.Array:
    """Summing the other classes keeps tiny chances apart, which 1 - p would round to 0."""
    given = labels[:, None] == jnp.arange(posterior.shape[1])[None]
    return given.any(1) * jnp.minimum(posterior.sum(1, where=~given), 1)


def _some(where: jax.Array, num_classes: int) -> jax.Array:
    return spread_rows(where, max(MAX_FITTED_LOGITS // num_classes, MIN_FITTED_ROWS))


def _fit(logits: jax.Array, labels: jax.Array) -> tuple[Accounts, jax.Array]:
    size = logits.shape[1]
    given = labels[:, None] == jnp.arange(size)[None]
    counts, total = given.sum(0), jnp.sum(labels >= 0)
    rare = counts < total * min(0.5 / size, 0.05)
    sample = _some(labels >= 0, size)
    weigh = jax.jit(partial(weigh_accounts, logits[sample], labels[sample]))

    # Right or wrong, the labels of a rare class that the model never predicts look like noise.
    # So a second fit leaves such classes out, and measures the noise among the others.
    def fit_next(state: tuple) -> tuple:
        done, first, _, suspect = state
        latest = weigh(~suspect, ~rare & (done == 0))
        first = optax.tree.where(done == 0, latest, first)
        likeliest = first.prior_and_joint(logits, given)[0].argmax(1)
        found = jnp.sum(given, 0, where=(likeliest == labels)[:, None])
        return done + 1, first, latest.transitions, rare & (found < MIN_FOUND * counts)

    def needs_fit(state: tuple) -> jax.Array:
        done, *_, suspect = state
        return (done == 0) | (done == 1) & suspect.any() & (jnp.sum(~suspect) >= 3)

    empty = optax.tree.zeros_like(weigh.eval_shape(rare, rare))
    start = 0, empty, jnp.zeros((size, size), logits.dtype), jnp.zeros(size, bool)
    done, fit, among_others, suspect = jax.lax.while_loop(needs_fit, fit_next, start)
    is_clear = (done == 2) & (1 - among_others.diagonal().mean(where=~suspect) >= MIN_CLEAR_NOISE)
    # How often the least favoured label is handed out wrongly.
    expected = total * among_others.min(where=~suspect[None], initial=1)
    explained = is_clear & (counts > expected / 2) & (counts < expected * 2)
    return fit, suspect & ~explained | (counts < MIN_CLASS_SIZE)
