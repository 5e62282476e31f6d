"""Fits a `SetModel` to held-out logits, and scores each row's set of labels by it."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import log_softmax, softplus
from jax.scipy.special import logit

from adareg.noise.annotations import Annotations, Votes
from adareg.noise.compiling import as_array, call_compiled, padded, rounded_up
from adareg.noise.estimate import NoiseEstimate
from adareg.noise.minimise import posterior_mode
from adareg.noise.parts import UNKNOWN, Rows, likelihood_of, moved, of_rows, trust_in_votes
from adareg.noise.set_model import SIZES, SetModel

MAX_FITTED_LOGITS, MIN_FITTED_ROWS = 300_000, 2000
ROWS_AT_ONCE = 4096
# Of the priors, in log-odds and in the sharpness's logarithm.
DEVIATIONS = {
    **{"sharpness": 0.5, "bias": 5.0, "sizes": 3.0, "rates": 1.5, "swapping": 1.5},
    **{"by_label": 0.4, "by_annotator": 0.8},
}
USUAL_RATE = 0.1  # Of the missing labels and the spurious ones, for each true label.
USUAL_SWAPS = 0.05


def set_noise(
    heldout: np.ndarray, given: Annotations, where: np.ndarray, features: np.ndarray | None = None
) -> NoiseEstimate:
    """For `(N, K)` logits, and labels of 0 and 1 in that shape, with a row of -1 for none.

    The score is each row's. The likelihood is `(N, K, 2)`, for a false and a true label.
    """
    count, labels, truth = len(heldout), given.labels, given.verified
    labelled, verified = labels[:, 0] >= 0, truth[:, 0] >= 0
    verdicts = np.where(labelled & verified, (labels != truth).any(1), UNKNOWN)
    rows, own = Rows(labelled, verdicts, verified, given.picked, where), np.flatnonzero(labelled)
    votes = given.votes or Votes(own, np.zeros_like(own), labels[own], 1)
    heldout = as_array(heldout - heldout[where].mean(0), float).clip(-15, 15)
    trust = trust_in_votes(votes.rows, count)

    some = np.random.default_rng(0).permutation(np.flatnonzero(where & (labelled | verified)))
    some = np.sort(some[: max(MAX_FITTED_LOGITS // heldout.shape[1], MIN_FITTED_ROWS)])
    teachers = np.where(rows.teach[:, None], truth, -1)
    single = labels if given.votes is None else np.full_like(labels, -1)
    arrays = padded((heldout[some], 0), (single[some], -1), (teachers[some], -1))
    fit = call_compiled(_fit, *arrays, _padded(_among(votes, some)))

    arrays = padded((heldout, 0), (single, -1), (labels, 0), (trust, 1))
    *by_row, of_votes = jax.device_get(call_compiled(_infer, fit, *arrays, _padded(votes)))
    prior, posterior, log_right = (each[:count] for each in by_row)
    verdict = np.where((votes.labels == truth[votes.rows]).all(1), 0, -np.inf)
    of_votes = np.where(verified[votes.rows], verdict, of_votes[: len(verdict)])
    confidence = np.maximum(posterior, 1 - posterior).prod(1)
    judged = given.votes and replace(votes, labels=of_votes)
    estimate = of_rows(rows, log_right, confidence, judged, features)
    if verified.any():
        posterior = moved(posterior, labels, -np.expm1(log_right), np.asarray(estimate.score))
    prior, posterior = (np.where(verified[:, None], truth, each) for each in (prior, posterior))
    likelihood = likelihood_of(*(np.stack([1 - each, each], -1) for each in (prior, posterior)))
    prior, posterior = (as_array(each, float) for each in (prior, posterior))
    return estimate._replace(prior=prior, posterior=posterior, likelihood=likelihood)


def _fit(heldout: jax.Array, given: jax.Array, truth: jax.Array, votes: Votes) -> SetModel:
    """The posterior's mode. `given` has the rows' labels, unless they have several votes."""
    (count, size), is_cast = heldout.shape, 1 * (votes.labels[:, 0] >= 0)
    named, total = jnp.sum(votes.labels > 0, 0), is_cast.sum()
    is_row = votes.by_row(is_cast, count) > 0
    shares = (named + 0.5) / (total + 1)
    variance = jnp.sum(shares * (1 - shares))
    # A label is added by mistake about in proportion to the root of how common it is.
    spurious = USUAL_RATE * variance * jnp.sqrt(shares) / jnp.sqrt(shares).sum()
    usual = logit(jnp.stack([jnp.full(size, USUAL_RATE), spurious]))
    first = logit(shares) - softplus(heldout.std(0, where=is_row[:, None])) / 2
    counts = {
        "sharpness": total * variance,
        "bias": total * shares * (1 - shares),
        "sizes": jnp.full(SIZES, 0.05 * total),
        "rates": jnp.full((2, 1), 0.02 * total * variance),
        "swapping": 0.01 * total,
        "by_label": jnp.tile(0.1 * named[None], (2, 1)),
        "by_annotator": jnp.tile(0.2 * variance * votes.by_annotator(is_cast)[None], (2, 1)),
    }

    def at(moves: dict[str, jax.Array]) -> SetModel:
        sharpness, rates = jnp.exp(moves["sharpness"]), usual + moves["rates"] + moves["by_label"]
        annotators = moves["by_annotator"] * (votes.num_annotators > 1)
        swaps = logit(USUAL_SWAPS) + moves["swapping"], log_softmax(rates[1])
        bias = sharpness * first + moves["bias"]
        return SetModel(sharpness, bias, moves["sizes"], rates, annotators, *swaps)

    def log_likelihood(model: SetModel) -> jax.Array:
        known = (logits := model.logits(heldout)), model.evidence(votes, count), given
        if_verified, otherwise = model.log_joint(*known, truth), model.log_marginal(*known)
        explained = jnp.where(truth[:, 0] >= 0, if_verified, otherwise)
        return jnp.sum(explained - model.log_partitions(logits), where=is_row)

    return posterior_mode(log_likelihood, at, counts, DEVIATIONS, total)


def _infer(
    model: SetModel,
    heldout: jax.Array,
    given: jax.Array,
    labels: jax.Array,
    trust: jax.Array,
    votes: Votes,
) -> tuple[jax.Array, ...]:
    def of_row(row: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        logits, *rest = (each[None] for each in row)
        total, posterior = jax.value_and_grad(lambda own: model.log_marginal(own, *rest)[0])(logits)
        prior = jax.grad(lambda own: model.log_partitions(own)[0])(logits)
        return total, prior[0].clip(0, 1), posterior[0].clip(0, 1)

    known = model.logits(heldout), trust[:, None, None] * model.evidence(votes, len(heldout)), given
    totals, prior, posterior = jax.lax.map(of_row, known, batch_size=ROWS_AT_ONCE)
    logits, evidence, single = (each[votes.rows] for each in known)
    of_votes = model.log_joint(logits, evidence, single, votes.labels)
    return prior, posterior, model.log_joint(*known, labels) - totals, of_votes - totals[votes.rows]


def _among(votes: Votes, rows: np.ndarray) -> Votes:
    """Those on these sorted rows, which are numbered anew."""
    kept = np.isin(votes.rows, rows)
    own = np.searchsorted(rows, votes.rows[kept]), votes.annotators[kept], votes.labels[kept]
    return Votes(*own, votes.num_annotators)


def _padded(votes: Votes) -> Votes:
    own = (as_array(each, int) for each in (votes.rows, votes.annotators, votes.labels))
    rows, annotators, labels = padded(*zip(own, (0, 0, -1), strict=True))
    return Votes(rows, annotators, labels, rounded_up(votes.num_annotators, 1))
