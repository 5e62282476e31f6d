"""Whether the validation rows show that a method did worse than plain training."""

import jax.numpy as jnp
import numpy as np

from adareg.batching import Batch, take
from adareg.methods import Method
from adareg.pipeline.comparison import compare
from adareg.pipeline.evaluation import Split


def did_harm(
    validation: Split,
    methods: tuple[Method, ...],
    ours: np.ndarray,
    plain: np.ndarray,
    metric: str,
    are_verified: bool,
) -> bool:
    """`ours` and `plain` are outputs on the validation rows, and the first trained by `methods`.

    A model that has unlearnt the labels' mistakes agrees with those labels less. So a worse metric
    counts only if the model also explains them worse when its own noise model is allowed for.
    """
    if validation.compare(ours, plain, metric, 1)["verdict"] != "worse":
        return False
    if are_verified or not any(each.allows_for_noise for each in methods):
        return True
    rows = validation.targets.rows
    batch = Batch(None, rows, targets=validation.targets.encoded[rows])

    def losses(outputs: np.ndarray, through: tuple[Method, ...]) -> np.ndarray:
        values = validation.task.loss(jnp.asarray(outputs), batch.targets)
        for method in through:
            values = method.validation_loss(values, jnp.asarray(outputs), batch)
        return np.asarray(values, float)

    gains = min(losses(plain, ()), losses(plain, methods), key=np.mean) - losses(ours, methods)

    def gain_on(own: np.ndarray) -> float:
        return np.average(gains[own], weights=take(validation.weights, own))

    return compare(gain_on, validation.groups, 1)["verdict"] == "worse"
