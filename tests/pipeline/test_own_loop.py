"""What `cross_fit` takes, `fit` and `audit` take too, and they tell of each epoch."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import adareg
from tests.examples import blobs

X, Y = blobs()
TREE = {"left": X[:, :1], "more": {"right": X[:, 1:]}, "offset": X[:, 0]}
QUICK = {"epochs": 3, "learning_rate": 0.1, "folds": 2, "progress": False}


def init(key, inputs):
    return {"kernel": 0.01 * jax.random.normal(key, (X.shape[1], 3)), "activation": jax.nn.tanh}


def apply(weights, inputs, key):
    x = jax.numpy.hstack([inputs["left"], inputs["more"]["right"]])
    return adareg.maskable_dropout(x, 0.1, key) @ weights["kernel"]


@pytest.fixture(scope="module")
def monitored(tmp_path_factory):
    folder, epochs = tmp_path_factory.mktemp("monitored"), []
    options = {"method": "wordreg", "mu": 0.1, "sigma": 0.1, "baseline": False, "refit": True}
    options |= {"on_epoch": epochs.append, "tensorboard": folder / "logs", "out": folder / "run"}
    return adareg.fit(TREE, Y, model=(init, apply), **options, **QUICK), epochs, folder


def test_plain_functions_train_on_a_dict_and_load_again(monitored):
    run = adareg.load(monitored[0].folder, model=(init, apply))
    weights = run.own_model()
    assert weights["activation"] is jax.nn.tanh
    assert_array_equal(run.predict(TREE), (X @ weights["kernel"]).argmax(1))
    assert np.mean(run.predict(TREE) == Y) > 0.8
    with pytest.raises(adareg.InputError, match="lacks 'more'"):
        run.predict({"left": X[:, :1], "offset": X[:, 0]})


def test_the_callback_and_tensorboard_get_every_epoch_of_every_model(monitored):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    run, epochs, folder = monitored
    assert {(each["stage"], each["model"]) for each in epochs} == {
        ("heldout", "fold 1"),
        ("heldout", "fold 2"),
        ("search", "wordreg mu=0.1"),
        ("refit", "wordreg mu=0.1"),
    }
    about = {"stage": "search", "model": "wordreg mu=0.1"}
    expected = [about | {"epoch": epoch} | logs for epoch, logs in enumerate(run.history[0], 1)]
    assert [each for each in epochs if each["stage"] == "search"] == expected

    logs = EventAccumulator(str(folder / "logs" / "search" / "wordreg mu=0.1")).Reload()
    written = [(e.step, make_ndarray(e.tensor_proto)) for e in logs.Tensors("validation_loss")]
    assert_allclose(written, [(e["epoch"], e["validation_loss"]) for e in expected], rtol=1e-6)


def test_an_audit_takes_the_dict_and_the_predictions_of_cross_fit():
    heldout = adareg.HeldOut.from_predictions(np.eye(3)[Y], TREE, Y)
    wrong = np.where(np.arange(len(Y)) % 20 == 0, (Y + 1) % 3, Y)
    assert len(adareg.audit(TREE, Y, heldout=heldout, progress=False).rows) == len(Y)
    # Without a model, the arrays are joined for the MLP. A target in the dict is no feature.
    rows = adareg.audit(TREE | {"y": wrong}, "y", **QUICK).rows.sort_values("row")
    assert np.mean(rows["flagged"] == (wrong != Y)) > 0.97 and rows["flagged"].any()


def test_mistakes_are_named(tmp_path):
    with pytest.raises(adareg.InputError, match="on_epoch"):
        adareg.fit(X, Y, on_epoch=[])
    (tmp_path / "file").touch()
    with pytest.raises(adareg.InputError, match=r"--tensorboard .* a file is in the way"):
        adareg.fit(X, Y, tensorboard=tmp_path / "file")
    with pytest.raises(adareg.InputError, match=f"have 5 and {len(X)} rows"):
        adareg.audit({"a": X, "b": X[:5]}, Y)
