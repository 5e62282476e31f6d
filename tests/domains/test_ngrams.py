import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer

from adareg.domains.tables import ngrams
from adareg.domains.tables.ngrams import Ngrams, tf_idf


def terms_of(codec, text):
    return {codec.terms[token - 1] for token in codec.encode(np.array([text], object))[0] if token}


def fitted(texts, unit):
    return Ngrams.fit(np.array(texts, object), unit)


def test_the_terms_worked_out_on_paper_on_which_stored_models_depend():
    texts = ["Not good", "not GOOD, no", None]
    assert terms_of(fitted(texts, "words"), "ＮＯＴ good") == {"not", "good", "^ not", "not good"}
    assert terms_of(fitted(["Ab", "ab c"], "characters"), "AB") == {
        *(" a", "ab", "b ", " ab", "ab ", " ab ")
    }


@pytest.mark.parametrize(
    ("word", "first", "second"),
    [
        ("天气", "今天天气很好", "明天的天气不好"),
        ("อากาศ", "วันนี้อากาศดี", "พรุ่งนี้อากาศร้อน"),
        ("សាលា", "ខ្ញុំទៅសាលារៀន", "សាលានេះធំ"),
        ("kitap", "kitaplarımız burada", "o kitaptan"),
    ],
)
def test_a_word_is_found_without_spaces_around_it(word, first, second):
    assert word in terms_of(fitted([first, second], "characters"), first)


def test_the_vectors_are_those_of_scikit_learn():
    texts = ["lovely weather", "lovely weathered wood", "woody leather", "weather the wood"]
    codec = fitted(texts, "characters")
    ours = tf_idf(codec.encode(np.array(texts, object)), codec.size).toarray()[:, 1:]
    options = {"analyzer": "char_wb", "ngram_range": (2, 5), "binary": True}
    theirs = TfidfVectorizer(vocabulary=codec.terms, **options).fit_transform(texts)
    assert_allclose(ours, theirs.toarray(), atol=1e-6)


def test_a_long_text_keeps_its_rarest_terms(monkeypatch):
    monkeypatch.setattr(ngrams, "MOST_TERMS_PER_CELL", 1)
    monkeypatch.setattr(ngrams, "TEXTS_AT_ONCE", 1)
    codec = fitted(["x a b", "y b a", "z a"], "words")
    tokens = codec.encode(np.array(["a", "b a", "new"], object))
    assert [["", *codec.terms][token] for token in tokens[:, 0]] == ["a", "b", ""]


@pytest.mark.parametrize("texts", [[None, None], ["x", "y"]])
@pytest.mark.parametrize("unit", ngrams.UNITS)
def test_texts_that_share_nothing_give_an_empty_bag(texts, unit):
    assert fitted(texts, unit).encode(np.array(["x", None], object)).tolist() == [[0], [0]]
