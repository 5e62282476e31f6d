"""Repeated rows within the data and between it and a test set, and test sets that differ."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from adareg.pipeline.job import read_job
from tests.examples import animals, blobs, prices
from tests.inputs import stripes, write_graphs

FRAME, OTHER = animals()[0], animals(seed=1)[0]
RNG = np.random.default_rng(0)


def job(data, target, **options):
    return read_job("fit", data, target=target, progress=False, **options)


def remarks(data, target, test, **options):
    """The warnings that the test set adds."""
    usual = job(data, target, **options).dataset.warnings
    return job(data, target, test=test, **options).dataset.warnings[len(usual) :]


def sentences(count):
    words = np.array([f"word{letter}" for letter in "abcdefghijklmnopqrst"])
    return [" ".join(RNG.choice(words, 6)) for _ in range(count)]


COPIED = {
    "numbers": FRAME[:60].drop(columns="animal"),
    "ticks": pd.DataFrame(RNG.integers(2, size=(60, 12))).add_prefix("tick"),
    "sentences": pd.DataFrame({"text": sentences(60)}),
    "array": blobs(60)[0],
    "images": stripes()[0],
}


@pytest.mark.parametrize("kind", COPIED)
def test_rows_that_were_copied_twenty_times_stay_together(kind):
    origins = RNG.permutation(1200) % 60
    data = job(COPIED[kind].take(origins, axis=0), origins % 3).dataset
    assert not set(origins[data.validation_rows]) & set(origins[data.training_rows])


def test_texts_that_differ_by_a_capital_or_a_space_stay_together():
    texts = pd.Series(sentences(100))
    spellings = pd.concat([texts, texts.str.capitalize(), texts.str.replace(" ", "  ", n=1)])
    data = job(spellings.to_frame("text"), np.tile(RNG.integers(2, size=100), 3)).dataset
    assert not set(data.validation_rows % 100) & set(data.training_rows % 100)


LEVELS = RNG.integers(40, size=1200)
FEW_VALUED = {
    "category": pd.DataFrame({"town": [f"town {level}" for level in LEVELS]}),
    "one-hot": np.eye(40)[LEVELS],
    "sparse": sparse.csr_array(np.eye(40)[LEVELS]),
    "grid": pd.DataFrame({"dose": LEVELS % 5 / 2, "plot": LEVELS // 5}),
}


@pytest.mark.parametrize("kind", FEW_VALUED)
def test_features_that_take_few_values_are_all_learnt(kind):
    data = job(FEW_VALUED[kind], LEVELS % 3).dataset
    assert len(set(LEVELS[data.training_rows])) == 40
    assert remarks(FEW_VALUED[kind], LEVELS % 3, (FEW_VALUED[kind][:300], LEVELS[:300] % 3)) == []


def test_training_rows_in_a_test_file_are_counted(tmp_path):
    pd.concat([OTHER[:70], FRAME[:30]]).iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False)
    (warning,) = remarks(FRAME, "animal", tmp_path / "test.csv")
    assert "30 of the 100 test rows" in warning and "line 72" in warning


def test_repeats_are_found_as_the_model_sees_them(tmp_path):
    x, y = blobs()
    assert "240 of the 240" in remarks(x, y, (x.astype(float), y))[0]
    texts = pd.DataFrame({"text": sentences(60), "label": np.arange(60) % 2})
    assert (
        "60 of the 60" in remarks(texts, "label", texts.assign(text=texts["text"].str.upper()))[0]
    )
    assert "100 of the 100" in remarks(x, y, (x[:100], y[:100]), stream=True)[0]
    assert (
        "100 of the 100" in remarks(sparse.csr_array(x), y, (sparse.csr_array(x[:100]), y[:100]))[0]
    )
    assert "100 of the 100" in remarks({"x": x}, y, ({"x": x[:100]}, y[:100]))[0]
    images, kinds = stripes()
    assert "60 of the 60" in remarks(images, kinds, (images, kinds), model="cnn")[0]
    graphs = write_graphs(tmp_path / "graphs")
    assert "60 of the 60" in remarks(graphs, None, graphs)[0]


@pytest.mark.parametrize("factor", [1000, 0.01])
def test_a_column_in_another_unit_is_named(factor):
    (warning,) = remarks(FRAME, "animal", OTHER.assign(d=OTHER["d"] * factor))
    assert "'d'" in warning and "units" in warning


def test_a_target_in_another_unit_is_named():
    test = prices(seed=1)[0]
    (warning,) = remarks(prices()[0], "price", test.assign(price=test["price"] / 1000))
    assert "'price'" in warning and "units" in warning


def test_categories_that_were_spelled_otherwise_are_named():
    sizes = np.array(["big", "small"])[np.arange(240) % 2]
    test = OTHER.assign(size=np.where(sizes == "big", "L", "S"))
    (warning,) = remarks(FRAME.assign(size=sizes), "animal", test)
    assert "'size'" in warning and "did not see" in warning


def test_an_honest_test_set_gets_no_warning():
    def later(frame, start):
        rare = np.where(RNG.random(240) < 0.1, RNG.lognormal(0, 2, 240), 0)
        return frame.assign(day=pd.date_range(start, periods=240), claim=rare)

    for count in (5, 25, 240):
        assert remarks(later(FRAME, "2020"), "animal", later(OTHER, "2022")[:count]) == []
