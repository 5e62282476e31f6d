"""Finds predicted quantities that are in other units than their targets."""

import numpy as np

from adareg.heldout.vetting.paired import SURE, Paired, evidence, spread

MAX_WIDTH = 3  # Of the predictions' bulk, over that of nearly all targets.
MIN_CORRELATION = 0.5
MAX_ERROR_RATIO = 2  # Over the error that is left after the best change of units.


def wrong_units(pair: Paired) -> str | None:
    """Any honest model predicts near the targets' median or their mean, whatever its skill."""
    given, targets, agreement = pair.given, pair.targets, pair.agreement()
    usual = np.r_[np.quantile(targets, [0.25, 0.75]), targets.mean()]
    low, high = np.quantile(given, [0.1, 0.9])
    least = max(usual.min() - np.ptp(usual) / 2, targets.min() - np.ptp(usual) / 100)
    most = min(usual.max() + np.ptp(usual) / 2, targets.max() + np.ptp(usual) / 100)
    if high < least or low > most or high - low > MAX_WIDTH * spread(targets, 0.98) > 0:
        return _on_another_scale(pair)
    is_opposed = agreement.mean() < -MIN_CORRELATION and evidence(-agreement, pair.groups) > SURE
    if is_opposed and high - low > spread(targets) / 2:
        return "Its values fall where the targets rise. Check their sign."
    return None


def doubtful_units(pair: Paired) -> str | None:
    """A model that is shrunk towards the mean looks the same."""
    given, targets, agreement = pair.given, pair.targets, pair.agreement()
    if agreement.mean() < MIN_CORRELATION or evidence(agreement, pair.groups) < SURE:
        return None
    factor = spread(targets, 0.5) / (spread(given, 0.5) or np.inf)
    converted = np.median(targets) + factor * (given - np.median(given))
    before, after = (np.median(np.abs(each - targets)) for each in (given, converted))
    is_large = before > spread(targets, 0.5) / 4 > 0
    return _on_another_scale(pair) if is_large and before > MAX_ERROR_RATIO * after else None


def _on_another_scale(pair: Paired) -> str:
    ours, theirs = (
        "{:.4g} to {:.4g}".format(*np.quantile(each, [0.1, 0.9]))
        for each in (pair.given, pair.targets)
    )
    return (
        f"Its values are on another scale: most lie from {ours}, and most targets from {theirs}. "
        "Give them in the targets' units, with any logarithm or standardising undone."
    )
