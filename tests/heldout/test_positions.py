from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from adareg import HeldOut, InputError, cross_fit, maskable_dropout

RNG = np.random.default_rng(0)
TOKENS = RNG.integers(5, size=(60, 7))
WHERE = np.arange(7)[None] < RNG.integers(2, 8, (60, 1))
TAGS, LOGITS = TOKENS % 3, RNG.normal(size=(60, 7, 3)).astype(np.float32)
CHANCES = np.take_along_axis(softmax(LOGITS, -1), TAGS[..., None], -1)[..., 0]
IDS = np.arange(60)
folded = partial(cross_fit, folds=2, epochs=15, batch_size=8, optimiser=optax.adam(0.1))


class Tagger(linen.Module):
    @linen.compact
    def __call__(self, tokens):
        return linen.Embed(5, 3)(tokens)


def smoothed(logits, labels):
    return optax.softmax_cross_entropy(logits, 0.9 * jax.nn.one_hot(labels, 3) + 0.1 / 3)


@pytest.fixture(scope="module")
def heldout():
    return folded(Tagger(), TOKENS, np.where(WHERE, TAGS, 99), where=WHERE)


def test_folds_learn_a_label_for_each_token_and_ignore_the_padding(heldout):
    assert heldout.predictions.shape == (60, 7, 3)
    assert_array_equal(heldout.predictions.argmax(-1)[WHERE], TAGS[WHERE])
    negative = folded(Tagger(), TOKENS, np.where(WHERE, TAGS, -100))
    assert_array_equal(negative.predictions, heldout.predictions)


def test_the_losses_alone_give_the_same_levels(heldout, tmp_path):
    tags = np.where(WHERE, TAGS, 99)
    folded(Tagger(), TOKENS, tags, where=WHERE, keep="losses").save(tmp_path / "h")
    losses = HeldOut.load(tmp_path / "h")
    assert losses.predictions.shape == TAGS.shape
    ours, theirs = (each.levels(TOKENS, tags, 0.3)[IDS] for each in (losses, heldout))
    assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("given", [LOGITS, softmax(LOGITS, -1)], ids=["logits", "probabilities"])
def test_each_real_token_has_the_papers_level(given):
    padded = np.where(WHERE[..., None], given, np.nan)
    levels = HeldOut.from_predictions(padded, TOKENS, TAGS, where=WHERE).levels(TOKENS, TAGS, 0.2)
    assert_allclose(levels[IDS], -np.log(0.8 * CHANCES + 0.2) * WHERE, atol=1e-5)


VALUES, BITS = RNG.normal(size=(60, 7)), TOKENS % 2
MOVED = 0.8 * softmax(LOGITS, -1) + 0.2 * np.eye(3)[TAGS]
ERRORS = 0.8 * abs(LOGITS[..., 0] - VALUES)


@pytest.mark.parametrize(
    ("outputs", "targets", "loss", "expected"),
    [
        (LOGITS, TAGS, smoothed, -(np.log(MOVED) * (0.9 * np.eye(3)[TAGS] + 0.1 / 3)).sum(-1)),
        (LOGITS[..., 0], VALUES, None, ERRORS**2),
        (
            LOGITS[..., 0],
            VALUES,
            optax.huber_loss,
            np.where(ERRORS < 1, ERRORS**2 / 2, ERRORS - 0.5),
        ),
        (
            LOGITS[..., 0],
            BITS.astype(float),
            optax.sigmoid_binary_cross_entropy,
            -np.log(0.8 * expit((2 * BITS - 1) * LOGITS[..., 0]) + 0.2),
        ),
    ],
    ids=["smoothed", "squared", "huber", "binary"],
)
def test_levels_are_on_the_scale_of_the_users_loss(outputs, targets, loss, expected):
    heldout = HeldOut.from_predictions(outputs, TOKENS, targets, where=WHERE, loss=loss)
    assert_allclose(heldout.levels(TOKENS, targets, 0.2)[IDS], expected * WHERE, atol=1e-5)


def test_folds_train_on_the_users_loss_which_is_asked_for_after_loading(tmp_path):
    heldout = folded(Tagger(), TOKENS, TAGS, loss=smoothed)
    assert softmax(heldout.predictions, -1).max(-1).mean() == pytest.approx(0.9 + 0.1 / 3, abs=0.02)
    heldout.save(tmp_path / "h")
    loaded = HeldOut.load(tmp_path / "h")
    with pytest.raises(InputError, match="loss="):
        loaded.levels(TOKENS, TAGS, 0.5)
    again = loaded.levels(TOKENS, TAGS, 0.5, loss=smoothed)
    assert_array_equal(again.levels, heldout.levels(TOKENS, TAGS, 0.5).levels)


def test_an_equinox_model_trains_as_a_pair_of_functions():
    equinox = pytest.importorskip("equinox")

    def apply(net, tokens, key):
        hidden = maskable_dropout(jax.nn.one_hot(tokens[:, 0], 5), 0.1, key)
        return jax.vmap(net)(hidden)

    def init(key, _):
        return equinox.nn.MLP(5, 3, 16, 1, jnp.tanh, key=key)

    assert_array_equal(folded((init, apply), TOKENS, TAGS[:, 0]).predictions.argmax(1), TAGS[:, 0])
    with pytest.raises(InputError, match="retrain"):
        folded((init, apply), TOKENS, TAGS[:, 0], retrain="last")


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        (TAGS, {"where": WHERE[:, :3]}, r"`where` has shape \(60, 3\)"),
        (TAGS + 1, {}, "up to 3, but the model has 3 logits"),
        (TAGS[:, :3], {}, "one-hot"),
        (TAGS, {"loss": lambda a, b: a.mean()}, "no mean"),
        (TAGS, {"keep": "all"}, "'outputs', 'losses'"),
        (VALUES, {"keep": "losses"}, "for labels"),
    ],
)
def test_mistakes_are_named(targets, options, message):
    with pytest.raises(InputError, match=message):
        folded(Tagger(), TOKENS, targets, **options)


def test_outputs_that_would_not_fit_are_refused_before_training(monkeypatch):
    monkeypatch.setattr("adareg.heldout.folds.MAX_KEPT_OUTPUTS", 1000)
    with pytest.raises(InputError, match='keep="losses"'):
        folded(Tagger(), TOKENS, TAGS)
