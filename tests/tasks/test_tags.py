from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adareg.tasks.tags import Tags
from adareg.tasks.tags.entities import likeliest_tags
from adareg.tasks.tags.schemes import Scheme

WRITTEN = {
    "IOB2": "B-PER I-PER I-PER B-PER O B-LOC B-PER I-PER O O",
    "IOB1": "I-PER I-PER I-PER B-PER O I-LOC I-PER I-PER O O",
    "IOBES": "B-PER I-PER E-PER S-PER O S-LOC B-PER E-PER O O",
    "BILOU": "B-PER I-PER L-PER U-PER O U-LOC B-PER L-PER O O",
}


def flat(sentences):
    is_first = np.concatenate([np.arange(len(each)) == 0 for each in sentences])
    return np.array([tag for each in sentences for tag in each], object), is_first


@pytest.mark.parametrize("name", WRITTEN)
def test_every_scheme_gives_the_same_entities_and_is_written_back(name):
    tags, is_first = flat([WRITTEN[name].split()] * 2)
    scheme = Scheme.fit(tags, is_first)
    numbers = scheme.encode(tags, is_first)
    assert scheme == Scheme(name, ["LOC", "PER"]) and set(tags) <= set(scheme.written)
    assert numbers.tolist() == [3, 4, 4, 3, 0, 1, 3, 4, 0, 0] * 2
    assert scheme.decode(numbers, is_first).tolist() == tags.tolist()


@pytest.mark.parametrize(
    ("sentences", "scheme", "numbers"),
    [
        (
            ["O O PER PER", "PER LOC O O O"],
            Scheme("IO", ["LOC", "PER"]),
            [0, 0, 3, 4, 3, 1, 0, 0, 0],
        ),
        (
            ["DT NN NN", "NN -LRB- I"],
            Scheme("plain", ["-LRB-", "DT", "I", "NN"]),
            [1, 3, 3, 3, 0, 2],
        ),
        (["10 2 0 0"], Scheme("plain", ["0", "2", "10"]), [2, 1, 0, 0]),
        (["B I O B"], Scheme("IOB2", [""]), [1, 2, 0, 1]),
        (["B-per b_PER I-per o 0 B-per"], Scheme("IOB2", ["per"]), [1, 1, 2, 0, 0, 1]),
    ],
)
def test_other_ways_to_tag(sentences, scheme, numbers):
    tags, is_first = flat([each.split() for each in sentences])
    assert Scheme.fit(tags, is_first) == scheme
    assert scheme.encode(tags, is_first).tolist() == numbers


def test_viterbi_finds_the_best_well_formed_tags():
    lengths = [4, 1, 5, 3, 5]
    scores = np.random.default_rng(0).normal(size=(sum(lengths), 5)) + np.array([0, 0, 1, 0, 1])

    def brute_force(own):
        paths = product(range(5), repeat=len(own))
        allowed = (
            p
            for p in paths
            if all(b not in (2, 4) or a in (b - 1, b) for a, b in pairwise((0, *p)))
        )
        return max(allowed, key=lambda path: own[range(len(own)), path].sum())

    expected = np.concatenate([*map(brute_force, np.split(scores, np.cumsum(lengths)[:-1]))])
    assert (
        likeliest_tags(scores, flat([range(n) for n in lengths])[1]).tolist() == expected.tolist()
    )


TRUE = st.sampled_from(["O", "O", "B-a", "I-a", "B-b", "I-b", "B-new", "I-new"])
SENTENCES = st.lists(
    st.lists(st.tuples(TRUE, st.integers(0, 4)), min_size=1, max_size=6), min_size=1
)


@pytest.mark.real
@given(SENTENCES)
def test_the_scores_agree_with_seqeval_also_on_ill_formed_tags_and_new_types(sentences):
    seqeval = pytest.importorskip("seqeval.metrics")
    task = Tags.of(Scheme("IOB2", ["a", "b"]), "tokens")
    true = [[tag for tag, _ in each] for each in sentences]
    logits = [np.eye(5)[[number for _, number in each]] for each in sentences]
    predicted, (tags, is_first) = [task.decode(each).values.tolist() for each in logits], flat(true)
    exact = np.c_[task.scheme.encode(tags, is_first), ~is_first]
    for name in ("f1", "precision", "recall"):
        expected = getattr(seqeval, f"{name}_score")(true, predicted, zero_division=0)
        assert task.measure(np.concatenate(logits), exact, name) == pytest.approx(expected)
