import io
import shutil
import struct
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from adareg.errors import InputError
from adareg.files import fingerprint
from adareg.io.streaming.surveys import fingerprint_of

tfds = pytest.importorskip("tensorflow_datasets")
F = tfds.features
PIXELS = np.random.default_rng(0).integers(0, 256, (12, 6, 5, 3), np.uint8)


def builder_type(name, features, splits, supervised=None, first_key=0):
    class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            return tfds.core.DatasetInfo(
                builder=self, features=F.FeaturesDict(features), supervised_keys=supervised
            )

        def _split_generators(self, _):
            return {split: self._generate_examples(rows) for split, rows in splits.items()}

        def _generate_examples(self, rows):
            yield from enumerate(rows, first_key)

    Builder.name = name
    return Builder


def build(folder, *arguments, file_format="array_record", **settings):
    builder = builder_type(*arguments, **settings)(data_dir=folder, file_format=file_format)
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
    )
    return builder


def png(pixels):
    """Given an array, TFDS would need TensorFlow to encode it."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def build_pets(folder, **settings):
    features = {"image": F.Image(shape=(6, 5, 3)), "label": F.ClassLabel(names=["cat", "dog"])}
    rows = [{"image": png(image), "label": row % 2} for row, image in enumerate(PIXELS)]
    splits = {"train": rows[:9], "test": rows[9:]}
    return build(folder, "toy_pets", features, splits, ("image", "label"), **settings)


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    monkeypatch.setenv("ADAREG_DATA", str(tmp_path / "home"))
    # Some releases look for a new set's description in Google's bucket.
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)


def test_images_have_the_same_ids_and_order_however_they_were_shuffled(read, tmp_path):
    builders = [
        build_pets(tmp_path / "a"),
        build_pets(tmp_path / "b" / "tensorflow_datasets", first_key=100, file_format="parquet"),
    ]
    stored = [[row["image"].sum() for row in each.as_data_source("train")] for each in builders]
    assert stored[0] != stored[1]
    first, second = (read("tfds:toy_pets", data_dir=tmp_path / each) for each in "ab")
    assert first.table.cells.equals(second.table.cells)
    np.testing.assert_array_equal(first.array, second.array)
    assert (first.are_images, first.target, first.table.kind("id")) == (True, "label", "id")
    truth = {image.tobytes(): ["cat", "dog"][row % 2] for row, image in enumerate(PIXELS[:9])}
    assert dict(zip(map(bytes, first.array), first.table.words("label"), strict=True)) == truth
    streamed = read("tfds:toy_pets", data_dir=tmp_path / "a", stream=True)
    np.testing.assert_array_equal(streamed.array[np.array([7, 2, 5])], first.array[[7, 2, 5]])
    assert fingerprint_of(streamed.arrays) == fingerprint([first.array])
    assert len(read("tfds:toy_pets@test", data_dir=tmp_path / "a").table) == 3
    with pytest.raises(InputError, match="'train', 'test'"):
        read("tfds:toy_pets@dev", data_dir=tmp_path / "a")


def test_tfrecord_files_are_read_without_tensorflow(read, tmp_path):
    builder = build_pets(tmp_path / "a")
    folder = shutil.copytree(tmp_path / "a", tmp_path / "b") / "toy_pets" / "1.0.0"
    info = folder / "dataset_info.json"
    info.write_text(info.read_text().replace("array_record", "tfrecord").replace('"9"', '"4", "5"'))
    records = builder.as_data_source("train").data_source.__getitems__(range(9))
    for shard, own in enumerate([records[:4], records[4:]]):
        content = b"".join(struct.pack("<QI", len(each), 0) + each + bytes(4) for each in own)
        path = folder / f"toy_pets-train.tfrecord-0000{shard}-of-00002"
        path.write_bytes(content)
    arrays = [read("tfds:toy_pets", data_dir=tmp_path / each).array for each in "ab"]
    np.testing.assert_array_equal(*arrays)
    assert "tensorflow" not in sys.modules
    path.write_bytes(content[:-9])
    with pytest.raises(InputError, match="ends inside a record"):
        read("tfds:toy_pets", data_dir=tmp_path / "b")


def test_photos_of_any_size_are_streamed_and_a_damaged_one_is_named(read, tmp_path):
    features = {"image": F.Image(), "id": F.Text(), "label": F.ClassLabel(num_classes=2)}
    shades = [np.full((4 + row, 9, 3), 10 * row, np.uint8) for row in range(5)]
    rows = [{"image": png(each), "id": f"p{row}", "label": 0} for row, each in enumerate(shades)]
    splits = {"train": rows, "test": [rows[0], rows[1] | {"image": png(PIXELS[0])[:-60]}]}
    build(tmp_path / "home", "toy_photos", features, splits, ("image", "label"))
    source = read("tfds:toy_photos", stream=True)
    np.testing.assert_array_equal(source.array[np.array([3, 1])][:, 0, 0, 0], [30, 10])
    assert source.digest == read("tfds:toy_photos", image_size=3).digest is not None
    with pytest.raises(InputError, match="example p1 is a damaged image"):
        read("tfds:toy_photos@test", stream=True).array[np.arange(2)]


def test_pairs_without_supervised_keys(read, tmp_path):
    features = {"hypothesis": F.Text(), "premise": F.Text(), "idx": np.int32}
    features["label"] = F.ClassLabel(names=["yes", "no"])
    rows = [{"premise": f"é {i}", "hypothesis": "so", "idx": i, "label": i % 2} for i in range(11)]
    splits = {"train": rows, "test": [row | {"label": -1} for row in rows]}
    build(tmp_path / "home", "toy_pairs", features, splits)
    source = read("tfds:toy_pairs")
    assert (source.texts, source.target) == (("premise", "hypothesis"), "label")
    assert source.table.cells.to_numpy().tolist() == [
        [i, f"é {i}", "so", ["yes", "no"][i % 2]] for i in range(11)
    ]
    assert read("tfds:toy_pairs@test").target is None


def test_a_table_is_prepared_on_first_use(read, tmp_path, monkeypatch, capsys):
    inputs = {"size": F.Tensor(shape=(2,), dtype=np.float32), "colour": F.ClassLabel(num_classes=3)}
    features = {"x": inputs, "price": np.float32, "tags": F.Sequence(F.Text())}
    rows = [
        {"x": {"size": [i, 0.5], "colour": i % 3}, "price": i / 4, "tags": ["a"]}
        for i in (0, 1, 2, 2)
    ]
    made = builder_type("toy_table", features, {"train": rows}, ("x", "price"))
    monkeypatch.setattr(tfds, "builder", lambda _, **settings: made(**settings))
    source = read("tfds:toy_table", data_dir=tmp_path)
    assert (source.target, source.task, source.texts) == ("price", "regression", ())
    cells = source.table.cells.sort_values("price")
    assert cells.drop(columns="id").to_numpy().tolist() == [
        [str(i % 3), i, 0.5, i / 4] for i in (0, 1, 2, 2)
    ]
    assert cells["id"].is_unique
    assert "'tags'" in source.table.notes[0]
    assert (tmp_path / "tensorflow_datasets" / "toy_table").is_dir()
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("name", "message"), [("toy_absent", "has no set"), ("someone:theirs", "no name of a set")]
)
def test_unknown_sets(read, name, message):
    with pytest.raises(InputError, match=message):
        read(f"tfds:{name}")


def test_hidden_float_targets_are_no_targets(read, tmp_path):
    features = {"sentence1": F.Text(), "sentence2": F.Text(), "label": np.float32}
    pairs = [{"sentence1": f"a {row}", "sentence2": "b"} for row in range(3)]
    train = [pair | {"label": row - 1.0} for row, pair in enumerate(pairs)]
    test = [pair | {"label": -1.0} for pair in pairs]
    build(tmp_path, "similarity", features, {"train": train, "test": test})
    assert read("tfds:similarity@test", data_dir=tmp_path).target is None
    assert sorted(read("tfds:similarity", data_dir=tmp_path).table.values("label")) == [-1, 0, 1]


def test_a_package_that_does_not_load_is_not_blamed_on_the_data(read, monkeypatch):
    from google.protobuf.runtime_version import VersionError

    def fail(*_, **__):
        raise VersionError("gencode 6.31.1 runtime 5.29.6")

    monkeypatch.setattr("tensorflow_datasets.core.read_only_builder.builder_from_files", fail)
    with pytest.raises(InputError, match=r"runtime 5\.29\.6.*upgrade protobuf") as refusal:
        read("tfds:mnist")
    assert "Delete" not in str(refusal.value)


def test_tensorflow_loses_the_gpu_before_it_prepares_a_set(read, monkeypatch):
    hidden = []
    config = SimpleNamespace(set_visible_devices=lambda *given: hidden.append(given))

    def builder(*_, **__):
        raise RuntimeError(f"hidden: {hidden}")

    monkeypatch.setitem(sys.modules, "tensorflow", SimpleNamespace(config=config))
    monkeypatch.setattr(tfds, "builder", builder)
    monkeypatch.setattr(
        "tensorflow_datasets.core.read_only_builder.builder_from_files",
        Mock(side_effect=tfds.core.DatasetNotFoundError),
    )
    with pytest.raises(InputError, match=r"hidden: \[\(\[\], 'GPU'\)\]"):
        read("tfds:mnist")
