"""What a training method is, and what it can draw on."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from adareg.batching import Batch
from adareg.errors import InputError
from adareg.noise import NoiseEstimate
from adareg.tasks import Task

Rerun = Callable[[], partial[Any]]  # Gives the model with the arguments of one more training pass.


@dataclass(frozen=True)
class Context:
    """What is known of a data set before training. Arrays have an entry for every row."""

    task: Task
    targets: np.ndarray
    training_rows: np.ndarray
    can_mix: bool = False  # A mixture of two rows' inputs is an input too.
    plain_loss: float = 1.0  # Plain training's lowest validation loss.
    predictions: np.ndarray | None = None
    estimate: Callable[[], NoiseEstimate] | None = None  # Put off, as few methods need it.
    verified: np.ndarray | None = None  # Marks the rows whose target is known to be right.
    unlabelled: tuple[np.ndarray, Any] | None = None  # Their numbers, and their inputs.

    @property
    def num_outputs(self) -> int:
        return self.task.num_outputs

    @property
    def heldout(self) -> np.ndarray:
        return _required(self.predictions)

    @property
    def noise(self) -> NoiseEstimate:
        return _required(self.estimate)()


class Method(struct.PyTreeNode):
    """A way to train. Subclass it, override any of its hooks, and pass it to `fit` as `method`.

    As it stands it is plain training. A method is a frozen dataclass and a pytree: its fields are
    traced, so all points of its grid share one compilation. Declare a field that holds no numbers
    with `flax.struct.field(pytree_node=False)`.

    A `batch` has `inputs`, `targets`, `rows` (the examples' row numbers), `weights` (None without
    class weights) and `where` (None without padding). In training, it also has the `step`'s number
    and a random `key`. A `context` has `num_outputs`, every row's `targets`, and the numbers of the
    `training_rows`, whose targets alone may shape training. If the method sets `needs_heldout`, it
    also has the `heldout` outputs and the `noise` estimate. docs/own-method.md gives the shapes.

    Attributes:
        name: What the results call it. By default, the class's name in lower case.
        needs_heldout: Whether folds must train first.
        passes: How often each batch goes through the model, with other dropout each time.
        mu: The weight of the `penalty`. Make it a field to search over it.

    Example:
        >>> class GCE(Method):
        ...     q: float = 0.7
        ...     def grid(self, context):
        ...         return {"q": (0.4, 0.7)}
        ...     def loss(self, losses, outputs, batch):
        ...         return (1 - jnp.exp(-self.q * losses)) / self.q
        >>> GCE.name, GCE().prepare(None, q=0.4)
        ('gce', GCE(q=0.4))
    """

    name: ClassVar[str] = "method"
    needs_heldout: ClassVar[bool] = False
    needs_dropout: ClassVar[bool] = False
    needs_plain: ClassVar[bool] = False  # Its grid of `b` comes from `plain_loss`.
    chosen_by_loss: ClassVar[bool] = False  # Its `validation_loss` guides better than a metric.
    allows_for_noise: ClassVar[bool] = False  # Its `validation_loss` goes through a noise model.
    # These fields are read only at a batch's rows, so they may be padded.
    row_fields: ClassVar[tuple[str, ...]] = ()
    passes: ClassVar[int] = 1
    mu = 1.0

    def __init_subclass__(cls, **options: Any) -> None:
        for name in {"name", "passes", "needs_heldout"} & inspect.get_annotations(cls).keys():
            raise InputError(f"{cls.__name__}.{name} cannot be a field. Leave out its annotation.")
        cls.name = vars(cls).get("name", cls.__name__.lower())
        super().__init_subclass__(**options)

    def grid(self, context: Context) -> Mapping[str, Sequence[float]]:
        """The values to try for each setting. `fit` trains every combination, and keeps the best.

        The keywords `gamma`, `b` and `mu` of `fit` replace the values of a field of that name.
        """
        return {}

    def prepare(self, context: Context, **settings: float) -> "Method":
        """The method at one point of its grid, with any arrays that it needs from the `context`."""
        for name in settings.keys() - {each.name for each in fields(self)}:
            raise InputError(f"{self.name} has no field {name}. Declare it, as in `{name}: float`.")
        return self.replace(**settings)

    def init(self, key: jax.Array, model: Rerun) -> Any:
        """The first state, a pytree that `penalty` carries from step to step."""
        return None

    def batch(self, batch: Batch) -> Batch:
        """The batch to train on. Change its inputs or targets with `batch._replace`."""
        return batch

    def loss(self, losses: jax.Array, outputs: jax.Array, batch: Batch) -> jax.Array:
        """One loss per example, from the task's own `losses` in one pass."""
        return losses

    def penalty(
        self, outputs: Sequence[jax.Array], batch: Batch, state: Any, model: Rerun
    ) -> tuple[jax.Array, Any]:
        """A number to add to the mean loss, times `mu`, and the next state.

        `outputs` has those of each pass. `model()` gives a `functools.partial` of one more.
        """
        return jnp.zeros(()), state

    def validation_loss(self, losses: jax.Array, outputs: jax.Array, batch: Batch) -> jax.Array:
        """One loss per validation row. Training stops when it and the metric stop improving."""
        return losses

    # The remaining hooks serve the built-in methods, and are not public.

    def is_below_level(self, losses: jax.Array, batch: Batch) -> jax.Array:
        return jnp.zeros(losses.shape, bool)

    def calibrating_factor(self, outputs: np.ndarray, rows: np.ndarray) -> float:
        """The factor that calibrates the trained model, from its outputs on these rows."""
        return 1.0


def _required(value: Any) -> Any:
    if value is None:
        raise InputError("This run has no held-out predictions. Set `needs_heldout = True`.")
    return value
