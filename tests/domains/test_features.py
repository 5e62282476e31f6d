"""A frozen encoder's features are the same however texts are packed, and whatever is cached."""

import os
from itertools import chain

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import adareg
from adareg import caching
from adareg.batching import Rows, Sequences
from adareg.batching.packing import best_fit
from adareg.batching.windows import Windows
from adareg.domains import feature_cache, features
from adareg.domains.features import frozen_features
from adareg.models import BertConfig, ResNetConfig
from adareg.models.sentences import POOLS
from adareg.models.tagger import TaggerConfig
from adareg.networks import as_network, named_weights
from tests.built_in import ENCODER, random_variables
from tests.checkpoints import tiny_bert
from tests.examples import QUICK

SIZES = ENCODER | {"vocabulary_size": 9, "max_length": 140}
BERT = BertConfig(0, **SIZES, pools=tuple(POOLS))


def weights_of(config):
    return named_weights(random_variables(as_network(config), None))


def texts(lengths, seed=0):
    tokens = np.random.default_rng(seed).integers(0, 9, sum(lengths), np.int32)
    return Sequences.of({"tokens": tokens, "segments": tokens % 2}, np.array(lengths))


def taken(sequences, rows):
    values = {name: np.split(each, sequences.starts[1:]) for name, each in sequences.values.items()}
    values = {name: np.concatenate([each[row] for row in rows]) for name, each in values.items()}
    return Sequences.of(values, sequences.lengths[rows])


@pytest.fixture
def computed(tmp_path, monkeypatch):
    """Turns the cache on, and lists the number of rows of each pass through the network."""
    (tmp_path / "features").mkdir()
    monkeypatch.setattr(caching, "_folder", tmp_path)
    counts, predict = [], features.predict

    def counted(network, variables, inputs, rows, title):
        counts.append(len(rows))
        return predict(network, variables, inputs, rows, title=title)

    monkeypatch.setattr(features, "predict", counted)
    return counts


@given(st.lists(st.integers(1, 20), min_size=1, max_size=60), st.integers(1, 6))
def test_packs_hold_every_sequence_once_and_leave_no_room_that_a_later_one_fits(lengths, most):
    lengths = np.array(lengths)
    packs = best_fit(lengths, 20, most)
    assert sorted(chain(*packs)) == list(range(len(lengths)))
    for at, pack in enumerate(packs):
        left, later = 20 - lengths[pack].sum(), lengths[[*chain(*packs[at + 1 :])]]
        assert left >= 0 and len(pack) <= most and (len(pack) == most or (later > left).all())


@pytest.mark.parametrize(
    "lengths", [[128, 1, 60, 68, 127, 3], [1, 2, 3, 9] * 10, [129, 5]], ids=["full", "many", "long"]
)
def test_each_text_gets_the_features_that_it_has_alone(lengths):
    network, sequences = as_network(BERT), texts(lengths)
    variables = random_variables(network, None)
    alone = jax.jit(network.evaluate)(variables, sequences.gather(np.arange(len(lengths)), 130)[0])
    assert_allclose(
        frozen_features(BERT, named_weights(variables), sequences, None), alone, atol=1e-4
    )


def test_only_texts_that_were_never_seen_are_computed(computed, monkeypatch):
    monkeypatch.setattr(features, "UNITS_PER_FILE", 30)
    weights, every = weights_of(BERT), texts(np.arange(60) % 20 + 8)
    first = frozen_features(BERT, weights, taken(every, np.arange(40)), None)
    rows = np.r_[np.arange(59, 9, -1), 55, 20]
    second = frozen_features(BERT, weights, taken(every, rows), None)
    assert computed == [30, 10, 20]
    assert_array_equal(second[rows < 40], first[rows[rows < 40]])
    monkeypatch.setattr(caching, "_folder", None)
    assert_allclose(second, frozen_features(BERT, weights, every, None)[rows], atol=1e-4)


def test_other_weights_and_damaged_files_are_not_read(computed, tmp_path):
    weights, sequences = weights_of(BERT), texts([12] * 40)
    first = frozen_features(BERT, weights, sequences, None)
    (file,) = (tmp_path / "features").iterdir()
    file.write_bytes(file.read_bytes()[:-4] + b"junk")
    assert_array_equal(frozen_features(BERT, weights, sequences, None), first)
    file.write_bytes(b"")
    assert_array_equal(frozen_features(BERT, weights, sequences, None), first)
    frozen_features(BERT, {name: 2 * each for name, each in weights.items()}, sequences, None)
    assert computed == [40, 40, 40]


def test_the_files_that_were_used_last_stay(computed, tmp_path, monkeypatch):
    monkeypatch.setattr(feature_cache, "MAX_BYTES", 2 * feature_cache.LEAST_BYTES)
    weights, passes = weights_of(BERT), []
    for seed in (0, 1, 0, 2, 0, 1):
        frozen_features(BERT, weights, texts([12] * 40, seed), None)
        passes.append(len(computed))
        for file in (tmp_path / "features").iterdir():  # Clocks may tick too slowly to order them.
            os.utime(file, (0, file.stat().st_mtime - 1))
    assert passes == [1, 2, 2, 3, 3, 4]


def windows():
    sequences, rows = texts([6] * 20), np.full((20, 6), -1, np.int32)
    rows[:, [1, 4]] = np.arange(40).reshape(20, 2)
    return Windows.of(sequences.values, sequences.lengths, rows.ravel(), np.arange(40) // 2)


@pytest.mark.parametrize(
    ("config", "inputs"),
    [
        (TaggerConfig(0, **SIZES), windows()),
        (
            ResNetConfig(0, (1,), (4,), stem_width=4),
            Rows(np.random.default_rng(0).random((40, 8, 8, 3), np.float32)),
        ),
    ],
    ids=["tokens", "images"],
)
def test_tokens_and_images_are_cached_too(config, inputs, computed, monkeypatch):
    weights = weights_of(config)
    *_, again = (frozen_features(config, weights, inputs, None) for _ in range(2))
    assert computed == [40]
    monkeypatch.setattr(caching, "_folder", None)
    assert_allclose(again, frozen_features(config, weights, inputs, None), atol=1e-5)


def test_a_later_run_and_its_predictions_reuse_the_features(computed, tmp_path):
    words = np.random.default_rng(0).choice(["good", "bad", "film", "plot", "very"], (60, 12))
    frame = pd.DataFrame({"text": [*map(" ".join, words)], "y": np.arange(60) % 2})
    options = QUICK | {"model": tiny_bert(tmp_path / "bert", depth=1), "frozen": True}
    adareg.audit(frame, "y", auxiliary="linear", **options)
    adareg.fit(frame[5:], "y", method="plain", audit=False, **options).predict(frame)
    assert computed == [60]
