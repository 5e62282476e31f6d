"""Held-out logits for each label of a multi-label task, from models other than the network."""

from typing import Any

import numpy as np
from scipy.special import logit

from adareg.heldout.classical import classical_outputs
from adareg.heldout.leave_one_out import ridge
from adareg.heldout.sparse import sparse_ridge

BEND = 0.3  # Of a label's share. Ridge regression's chances go below zero, and are bent up so.


def outputs_by_label(
    model: Any,
    inputs: Any,
    targets: np.ndarray,
    folds: np.ndarray,
    groups: np.ndarray,
    learn_from: np.ndarray,
    seed: int,
    weights: np.ndarray | None,
) -> np.ndarray:
    """For `(rows, labels)` targets of 0 and 1. The arguments are those of `classical_outputs`."""
    shares = (targets[learn_from].sum(0) + 0.5) / (len(learn_from) + 1)

    def of_label(labels: np.ndarray, share: float) -> np.ndarray:
        if (
            min(len(np.unique(folds[learn_from][labels[learn_from] == each])) for each in (0, 1))
            < 2
        ):
            return np.full(len(labels), logit(share))  # Some fold would see only one answer.
        both = classical_outputs(model, inputs, labels, 2, folds, groups, learn_from, seed, weights)
        return both[:, 1] - both[:, 0]

    if model == "sparse":
        chances = sparse_ridge(inputs, targets, folds, learn_from, weights)
    elif model in ("ridge", "linear"):
        chances = ridge(inputs, targets, groups, learn_from, seed, model == "ridge", weights)
    else:
        return np.column_stack([*map(of_label, targets.T.astype(int), shares)]).astype(np.float32)
    true, false = (
        np.log(bend * np.logaddexp(0, np.maximum(each / bend, -4)))
        for each, bend in ((chances, BEND * shares), (1 - chances, 0.1 * (1 - shares)))
    )
    return (true - false).astype(np.float32)
