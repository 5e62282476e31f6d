"""Learns from the verified rows how a mistake depends on the example and on its label.

Ridge regressions predict the true class, and leave each row out of its own prediction. A logistic
regression with a handful of weights then joins them with what was believed before.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_factor, cho_solve

from adareg.losses import masked_mean
from adareg.noise.minimise import minimise
from adareg.noise.subsets import spread_rows

MAX_TEACHERS = 2048  # The cost grows with their cube, and more tell little more.
FULL_TRUST = 30  # With fewer teachers, part of the earlier belief stays as it is.
ROWS_AT_ONCE = 1024
MAX_SMOOTHED_WIDTH = 1024
SMOOTHING = 0.3  # The ridge penalty, in mean eigenvalues of the features' scatter.
FLOOR = 0.003  # Over all classes. The earlier belief must not veto what the verified rows show.
LABEL_KERNEL, CONSTANT_KERNEL = 0.3, 0.1  # Beside 1 for the features' kernel, and 1 for the noise.
# Of the weights on a picked row's label, the earlier belief, the held-out logits, any row's label,
# and the three regressions.
PRIOR_MEANS = (0.0, 1.0, 0.0, 0.0, 2.0, 1.5, 1.5)
PRIOR_DEVIATIONS = (4.0, 0.5, 0.5, 1.0, 2.0, 2.0, 2.0)

Kernel = Callable[[jax.Array], jax.Array]  # From a row's number to its likeness to each teacher.


class Teachers(NamedTuple):
    rows: jax.Array  # A fixed number of them, of which some may be spare.
    teach: jax.Array
    near: Kernel
    smooth: Callable[[jax.Array], jax.Array]  # Predicts each row's values from all other rows'.

    @classmethod
    def choose(
        cls, where: jax.Array, features: jax.Array, fitted: jax.Array, most: int
    ) -> "Teachers":
        """Their kernel is Gaussian, and as wide as the mean squared distance between them."""
        rows = spread_rows(where, most)
        centre = features[rows].T @ where[rows] / jnp.maximum(where[rows].sum(), 1)
        landmarks = features[rows] - centre[None]
        squares = jnp.sum(landmarks**2, 1)
        width = 2 * masked_mean(squares, where[rows])

        def near(row: jax.Array) -> jax.Array:
            own = features[row] - centre
            distances = jnp.maximum(own @ own + squares - 2 * landmarks @ own, 0)
            return jnp.where(width > 0, jnp.exp(-distances / width), 0)

        return cls(rows, where[rows], near, partial(_linear_ridge, features, fitted))

    def among(self, where: jax.Array) -> "Teachers":
        return self._replace(teach=self.teach & where[self.rows])

    def regress(self, kernel: Kernel, targets: jax.Array, count: int) -> jax.Array:
        """Predicts `count` rows from the teachers' targets. A teacher's own target is left out."""
        teach, identity = self.teach[:, None], jnp.eye(len(self.rows), dtype=targets.dtype)
        gram = jnp.where(teach & teach.T, jax.vmap(kernel)(self.rows), 0)
        inverse = cho_solve(cho_factor(gram + identity), identity)
        weights = inverse @ jnp.where(teach, targets, 0)
        every_row = jnp.arange(count)
        guesses = jax.lax.map(lambda row: kernel(row) @ weights, every_row, batch_size=ROWS_AT_ONCE)
        left_out = targets - weights / inverse.diagonal()[:, None]
        return guesses.at[self.rows].set(jnp.where(teach, left_out, guesses[self.rows]))


def taught_classes(
    posterior: jax.Array,
    heldout: jax.Array,
    named: jax.Array,
    truth: jax.Array,
    is_picked: jax.Array,
    teachers: Teachers,
) -> jax.Array:
    """Logits for each row's true class. The labels `named` and the `truth` are one-hot."""
    (rows, teach, near, smooth), (count, size) = teachers, posterior.shape
    truth, heldout = truth[rows] * teach[:, None], jnp.maximum(jax.nn.log_softmax(heldout), -20)
    terms, predicted = [jnp.log(posterior + FLOOR / size), heldout, named], jnp.exp(heldout)
    # What each label turns out to mean, carried over from the many unverified rows that are alike.
    meanings = named[rows].T @ truth + jnp.eye(size) / 2
    terms += [smooth(named @ (meanings / meanings.sum(1, keepdims=True)))]
    # A row may have been picked because its label is wrong, which says nothing of other labels.
    picked = named[rows] * is_picked[rows, None]

    def fit() -> tuple[jax.Array, jax.Array]:
        weights = _logistic_weights(jnp.stack([picked, *(each[rows] for each in terms)]), truth)
        logits = jnp.tensordot(weights[1:], jnp.stack(terms), 1)
        return logits, logits[rows] + weights[0] * picked

    def of_example(row: jax.Array) -> jax.Array:
        return CONSTANT_KERNEL + near(row)

    def with_label(row: jax.Array) -> jax.Array:
        same_label = (named[rows] @ named[row]) * (1 + near(row))
        return of_example(row) + LABEL_KERNEL * (same_label + predicted[rows] @ predicted[row])

    residuals = truth - jax.nn.softmax(fit()[1])
    centred = truth - truth.sum(0, keepdims=True) / jnp.maximum(teach.sum(), 1)
    terms += [teachers.regress(with_label, residuals, count)]
    terms += [teachers.regress(of_example, centred, count)]
    trust = jnp.minimum(teach.sum() / FULL_TRUST, 1)
    return jnp.log(trust * jax.nn.softmax(fit()[0]) + (1 - trust) * posterior + 1e-30)


def taught_values(errors: jax.Array, clues: jax.Array, teachers: Teachers) -> jax.Array:
    """Predicts each row's error from those of the teachers, as far as that has proved to work.

    The error may be linear in the `(N, k)` clues, and any smooth function of the features.
    """
    rows, teach, near, _ = teachers

    def kernel(row: jax.Array) -> jax.Array:
        return CONSTANT_KERNEL * (1 + near(row)) + clues[rows] @ clues[row]

    errors = jnp.where(teach, errors[rows], 0)
    guesses = teachers.regress(kernel, errors[:, None], len(clues))[:, 0]
    tried = guesses[rows] * teach
    return guesses * jnp.clip(tried @ errors / (tried @ tried + 1e-12), 0, 1)


def _linear_ridge(features: jax.Array, fitted: jax.Array, targets: jax.Array) -> jax.Array:
    """Centred predictions from the `fitted` rows, each of which is left out of its own."""
    width, where = features.shape[1], fitted[:, None]
    if not 0 < width <= MAX_SMOOTHED_WIDTH:
        return jnp.zeros_like(targets)
    features, targets = (
        each - each.sum(0, where=where, keepdims=True) / jnp.maximum(fitted.sum(), 1)
        for each in (features, targets)
    )
    scatter = (where * features).T @ features
    penalty = SMOOTHING * jnp.trace(scatter) / width + 1e-20
    whitened = features @ jnp.linalg.inv(scatter + penalty * jnp.eye(width))
    leverage = where * jnp.sum(whitened * features, 1, keepdims=True)
    return (whitened @ (features.T @ (where * targets)) - leverage * targets) / (1 - leverage)


def _logistic_weights(terms: jax.Array, truth: jax.Array) -> jax.Array:
    """For `(terms, rows, classes)`."""
    means, deviations = (jnp.array(each[: len(terms)]) for each in (PRIOR_MEANS, PRIOR_DEVIATIONS))
    is_regression = jnp.arange(len(terms)) >= 4

    def cost(point: jax.Array) -> tuple[jax.Array, jax.Array]:
        weights = means + deviations * point
        # Leaving a row out pushes its guess away from its target. A negative weight would use that.
        weights = jnp.where(is_regression, jax.nn.softplus(4 * weights) / 4, weights)
        fit = jnp.sum(truth * jax.nn.log_softmax(jnp.tensordot(weights, terms, 1)))
        return (point @ point / 2 - fit) / (truth.sum() + 1), weights

    return minimise(cost, jnp.zeros_like(means), means)
