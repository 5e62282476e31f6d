"""From beliefs about the parts of a label, its names or its tags, to those about whole rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from adareg.noise.annotations import Annotations, Votes
from adareg.noise.annotators import judge_by_chances
from adareg.noise.compiling import as_array, call_compiled, padded, rounded_up
from adareg.noise.estimate import BY_ROW, NoiseEstimate
from adareg.noise.models import FEWEST_TEACHERS
from adareg.noise.share import score_bounds
from adareg.noise.teaching import MAX_TEACHERS
from adareg.noise.verified import MIN_OF_EACH, with_verified
from adareg.noise.votes import USUAL_CORRELATION

UNKNOWN, RIGHT, WRONG = -1, 0, 1
TINY = 1e-7


class Rows(NamedTuple):
    """What is known of each row's whole label."""

    labelled: np.ndarray
    verdicts: np.ndarray  # RIGHT or WRONG if it is verified and has a label, or else UNKNOWN.
    verified: np.ndarray
    picked: np.ndarray
    fitted: np.ndarray

    @property
    def teach(self) -> np.ndarray:
        """A list of errors alone, or of right labels alone, would bias the rates."""
        picked = self.picked & (self.verdicts != UNKNOWN)
        wrong_share = self.verdicts[picked].sum() / max(picked.sum(), 1)
        is_mixed = MIN_OF_EACH < wrong_share < 1 - MIN_OF_EACH
        return self.verified & (is_mixed | ~picked)


def trust_in_votes(rows: np.ndarray, count: int) -> np.ndarray:
    """For each row, one over Kish's design effect, as annotators share some of their mistakes."""
    others = np.maximum(np.bincount(rows, minlength=count) - 1, 0)
    return as_array(1 / (1 + USUAL_CORRELATION * others), float)


def of_rows(
    rows: Rows,
    log_right: np.ndarray,
    confidence: np.ndarray,
    votes: Votes | None,
    features: np.ndarray | None,
) -> Any:
    """A `NoiseEstimate` whose classes are right and wrong, from each label's log chance of right.

    In place of its label, each of the `votes` has the log chance that it is right.
    """
    score = as_array(np.where(rows.labelled, -np.expm1(np.minimum(log_right, 0)), 0), float)
    estimate = _settled(score, rows, features)
    judged = None
    if votes:
        right = np.exp(np.minimum(votes.labels, 0))
        np.maximum.at(confidence := confidence.copy(), votes.rows, right)
        cast = replace(votes, labels=np.zeros(len(right), np.int32))
        judged = jax.device_get(call_compiled(judge_by_chances, as_array(right, float), cast))
    confidence = np.where(rows.verified, 1, confidence)
    priority = np.where(rows.labelled & (votes is None), estimate.score, 1 - confidence)
    return estimate._replace(confidence=confidence, priority=priority, annotators=judged)


def moved(posterior: Any, given: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """A part's posterior once the chance that its row is wrong has gone from `old` to `new`."""
    scaled = given + (new / np.maximum(old, 1e-4))[:, None] * (posterior - given)
    return np.where(new[:, None] == 0, posterior, scaled.clip(0, 1))


def likelihood_of(prior: np.ndarray, posterior: np.ndarray) -> np.ndarray:
    """What the labels tell of each part, as a factor on the chances along the last axis."""
    ratios = posterior / np.maximum(prior, TINY) + TINY
    return as_array(ratios / ratios.max(-1, keepdims=True), float)


def _settled(score: np.ndarray, rows: Rows, features: np.ndarray | None) -> Any:
    """The verified rows teach which scores to believe, and settle the share."""
    count, is_known = len(score), rows.verdicts != UNKNOWN
    features = np.zeros((count, 0)) if features is None else features
    score, labels, verdicts, picked, fitted, features = padded(
        (score, 0),
        (np.where(rows.labelled, RIGHT, UNKNOWN).astype(np.int32), UNKNOWN),
        (rows.verdicts.astype(np.int32), UNKNOWN),
        *((each, False) for each in (rows.picked, rows.fitted)),
        (as_array(features, float), 0),
    )
    beliefs: Any = np.c_[1 - score, score]
    interval = call_compiled(score_bounds, score, labels == RIGHT)
    share: Any = np.float32(score[labels == RIGHT].mean())
    bounds = {"unjudged": np.zeros(2, bool), "share_interval": interval}
    estimate: Any = NoiseEstimate(beliefs, beliefs, beliefs, score, share, **bounds)
    if is_known.any():
        most = min(rounded_up(int(is_known.sum()), FEWEST_TEACHERS), MAX_TEACHERS)
        known = estimate, Annotations(labels, verdicts, picked), fitted, np.log(beliefs + 1e-9)
        estimate = call_compiled(with_verified, *known, features, most_teachers=most)
    by_row = {name: getattr(estimate, name) for name in BY_ROW}
    cut = jax.tree.map(lambda each: np.asarray(each)[:count], by_row)
    return jax.device_get(estimate._replace(unjudged=None, **cut))
