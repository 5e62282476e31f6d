import numpy as np
import pytest

import adareg
from adareg.models import ResNetConfig, ViTConfig
from adareg.models.resnet import RESNETS
from adareg.models.vit import VITS
from tests import inputs
from tests.checkpoints import tiny_bert
from tests.examples import animals

METHODS = {"plain", "flood", "iflood", "adaflood", "fraternal", "rdrop", "wordreg"}
QUICK = {"epochs": 6, "batch_size": 8, "learning_rate": 0.02, "folds": 2, "strategy": "in_turn"}


def data_and_options(family, folder):
    if family == "mlp":
        return animals(60, noise=0)[0], {"target": "animal", "hidden": 8}
    if family in ("cnn", "resnet18", "vit-b16"):
        images = inputs.write_stripes(folder / "images")
        for name in ("001.png", "003.png", "005.png"):  # Without wrong labels, all levels are 0.
            (images / "upright" / name).rename(images / "level" / name)
        return images, {"hidden": 4 if family == "cnn" else None}
    if family == "bert":
        tiny_bert(folder / "bert", depth=1)
        return inputs.reviews(), {"model": folder / "bert"}
    if family in ("gcn", "gin"):
        return inputs.write_graphs(folder / "graphs"), {"hidden": 8, "epochs": 12}
    return inputs.simulate()[0], {"hidden": 8}


FURTHER = ["cnn", "gin", "resnet18", "vit-b16", "bert", "gcn", "thp+", "intensity-free"]
SLOW = [pytest.param(family, marks=pytest.mark.slow) for family in FURTHER]


@pytest.mark.parametrize("family", ["mlp", *SLOW])
def test_every_method_runs_on_every_family(family, tmp_path, monkeypatch):
    monkeypatch.setitem(RESNETS, "resnet18", ResNetConfig(0, (1,), (4,), stem_width=4))
    monkeypatch.setitem(VITS, "vit-b16", ViTConfig(0, 8, 1, 2, 8, patch_size=4, image_size=8))
    data, options = data_and_options(family, tmp_path)
    # Levels this high make each flooding rule bite at once.
    options = (
        QUICK | {"method": "all", "model": family, "b": 3.0, "gamma": 0.0, "mu": 0.5} | options
    )
    run = adareg.fit(data, out=tmp_path / "run", test=data, progress=False, **options)

    search = run.metrics["search"]
    methods = METHODS | ({"posterior"} if run.metrics["task"] != "events" else set())
    assert {part for entry in search for part in entry["method"].split("+")} == methods
    assert len({str(history) for history in run.history}) == len(search) == len(methods)
    for entry, history in zip(search, run.history, strict=True):
        floods = "flood" in entry["method"]
        assert not entry["diverged"]
        assert any(logs["flooded_loss"] > logs["loss"] + 1e-4 for logs in history) == floods
        assert (history[-1]["divergence"] > 0) == ("mu" in entry["settings"])

    stored = adareg.load(tmp_path / "run")
    predictions, labels = stored.predict(data), stored.rows["label"].to_numpy()
    if run.metrics["task"] == "events":  # Each row foretells the next.
        follows = np.diff(data["sequence"]) == 0
        predictions, labels = predictions[:-1][follows], labels[1:][follows]
    assert np.mean(predictions == labels) == pytest.approx(run.metrics["test"]["accuracy"])
    assert run.metrics["test"]["accuracy"] > 0.7
