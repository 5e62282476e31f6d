"""The sums over sets and over tags, against brute force."""

from itertools import pairwise, product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax

from adareg.noise import Votes, chains, spans
from adareg.noise.set_model import SetModel

RNG = np.random.default_rng(0)


def test_the_chance_of_given_labels_is_the_sum_over_every_true_set():
    size, swaps = 6, 0.2
    logits, sizes, odds = RNG.normal(size=size), RNG.normal(size=5), RNG.normal(-1, 1, (2, size))
    (missing, spurious), landing = expit(odds), softmax(RNG.normal(size=size))
    sets = np.array([*product((0, 1), repeat=size)])
    numbers = {tuple(each): index for index, each in enumerate(sets)}
    chances = np.zeros((len(sets), len(sets)))  # Of the row's given set, under the column's truth.
    for column, true in enumerate(sets):
        named = np.where(true, 1 - missing, spurious)
        chances[:, column] = (1 - swaps) * np.where(sets, named, 1 - named).prod(1)
        chances[column, column] += swaps * (not true.any())
        for lost, added in product(np.flatnonzero(true), range(size)):
            swapped = true.copy()
            swapped[[lost, added]] = (1, 1) if true[added] else (0, 1)
            chances[numbers[tuple(swapped)], column] += swaps * landing[added] / true.sum()
    joint = chances * np.exp(sets @ logits + sizes[np.minimum(sets.sum(1), 4)])
    model = SetModel(1, 0, sizes, odds, np.zeros((2, 1)), np.log(0.25), np.log(landing))

    @jax.jit
    def ours(model, logits):
        votes = Votes(jnp.arange(len(sets)), jnp.zeros(len(sets), int), sets, 1)
        evidence = model.evidence(votes, len(sets))
        totals, pull = jax.vjp(lambda own: model.log_marginal(own, evidence, sets), logits)
        of_one = model.log_joint(logits, evidence, sets, np.roll(sets, 1, axis=1))
        return totals, pull(jnp.ones(len(sets)))[0], of_one

    totals, posterior, of_one = ours(model, np.tile(logits, (len(sets), 1)))
    rolled = [numbers[tuple(np.roll(each, 1))] for each in sets]
    np.testing.assert_allclose(totals, np.log(joint.sum(1)), atol=1e-4)
    np.testing.assert_allclose(posterior, joint @ sets / joint.sum(1, keepdims=True), atol=1e-4)
    np.testing.assert_allclose(of_one, np.log(joint[range(len(sets)), rolled]), atol=1e-4)


def test_a_chain_sums_over_every_well_formed_tagging(monkeypatch):
    monkeypatch.setattr(chains, "MIN_LANE", 1)
    lengths = np.array([3, 1, 0, 4, 2, 4, 4, 1, 3])
    scores, pairs = RNG.normal(size=(lengths.sum(), 8)), RNG.normal(size=(8, 8))
    pairs[: chains.START] = pairs[:, : chains.START] = 0

    def brute_force(own):
        weights = []
        for tags in product(range(5), repeat=len(own)):
            if all(new not in (2, 4) or old in (new - 1, new) for old, new in pairwise((0, *tags))):
                states = chains.states_of(np.array(tags, int), np.arange(len(own)) == 0)
                weights.append(
                    own[range(len(own)), states].sum() + pairs[states[:-1], states[1:]].sum()
                )
        return logsumexp(weights)

    lanes = chains.Lanes.of(lengths)
    assert lanes.tokens.shape[1] > 1
    ours = jax.jit(chains.Lanes.log_partitions, static_argnums=3)(
        lanes, scores, pairs, len(lengths)
    )
    expected = list(map(brute_force, np.split(scores, lengths.cumsum()[:-1])))
    np.testing.assert_allclose(ours, expected, atol=1e-4)


def test_the_states_know_of_the_entities_beside_them():
    tags, is_first = np.array([0, 1, 2, 0, 3, 0, 0, 0, 1]), np.isin(range(9), (0, 8))
    assert chains.states_of(tags, is_first).tolist() == [2, 4, 5, 3, 6, 1, 0, 0, 4]


@pytest.mark.parametrize("types", [1, 3])
def test_an_annotators_possible_tags_have_chances_that_sum_to_one(types):
    shapes = {"moves": (2, 6, 3), "missing": types, "right_type": (), "landing": types}
    shapes |= {"confusions": (types, types), "annotators": (2, 5)}
    moves = {name: RNG.normal(size=shape) for name, shape in shapes.items()}
    chances = np.exp(jax.jit(spans.log_chances)(moves, np.zeros(types)))
    # Only the type that they have begun can go on.
    np.testing.assert_allclose(chances[:, :, [0, 2, *range(1, 2 * types, 2)]].sum(2), 1, atol=1e-5)
    assert chances[:, 0, 2::2].max() < 1e-10
