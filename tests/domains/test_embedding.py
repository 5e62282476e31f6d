import numpy as np
import pytest

from adareg.domains.tables.embedding import joined, topics

TEXTS = ["a striker scored", "strikers score goals", "bank rates rise", "banks raise the rate"]


@pytest.mark.parametrize(
    "texts", [TEXTS, ["前锋进球了", "前锋没进球", "银行提高利率", "银行降低利率"]]
)
def test_texts_that_share_words_or_stems_are_nearest(texts):
    likeness = topics(texts) @ topics(texts).T - 2 * np.eye(4)
    assert likeness.argmax(1).tolist() == [1, 0, 3, 2]


@pytest.mark.parametrize("texts", [[None, ""], ["a", "b"], ["same"] * 3])
def test_texts_with_nothing_to_tell_give_finite_numbers(texts):
    assert np.isfinite(joined([topics(texts)])).all()


def test_joined_blocks_count_alike():
    rng = np.random.default_rng(0)
    both = joined([rng.normal(0, 100, (50, 2)), rng.normal(size=(50, 30))])
    assert both[:, :2].var(0).sum() == pytest.approx(both[:, 2:].var(0).sum())
