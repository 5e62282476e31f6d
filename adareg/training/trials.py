"""What goes into training for each trial, and what comes out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from adareg.errors import InputError
from adareg.networks import Variables
from adareg.training.keys import training_key
from adareg.training.step import Methods

# A negligible fall is below both shares. Under heavy noise, all the gain is a sliver of the loss.
PLATEAU_OF_LOSS, PLATEAU_OF_GAIN = 5e-4, 1e-2

Report = Callable[
    [str, int, dict[str, float]], None
]  # Takes a trial's name, an epoch and its logs.


@dataclass(frozen=True)
class Schedule:
    epochs: int = 100
    batch_size: int = 128
    patience: int = 10
    metric: str | None = None  # Chooses the best epoch. By default, the validation loss does.
    strategy: str = "auto"
    stops_on_plateau: bool = False  # Then progress too small to matter does not renew patience.

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "patience"):
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, but is {getattr(self, name)}.")


@dataclass(frozen=True)
class Trial:
    """A fold, a seed or a grid point. Trials with one seed share first weights and batches."""

    seed: int
    rows: np.ndarray
    validation_rows: np.ndarray  # If empty, the trial trains for every epoch.
    methods: Methods = ()  # Trials that train together differ only in their methods' numbers.
    bracket: str | None = None  # Of the trials in one bracket, the hopeless ones stop early.
    watched: tuple[int, ...] = ()  # Each epoch's logs get the loss of each of these rows.
    report: Callable[[int, dict[str, float]], None] | None = None  # Told of each epoch.

    def __post_init__(self) -> None:
        object.__setattr__(self, "methods", jax.tree.map_with_path(_as_array, self.methods))

    def key(self) -> jax.Array:
        return training_key(self.seed)

    def check_ids(self, num_examples: int) -> None:
        """Here on the host, because in the step JAX would clamp them silently."""
        ids = np.concatenate([self.rows, self.validation_rows])
        if len(unknown := ids[(ids < 0) | (ids >= num_examples)]):
            raise InputError(f"There is no example {unknown[0]}: ids end at {num_examples - 1}.")

    def batches(self, epoch: int, steps: int, batch_size: int) -> np.ndarray:
        """Shuffled ids. The last batch is filled from the first, so that none needs padding."""
        order = np.random.default_rng([self.seed, epoch]).permutation(self.rows)
        return np.resize(order, (steps, batch_size)).astype(np.int32)


@dataclass
class Result:
    """A trial's record so far, and its variables at its best epoch."""

    variables: Variables
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0  # Counted from 1.
    stopped: bool = False
    diverged: bool = False
    cut: str | None = None  # "halving", "plateau" or "time", if that stopped it.

    def rank(self, epochs: int | None = None) -> tuple[float, float]:
        """Lower is better. A trial that diverged comes last, however well it did before.

        With `epochs`, it is the rank that the trial had after so many.
        """
        if self.diverged:
            return math.inf, math.inf
        if epochs is not None:
            return min(map(_rank, self.history[:epochs]))
        return _rank(self.history[self.best_epoch - 1])

    def cut_short(self, reason: str) -> None:
        if not self.stopped:
            self.stopped, self.cut = True, reason

    def is_on_plateau(self, patience: int) -> bool:
        """Whether the last `patience` epochs gave no better metric and hardly a lower loss."""
        if len(self.history) <= patience or "validation_loss" not in self.history[0]:
            return False
        if self.rank()[0] < self.rank(len(self.history) - patience)[0]:
            return False
        losses = [logs["validation_loss"] for logs in self.history]
        lowest = min(losses)
        negligible = min(PLATEAU_OF_LOSS * abs(lowest), PLATEAU_OF_GAIN * (losses[0] - lowest))
        return min(losses[:-patience]) - lowest < negligible

    def record(self, logs: dict[str, float], patience: int) -> bool:
        """Adds an epoch, and says whether it is the best yet."""
        if not all(map(math.isfinite, logs.values())):
            self.stopped = self.diverged = True
            return False
        validated = "validation_loss" in logs
        is_best = not (self.history and validated) or _rank(logs) < self.rank()
        self.history.append(logs)
        if is_best:
            self.best_epoch = len(self.history)
        if validated:
            # Accuracy can stand still while the model learns, so a falling loss also counts.
            lowest_loss = 1 + int(np.argmin([past["validation_loss"] for past in self.history]))
            self.stopped = len(self.history) - max(self.best_epoch, lowest_loss) >= patience
        return is_best


def _rank(logs: dict[str, float]) -> tuple[float, float]:
    return logs.get("validation_error", 0.0), logs.get("validation_loss", logs["loss"])


def _as_array(path: tuple[Any, ...], leaf: Any) -> Any:
    if isinstance(leaf, jax.Array):
        return leaf
    array = np.asarray(leaf)
    if array.dtype.kind in "OSU":
        raise InputError(
            f"The method's field {jax.tree_util.keystr(path[1:], simple=True)} holds no numbers. "
            "Declare it with `flax.struct.field(pytree_node=False)`."
        )
    return array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
