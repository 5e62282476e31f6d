import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adareg.domains.tokens.pieces import PieceEncoder, windows
from adareg.domains.tokens.spelling import SpellingEncoder
from adareg.models.pretrained.tokenizer import read_tokenizer
from adareg.tasks.tags.labels import Sentences
from tests.checkpoints import VOCABULARY, tiny_bert


def sentences(*texts):
    lists = [text.split(" ") if text else [] for text in texts]
    return Sentences(
        np.array([word for each in lists for word in each], object), np.array([*map(len, lists)])
    )


@given(st.lists(st.integers(1, 3), min_size=1, max_size=60), st.integers(6, 30))
def test_windows_tag_each_word_once_and_fit(sizes, room):
    found, words = list(windows(np.array(sizes), room)), list(range(len(sizes)))
    assert [word for _, tagged in found for word in words[tagged]] == words
    assert all(
        sum(sizes[seen]) <= room and {*words[tagged]} <= {*words[seen]} for seen, tagged in found
    )
    assert len(found) == 1 or sum(sizes) > room


def test_a_word_is_tagged_at_its_first_piece(tmp_path):
    pytest.importorskip("tokenizers")
    encoder = PieceEncoder("tokens", 8, read_tokenizer(tiny_bert(tmp_path), len(VOCABULARY)))
    given = sentences("The films \u200b", "", "a good plots is not very bad films . and the plot")
    batcher = encoder.transform(given)
    batch = batcher.gather(np.arange(len(batcher.lengths)), 8)
    pieces = np.array(VOCABULARY)[batch.inputs["tokens"]]
    assert pieces[0, :6].tolist() == ["[CLS]", "the", "film", "##s", "[UNK]", "[SEP]"]
    assert batch.rows[batch.where].tolist() == list(range(len(given.words)))
    assert pieces[batch.where][3:].tolist() == [
        word.removesuffix("s") for word in given.words[3:6]
    ] + given.words[6:].tolist()[:4] + ["film", ".", "and", "the", "plot"]
    assert batch.inputs["present"].sum() > len(given.words) + 3 + 2 * len(pieces)  # They overlap.


def test_a_token_sees_no_other_sentence():
    encoder = SpellingEncoder.fit("tokens", sentences(*["Ann met Bo in Rome"] * 3).words)
    alone, among = (
        encoder.transform(sentences(*own))
        for own in (["Bo met Ann"], ["in Rome", "Bo met Ann", "Rome"])
    )
    for one, other, size in zip(alone, among, encoder.vocabulary_sizes, strict=True):
        assert np.array_equal(one, other[2:5]) and 0 < other.max() < size
    assert not np.array_equal(alone[2][1], alone[2][2])
