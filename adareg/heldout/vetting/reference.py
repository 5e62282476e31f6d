"""Compares predictions with those of a quick model of our own, which is surely held out."""

from collections.abc import Callable

import numpy as np

from adareg.errors import InputError
from adareg.heldout.leave_one_out import ridge
from adareg.heldout.vetting.paired import SURE, Paired, agreement, evidence, spread

Features = Callable[[], np.ndarray | None]

MAX_ROWS = 2000
CHANCE_DEVIATIONS, CLAIMED_DEVIATIONS = 3, 6  # Of a correlation that is 0 in truth.
MIN_CLAIMED, MIN_LEARNT = 0.3, 0.3  # Correlations.
MAX_MEMORISED_ERRORS = 0.03  # A share of the labels.
EXACT, SHRUNK, MIN_SAME_SIGNS = 0.02, 0.5, 0.8  # Their errors over ours, and a share of the rows.
MIN_DISPUTES, MIN_DISPUTED_SHARE, MIN_SIDED = 8, 0.02, 0.8


def shuffled(name: str, pair: Paired, features: Features) -> str | None:
    """For predictions that claim skill and show none. Weak features give timid ones instead."""
    if pair.are_classes:
        claimed = np.linalg.norm(pair.predicted) / (np.linalg.norm(pair.observed) or np.inf)
    else:
        claimed = spread(pair.given) / (spread(pair.targets) or np.inf)
    deviation = len(pair.targets) ** -0.5
    is_timid = claimed < max(MIN_CLAIMED, CLAIMED_DEVIATIONS * deviation)
    if is_timid or (shown := pair.agreement().mean()) > CHANCE_DEVIATIONS * deviation:
        return None
    finding = "The predictions are confident, yet agree with the labels no more than by chance"
    advice = "Give them in the order of the data's rows, and not sorted, or fold after fold."
    if (inputs := features()) is not None:
        if _learnt(pair, inputs, pair.predicted) > MIN_LEARNT:  # So they belong to these rows.
            return None
        far_more = max(MIN_LEARNT, shown + CLAIMED_DEVIATIONS * deviation)
        if _learnt(pair, inputs, pair.observed) > far_more:
            raise InputError(
                f"{name} does not fit the data. {finding}, although the features do predict the "
                f"labels. So its rows seem to be in another order. {advice}"
            )
    return f"{finding}. Either their model has no skill, or they are in another order. {advice}"


def memorised(pair: Paired, features: Features) -> str | None:
    """For predictions that follow the labels even where the features speak against them."""
    follows = _follows_labels if pair.are_classes else _follows_values
    if not follows(pair, features):
        return None
    return (
        "The predictions match nearly every label, even those that the features speak against. "
        "If their model trained on these rows, they hide the wrong labels. Make them by "
        "cross-validation, or leave them out."
    )


def _follows_labels(pair: Paired, features: Features) -> bool:
    agrees = pair.given.argmax(axis=1) == pair.targets
    if agrees.mean() < 1 - MAX_MEMORISED_ERRORS or (inputs := features()) is None:
        return False
    rows = _sample(pair)
    present, labels = np.unique(pair.targets[rows], return_inverse=True)
    ours = _held_out(pair, inputs, rows, np.eye(len(present))[labels])
    is_sure = ours.max(axis=1) >= np.median(ours.max(axis=1))
    disputed = rows[is_sure & (ours.argmax(axis=1) != labels)]
    are_many = len(disputed) >= max(MIN_DISPUTES, MIN_DISPUTED_SHARE * is_sure.sum())
    return bool(are_many and agrees[disputed].mean() >= MIN_SIDED)


def _follows_values(pair: Paired, features: Features) -> bool:
    """A better model would make other errors than ours. These are ours, but shrunk."""
    rows, width = _sample(pair), spread(pair.targets)
    targets, theirs = pair.targets[rows], (pair.targets - pair.given)[rows]
    if spread(theirs) >= width / 2 or (inputs := features()) is None:
        return False
    tamed = ((targets - np.median(targets)) / width).clip(-2, 2)
    ours = width * (tamed - _held_out(pair, inputs, rows, tamed[:, None])[:, 0])
    ratio = spread(theirs) / (spread(ours) or np.inf)
    are_alike = np.mean(np.sign(theirs) == np.sign(ours)) > MIN_SAME_SIGNS
    return bool(spread(ours) > width / 10 and (ratio < EXACT or (ratio < SHRUNK and are_alike)))


def _learnt(pair: Paired, inputs: np.ndarray, columns: np.ndarray) -> float:
    """The correlation of these columns with what the features predict of them, if it is sure."""
    rows = _sample(pair)
    ours = _held_out(pair, inputs, rows, columns[rows] / columns.std())
    gains = agreement(ours - ours.mean(axis=0), columns[rows])
    return gains.mean() * (evidence(gains, pair.groups[rows]) > SURE)


def _sample(pair: Paired) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(pair.targets))[:MAX_ROWS]


def _held_out(pair: Paired, inputs: np.ndarray, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    own, every = inputs[rows].astype(np.float32), np.arange(len(rows))
    return ridge(own, wanted.astype(np.float32), pair.groups[rows], every, seed=0, kernel=True)
