"""The true entities behind given tags that miss some, mistype some and misplace their ends.

The true tags are a linear-chain CRF on the held-out logits. An annotator goes along the sentence,
and at each token stays outside, goes on with their entity, or begins one. The chances of these
moves depend on the true state and on whether they are within an entity, so a missed name of three
words is one mistake and not three. The posterior is a chain too, so it is exact.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import log_softmax, logsumexp
from jax.ops import segment_sum

from adareg.noise import chains
from adareg.noise.chains import INSIDE, START, Lanes, floored, roles_of_states, tags_of_states
from adareg.noise.compiling import as_array, call_compiled
from adareg.noise.minimise import posterior_mode
from adareg.noise.parts import trust_in_votes
from adareg.noise.tagged import Beliefs, Tagged

MAX_FITTED_SCORES, MIN_FITTED_TOKENS = 1_000_000, 20_000
# The prior chances to stay outside, go on and begin, by the true state's role. The first table is
# for an annotator who is outside, and the second for one who is within an entity.
USUAL_MOVES = np.array(
    [
        [[1, 0, 0.002], [1, 0, 0.004], [1, 0, 0.02], [1, 0, 0.02], [0.1, 0, 0.9], [0.8, 0, 0.2]],
        [
            *([0.6, 0.4, 0.005], [1, 0.02, 0.004], [0.6, 0.4, 0.01], [1, 0.03, 0.01]),
            *([0.1, 0.4, 0.5], [0.03, 1, 0.01]),
        ],
    ]
)
USUAL_RIGHT_TYPE = 0.92
# The priors' deviations, of log-odds and of the sharpness's logarithm.
DEVIATIONS = {
    **{"sharpness": 0.5, "bias": 3.0, "pairs": 3.0, "moves": 1.0, "missing": 0.3},
    **{"right_type": 1.0, "landing": 1.0, "confusions": 0.5, "annotators": 0.8},
}


class Fit(NamedTuple):
    sharpness: jax.Array  # Of whether a token is in an entity, and of its tag if so.
    bias: jax.Array
    pairs: jax.Array  # For a second token of an entity, and for an entity right after another.
    tables: jax.Array  # `(annotators, 2, tags, states)` log chances of a tag, as `USUAL_MOVES`.

    def scores(self, heldout: jax.Array) -> jax.Array:
        """`(tokens, states)`, from logits."""
        within = logsumexp(heldout[:, 1:], 1, keepdims=True)
        odds, which = within - heldout[:, :1], heldout[:, 1:] - within
        scores = (
            self.sharpness[0] * odds.clip(-20, 20) + self.sharpness[1] * which + self.bias[None]
        )
        return floored(jnp.pad(scores, ((0, 0), (START, 0))))

    @property
    def between(self) -> jax.Array:
        roles = roles_of_states(len(self.bias) + 1)
        old, new = roles[:, None], roles[None]
        is_second, is_next = (old == START) & (new == INSIDE), (old >= START) & (new == START)
        return self.pairs[0] * is_second + self.pairs[1] * is_next


class Paths(NamedTuple):
    """Tags for whole sentences, end to end. Each array has an entry for each of their tokens."""

    tokens: np.ndarray
    tags: np.ndarray
    states: np.ndarray
    before: np.ndarray  # The state before, which at a sentence's start is outside.
    annotators: np.ndarray
    paths: np.ndarray

    @classmethod
    def of(cls, tagged: Tagged, lengths: np.ndarray) -> Self:
        paths, positions, tokens = tagged.places(lengths)
        states = chains.states_of(tagged.tags, positions == 0)
        before = np.where(positions == 0, chains.FAR, np.roll(states, 1))
        arrays = tokens, tagged.tags, states, before, tagged.annotators[paths], paths
        return cls(*(as_array(each, int) for each in arrays))

    def evidence(self, fit: Fit, count: int) -> jax.Array:
        """The log chance of these tags under each token's true state."""
        own = fit.tables[self.annotators, 1 * (self.before >= START), self.tags]
        return segment_sum(own, self.tokens, count)

    def log_weights(self, fit: Fit, scores: jax.Array, count: int) -> jax.Array:
        terms = scores[self.tokens, self.states] + fit.between[self.before, self.states]
        return segment_sum(terms, self.paths, count)


def span_beliefs(
    heldout: np.ndarray,
    lengths: np.ndarray,
    labels: Tagged,
    votes: Tagged,
    teachers: Tagged,
    where: np.ndarray,
) -> Beliefs:
    """For `(tokens, tags)` logits, with the tags numbered as in `chains`.

    The `votes` are the evidence, and the `labels` are judged. The sentences in `where` are fitted,
    and the `teachers` have true tags for some.
    """
    heldout, count = as_array(heldout, float), len(lengths)
    voted = np.random.default_rng(0).permutation(np.unique(votes.rows))
    some = voted[np.argsort(~where[voted], kind="stable")]
    most = max(MAX_FITTED_SCORES // heldout.shape[1], MIN_FITTED_TOKENS)
    some = np.sort(some[np.cumsum(lengths[some]) - lengths[some] < most])
    # Masks keep the shapes, and so the program, the same whichever rows are fitted or taught.
    tokens, own = np.repeat(np.isin(np.arange(count), some), lengths), lengths[some]
    truth = Tagged(np.arange(len(some)), 0 * some, teachers.by_token(lengths)[tokens].clip(0))
    fit = call_compiled(
        _fit,
        heldout[tokens],
        Lanes.of(own),
        *(Paths.of(each, own) for each in (votes.among(some, lengths), truth)),
        where[some],
        np.isin(some, teachers.rows),
        annotators=int(votes.annotators.max()) + 1,
    )
    trust = np.repeat(trust_in_votes(votes.rows, count), lengths)
    paths = [(Paths.of(each, lengths), as_array(each.rows, int)) for each in (votes, labels)]
    arrays = fit, heldout, trust, Lanes.of(lengths), *paths
    return Beliefs(*jax.device_get(call_compiled(_infer, *arrays, count=count)))


def _fit(
    heldout: jax.Array,
    lanes: Lanes,
    votes: Paths,
    truth: Paths,
    is_fitted: jax.Array,
    is_taught: jax.Array,
    *,
    annotators: int,
) -> Fit:
    size, count, counted = (
        heldout.shape[1],
        len(is_fitted),
        1.0 * is_fitted[truth.paths[votes.tokens]],
    )
    types, given = size // 2, jnp.bincount(votes.tags, counted, length=size)[1:]
    total = given[::2].sum() + 1.0
    own = segment_sum(counted * (votes.tags % 2), votes.annotators, annotators)
    counts = {
        "sharpness": jnp.full(2, 2 * total),
        "bias": 0.5 * given,
        "pairs": jnp.array([0.2, 0.03]) * total,
        "moves": jnp.full(USUAL_MOVES.shape, 0.03 * total),
        "missing": 0.1 * given[::2],
        "right_type": 0.05 * total,
        "landing": 0.05 * given[::2],
        "confusions": jnp.full((types, types), 0.05 * total / types**2),
        "annotators": jnp.tile(0.1 * own[:, None], (1, 5)),
    }

    def at(moves: dict[str, jax.Array]) -> Fit:
        moves = moves | {"annotators": moves["annotators"] * (annotators > 1)}
        tables = log_chances(moves, jnp.log(given[::2] + 1.0))
        return Fit(jnp.exp(moves["sharpness"]), moves["bias"], moves["pairs"], tables)

    def log_likelihood(fit: Fit) -> jax.Array:
        scores = fit.scores(heldout)
        joint = floored(scores + votes.evidence(fit, len(heldout)))
        explained = lanes.log_partitions(joint, fit.between, count)
        explained = jnp.where(is_taught, truth.log_weights(fit, joint, count), explained)
        return jnp.sum(
            explained - lanes.log_partitions(scores, fit.between, count), where=is_fitted
        )

    return posterior_mode(log_likelihood, at, counts, DEVIATIONS, total)


@jax.numpy_rank_promotion("allow")
def log_chances(moves: dict[str, jax.Array], sizes: jax.Array) -> jax.Array:
    """An annotator has their own leanings to miss, invent, cut short, run on and mistype."""
    types = len(sizes)
    roles, true_types = roles_of_states(2 * types + 1), (tags_of_states(2 * types + 1) - 1) // 2
    miss, invent, cut, run_on, right = (each[:, None, None] for each in moves["annotators"].T)
    usual = np.log(np.maximum(USUAL_MOVES, 1e-20)) + moves["moves"]
    stay, go_on, begin = jnp.moveaxis(usual[:, roles], -1, 0)[:, None]
    stay += (roles == START) * (miss + moves["missing"][true_types]) + (roles == INSIDE) * cut
    outside = roles < START
    chosen = log_softmax(jnp.stack([stay, go_on + outside * run_on, begin + outside * invent]), 0)

    is_true = np.arange(types)[:, None] == true_types
    landing = (sizes + moves["landing"])[:, None] + ~outside * moves["confusions"][:, true_types]
    landing = log_softmax(jnp.where(is_true & (types > 1), -1e9, landing), 0)
    odds = np.log(USUAL_RIGHT_TYPE / (1 - USUAL_RIGHT_TYPE)) + moves["right_type"] + right
    typed = log_softmax(jnp.where(is_true, odds, landing[None]), 1)
    begun = chosen[2][:, :, None] + typed[:, None]
    within = jnp.stack([begun, jnp.broadcast_to(chosen[1][:, :, None], begun.shape)], 3)
    return jnp.concatenate([chosen[0][:, :, None], jax.lax.collapse(within, 2, 4)], 2)


def _infer(
    fit: Fit,
    heldout: jax.Array,
    trust: jax.Array,
    lanes: Lanes,
    votes: Any,
    labels: Any,
    count: int,
) -> tuple[jax.Array, ...]:
    def marginals(scores: jax.Array) -> tuple[jax.Array, jax.Array]:
        partitions, pull = jax.vjp(
            lambda own: lanes.log_partitions(own, fit.between, count), scores
        )
        (states,) = pull(jnp.ones_like(partitions))
        return jnp.c_[states[:, :START].sum(1), states[:, START:]].clip(0, 1), partitions

    scores = fit.scores(heldout)
    joint = floored(scores + trust[:, None] * votes[0].evidence(fit, len(heldout)))
    (prior, _), (posterior, partitions) = marginals(scores), marginals(joint)
    of_labels, of_votes = (
        paths.log_weights(fit, joint, len(rows)) - partitions[rows]
        for paths, rows in (labels, votes)
    )
    return prior, posterior, of_labels, of_votes
