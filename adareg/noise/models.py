"""The table of noise models, and the function that runs one on all that is known of the labels."""

from typing import Any

import jax
import numpy as np
from jax.typing import ArrayLike

from adareg.errors import InputError
from adareg.losses import is_concrete
from adareg.meshes import replicated, varies_by_device
from adareg.noise import arguments
from adareg.noise.annotations import Annotations, Votes, has_label, no_label
from adareg.noise.annotators import judge_annotators
from adareg.noise.classes import class_noise
from adareg.noise.compiling import (
    as_array,
    call_compiled,
    first_rows,
    padded,
    rounded_up,
)
from adareg.noise.consensus import with_votes
from adareg.noise.estimate import BY_ROW, Annotators, NoiseEstimate, NoiseModel
from adareg.noise.outliers import outlier_noise
from adareg.noise.teaching import MAX_TEACHERS
from adareg.noise.verified import with_verified

NOISE_MODELS: dict[str, NoiseModel] = {"transitions": class_noise, "outliers": outlier_noise}
FEWEST_ANNOTATORS, FEWEST_TEACHERS = 16, 128  # Up to so many share one program.


def estimate_noise(
    heldout: ArrayLike,
    labels: ArrayLike,
    *,
    model: str | NoiseModel | None = None,
    where: ArrayLike | None = None,
    verified: ArrayLike | None = None,
    picked: ArrayLike | None = None,
    features: ArrayLike | None = None,
) -> NoiseEstimate:
    """Each row's true target, and the chance that its label is wrong, from held-out predictions.

    For classes, `"transitions"` averages fits of `P(label) = softmax(a * heldout + b) @ T`, where
    `T[k, j]` is the chance that true class k is labelled j. For quantities, `"outliers"` fits the
    errors as a mixture of a narrow Student's t and a broad Cauchy, on a logarithmic scale if the
    values have a floor at zero and a long tail. Bayes' rule then gives each posterior.
    With several annotators, each gets a model of their own. Verified rows then teach how mistakes
    depend on the example. docs/annotations.md explains both.

    Args:
        heldout: From models that never saw these rows, such as `HeldOut.predictions`: `(N, C)`
            logits, or `(N,)` or `(N, 1)` values. For probabilities, pass their logarithm.
        labels: `(N,)` integers from 0 with -1 for no label, or floats with NaN for none.
            For several annotators, `(N, annotators)`. Of classes that tie, the first counts as
            the most voted. A class out of range is an error, or no label under `jit`.
        model: `"transitions"` or `"outliers"`. By default, the type of the labels decides.
        where: `(N,)`, true for the rows to fit. The others are scored, but affect only `share`.
        verified: `(N,)` labels that are known to be true, with -1 or NaN for the other rows.
        picked: `(N,)`, true for verified rows that were not drawn at random. The others count as
            random unless their scores or labels belie that.
        features: `(N, width)` numbers that are close for similar examples, such as an embedding.
            With them, a verified row also tells of its neighbours.

    Returns:
        A `NoiseEstimate`, in JAX's default float type.

    Example:
        >>> true = np.arange(600) % 3
        >>> logits = np.random.default_rng(0).normal(5 * np.eye(3)[true])
        >>> labels = np.where(np.arange(600) < 60, (true + 1) % 3, true)  # A tenth are wrong.
        >>> noise = estimate_noise(logits, labels)
        >>> print(f"{noise.share:.2f}", noise.score[59:61] > 0.5, noise.targets()[:3].argmax(1))
        0.10 [ True False] [0 1 2]

    References:
        Patrini, Rozza, Menon, Nock and Qu, Making Deep Neural Networks Robust to Label Noise: A
        Loss Correction Approach, CVPR 2017: the likelihood through T, or forward correction.
        Goldberger and Ben-Reuven, Training Deep Neural-Networks Using a Noise Adaptation Layer,
        ICLR 2017: learning T by that likelihood.
        Northcutt, Jiang and Chuang, Confident Learning: Estimating Uncertainty in Dataset Labels,
        JAIR 70, 2021: judging labels by held-out predictions.
        Box and Tiao, A Bayesian Approach to Some Outlier Problems, Biometrika 55, 1968.
        Dawid and Skene, Maximum Likelihood Estimation of Observer Error-Rates Using the EM
        Algorithm, Applied Statistics 28, 1979.
        Angelopoulos, Bates, Fannjiang, Jordan and Zrnic, Prediction-Powered Inference, Science
        382, 2023.
    """
    given = replicated((heldout, labels, where, verified, picked, features))
    if varies_by_device(given):
        raise InputError(
            "`estimate_noise` fits one model to all rows, so it cannot run on the shards of a "
            "`shard_map`. Call it outside, and pass its targets in."
        )
    heldout, labels, where, verified, picked, features = given
    heldout, labels = as_array(heldout, float), arguments.checked_labels(labels)
    where = arguments.per_row(where, "where", bool, np.ones(len(labels)))
    if verified is None and not (picked is None and features is None):
        raise InputError("`picked` and `features` serve only verified rows. Give `verified` too.")
    if model is None:
        model = "outliers" if labels.dtype.kind == "f" else "transitions"
    model = next((name for name, each in NOISE_MODELS.items() if each is model), model)
    if not isinstance(model, str):
        if labels.ndim == 2 or verified is not None:
            raise InputError("A model of your own takes one label a row, and no verified rows.")
        return model(*jax.device_put((heldout, labels, where)))
    if model not in NOISE_MODELS:
        raise InputError(f"There is no noise model {model!r}. Choose {' or '.join(NOISE_MODELS)}.")

    heldout = arguments.checked_heldout(heldout, labels, are_classes=model == "transitions")
    given = arguments.gathered(labels, verified, picked, *heldout.shape[1:] or [None])
    estimate = estimate_from(heldout, given, where, features)
    if given.votes is None or estimate.annotators is None:
        return estimate
    scores = _as_matrix(estimate.annotators.vote_score, given.votes, labels.shape)
    return estimate._replace(annotators=estimate.annotators._replace(vote_score=scores))


def estimate_from(
    heldout: Any, given: Annotations, where: Any, features: Any = None
) -> NoiseEstimate:
    """For `(N, C)` logits or `(N,)` values, and labels that have been checked."""
    count, given = len(where), arguments.in_default_types(given, *heldout.shape[1:] or [None])
    features = arguments.per_row(features, "features", float, np.zeros((count, 0)))
    votes, none = given.votes, no_label(given.labels)
    heldout, where, features, labels, verified, picked = padded(
        *((each, 0) for each in (as_array(heldout, float), where, features)),
        *((each, none) for each in (given.labels, given.verified)),
        (given.picked, False),
    )
    given = Annotations(labels, verified, picked, votes and _padded_votes(votes))

    model = NOISE_MODELS["transitions" if heldout.ndim == 2 else "outliers"]
    estimate = call_compiled(model, heldout, labels, where)
    if votes:
        estimate = call_compiled(with_votes, estimate, given, where, heldout)
    if teachers := int(has_label(verified).sum()) if is_concrete(verified) else count:
        most = min(rounded_up(teachers, FEWEST_TEACHERS), MAX_TEACHERS)
        known = estimate, given, where, heldout, features
        estimate = call_compiled(with_verified, *known, most_teachers=most)
    if votes:
        judged = call_compiled(judge_annotators, estimate, given.votes)
        estimate = estimate._replace(annotators=_without_padding(judged, votes))
    by_row = {name: getattr(estimate, name) for name in BY_ROW}
    return estimate._replace(**jax.tree.map(lambda each: first_rows(each, count), by_row))


def _padded_votes(votes: Votes) -> Votes:
    none, size = no_label(votes.labels), rounded_up(votes.num_annotators, FEWEST_ANNOTATORS)
    rows, annotators, labels = padded((votes.rows, 0), (votes.annotators, 0), (votes.labels, none))
    return Votes(rows, annotators, labels, size)


def _without_padding(judged: Annotators, votes: Votes) -> Annotators:
    kept = jax.tree.map(lambda each: first_rows(each, votes.num_annotators), judged)
    return kept._replace(vote_score=first_rows(judged.vote_score, len(votes.rows)))


def _as_matrix(values: jax.Array, votes: Votes, shape: tuple[int, ...]) -> jax.Array:
    return jax.numpy.zeros(shape, values.dtype).at[votes.rows, votes.annotators].set(values)
