import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from adareg.config import ReadOptions
from adareg.errors import InputError
from adareg.io.opening import open_source
from adareg.pipeline.job import read_job
from tests.inputs import stripes

datasets = pytest.importorskip("datasets")

TEXTS = ["a good film", "a bad film", "a film", "the plot is good"]
LABELS = datasets.ClassLabel(names=["neg", "pos", "None"])


def dataset(columns, **features):
    plain = datasets.Dataset.from_dict(columns)
    return plain.cast(datasets.Features(plain.features | features))


@pytest.fixture(params=["object", "folder"])
def opened(request, read, tmp_path):
    def as_user_has_it(data, **options):
        if request.param == "folder":
            data.save_to_disk(tmp_path / "saved", **options)
            return read(tmp_path / "saved")
        return read(data)

    return as_user_has_it


@pytest.fixture
def reviews():
    return dataset({"text": TEXTS, "mood": [1, 0, -1, 2]}, mood=LABELS)


def test_classes_get_their_names_and_minus_one_is_no_label(opened, reviews):
    source = opened(reviews, num_shards=2)
    assert (source.target, source.task) == ("mood", "classification")
    assert source.table.values("mood").tolist() == ["pos", "neg", None, "None"]
    assert source.table.cells["text"].tolist() == TEXTS


def test_rows_follow_a_selection_whatever_the_format(opened, reviews):
    source = opened(reviews.select([3, 0]).with_format("numpy", columns=["mood"]))
    assert source.table.cells.values.tolist() == [[TEXTS[3], "None"], [TEXTS[0], "pos"]]


def test_lists_of_classes_become_lists_of_names(opened):
    tags = datasets.Sequence(datasets.ClassLabel(names=["O", "B-LOC"]))
    columns = {"tokens": [["to", "Rome"], ["go"]], "ner_tags": [[0, 1], [-1]]}
    source = opened(dataset(columns, ner_tags=tags))
    assert source.target == "ner_tags"
    assert source.table.cells["ner_tags"].tolist() == [["O", "B-LOC"], [None]]
    assert source.table.cells["tokens"].tolist() == columns["tokens"]


@pytest.mark.parametrize("as_files", [False, True])
def test_images_are_decoded(opened, tmp_path, as_files):
    pixels, labels = stripes(4)
    images = list(map(Image.fromarray, pixels))
    if as_files:
        paths = [str(tmp_path / f"{index}.png") for index in range(4)]
        list(map(Image.Image.save, images, paths))
    columns = {"img": paths if as_files else images, "label": labels}
    source = opened(dataset(columns, img=datasets.Image(), label=LABELS))
    assert source.are_images and source.table.values("label").tolist() == ["neg", "pos"] * 2
    assert_array_equal(source.array, pixels)


def test_an_array_column_holds_the_examples(opened):
    x = np.arange(24.0).reshape(4, 2, 3)
    features = datasets.Features({"x": datasets.Array2D((2, 3), "float32")})
    assert_array_equal(opened(datasets.Dataset.from_dict({"x": x}, features)).array, x)


def test_parts(read, reviews, tmp_path):
    parts = datasets.DatasetDict(
        test=reviews.select([0]), train=reviews, dev=reviews.select([1, 2])
    )
    parts.save_to_disk(tmp_path / "saved")
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path, "saved")
    forms = [parts, f"{tmp_path}/saved", f"{tmp_path}/saved/test", f"{archive}@validation"]
    assert [len(read(form).table) for form in forms] == [4, 4, 1, 2]
    assert len(open_source(parts, ReadOptions(), name="test").table) == 1
    with pytest.raises(InputError, match=r"no part 'train'\. Pass one of 'a', 'b'"):
        read(datasets.DatasetDict(a=reviews, b=reviews))


def test_a_run_knows_the_names_and_which_rows_lack_a_label():
    labels = [-1] + [0, 1] * 15
    data = dataset({"size": np.random.default_rng(0).random(31), "label": labels}, label=LABELS)
    prepared = read_job("audit", data, progress=False).dataset
    assert prepared.task.classes.labels == ["neg", "pos"]
    assert prepared.targets.exact.tolist() == labels


def test_what_cannot_be_read_is_named(read, reviews, tmp_path):
    with pytest.raises(InputError, match="IterableDataset"):
        read(reviews.to_iterable_dataset())
    reviews.save_to_disk(tmp_path, num_shards=2)
    shard = tmp_path / "data-00001-of-00002.arrow"
    shard.write_bytes(shard.read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged data set"):
        read(tmp_path)
    shard.unlink()
    with pytest.raises(InputError, match=f"lacks '{shard.name}'"):
        read(tmp_path)


@pytest.mark.slow
def test_a_folder_needs_no_library_and_may_spell_lists_as_older_releases_did(tmp_path):
    dataset({"tags": [[1, 0]]}, tags=datasets.Sequence(LABELS)).save_to_disk(tmp_path)
    older = {"tags": [{"names": LABELS.names, "_type": "ClassLabel"}]}
    (tmp_path / "dataset_info.json").write_text(json.dumps({"features": older}))
    program = (
        "import sys; sys.modules['datasets'] = None\n"
        "from adareg.config import ReadOptions; from adareg.io.opening import open_source\n"
        "print(open_source(sys.argv[1], ReadOptions()).table.cells['tags'][0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    assert printed.strip() == "['pos', 'neg']"
