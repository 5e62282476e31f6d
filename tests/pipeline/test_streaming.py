"""A streamed run against the same run in memory."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import adareg
from adareg.pipeline.exporting import export
from adareg.pipeline.job import read_job
from tests import inputs
from tests.checkpoints import tiny_resnet
from tests.examples import QUICK, RandomAccess, blobs

OPTIONS = QUICK | {"method": "adaflood", "gamma": 0.1, "folds": 2, "epochs": 3}


@pytest.fixture
def images(tmp_path):
    folder = inputs.write_stripes(tmp_path / "images")
    (folder / "upright" / "007.png").rename(folder / "level" / "007.png")
    # The same pixels in other bytes, which must share a fold all the same.
    (folder / "level" / "copy.png").write_bytes((folder / "level" / "000.png").read_bytes() + b"\0")
    return folder


def assert_same(streamed, held):
    assert streamed.heldout.fingerprint == held.heldout.fingerprint
    assert_array_equal(streamed.heldout.folds, held.heldout.folds)
    assert_allclose(streamed.heldout.predictions, held.heldout.predictions, atol=1e-3)
    for ours, theirs in zip(streamed.history, held.history, strict=True):
        assert_allclose(pd.DataFrame(ours), pd.DataFrame(theirs), atol=1e-3)


def test_a_folder(images, tmp_path):
    options = OPTIONS | {"hidden": (4,), "test": images}
    held = adareg.fit(images, **options)
    streamed = adareg.fit(images, stream=True, out=tmp_path / "run", **options)
    assert_same(streamed, held)
    assert streamed.metrics["test"] == pytest.approx(held.metrics["test"], abs=1e-3)
    stored = adareg.load(tmp_path / "run")
    assert_allclose(
        stored.predict_proba(images, stream=True), held.predict_proba(images), atol=1e-3
    )
    export(tmp_path / "run", str(images), tmp_path / "kept.csv")
    assert_array_equal(pd.read_csv(tmp_path / "kept.csv")["file"], held.rows.query("~flagged").file)
    # Either way of reading goes on with the other's run.
    assert adareg.fit(images, out=tmp_path / "run", resume=True, **options).folder


def test_streamed_suspects_are_shown_as_pictures(images, tmp_path):
    classes = np.unique([path.parent.name for path in images.glob("*/*")], return_inverse=True)[1]
    heldout = 0.01 + 0.98 * np.eye(2)[np.sort(classes)]
    heldout[[0, -1]] = heldout[[-1, 0]]
    adareg.audit(images, stream=True, heldout=heldout, out=tmp_path, progress=False)
    suspects = (tmp_path / "report.html").read_text().partition('id="duplicates"')[0]
    assert len(re.findall("data:image/png", suspects)) == 2


def test_a_source_with_mixup():
    x, y = blobs()
    options = OPTIONS | {"method": "posterior", "gamma": None}
    streamed, held = (adareg.fit(data, y, **options) for data in (RandomAccess(x), x))
    assert_same(streamed, held)
    assert_array_equal(streamed.predict(RandomAccess(x)), held.predict(x))


def test_streamed_arrays_are_exported(tmp_path):
    x, y = inputs.stripes()
    np.savez(tmp_path / "data.npz", x=x, y=y)
    probabilities = np.eye(2)[y] * 0.98 + 0.01
    options = {"heldout": probabilities, "stream": True, "progress": False}
    adareg.audit(tmp_path / "data.npz", out=tmp_path / "run", **options)
    rows = pd.read_csv(tmp_path / "run" / "rows.csv")
    rows.assign(flagged=rows["row"] == 7).to_csv(tmp_path / "run" / "rows.csv", index=False)
    export(tmp_path / "run", str(tmp_path / "data.npz"), tmp_path / "kept.npz")
    assert_array_equal(np.load(tmp_path / "kept.npz")["x"], np.delete(x, 7, axis=0))


def checked(data, **options):
    return read_job("fit", data, **options)


def test_frozen_features(images, tmp_path):
    tiny_resnet(tmp_path / "resnet")
    options = {"model": tmp_path / "resnet", "frozen": True, "image_size": 32, "progress": False}
    jobs = [checked(images, stream=stream, **options) for stream in (True, False)]
    assert_allclose(*(job.dataset.examples.inputs["numbers"] for job in jobs), atol=1e-4)


@pytest.mark.parametrize("part", ["data", "test"])
def test_a_damaged_image_is_met_before_training(images, tmp_path, part):
    path = inputs.write_stripes(tmp_path / "other") / "upright" / "041.png"
    path.write_bytes(path.read_bytes()[:-60])
    folders = {"data": images, "test": images, part: tmp_path / "other"}
    with pytest.raises(adareg.InputError, match=r"041\.png is a damaged image"):
        checked(stream=True, progress=False, **folders)
