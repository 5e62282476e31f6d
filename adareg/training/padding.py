"""Adds rows that no batch draws, so that data of about one size shares its compiled code."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from adareg.batching import Batcher
from adareg.methods import Method
from adareg.programs import padded_size
from adareg.training.step import Examples
from adareg.training.trials import Trial

MAX_COPIED_BYTES = 2**27


def with_spare_rows(examples: Examples, trials: Sequence[Trial]) -> tuple[Examples, list[Trial]]:
    """Only for small arrays on the host. A batcher's shapes depend on more than its rows."""
    count, leaves = len(examples.targets), jax.tree.leaves(examples)
    are_arrays = not isinstance(examples.inputs, Batcher) and all(
        isinstance(leaf, np.ndarray) for leaf in leaves
    )
    if not are_arrays or sum(leaf.nbytes for leaf in leaves) > MAX_COPIED_BYTES:
        return examples, list(trials)
    rows = np.arange(padded_size(count)) % count

    def longer(array: Any) -> np.ndarray:
        return np.asarray(array)[rows]

    def padded(method: Method) -> Method:
        return method.replace(**{name: longer(getattr(method, name)) for name in method.row_fields})

    trials = [replace(trial, methods=tuple(map(padded, trial.methods))) for trial in trials]
    return jax.tree.map(longer, examples), trials
