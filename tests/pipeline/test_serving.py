"""An exported model, in a process that cannot import adareg, gives what `predict` gives."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from jax import export
from numpy.testing import assert_allclose
from PIL import Image
from scipy import sparse
from typer.testing import CliRunner

import adareg
from adareg.batching import as_batcher
from adareg.cli.commands import app
from adareg.config import ReadOptions
from adareg.io.opening import image_options, open_source
from adareg.networks import named_weights
from adareg.pipeline.job import read_job
from adareg.pipeline.model import Model
from adareg.pipeline.serving import export_model
from tests import inputs
from tests.checkpoints import tiny_bert, tiny_dino
from tests.networks import LinenNet, NNXNet

STORED = Path(__file__).parent / "stored" / "format_1"
SERVER = """
import pickle, runpy, sys
sys.modules["adareg"] = None
def answers(folder, batches):
    model = runpy.run_path(f"{folder}/serve.py")["Model"](folder)
    return [model.predict(batch) for batch in batches]
jobs = pickle.load(sys.stdin.buffer)
pickle.dump([answers(*job) for job in jobs], sys.stdout.buffer)
"""
RANDOM, COUNT = np.random.default_rng(0), 40
LABELS = np.arange(COUNT) % 3


def served(*jobs):
    """For each folder and its batches of raw data, the outputs for each batch."""
    sent = pickle.dumps([(str(folder), batches) for folder, batches in jobs])
    command = [sys.executable, "-P", "-c", SERVER]
    return pickle.loads(subprocess.check_output(command, input=sent))


def assert_same(outputs, predictions, rows=slice(None)):
    values, probabilities, others = predictions
    if "chosen" in outputs:
        assert outputs["chosen"].sum(axis=1).tolist() == list(map(len, values))
        assert_allclose(outputs["probabilities"], probabilities, atol=2e-5)
        return
    if isinstance(outputs.get("prediction"), list):
        assert [tags.tolist() for tags in outputs["prediction"]] == values.tolist()
        assert_allclose(np.vstack(outputs["probabilities"]), np.vstack(probabilities), atol=2e-5)
        return
    if probabilities is None:
        assert_allclose(outputs.get("prediction", outputs.get("median_gap")), values[rows], 1e-4)
    else:
        assert outputs["prediction"].tolist() == values[rows].tolist()
        assert_allclose(outputs["probabilities"], probabilities[rows], atol=2e-5)
    for name, column in others.items():
        assert_allclose(outputs[name], column[rows], 1e-3)


def as_graphs(graphs):
    def cut(values, counts):
        return np.split(values, np.cumsum(counts)[:-1])

    fields = {"edges": cut(graphs.edges, graphs.edge_counts), "num_nodes": graphs.node_counts}
    for name in ("node_labels", "node_attributes"):
        if (values := getattr(graphs, name)) is not None:
            fields[name] = cut(values, graphs.node_counts)
    return [dict(zip(fields, own, strict=True)) for own in zip(*fields.values(), strict=True)]


def raw(data, source):
    """The data as serve.py takes it, and the rows of `predict` that its outputs are."""
    if source.graphs:
        return as_graphs(source.graphs), slice(None)
    if source.table.layout["format"] == "images":
        return [str(data / name) for name in source.table.cells["file"]], slice(None)
    if isinstance(data, Path):
        data = pd.read_csv(data) if data.suffix == ".csv" else np.load(data)["x"]
    if "tokens" in source.table:
        return data["tokens"].tolist(), slice(None)
    if source.task != "events":
        return data, slice(None)
    groups = [own for _, own in data.groupby("sequence")]
    sequences = [{"times": [*own["time"]], "marks": [*own["mark"]]} for own in groups]
    return sequences, [own["time"].idxmax() for own in groups]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    arguments = ["export", str(STORED / "table" / "run"), "--model", "--out", str(folder)]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    return folder


def test_a_table_in_batches_of_any_size(table):
    frame, expected = (pd.read_csv(STORED / "table" / f"{n}.csv") for n in ("data", "predictions"))
    ((whole, single),) = served((table, [frame, frame[5:6].to_dict("list")]))
    assert whole["prediction"].tolist() == expected["prediction"].tolist()
    assert_allclose(whole["probabilities"], expected.filter(like="p_"), atol=2e-5)
    assert_allclose(single["probabilities"], whole["probabilities"][5:6], atol=1e-6)


def test_the_description_is_that_of_the_function(table):
    function = export.deserialize(bytearray((table / "model.jaxexport").read_bytes()))
    description, manual = json.loads((table / "serving.json").read_text()), table / "README.md"
    assert function.platforms == ("cpu", "cuda", "tpu")
    (_, taken), _ = function.in_tree.unflatten(function.in_avals)
    assert taken.keys() == description["inputs"].keys()
    for name, about in description["inputs"].items():
        assert about["shape"] == ["batch", *taken[name].shape[1:]]
        assert f"| `{name}` | {taken[name].dtype} |" in manual.read_text()
    for step in description["preprocessing"]:
        named = set(re.findall(r"`(\w+)`", step["description"]))
        assert named and named <= {*step, *step.get("columns", [()])[0]}


def test_no_file_of_the_users_is_replaced(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(adareg.InputError, match=r"holds a file README\.md"):
        adareg.load(STORED / "arrays" / "run").export_model(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("more", [[], ["data.csv", "--model"], ["--model", "--keep-spellings"]])
def test_the_command_writes_either_data_or_a_model(more):
    result = CliRunner().invoke(app, ["export", "run", "--out", "out", *more])
    assert isinstance(result.exception, adareg.InputError) and "--model" in str(result.exception)


@pytest.mark.slow
def test_every_stored_run(tmp_path):
    jobs, expected = [], []
    for folder in sorted(STORED.iterdir()):
        run, data = adareg.load(folder / "run"), next(folder.glob("data.*"))
        run.export_model(tmp_path / folder.name)
        batch, rows = raw(data, source := open_source(data, ReadOptions()))
        jobs.append((tmp_path / folder.name, [batch]))
        expected.append((run._model.predict(source), rows))
    for (outputs,), own in zip(served(*jobs), expected, strict=True):
        assert_same(outputs, *own)


def mixed_table(folder):
    frame = pd.DataFrame(
        {
            "size": np.where(LABELS == 1, np.nan, RANDOM.lognormal(0, 2, COUNT)),
            "far": 1e9 + RANDOM.random(COUNT),
            "seen": pd.Timestamp("2020") + pd.to_timedelta(RANDOM.integers(0, 1e8, COUNT), "s"),
            "kind": RANDOM.choice(["a", "b", None], COUNT),
            "ok": LABELS > 0,
            "shop": pd.Categorical([f"s{n}" for n in [*range(35), *range(5)]]),
            "vector": [None, *RANDOM.normal(size=(COUNT - 1, 3))],
            "review": [None, "Très  BON, 好吃!", *inputs.reviews(COUNT - 2)["review"]],
        }
    )
    return frame, {"encoder": str(tiny_bert(folder / "bert")), "kinds": {"review": "text"}}


def pairs(folder, **options):
    frame = pd.DataFrame({name: inputs.reviews(COUNT, len(name))["review"] for name in ("a", "bb")})
    return frame, {
        "model": tiny_bert(folder / "bert"),
        "text": ["a", "bb"],
        "max_length": 9,
    } | options


def matrix(folder):
    filled = RANDOM.normal(size=(COUNT, 30)) * (RANDOM.random((COUNT, 30)) < 0.1)
    years = np.r_[0, np.nan, RANDOM.integers(1990, 2020, COUNT - 2)]
    return sparse.csc_array(np.c_[filled, years, filled[:, :2]]), {}


def image_files(folder, suffix, draw, **options):
    for index, label in enumerate(LABELS):
        (folder / "images" / str(label)).mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(draw((8 + index % 5, 30)))
        image.save(folder / "images" / str(label) / f"{index}.{suffix}")
    return folder / "images", {"target": None} | options


def scans(folder, **options):
    return image_files(
        folder, "tif", lambda size: np.float32(RANDOM.uniform(270, 310, size)), **options
    )


def photos(folder, **options):
    return image_files(
        folder, "jpg", lambda size: RANDOM.integers(0, 256, (*size, 3), "u1"), **options
    )


def bare_graphs(folder):
    (inputs.write_graphs(folder / "graphs") / "TOY_node_labels.txt").unlink()
    return folder / "graphs", {"target": None}


def graphs_with_attributes(folder):
    count = len(np.loadtxt(inputs.write_graphs(folder / "graphs") / "TOY_node_labels.txt"))
    np.savetxt(folder / "graphs" / "TOY_node_attributes.txt", RANDOM.normal(3, 2, (count, 2)))
    return folder / "graphs", {"target": None}


def sentences(folder, **options):
    words = ["The", "good", "films", "A.380", "plot", "\u200b", "NOT", "very", "é"]
    tokens = [RANDOM.choice(words, 1 + index % 25).tolist() for index in range(COUNT)]
    tags = [[{"The": "B-X", "NOT": "B-Y"}.get(word, "O") for word in own] for own in tokens]
    options = {name: str(tiny_bert(folder / "bert")) for name in options}
    options |= {"max_length": 12} if options else {}
    return pd.DataFrame({"tokens": tokens, "tags": tags}), {
        "target": "tags",
        "task": "tags",
    } | options


X = RANDOM.normal(size=(COUNT, 4))
CASES = {
    "tables and texts": [
        mixed_table,
        pairs,
        lambda folder: pairs(folder, frozen=True),
    ],
    "images": [
        scans,
        lambda folder: scans(folder, model="mlp"),
        lambda folder: photos(folder, model=tiny_dino(folder / "dino")),
        lambda folder: photos(folder, model="resnet18"),
    ],
    "graphs and events": [
        bare_graphs,
        graphs_with_attributes,
        lambda folder: (inputs.simulate(12, 12)[0], {"target": None, "max_length": 8}),
    ],
    "tasks": [
        lambda folder: (X, {"target": (X > 0).astype(int), "task": "multilabel"}),
        sentences,
        lambda folder: sentences(folder, encoder=True),
        lambda folder: sentences(folder, model=True),
    ],
    "arrays": [
        matrix,
        lambda folder: (X + np.array([1e9, 0, 0, 0]), {"target": 500 + X[:, 1]}),
        lambda folder: ({"a": X + 1e6, "b": {"c": X[:, :2, None]}}, {}),
        lambda folder: (X, {"model": NNXNet}),
        lambda folder: (X, {"model": LinenNet(batch_norm=True)}),
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", CASES)
def test_every_other_kind_of_input(tmp_path, kind):
    """Untrained weights test the way to the outputs as well, and take no time."""
    jobs, expected = [], []
    for index, case in enumerate(CASES[kind]):
        (folder := tmp_path / str(index)).mkdir()
        data, options = case(folder)
        job = read_job("fit", data, **{"target": LABELS, "progress": False} | options)
        dataset, recipe, layout = job.dataset, job.recipe, job.dataset.source.table.layout
        sample = as_batcher(dataset.examples.inputs).sample().inputs
        fresh = named_weights(jax.jit(recipe.trainer.network.init)(jax.random.key(0), sample))
        weights = jax.device_get(fresh) | dict(recipe.start or {})
        sharpness = 1.0 if dataset.domain.is_sequential else 1.5
        model = Model(dataset.task, dataset.domain, recipe.architecture, weights, sharpness)
        export_model(model, layout, folder / "export")
        source = open_source(data, ReadOptions(**image_options(layout)))
        batch, rows = raw(data, source)
        jobs.append((folder / "export", [batch]))
        expected.append((model.predict(source), rows))
    for (outputs,), own in zip(served(*jobs), expected, strict=True):
        assert_same(outputs, *own)
