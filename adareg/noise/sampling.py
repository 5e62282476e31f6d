"""What verified rows say of the share of wrong labels: prediction-powered inference.

Only rows that were drawn at random speak for the others. Users also verify the top suspects, and
rarely say which rows are which. So the rows below some score must pass for a random draw, and those
above it form a stratum of their own.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import rel_entr

from adareg.losses import masked_mean
from adareg.noise.share import Z, wilson

MIN_SAMPLE = 30
QUANTILES = (0.1, 0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)
SURPRISE = 5.0  # In nats, beyond the log of the number of tests. A random draw rarely has more.
OPTIMISM = 1.2  # The slope and a few of the guess's weights are fitted to the sample itself.


class Sample(NamedTuple):
    rows: jax.Array  # Marks the verified rows that speak for others. None do, if the draw failed.
    upper: jax.Array  # Marks all rows of the upper stratum.


def find_sample(
    score: jax.Array, classes: jax.Array, population: jax.Array, drawn: jax.Array
) -> Sample:
    """Tests the rows `drawn` from the `population` by their scores and `(N, C)` one-hot labels."""
    ascending = jnp.sort(jnp.where(population, score, jnp.inf))
    edges = ascending[(jnp.array(QUANTILES) * population.sum()).astype(int)]
    below = score[:, None] <= jnp.append(edges, jnp.inf)[None]
    sizes, counts = (jnp.sum(below & each[:, None], 0) for each in (population, drawn))
    # Entry (i, j) tests the draw below edge j by how much of it is below edge i.
    surprises = jnp.triu(_surprise(counts[:, None], counts[None], sizes[:, None], sizes[None]), 1)
    passes = (surprises.max(0) < SURPRISE + jnp.log(len(sizes))) & (counts >= MIN_SAMPLE)
    # The upper stratum is for extra suspects. It must not hide a lack of them.
    passes &= (counts / counts[-1] <= sizes / sizes[-1]) & (2 * sizes >= sizes[-1])
    lower = below[:, len(passes) - 1 - passes[::-1].argmax()]

    sizes, counts = (classes.sum(0, where=(each & lower)[:, None]) for each in (population, drawn))
    surprise = _surprise(counts, counts.sum(), sizes, sizes.sum()).max()
    return Sample(drawn & passes.any() & (surprise < SURPRISE + jnp.log(len(sizes)) + 1), ~lower)


def unverified_share(
    wrong: jax.Array, guess: jax.Array, sample: Sample, unverified: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The share of wrong labels among the `unverified` rows, and its 95% interval.

    The sample corrects the model's `guess`, which for a sampled row must not have seen that row.
    The better the guess, the narrower the interval. It holds however bad the guess is.
    """
    strata = jnp.stack([~sample.upper, sample.upper])
    drawn, rest = strata & sample.rows[None], strata & unverified[None]
    counts, sizes = jnp.maximum(drawn.sum(1), 1), jnp.maximum(rest.sum(1), 1)
    weights = rest.sum(1) / jnp.maximum(rest.sum(), 1)
    variances = weights**2 * (1 / counts + 1 / sizes)

    def means(values: jax.Array) -> jax.Array:
        return jnp.sum(drawn * values[None], 1) / counts

    def covariation(a: jax.Array, b: jax.Array) -> jax.Array:
        within = means(a * b) - means(a) * means(b)
        return within @ variances / (variances.sum() + 1e-30) * counts[0]

    slope = jnp.clip((covariation(wrong, guess) + 1) / (covariation(guess, guess) + 1), 0, 1.5)
    errors = wrong - slope * guess
    share = slope * masked_mean(guess, unverified) + weights @ means(errors)
    # A sample in which the guess never fails is no proof that it cannot.
    left = (covariation(errors, errors) + Z**2 / 2) / (covariation(wrong, wrong) + Z**2 / 2)
    count = 1 / (jnp.minimum(OPTIMISM * left, 1) * variances.sum() + 1e-9)
    return jnp.clip(share, 0, 1), wilson(share, count)


def _surprise(hits: jax.Array, draws: jax.Array, part: jax.Array, whole: jax.Array) -> jax.Array:
    """Minus the log of Chernoff's bound on the chance of so many `hits`, or so few."""
    hits, draws, chance = 1.0 * hits, 1.0 * draws, part / jnp.maximum(whole, 1)
    return rel_entr(hits, draws * chance) + rel_entr(draws - hits, draws * (1 - chance))
