"""Which tokens of each sentence are wrongly tagged, and what kinds of mistake those are."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from adareg.noise import NoiseEstimate
from adareg.tasks.base import FLAG_ABOVE, Audit, Targets, skill_warnings
from adareg.tasks.metrics import cross_entropies
from adareg.tasks.tags.entities import Entities, entity_scores

TOKENS_FILE = "tokens.csv"
WEAK_RECALL = 0.45
TINY = 1e-12


def audit_tags(
    task: Any,
    logits: np.ndarray,
    noise: NoiseEstimate,
    labels: Any,
    targets: Targets,
    flagged: np.ndarray,
) -> Audit:
    sentences, owners, (tags, positions) = labels.sentences, targets.owners, targets.exact.T
    is_first, is_labelled, posterior = positions == 0, tags >= 0, np.asarray(noise.posterior, float)
    named = tags[:, None] == np.arange(task.num_outputs)
    scores = np.minimum(
        posterior.sum(1, where=~named) * is_labelled, np.asarray(noise.score)[owners]
    )
    best = task.likeliest(np.log(posterior + TINY), is_first)
    other = task.likeliest(_if_wrong(posterior, named, scores, noise.score, owners), is_first)
    other = np.where(is_labelled, other, best)
    given = np.full(len(tags), None, object)
    given[is_labelled] = labels.items_of(labels.values)[0]
    consensus, alternative = (task.scheme.decode(each, is_first) for each in (best, other))
    suggested = np.where(flagged[owners] | ~is_labelled, alternative, given)

    def cells(own: np.ndarray) -> np.ndarray:
        return np.array(
            [labels.join(each) if len(each) else None for each in sentences.split(own)], object
        )

    losses = cross_entropies(logits[is_labelled], tags[is_labelled])
    worst = np.zeros(len(flagged))
    np.maximum.at(worst, owners[is_labelled], losses)
    skill = 1 - losses.mean() / max(entr(named[is_labelled].mean(0)).sum(), 1e-9)
    columns = {"row": owners, "position": positions, "token": sentences.words, "label": given}
    columns |= {"suggested": suggested, "score": scores, "flagged": scores > FLAG_ABOVE}
    columns |= {"alternative": alternative, "original_label": given}
    mended = np.where(flagged[owners], other, tags)
    summary = {"tokens": int(is_labelled.sum()), "flagged_tokens": int(columns["flagged"].sum())}
    if task.scheme.has_entities:
        summary["entities"] = _mistakes(
            task.scheme.types, np.maximum(tags, 0), np.maximum(mended, 0)
        )  # type: ignore[assignment]
    return Audit(
        given=labels.values,
        suggested=cells(suggested),
        alternative=cells(alternative),
        consensus=cells(consensus),
        difficulty=worst[labels.rows],
        difficulty_name="Held-out loss of the hardest token",
        summary=summary,
        warnings=skill_warnings(skill, noise) or _recall_warnings(task, noise, tags, is_first),
        tables={TOKENS_FILE: pd.DataFrame(columns)},
    )


def _recall_warnings(
    task: Any, noise: Any, tags: np.ndarray, is_first: np.ndarray
) -> tuple[str, ...]:
    """Most tokens are plainly outside, so the loss says little of what the tagger knows."""
    if not task.scheme.has_entities or noise.annotators is not None or np.any(noise.sampled):
        return ()
    predicted = task.likeliest(np.log(np.asarray(noise.prior) + TINY), is_first)
    recall = entity_scores(predicted, np.maximum(tags, 0))["recall"]
    return (
        f"A tagger that never saw them finds only {recall:.0%} of the given entities, so its own "
        "mistakes pass for wrong tags, and the share is too high. Go down the ranking, and do not "
        "drop every flagged sentence. A larger --encoder or verified sentences would help.",
    ) * (recall < WEAK_RECALL)


def _if_wrong(
    posterior: np.ndarray, named: np.ndarray, scores: np.ndarray, of_rows: Any, owners: np.ndarray
) -> np.ndarray:
    """Log chances given that the sentence is wrong, in which its most doubtful tag cannot stay."""
    is_worst = np.zeros(len(scores), bool)
    is_worst[pd.Series(scores).groupby(owners).idxmax()] = True
    own = np.maximum(np.asarray(of_rows)[owners] - scores, 0) + TINY
    logs = np.log(np.where(named, own[:, None], posterior + TINY**2))
    return np.where(named & is_worst[:, None], -1e9, logs)


def _mistakes(types: list[str], given: np.ndarray, mended: np.ndarray) -> list[dict[str, Any]]:
    """For each type, how the suggestions for the flagged sentences differ from their tags."""

    def are_apart(own: Entities, others: np.ndarray) -> np.ndarray:
        covered = np.r_[0, np.cumsum(others > 0)]
        return covered[own.ends + 1] == covered[own.starts]

    old, new = Entities.of(given), Entities.of(mended)
    same_ends, spurious = old.are_among(new, by_type=False), are_apart(old, mended)
    kinds = {
        "given": old.types,
        "missed": new.types[are_apart(new, given)],
        "spurious": old.types[spurious],
        "wrong_type": old.types[same_ends & ~old.are_among(new)],
        "wrong_ends": old.types[~same_ends & ~spurious],
    }
    counts = {
        name: np.bincount(each, minlength=len(types)).tolist() for name, each in kinds.items()
    }
    return [{"type": kind} | {k: v[at] for k, v in counts.items()} for at, kind in enumerate(types)]
