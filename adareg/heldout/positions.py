"""Targets beyond one for each example: a label for each token, padding, or the user's loss."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import ArrayLike

from adareg.errors import InputError
from adareg.losses import adaflood, as_float, zero_padding
from adareg.losses.arguments import checked_gamma
from adareg.splits import quantile_bins
from adareg.tasks import task_for

Loss = Callable[[jax.Array, jax.Array], jax.Array]
LEVEL_BLOCK = 2**24  # So many outputs become levels at a time.


class Positions(NamedTuple):
    """Checked targets, which are 0 in the padding. `where` covers their leading axes."""

    targets: np.ndarray
    where: np.ndarray
    task: str

    @classmethod
    def of(cls, targets: np.ndarray, where: ArrayLike | None, task: str | None) -> Self:
        if targets.dtype.kind not in "biuf" or targets.ndim == 0 or targets.size == 0:
            task_for(targets, task)  # Raises the usual error.
        if task is None:
            task = "regression" if targets.dtype.kind == "f" else "classification"
        if where is None:
            # As in PyTorch and Transformers, a negative label marks a token as padding.
            is_padded = task == "classification" and targets.ndim > 1 and targets.min() < 0
            where = targets >= 0 if is_padded else np.ones(len(targets), bool)
        where = np.asarray(where).astype(bool)
        if where.ndim == 0 or where.shape != targets.shape[: where.ndim] or not where.any():
            raise InputError(
                f"`where` has shape {where.shape} and {where.sum()} true entries. It must match "
                f"the leading axes of the targets, {targets.shape}, and be true for real ones."
            )
        targets = np.where(_spread(where, targets), targets, 0)
        task_for(targets.reshape(-1), task)
        return cls(
            targets.astype(np.int32 if task == "classification" else np.float32), where, task
        )

    def from_given(self, predictions: np.ndarray, loss: Loss | None) -> np.ndarray:
        """Held-out outputs, with logits in place of probabilities, and zeros in the padding."""
        targets, where, task = self
        if predictions.shape[: where.ndim] == where.shape:
            predictions = np.where(_spread(where, predictions), predictions, np.float32(0))
        elif len(predictions) != len(targets):
            raise InputError(
                f"{len(targets)} targets need as many predictions, not {len(predictions)}."
            )
        jax.eval_shape(partial(losses_at, loss=loss), predictions, targets, where)  # Checks shapes.
        if task != "classification" or loss is not None:
            return predictions
        flat = predictions.reshape(targets.size, -1)
        real = np.broadcast_to(_spread(where, targets), targets.shape).reshape(-1)
        flat[real] = task_for(targets[where].reshape(-1), task).from_given(
            flat[real], targets[where].reshape(-1)
        )
        return flat.reshape(predictions.shape)

    def with_padding_marked(self) -> np.ndarray:
        """One array, as the trainer takes it."""
        padding = -1 if self.task == "classification" else np.nan
        marked = np.where(_spread(self.where, self.targets), self.targets, padding)
        return marked.astype(self.targets.dtype)


def is_by_position(targets: np.ndarray, where: Any, loss: Loss | None, task: str | None) -> bool:
    has_tokens = targets.ndim > 1 and targets.dtype.kind in "iu" and task != "regression"
    return has_tokens or where is not None or loss is not None


@dataclass(frozen=True)
class PositionTask:
    """The part of a `Task` that training folds needs, for `Positions.with_padding_marked`."""

    own_loss: Loss | None
    where_ndim: int
    real_share: float  # Of the positions. Dividing by it makes the loss a mean over real ones.
    keeps: str = "nothing"  # Or "outputs" or "losses". Validation needs only the mean loss.

    def strata(self, targets: np.ndarray) -> np.ndarray:
        if targets.ndim > 1:
            return np.zeros(len(targets), int)
        return targets + 1 if targets.dtype.kind == "i" else quantile_bins(np.nan_to_num(targets))

    def loss(self, outputs: jax.Array, targets: jax.Array) -> jax.Array:
        losses = self._by_position(outputs, targets)
        return losses.reshape(len(losses), -1).mean(axis=1) / self.real_share

    def flooded(self, losses: jax.Array, levels: jax.Array, where: Any) -> jax.Array:
        return adaflood(losses, levels)

    def summarise(self, outputs: jax.Array, targets: jax.Array) -> jax.Array:
        if self.keeps == "losses":
            return self._by_position(outputs, targets)
        return outputs if self.keeps == "outputs" else jnp.zeros(len(outputs))

    def _by_position(self, outputs: jax.Array, marked: jax.Array) -> jax.Array:
        is_real = marked >= 0 if marked.dtype.kind == "i" else ~jnp.isnan(marked)
        where = is_real.all(axis=tuple(range(self.where_ndim, marked.ndim)))
        return losses_at(outputs, jnp.where(is_real, marked, 0), where, self.own_loss)


def losses_at(outputs: Any, targets: Any, where: Any, loss: Loss | None) -> jax.Array:
    """One for each position, and 0 in the padding."""
    outputs = as_float(outputs)
    if outputs.shape[: where.ndim] == where.shape:
        outputs = zero_padding(outputs, where)
    losses = jnp.asarray((loss or partial(_usual_loss, ndim=where.ndim))(outputs, targets))
    if losses.shape[: where.ndim] == where.shape:
        return zero_padding(losses, where)
    raise InputError(
        f"`loss` returned shape {losses.shape} for a batch of targets of shape {targets.shape}. "
        f"Return one loss for each, with the leading axes {where.shape}, and no mean."
    )


def position_levels(
    outputs: np.ndarray, positions: Positions, gamma: float, loss: Loss | None
) -> np.ndarray:
    """AdaFlood's rule: the loss of the outputs once they are moved towards their targets."""
    targets, where, task = positions
    trust, rows = checked_gamma(gamma), max(LEVEL_BLOCK // outputs[0].size, 1)
    move: Callable[..., jax.Array]
    if task == "classification" and outputs.shape[:-1] == targets.shape:
        move = _towards_labels
    elif outputs.size == targets.size and _is_lowest_at(targets, where, loss, outputs.shape):
        move = _towards_values
    else:
        return levels_from_losses(np.asarray(losses_at(outputs, targets, where, loss)), gamma)

    def levels(own: slice) -> np.ndarray:
        moved = move(as_float(outputs[own]), targets[own], trust)
        return np.asarray(losses_at(moved, targets[own], where[own], loss))

    return np.concatenate([levels(slice(at, at + rows)) for at in range(0, len(outputs), rows)])


def levels_from_losses(losses: np.ndarray, gamma: float) -> np.ndarray:
    """The rule for classes, which needs only the chance of the label: `exp(-loss)`."""
    if losses.min() < 0:
        raise InputError(
            "This loss is negative in places, so it is not minus the logarithm of a probability, "
            "and has no rule for its levels. Make them from `predictions`, for a `LevelTable`."
        )
    trust = checked_gamma(gamma)
    return np.asarray(jnp.maximum(-jnp.logaddexp(jnp.log1p(-trust) - losses, jnp.log(trust)), 0))


def _usual_loss(outputs: jax.Array, targets: jax.Array, ndim: int) -> jax.Array:
    if targets.dtype.kind == "f" and outputs.size == targets.size:
        errors = jnp.square(outputs.reshape(targets.shape) - targets)
        return errors.sum(axis=tuple(range(ndim, errors.ndim)))
    if targets.dtype.kind != "f" and outputs.shape[:-1] == targets.shape:
        return optax.softmax_cross_entropy_with_integer_labels(outputs, targets)
    wanted = "that shape" if targets.dtype.kind == "f" else "that shape and a last axis of classes"
    raise InputError(
        f"Targets of shape {targets.shape} need outputs of {wanted}, not {outputs.shape}. "
        "For one-hot labels give `y.argmax(-1)`, and for another kind of target give `loss=`."
    )


def _towards_labels(logits: jax.Array, labels: np.ndarray, gamma: Any) -> jax.Array:
    shares = (1 - gamma) * jax.nn.softmax(logits) + gamma * jax.nn.one_hot(labels, logits.shape[-1])
    return jnp.log(jnp.maximum(shares, jnp.finfo(jnp.float32).tiny))


def _towards_values(outputs: jax.Array, targets: np.ndarray, gamma: Any) -> jax.Array:
    return (1 - gamma) * outputs + gamma * targets.reshape(outputs.shape)


def _is_lowest_at(targets: np.ndarray, where: np.ndarray, loss: Any, shape: Any) -> bool:
    """Whether outputs are in the targets' units, as for Huber's loss, and not logits of them."""
    exact = targets.reshape(shape).astype(np.float32)
    step = 1e-2 * (1 + np.abs(exact))
    at, *beside = (losses_at(exact + side * step, targets, where, loss) for side in (0, -1, 1))
    return all(bool(jnp.all(at <= each)) for each in beside)


def _spread(where: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.expand_dims(where, tuple(range(where.ndim, targets.ndim)))
