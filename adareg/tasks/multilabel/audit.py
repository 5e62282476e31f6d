"""Which label of each row is missing or spurious, and how often that is so for each label."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from adareg.noise import NoiseEstimate
from adareg.tasks.base import FLAG_ABOVE, Audit, Targets, skill_warnings
from adareg.tasks.classes import Classes
from adareg.tasks.multilabel.labels import LabelSets
from adareg.tasks.multilabel.metrics import binary_cross_entropies

LABEL_SCORES = "label_scores.csv"
MIN_LISTED = 0.02  # Most labels are plainly absent from most rows.


def audit_sets(
    classes: Classes,
    logits: np.ndarray,
    noise: NoiseEstimate,
    labels: np.ndarray,
    targets: Targets,
    flagged: np.ndarray,
) -> Audit:
    rows, given, posterior = targets.rows, targets.exact > 0, np.asarray(noise.posterior, float)
    is_labelled = targets.exact[:, :1] >= 0
    doubts = np.abs(posterior - given) * is_labelled
    # The changes that are likelier than not, if the row needs any.
    changes = doubts > FLAG_ABOVE * np.maximum(noise.score, doubts.max(1))[:, None]
    changes[np.arange(len(doubts)), doubts.argmax(1)] = True
    consensus, alternative = (written(classes, each) for each in (posterior > 0.5, given ^ changes))
    alternative = np.where(is_labelled[:, 0], alternative, consensus)
    losses = binary_cross_entropies(logits[rows], given[rows]).sum(1)
    shares = given[rows].mean(0)
    skill = 1 - losses.mean() / max(np.sum(entr(shares) + entr(1 - shares)), 1e-9)
    return Audit(
        given=labels,
        suggested=np.where(flagged | ~is_labelled[:, 0], alternative, labels),
        alternative=alternative,
        consensus=consensus,
        difficulty=losses,
        summary={"labels": _per_label(classes, given, doubts)},
        warnings=skill_warnings(skill, noise._replace(share=doubts[rows].mean())),
        tables={LABEL_SCORES: _scores(classes, given, doubts, changes & is_labelled)},
    )


def written(classes: Classes, chosen: np.ndarray) -> np.ndarray:
    """Each row of indicators as a cell."""
    names = np.array(classes.labels, object)
    return np.array([LabelSets.join(names[row]) for row in chosen], object)


def _per_label(classes: Classes, given: np.ndarray, doubts: np.ndarray) -> list[dict[str, Any]]:
    counts, spurious, missing = (each.sum(0) for each in (given, doubts * given, doubts * ~given))
    return [
        {
            "label": label,
            "given": int(count),
            "missing": float(absent),
            "missing_rate": float(absent / max(count - added + absent, 1e-9)),
            "spurious": float(added),
            "spurious_rate": float(added / max(count, 1)),
        }
        for label, count, added, absent in zip(
            classes.labels, counts, spurious, missing, strict=True
        )
    ]


def _scores(
    classes: Classes, given: np.ndarray, doubts: np.ndarray, changes: np.ndarray
) -> pd.DataFrame:
    rows, columns = cells = np.nonzero(given | changes | (doubts >= MIN_LISTED))
    return pd.DataFrame(
        {
            "row": rows,
            "class": np.array(classes.labels, object)[columns],
            "fault": np.where(given[cells], "spurious", "missing"),
            "score": doubts[cells],
            "flagged": doubts[cells] > FLAG_ABOVE,
            "likeliest": changes[cells],
        }
    )
