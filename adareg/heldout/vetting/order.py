"""Finds an order of the columns or of the rows in which predictions fit their labels far better."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax

from adareg.errors import counted, listed
from adareg.heldout.vetting.paired import MIN_ROWS, SURE, Paired, evidence

# Of the agreement in the better order. Labels that flip between pairs leave the given order more.
MAX_LEFT_BY_CLASSES, MAX_LEFT_BY_ROWS = 0.5, 0.25
MIN_CLASS_ROWS = 5
# In probability. Cross-validation makes a model without skill vote slightly against each label.
MIN_GAIN = 0.02
SMALL_SHIFTS = (1, -1, 2, -2, 3, -3)
MOST_LISTED = 30


def of_classes(pair: Paired, classes: Sequence[str]) -> str | None:
    """Columns are standardised, so a model that merely favours some classes moves none."""
    chances, labels, count = softmax(pair.given, axis=1), pair.targets, len(classes)
    scores, rows = _standardised(chances), np.arange(len(labels))
    members = sparse.csr_array(
        (np.ones(len(rows), scores.dtype), (labels, rows)), (count, len(rows))
    )
    _, best = linear_sum_assignment(members @ scores, maximize=True)
    links = sparse.csr_array((np.ones(count), (np.arange(count), best)))
    _, cycles = connected_components(links, directed=False)

    columns, centres = np.arange(count), chances.mean(axis=0)
    for cycle in np.flatnonzero(np.bincount(cycles) > 1):
        moved, own = cycles == cycle, np.flatnonzero(cycles[labels] == cycle)
        if len(own) < max(MIN_ROWS, MIN_CLASS_ROWS * moved.sum()):
            continue
        old, new = labels[own], best[labels[own]]
        before, after = scores[own, old], scores[own, new]
        gains = chances[own, new] - centres[new] - chances[own, old] + centres[old]
        if (
            before.sum() < MAX_LEFT_BY_CLASSES * after.sum()
            and np.mean(gains / np.bincount(old)[old]) * len(own) > MIN_GAIN * moved.sum()
            and evidence(after - before, pair.groups[own]) > SURE + moved.sum() * np.log(count)
        ):
            columns[moved] = best[moved]
    if (columns == np.arange(count)).all():
        return None
    negated = _standardised(softmax(-pair.given, axis=1))
    if count > 2 and negated[rows, labels].sum() > scores[rows, columns[labels]].sum():
        return "The lowest value of a row marks its label, as with losses. Negate the values."
    found = listed([classes[index] for index in np.argsort(columns)], MOST_LISTED)
    mend = f" as [:, {columns.tolist()}]" * (count <= MOST_LISTED)
    return (
        f"Its columns seem to hold the classes in the order {found}. They must be in the order "
        f"{listed(classes, MOST_LISTED)}, so reorder them{mend}. If they are in that order, "
        "the data has the labels of these classes exchanged."
    )


def of_rows(pair: Paired) -> str | None:
    """Tries every rotation of the rows, and their reversal."""
    count = len(pair.targets)
    spectra = fft.rfft(pair.predicted, axis=0) * fft.rfft(pair.observed, axis=0).conj()
    shift = (int(fft.irfft(spectra.sum(axis=1), count).argmax()) + count // 2) % count - count // 2
    orders = {
        _how_far(shift): np.roll(np.arange(count), -shift),
        "in reverse": np.arange(count)[::-1],
    }
    before = pair.agreement()
    for how, order in orders.items():
        if _is_far_better(pair.agreement(order), before, pair.groups):
            return f"Its rows come {how}. Give the predictions in the order of the data's rows."
    return None


def of_last_rows(pair: Paired, rows: np.ndarray) -> str | None:
    """After a line that was lost or added. It may as well be the labels that have slipped."""
    before = pair.agreement()
    for shift in SMALL_SHIFTS:
        after = pair.agreement(np.roll(np.arange(len(rows)), -shift))
        start = int(np.cumsum((after - before)[::-1])[::-1].argmax())
        if _is_far_better(after[start:], before[start:], pair.groups[start:]):
            return (
                f"From about row {rows[start]:,} on, the predictions come {_how_far(shift)} for "
                "the labels. Look there for a line that one of the two has lost."
            )
    return None


def _is_far_better(after: np.ndarray, before: np.ndarray, groups: np.ndarray) -> bool:
    if len(after) < MIN_ROWS or max(before.sum(), 0) >= MAX_LEFT_BY_ROWS * after.sum():
        return False
    # Two slow series match at some shift by chance, so rows count less if neighbours are alike.
    centred = after - after.mean()
    likeness = max(centred[1:] @ centred[:-1], 0) / (centred @ centred or 1)
    independent = (1 - likeness) / (1 + likeness)
    # With a rare class, some shift has a small but steady agreement, so it must be large too.
    least = min(evidence(after, groups), len(after) * after.mean() ** 2 / 2)
    return independent * least > SURE + 2 * np.log(len(after))


def _how_far(shift: int) -> str:
    return f"{counted(abs(shift), 'row')} too {'late' if shift > 0 else 'early'}"


def _standardised(columns: np.ndarray) -> np.ndarray:
    return (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-6)
