import doctest

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from adareg.errors import InputError
from adareg.noise import NOISE_MODELS, NoiseEstimate, estimate_noise, models

BY_ROW = "prior", "posterior", "likelihood", "score"


def classes(count=600, seed=0):
    rng = np.random.default_rng(seed)
    true = rng.integers(3, size=count)
    labels = np.where(rng.random(count) < 0.3, rng.integers(3, size=count), true)
    return rng.normal(4 * np.eye(3)[true]), labels


def quantities(count=600, seed=0):
    rng = np.random.default_rng(seed)
    predictions = rng.normal(size=count)
    return predictions, rng.normal(predictions, np.where(rng.random(count) < 0.1, 5, 0.2))


def unlabelled(labels, rows):
    return np.where(rows, np.nan if labels.dtype.kind == "f" else -1, labels)


def assert_close(first, second, atol=1e-3):
    jax.tree.map(lambda a, b: assert_allclose(a, b, atol=atol), first, second)


both = pytest.mark.parametrize("data", [classes, quantities])


@pytest.mark.parametrize("data", [classes, quantities, lambda: classes(16_000)])
def test_rows_outside_where_change_nothing_inside(data, monkeypatch):
    monkeypatch.setattr("adareg.noise.classes.MAX_FITTED_LOGITS", 0)  # The largest is sampled.
    heldout, labels = data()
    where = np.random.default_rng(1).random(len(labels)) < 0.75
    before = estimate_noise(heldout, labels, where=where)
    heldout[~where] *= -1000
    for others in (np.where(where, labels, labels.max()), unlabelled(labels, ~where)):
        after = estimate_noise(heldout, others, where=where)
        for name in BY_ROW:
            assert_array_equal(*(np.asarray(getattr(e, name))[where] for e in (before, after)))
        assert_array_equal(before.transitions, after.transitions)
        assert_array_equal(before.unjudged, after.unjudged)


def test_a_class_is_rare_by_its_rows_inside_where():
    logits, labels = classes()
    where = (labels < 2) | (np.cumsum(labels == 2) < 5)
    assert estimate_noise(logits, labels, where=where).unjudged.tolist() == [False, False, True]


@both
def test_masking_equals_subsetting_and_every_row_is_scored(data):
    heldout, labels = data()
    subset = estimate_noise(heldout, labels)
    heldout, labels = np.repeat(heldout, 2, axis=0), np.repeat(labels, 2)
    masked = estimate_noise(heldout, labels, where=np.arange(1200) % 2 == 1)
    for name in BY_ROW:
        assert_close(getattr(masked, name), np.repeat(getattr(subset, name), 2, axis=0))


@both
def test_a_row_with_no_label_keeps_its_prior(data):
    heldout, labels = data()
    noise = jax.device_get(estimate_noise(heldout, unlabelled(labels, np.arange(600) < 100)))
    assert_array_equal(noise.posterior[:100], noise.prior[:100])
    assert (noise.likelihood[:100] == 1).all() and (noise.score[:100] == 0).all()
    assert noise.share == pytest.approx(noise.score[100:].mean(), rel=1e-5)
    assert_close(noise.score[100:], estimate_noise(heldout[100:], labels[100:]).score)


@both
def test_jit_and_vmap_give_the_same(data):
    sets = data(), data(seed=1)
    stacked = jax.jit(jax.vmap(estimate_noise))(*map(np.stack, zip(*sets, strict=True)))
    for index, each in enumerate(sets):
        expected = estimate_noise(*map(jnp.asarray, each))
        assert_close(jax.tree.map(lambda a, index=index: a[index], stacked), expected)


def test_constants_inside_jit():
    arrays = quantities()
    assert_close(jax.jit(lambda: estimate_noise(*arrays))(), estimate_noise(*arrays))


@both
def test_double_precision_gives_the_same(data):
    heldout, labels = data()
    with jax.enable_x64():
        double = jax.device_get(estimate_noise(heldout.astype(np.float32), labels))
    single = estimate_noise(heldout, labels)
    assert (single.score.dtype, double.score.dtype) == (np.float32, np.float64)
    assert_close(single, double)


@both
def test_small_inputs_share_one_compilation(data, caplog):
    estimate_noise(*data(600))
    with jax.log_compiles():
        estimate_noise(*data(77), where=np.arange(77) > 5)
    assert "Compiling" not in caplog.text


@pytest.mark.parametrize(
    ("heldout", "labels"),
    [
        (np.zeros((1, 3)), [2]),
        (np.zeros((40, 3)), np.zeros(40, np.uint8)),
        (np.zeros((40, 3)), np.arange(40) > 9),
        (np.zeros((40, 3)), np.full(40, -1)),
        (1e30 * np.eye(3)[np.arange(90) % 3], np.arange(90) // 30),
        (1e30 * np.eye(3)[np.arange(90) % 3], np.arange(90) % 3),
        ([1.0], [2.0]),
        (np.zeros(40), np.full(40, np.nan)),
        (np.arange(900) * 1e-30, np.arange(900) * 1e30),
    ],
)
def test_degenerate_input_gives_finite_values(heldout, labels):
    assert all(np.isfinite(each).all() for each in jax.tree.leaves(estimate_noise(heldout, labels)))


def test_a_model_by_name_by_table_and_of_ones_own():
    predictions, targets = np.arange(50.0), np.arange(50)
    by_name = estimate_noise(predictions, targets, model="outliers")
    assert_close(estimate_noise(predictions, targets, model=NOISE_MODELS["outliers"]), by_name, 0)

    def trusting(heldout, labels, where):
        score = heldout.at[:].set(0)
        return NoiseEstimate(heldout, labels, where * 1.0, score, score.mean())

    assert_close(estimate_noise(predictions, 2.0 * targets, model=trusting).targets(), 2 * targets)


LOGITS, LABELS = np.zeros((4, 3)), np.array([0, 1, 2, -1])


@pytest.mark.parametrize(
    ("heldout", "labels", "options", "message"),
    [
        (LOGITS, np.zeros((4, 2, 2), int), {}, "a column for each annotator"),
        (LOGITS, list("abcd"), {}, "vector of numbers"),
        (LOGITS[:0], LABELS[:0], {}, r"shape \(0,\)"),
        (LOGITS[:3], LABELS, {}, "4 labels need as many"),
        (LOGITS, LABELS, {"where": [True]}, r"`where` needs the shape \(4,\)"),
        (LOGITS, LABELS + 1, {}, "label of row 2 is not between 0 and 2"),
        (LOGITS, LABELS - 1, {}, "label of row 3 .* -1 for no label"),
        (LOGITS, LABELS + 2**32, {}, "label of row 0"),
        (LOGITS, 1.0 * LABELS, {}, "give them as integers"),
        (LOGITS, 1.0 * LABELS, {"model": "transitions"}, "must be integers"),
        (LOGITS[:, :1], LABELS, {}, "give them as floats"),
        (np.where(np.eye(4, 3, -1), -np.inf, 0), LABELS, {}, "row 1 is not finite"),
        (np.zeros(2), [0, np.inf], {}, "target of row 1 is infinite"),
        (LOGITS, LABELS, {"model": "flips"}, "Choose transitions or outliers"),
    ],
)
def test_bad_input_is_refused(heldout, labels, options, message):
    with pytest.raises(InputError, match=message):
        estimate_noise(heldout, labels, **options)


def test_gamma_lies_between_0_and_1():
    with pytest.raises(InputError, match="between 0 and 1"):
        estimate_noise(*quantities()).targets(2)


def test_the_docstring_example():
    results = doctest.testmod(models)
    assert results.attempted and not results.failed
