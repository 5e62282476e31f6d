import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import adareg
from adareg.models.pretrained import load_pretrained
from adareg.pipeline.exporting import export
from tests import inputs
from tests.checkpoints import tiny_bert, tiny_dino, tiny_resnet
from tests.examples import blobs
from tests.networks import LinenNet, NNXNet

QUICK = {"epochs": 10, "batch_size": 8, "learning_rate": 0.02, "strategy": "in_turn"}
PLAIN = QUICK | {"method": "plain", "audit": False, "progress": False}
X, Y = blobs(90)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    tiny_bert(folder, depth=1)
    return folder


def test_fine_tuning_starts_from_the_pretrained_weights(bert):
    run = adareg.fit(inputs.reviews(), model=bert, **PLAIN | {"learning_rate": 1e-9, "epochs": 1})
    for name, weight in load_pretrained(str(bert), 2).weights.items():
        assert_allclose(run._model.weights[name], weight, atol=1e-6)
    assert_allclose(
        run.predict_proba(["a good film"]), run.predict_proba({"review": ["a good film"]})
    )


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.slow
def test_regression_on_pairs_needs_no_checkpoint_afterwards(bert, tmp_path, frozen):
    first, second = (
        inputs.reviews(120),
        inputs.reviews(120, seed=1).sample(frac=1, random_state=0),
    )
    pairs = pd.DataFrame({"a": first["review"], "b": second["review"].to_numpy()})
    pairs["score"] = 1.5 * pairs["a"].str.contains("good") + 3.0 * pairs["b"].str.contains("good")
    shutil.copytree(bert, tmp_path / "bert")
    options = PLAIN | {"model": tmp_path / "bert", "frozen": frozen, "text": ["a", "b"]}
    options |= {"epochs": 30, "patience": 30, "metric": "pearson"}
    options["learning_rate"] = 0.01 if frozen else 0.003  # Fine-tuning is unstable at 0.01.
    run = adareg.fit(pairs, "score", out=tmp_path / "run", test=pairs, **options)
    shutil.rmtree(tmp_path / "bert")
    correlation = np.corrcoef(adareg.load(tmp_path / "run").predict(pairs), pairs["score"])[0, 1]
    # The second text alone gives 3 / hypot(3, 1.5) = 0.894, so the model must read both.
    assert correlation == pytest.approx(run.metrics["test"]["pearson"]) and correlation > 0.9


@pytest.mark.parametrize(
    ("task", "metric"), [("CoLA", "matthews"), ("STS-B", "pearson"), ("RTE", "accuracy")]
)
def test_glue_is_measured_as_glue_measures(shared_data, bert, task, metric):
    options = PLAIN | {"model": bert, "frozen": True, "epochs": 1, "batch_size": 128}
    run = adareg.fit(f"{shared_data / 'glue' / task}@dev", max_length=8, **options)
    assert run.metrics["metric"] == metric


def test_a_frozen_encoder_finds_an_image_in_the_wrong_folder(tmp_path):
    images = inputs.write_stripes(tmp_path / "images", side=32)
    (images / "upright" / "007.png").rename(images / "level" / "007.png")
    tiny_resnet(tmp_path / "resnet")
    options = QUICK | {"model": tmp_path / "resnet", "frozen": True, "image_size": 32}
    rows = adareg.audit(images, out=tmp_path / "run", progress=False, **options).rows
    assert rows[rows["flagged"]][["file", "suggested"]].values.tolist() == [
        ["level/007.png", "upright"]
    ]
    assert "level/007.png" in (tmp_path / "run" / "report.html").read_text()
    export(tmp_path / "run", str(images), tmp_path / "kept.csv")
    assert set(rows["file"]) - set(pd.read_csv(tmp_path / "kept.csv")["file"]) == {"level/007.png"}

    # The same files are the same data at any size, but that run cannot go on at another.
    options |= {"image_size": 16, "progress": False}
    adareg.audit(
        images, corrections=tmp_path / "run" / "rows.csv", heldout=tmp_path / "run", **options
    )
    with pytest.raises(adareg.InputError, match="differs in: network"):
        adareg.audit(images, out=tmp_path / "run", resume=True, **options)


@pytest.mark.slow
@pytest.mark.parametrize("frozen", [False, True])
def test_dino_learns_and_needs_no_checkpoint_afterwards(tmp_path, frozen):
    options = PLAIN | {"model": tiny_dino(tmp_path / "dino"), "frozen": frozen, "method": "wordreg"}
    adareg.fit(*inputs.stripes(), out=tmp_path / "run", mu=0.1, baseline=False, **options)
    shutil.rmtree(tmp_path / "dino")
    images, labels = inputs.stripes(seed=1)
    assert np.mean(adareg.load(tmp_path / "run").predict(images) == labels) > 0.95


@pytest.mark.slow
def test_images_of_a_narrow_range_are_learnt_and_new_ones_are_read_alike(tmp_path):
    def write(name, low, high, seed):
        for index, (image, label) in enumerate(zip(*inputs.stripes(seed=seed), strict=True)):
            (tmp_path / name / str(label)).mkdir(parents=True, exist_ok=True)
            values = np.float32(270 + image[..., 0].clip(low, high) / 6)
            Image.fromarray(values).save(tmp_path / name / str(label) / f"{index}.tif")
        return tmp_path / name

    old, new = write("old", 0, 240, 0), write("new", 30, 200, 1)
    run = adareg.fit(old, test=new, out=tmp_path / "run", **PLAIN | {"hidden": 4})
    assert run.metrics["test"]["accuracy"] == 1
    expected = run.predict_proba(new, pixel_range="270,310")
    assert_allclose(adareg.load(tmp_path / "run").predict_proba(new), expected)


def test_new_images_may_have_another_size(tmp_path):
    options = PLAIN | {"hidden": 4, "augment": ["crop", "flip", "jitter"]}
    run = adareg.fit(inputs.write_stripes(tmp_path / "old"), **options)
    table = run.predict_table(inputs.write_stripes(tmp_path / "new", count=6, side=12, seed=1))
    assert (table["file"].str.split("/").str[0] == table["prediction"]).all()
    with pytest.raises(adareg.InputError, match="holds graphs, but the model was trained on"):
        run.predict(inputs.write_graphs(tmp_path / "graphs"))


@pytest.mark.parametrize("model", [NNXNet, LinenNet(batch_norm=True)], ids=["nnx", "linen"])
def test_the_users_own_model(model, tmp_path):
    options = PLAIN | {"method": "adaflood+wordreg", "gamma": 0.5, "mu": 0.1, "retrain": "last"}
    run = adareg.fit(X, Y, model=model, out=tmp_path, **options)
    assert np.mean(run.predict(X) == Y) > 0.95
    assert_allclose(adareg.load(tmp_path, model=model).predict_proba(X), run.predict_proba(X))
    with pytest.raises(adareg.InputError, match="give it again"):
        adareg.load(tmp_path).predict(X)
    with pytest.raises(adareg.InputError, match="do not fit this model"):
        adareg.load(tmp_path, model=lambda rngs: NNXNet(rngs, outputs=4)).predict(X)


def test_an_own_model_without_dropout_gets_no_consistency_rule():
    options = PLAIN | {"model": LinenNet(rate=0.0), "method": "all", "epochs": 1}
    search = adareg.fit(X, Y, **options).metrics["search"]
    assert len(search) > 10 and not any("mu" in entry["settings"] for entry in search)
    with pytest.raises(adareg.InputError, match="rate 0"):
        adareg.fit(X, Y, **options | {"method": "rdrop"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "resnet"}, "--model cannot be 'resnet'. Choose from mlp, cnn, resnet18"),
        ({"model": "gin"}, "holds an array, which the model gin cannot take"),
        ({"model": "cnn"}, "takes images"),
        ({"task": "events"}, "no table of events"),
        ({"retrain": "last"}, "trains no folds"),
        ({"model": lambda rngs: NNXNet(rngs, outputs=9)}, r"shape \(batch, 3\).*returns \(1, 9\)"),
        ({"model": LinenNet}, "an instance of a Linen module"),
        ({"frozen": True}, "mlp has no use for --frozen"),
        ({"augment": "flip"}, "no use for --augment"),
        (
            {"retrain": "blocks/9", "method": "auto"},
            "no layer 'blocks/9'.*'hidden/0', 'hidden/1', 'head'",
        ),
    ],
)
def test_settings_that_do_not_suit_the_model(options, cause):
    with pytest.raises(adareg.InputError, match=cause):
        adareg.fit(X, Y, **PLAIN | options)


@pytest.mark.slow
def test_fine_tuned_auxiliaries_of_long_texts_come_with_a_warning(bert, tmp_path):
    frame = inputs.reviews().assign(review=lambda frame: frame["review"] + " the" * 40)
    options = PLAIN | {"model": bert, "epochs": 1, "folds": 2, "audit": True}
    for reuse in ({"retrain": "last", "out": tmp_path}, {"heldout": tmp_path}):
        with pytest.warns(adareg.DataWarning) as caught:
            adareg.audit(frame, **options, **reuse)
        assert any("frozen layers have seen" in str(each.message) for each in caught)


def test_a_text_encoder_asks_which_of_three_columns_to_read(bert):
    frame = inputs.reviews().assign(b=inputs.reviews(seed=1)["review"])
    with pytest.raises(adareg.InputError, match="Name them with --text"):
        adareg.fit(frame.assign(c=inputs.reviews(seed=2)["review"]), model=bert, **PLAIN)
