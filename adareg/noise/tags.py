"""How likely each sentence's tags are to be wrong, whether they mark entities or stand alone."""

from typing import NamedTuple

import jax
import numpy as np

from adareg.noise.annotations import Annotations, Votes
from adareg.noise.compiling import as_array
from adareg.noise.estimate import NoiseEstimate
from adareg.noise.models import estimate_from
from adareg.noise.parts import TINY, UNKNOWN, Rows, likelihood_of, moved, of_rows
from adareg.noise.spans import span_beliefs
from adareg.noise.tagged import Beliefs, Tagged, owners_and_positions


class TagAnnotations(NamedTuple):
    """`Annotations` for sentences."""

    lengths: np.ndarray
    labels: Tagged
    verified: Tagged
    picked: np.ndarray
    votes: Tagged | None = None
    num_annotators: int = 1


def tag_noise(
    heldout: np.ndarray,
    given: TagAnnotations,
    where: np.ndarray,
    are_entities: bool,
    features: np.ndarray | None = None,
) -> NoiseEstimate:
    """The prior, the posterior and the likelihood are the tokens', and all else the sentences'."""
    lengths, votes, size = given.lengths, given.votes or given.labels, heldout.shape[1]
    labels, truth = (each.by_token(lengths) for each in (given.labels, given.verified))
    (owners, _), count = owners_and_positions(lengths), len(lengths)
    labelled, verified = (np.isin(np.arange(count), each.rows) for each in given[1:3])
    is_wrong = np.bincount(owners, labels != truth, count) > 0
    rows = Rows(
        labelled, np.where(labelled & verified, is_wrong, UNKNOWN), verified, given.picked, where
    )
    if are_entities:
        teachers = given.verified.where(rows.teach[given.verified.rows], lengths)
        beliefs = span_beliefs(heldout, lengths, given.labels, votes, teachers, where)
    else:
        beliefs = _token_beliefs(heldout, given, where[owners])
    prior, posterior, of_labels, of_votes = beliefs

    taggings, _, tokens = votes.places(lengths)
    is_false = np.bincount(taggings, votes.tags != truth[tokens], len(votes.rows)) > 0
    of_votes = np.where(verified[votes.rows], np.where(is_false, -np.inf, 0), of_votes)
    judged = given.votes and Votes(votes.rows, votes.annotators, of_votes, given.num_annotators)
    log_right = np.bincount(given.labels.rows, of_labels, count)
    confidence = np.exp(np.bincount(owners, np.log(posterior.max(1)), count))
    estimate = of_rows(rows, log_right, confidence, judged, features)
    if verified.any():
        old, new = -np.expm1(log_right)[owners], np.asarray(estimate.score)[owners]
        posterior = moved(posterior, labels[:, None] == np.arange(size), old, new)
    prior, posterior = (
        np.where(
            truth[:, None] >= 0, truth[:, None] == np.arange(size), each / each.sum(1)[:, None]
        )
        for each in (prior + TINY, posterior + TINY**2)
    )
    prior, posterior = as_array(prior, float), as_array(posterior, float)
    likelihood = likelihood_of(prior, posterior)
    return estimate._replace(prior=prior, posterior=posterior, likelihood=likelihood)


def _token_beliefs(heldout: np.ndarray, given: TagAnnotations, where: np.ndarray) -> Beliefs:
    """Tags such as parts of speech go wrong one by one, as classes do."""
    lengths, labels, votes = given.lengths, given.labels.by_token(given.lengths), None
    if given.votes:
        taggings, _, tokens = given.votes.places(lengths)
        votes = Votes(
            tokens, given.votes.annotators[taggings], given.votes.tags, given.num_annotators
        )
    known = Annotations(labels, np.full_like(labels, -1), np.zeros(len(labels), bool), votes)
    noise = jax.device_get(estimate_from(heldout, known, where))

    def log_right(tagged: Tagged) -> np.ndarray:
        taggings, _, tokens = tagged.places(lengths)
        chances = noise.posterior[tokens, tagged.tags].astype(float)
        return np.bincount(taggings, np.log(chances + TINY**2), len(tagged.rows))

    of_votes = log_right(given.votes or given.labels)
    return Beliefs(noise.prior, noise.posterior, log_right(given.labels), of_votes)
