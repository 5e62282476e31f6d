"""The true classes behind several annotators' votes: Dawid and Skene's model, with shrinkage.

Most annotators have few votes. So each one's confusions start from their own accuracy and from the
mistakes of all, and their accuracy starts from that of all. The held-out prediction is the prior.
"""

import jax
import jax.numpy as jnp
from jax.ops import segment_sum

from adareg.noise.annotations import Annotations, Votes
from adareg.noise.minimise import minimise
from adareg.noise.rules import Rules

STEPS = 10
MAX_CONFUSIONS = 20_000_000  # Annotators times classes squared. Beyond it, accuracies must do.
MAX_CALIBRATING_LOGITS = 500_000

# Priors, in votes.
ACCURACY_VOTES = 8.0
CONFUSION_VOTES = 3.0  # For each class.
POOL_VOTES, POOL_ACCURACY = 10.0, 0.7
# Left alone, the sizes of the classes drift to explain away the annotators' shared leanings.
TRUST_IN_SIZES = 0.3
MISLEADING_ROWS = 0.1  # On this share, all annotators are taken to guess alike.
USUAL_CORRELATION, USUAL_SHARPNESS = 0.1, 0.8


def fit_votes(
    prior: jax.Array, annotations: Annotations, where: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Fits the annotators to the rows in `where` by EM. Gives all rows' prior and likelihood."""
    (count, size), votes = prior.shape, annotations.votes
    assert votes is not None
    rows, labels, is_cast = votes.rows, votes.labels, votes.labels >= 0
    given = jax.nn.one_hot(labels, size, dtype=prior.dtype)
    tallies = votes.by_row(given, count)
    totals = tallies.sum(1)
    is_fitted = where & (totals > 0)
    rule = Rules.among(votes, given, where)
    logits = jnp.log(prior + 1e-12)
    logits -= logits.mean(0, where=where[:, None], keepdims=True)

    def sizes_under(posterior: jax.Array) -> jax.Array:
        return (posterior.sum(0, where=is_fitted[:, None]) + 1) / (is_fitted.sum() + size)

    def refine(_: int, state: tuple) -> tuple:
        posterior, evidence, bias = state
        # A rule that mostly fires alone would otherwise vouch for itself.
        beliefs = jax.nn.softmax(
            jnp.log(posterior[rows] + 1e-30) - rule.is_rule[:, None] * evidence
        )
        known = annotations.verified[rows, None]
        beliefs = jnp.where(known >= 0, known == jnp.arange(size)[None], beliefs)
        sizes = voted_sizes + TRUST_IN_SIZES * (sizes_under(posterior) - voted_sizes)
        beliefs *= (is_cast & where[rows])[:, None]
        evidence = _evidence(votes, beliefs, rule, sizes)
        for _ in range(3):
            bias += jnp.log(sizes / sizes_under(jax.nn.softmax(logits + bias[None])))
        total = _discounted(votes.by_row(evidence, count), totals, USUAL_CORRELATION)
        return jax.nn.softmax(logits + bias[None] + total), evidence, bias

    shares = tallies / jnp.maximum(totals, 1)[:, None]
    voted_sizes = sizes_under(shares)
    start = shares, jnp.zeros_like(given), jnp.zeros(size, prior.dtype)
    _, evidence, bias = jax.lax.fori_loop(0, STEPS, refine, start)

    total, judges = votes.by_row(evidence, count), is_cast & where[rows] & ~rule.is_rule
    some = slice(None, None, -(-given.size // MAX_CALIBRATING_LOGITS))
    own, of = evidence[some], rows[some]
    sharpness, correlation = _calibrate(
        logits[of], bias, own, total[of] - own, totals[of] - 1, judges[some]
    )
    likelihood = jax.nn.softmax(_discounted(total, totals, correlation))
    likelihood += MISLEADING_ROWS * ((likelihood @ voted_sizes)[:, None] - likelihood)
    return jax.nn.softmax(sharpness * logits + bias[None]), likelihood / likelihood.max(1)[:, None]


def _evidence(votes: Votes, beliefs: jax.Array, rule: Rules, sizes: jax.Array) -> jax.Array:
    """The log chance of each vote under each true class, going by the annotator's other votes.

    `beliefs` has the chances of the true class for each vote, or zeros if it is not to be fitted.
    """
    size, annotators, labels = len(sizes), votes.annotators, votes.labels
    given = jax.nn.one_hot(labels, size, dtype=beliefs.dtype)

    def others(values: jax.Array, keys: jax.Array = annotators, kinds: int = 1) -> jax.Array:
        return jnp.maximum(
            segment_sum(values, keys, votes.num_annotators * kinds)[keys] - values, 0
        )

    hits, counts = jnp.sum(beliefs * given, 1), beliefs.sum(1)
    pool = (hits.sum() + POOL_VOTES * POOL_ACCURACY) / (counts.sum() + POOL_VOTES)
    accuracy = (others(hits) + ACCURACY_VOTES * pool) / (others(counts) + ACCURACY_VOTES)
    accuracy = accuracy[:, None]

    mistakes = segment_sum(beliefs * ~rule.is_rule[:, None], labels, size) + POOL_VOTES / (size - 1)
    mistakes *= 1 - jnp.eye(size)
    chances = (
        accuracy * given + (1 - accuracy) * (mistakes / mistakes.sum(0, keepdims=True))[labels]
    )
    if votes.num_annotators * size**2 <= MAX_CONFUSIONS:
        alike = others(beliefs, annotators * size + jnp.maximum(labels, 0), size)
        weight = CONFUSION_VOTES * size
        chances = (alike + weight * chances) / (others(beliefs) + weight)

    # What a rule tells is in its firing: it knows the class, or it fires by chance.
    lift = jnp.maximum(accuracy - sizes[labels, None], 0) / (1 - sizes[labels, None])
    knows = lift + rule.doubt[:, None] * (rule.narrowness[:, None] - lift)
    chances = jnp.where(rule.is_rule[:, None], 1 - knows + knows * given / sizes[None], chances)
    return jnp.where(labels[:, None] >= 0, jnp.log(chances + 1e-30), 0)


def _discounted(
    evidence: jax.Array, counts: jax.Array, correlation: jax.Array | float
) -> jax.Array:
    """Divides by Kish's design effect: correlated votes tell as much as fewer independent ones."""
    return evidence / (1 + correlation * jnp.maximum(counts - 1, 0))[:, None]


def _calibrate(
    logits: jax.Array,
    bias: jax.Array,
    own: jax.Array,
    others: jax.Array,
    counts: jax.Array,
    where: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """The sharpness and correlation under which a row's other votes best foretell each."""

    def cost(point: jax.Array) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
        sharpness = USUAL_SHARPNESS * jnp.exp(point[0])
        correlation = jax.nn.sigmoid(jax.scipy.special.logit(USUAL_CORRELATION) + 4 * point[1])
        beliefs = sharpness * logits + bias[None] + _discounted(others, counts, correlation)
        fit = jax.nn.logsumexp(jax.nn.log_softmax(beliefs) + own, 1).sum(where=where)
        return (2 * point @ point - fit) / (where.sum() + 4), (sharpness, correlation)

    zero = jnp.zeros((), logits.dtype)
    return minimise(cost, jnp.zeros(2, logits.dtype), (zero, zero))
