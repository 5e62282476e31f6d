"""What the held-out logits and the noise estimate say about each row and each class."""

from typing import Any

import numpy as np
from scipy.special import entr

from adareg.errors import listed
from adareg.noise import NoiseEstimate
from adareg.noise.classes import MIN_CLASS_SIZE
from adareg.tasks.base import Audit, Targets, only, skill_warnings
from adareg.tasks.classes import Classes
from adareg.tasks.metrics import cross_entropies


def audit_classes(
    classes: Classes,
    logits: np.ndarray,
    noise: NoiseEstimate,
    targets: Targets,
    flagged: np.ndarray,
) -> Audit:
    rows, posterior = targets.rows, np.asarray(noise.posterior)
    labels, scores = targets.exact[rows], np.asarray(noise.score)[rows]
    others = np.where(targets.exact[:, None] == np.arange(logits.shape[1]), -1, posterior).argmax(1)
    choices = logits.argmax(axis=1) if targets.annotations is None else others.copy()
    choices[rows] = np.where(flagged[rows], others[rows], labels)
    losses = cross_entropies(logits[rows], labels)
    skill = 1 - losses.mean() / max(entr(np.bincount(labels) / len(labels)).sum(), 1e-9)
    return Audit(
        given=only(classes.values[targets.encoded], rows),
        suggested=classes.values[choices],
        alternative=classes.values[others],
        consensus=classes.values[posterior.argmax(axis=1)],
        difficulty=losses,
        summary={"classes": _per_class(classes, labels, logits[rows], scores, choices[rows])},
        warnings=(
            *_unjudged_warnings(classes, targets, noise.unjudged),
            *skill_warnings(skill, noise),
        ),
    )


def _per_class(
    classes: Classes,
    labels: np.ndarray,
    outputs: np.ndarray,
    scores: np.ndarray,
    choices: np.ndarray,
) -> list[dict[str, Any]]:
    results = []
    for index, label in enumerate(classes.labels):
        own = labels == index
        count = max(own.sum(), 1)  # Only outvoted annotators may have named it.
        instead = choices[own & (choices != index)]
        results.append(
            {
                "label": label,
                "rows": int(own.sum()),
                "flagged": len(instead),
                "wrong_share": float(scores[own].sum() / count),
                "agreement": float(np.sum(outputs[own].argmax(axis=1) == index) / count),
                "suggested": classes.labels[np.bincount(instead).argmax()]
                if len(instead)
                else None,
            }
        )
    return results


def _unjudged_warnings(classes: Classes, targets: Targets, unjudged: Any) -> list[str]:
    """Smaller classes have had their own warning."""
    counts = np.bincount(targets.exact[targets.training_rows], minlength=len(unjudged))
    indices = np.flatnonzero(unjudged & (counts >= MIN_CLASS_SIZE))
    if not len(indices):
        return []
    names = listed([classes.labels[index] for index in indices])
    return [
        f"The model cannot recognise the rare classes {names}. "
        "It cannot tell their right labels from wrong ones, so it flags none: check a few by eye."
    ]
