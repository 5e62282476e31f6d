import json
import sys
from dataclasses import replace
from types import ModuleType

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import stats
from scipy.special import log_softmax

import adareg
from experiments.papers import EXPERIMENTS, glue, graphs
from experiments.papers.harness import catalogue, fitting, store
from experiments.papers.harness.design import PLAIN, Case, Design, Method, Setup, Training, flooding
from experiments.papers.harness.dropout_gap import Classifier, both_sides
from experiments.papers.harness.measures import right_answers
from experiments.papers.harness.networks import TableResNet
from experiments.papers.harness.optimisers import Optimiser, schedule
from experiments.papers.harness.problems import DataSet, Part, noisy, problem
from experiments.papers.harness.running import run_experiment
from experiments.papers.harness.selection import Selection
from experiments.papers.harness.tables import beside_paper, choices, overfitting, pooled
from experiments.papers.harness.writing import Report
from tests.examples import blobs

BLOBS = DataSet("blobs", "points", lambda: (Part(*blobs()), None), classes=3, rows=200)
TRAINING = Training("mlp", Optimiser("adamw", 0.02), 2, 32, hidden=(4,))
SETUP = Setup("Blobs", BLOBS, TRAINING, (PLAIN,), seeds=3)


@pytest.fixture
def experiment(monkeypatch):
    module = ModuleType("toy", "An experiment.")
    module.SIZES = dict.fromkeys(("small", "paper"), Design((SETUP,), ("A note.",)))
    module.report = lambda results: Report({"Table": beside_paper(results, "accuracy", {})}, {})
    monkeypatch.setitem(sys.modules, "experiments.papers.toy", module)
    monkeypatch.setitem(EXPERIMENTS, "toy", "")
    monkeypatch.setattr("experiments.papers.harness.running.keep_freed_memory", lambda: None)
    return module


def test_an_interrupted_experiment_repeats_only_what_it_had_not_finished(
    experiment, tmp_path, monkeypatch
):
    started, run = [], fitting.run

    def interrupted_once(case, scratch):
        started.append(case.seed)
        if started == [0, 1]:
            raise KeyboardInterrupt
        return run(case, scratch)

    monkeypatch.setattr(fitting, "run", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        run_experiment(Selection.of("toy", "small"), tmp_path)
    run_experiment(Selection.of("toy", "small"), tmp_path)
    assert started == [0, 1, 1, 2]

    longer = replace(SETUP, training=replace(TRAINING, patience=1), seeds=1)
    experiment.SIZES["small"] = Design((longer,), ())
    run_experiment(Selection.of("toy", "small"), tmp_path)
    assert started == [0, 1, 1, 2, 0]


def test_later_seeds_take_the_first_seeds_choice_even_if_they_run_alone(experiment, tmp_path):
    methods = PLAIN, Method("iflood", "iflood", b=(5.0, 0.01, 6.0))  # High levels undo learning.
    experiment.SIZES["small"] = Design((replace(SETUP, methods=methods, searches_once=True),))
    run_experiment(Selection.of("toy", "small", seeds=[2]), tmp_path)
    whole = Selection.of("toy", "small")
    first, second, third = (case for case in whole.cases if case.method is methods[1])

    def tried(case):
        return [each["settings"]["b"] for each in store.read(case, tmp_path)["results"]["search"]]

    assert (tried(first), tried(third)) == ([5.0, 0.01, 6.0], [0.01])
    own_search = third._replace(setup=replace(third.setup, searches_once=False))
    assert not store.path_of(own_search, tmp_path).exists()
    shards = [whole.shard(f"{index}/4") for index in range(4)]
    assert shards[1] == [first, second, third] and [*map(len, shards)] == [1, 3, 1, 1]


def test_missing_data_is_named_and_the_rest_is_reported(experiment, tmp_path, monkeypatch):
    monkeypatch.setenv("ADAREG_DATA", str(tmp_path))
    own = replace(SETUP, methods=flooding((0.1,), (0.5,), folds=2)[::3], seeds=1)
    experiment.SIZES["paper"] = Design((replace(SETUP, data=catalogue.SVHN), own), ())
    with pytest.raises(adareg.InputError, match="No data for SVHN"):
        run_experiment(Selection.of("toy", "paper"), tmp_path)
    assert len(json.loads((tmp_path / "toy.json").read_text())["runs"]) == 2
    assert "ufldl.stanford.edu" in (tmp_path / "toy.md").read_text()
    assert all(path.is_file() for path in (tmp_path / "runs").iterdir())  # No checkpoint is left.


def test_equal_runs_of_two_experiments_are_one_file(tmp_path):
    renamed = Case(replace(SETUP, name="Other"), replace(PLAIN, label="none"), 0.0, 0)
    assert store.path_of(renamed, tmp_path) == store.path_of(Case(SETUP, PLAIN, 0.0, 0), tmp_path)
    centred = renamed._replace(setup=replace(SETUP, centres_noise=True))
    assert store.path_of(centred, tmp_path) != store.path_of(renamed, tmp_path)


def test_only_training_labels_are_wrong_and_no_row_is_in_two_parts():
    own = problem(BLOBS, 0.3, seed=1)
    wrong = own.data.targets != own.true
    assert (len(own.training), wrong[own.training].sum(), wrong[own.validation].sum()) == (
        160,
        48,
        0,
    )
    assert len(np.unique(np.r_[own.data.inputs, own.test.inputs], axis=0)) == 240
    assert_array_equal(own.true, blobs()[1][own.drawn])


def test_training_rows_take_the_crowds_labels_and_the_others_keep_their_own(tmp_path):
    true = blobs()[1]
    own = problem(BLOBS, 0.0, seed=1, crowd_labels=lambda: (true + 1) % 3)
    assert_array_equal(own.true, true[own.drawn])
    assert_array_equal(own.data.targets[own.training], (own.true[own.training] + 1) % 3)
    assert_array_equal(own.data.targets[own.validation], own.true[own.validation])
    assert_array_equal(own.test.targets, problem(BLOBS, 0.0, seed=1).test.targets)

    setups = SETUP, replace(SETUP, crowd_labels=lambda: true)
    assert len({store.path_of(Case(each, PLAIN, 0.0, 0), tmp_path) for each in setups}) == 2


def test_skewed_errors_keep_their_mean_unless_they_are_centred():
    targets = np.random.default_rng(0).normal(5, 2, 100_000)
    errors = noisy(targets, 0, 3.0, seed=0) - targets
    assert errors.mean() == pytest.approx(2 * 3 / np.sqrt(10) * np.sqrt(2 / np.pi), abs=0.02)
    centred = noisy(targets, 0, 3.0, seed=0, centred=True) - targets
    assert centred.mean() == pytest.approx(0, abs=0.02) and np.ptp(errors - centred) < 1e-9


def test_the_resnet_for_tables_does_not_overflow_on_an_outlying_row():
    row = np.full((1, 11), 5.2, np.float32)  # The quantile transform's largest value.
    outputs, _ = TableResNet().init_with_output(jax.random.key(0), row, train=False)
    assert abs(outputs.item()) < 10


def test_the_schedules():
    by_steps = schedule(Optimiser("sgd", 0.1, milestones=(60, 120), factor=0.2), 10, 300)
    assert_allclose([by_steps(step) for step in (599, 600, 1200)], [0.1, 0.02, 0.004], 1e-6)
    linear = schedule(Optimiser("adamw", 1.0, decay="linear", warm_up=0.2), 10, 10)
    assert_allclose([linear(step) for step in (10, 20, 60, 100)], [0.5, 1, 0.5, 0], atol=1e-6)


def test_a_table_pairs_the_runs_and_sets_the_papers_numbers_beside_them():
    plain, ours = np.array([0.50, 0.70, 0.90]), np.array([0.51, 0.72, 0.93])
    results = pd.DataFrame(
        {
            "method": ["plain", "ours"] * 3,
            "seed": [0, 0, 1, 1, 2, 2],
            "a": np.c_[plain, ours].ravel(),
        }
    ).assign(**{"set-up": "S", "data": "D", "noise": 0.0, "fold": 0})
    low, high = stats.ttest_rel(100 * ours, 100 * plain).confidence_interval()
    expected = f"+2.00 ± {(high - low) / 2:.2f}"
    line = beside_paper(results, "a", {"S": (80, 81.5)}).iloc[1]
    assert [*line[["paper", "paper's difference", "our difference"]]] == [
        "81.50",
        "+1.50",
        expected,
    ]
    assert pooled(results, "a").to_numpy().tolist() == [["ours minus plain", expected, 3]]


def test_our_variant_of_a_method_has_no_published_number_and_is_pooled_like_the_method():
    scores = {"plain": [0.5, 0.7], "wordreg": [0.51, 0.71], "wordreg, ascent": [0.53, 0.73]}
    results = pd.DataFrame(
        {"set-up": "A", "data": "a", "noise": 0, "fold": 0, "seed": seed, "method": name, "x": x}
        for name, own in scores.items()
        for seed, x in enumerate(own)
    )
    table = beside_paper(results, "x", {"A": (80.0, 82.0)})
    assert [*table["paper's difference"]] == ["", "+2.00", ""]
    assert pooled(results, "x").to_numpy().tolist() == [
        ["wordreg minus plain", "+1.00 ± 0.00", 2],
        ["wordreg, ascent minus plain", "+3.00 ± 0.00", 2],
    ]


def test_repeating_the_runs_of_a_fold_of_graphs_does_not_narrow_the_interval():
    results = pd.DataFrame(
        {"set-up": "A", "data": "a", "noise": 0, "fold": fold, "seed": seed, "method": method}
        | {"accuracy": 0.5 + gain * fold}
        for method, gain in (("plain", 0), ("wordreg", 0.01))
        for fold in (1, 2, 3)
        for seed in range(5)
    )
    table = graphs.report(results).tables["All set-ups together"]
    # Gains of 1, 2 and 3 have a deviation of 1, and t is 4.303.
    assert table.to_numpy().tolist() == [["wordreg minus plain", "+2.00 ± 2.48", 3]]


def test_each_graph_network_is_pooled_over_the_data_sets():
    gains = {"A, gcn": 0, "B, gcn": 0.02, "A, gin": 0.04, "B, gin": 0.06}
    results = pd.DataFrame(
        {"set-up": name, "data": name[0], "noise": 0, "fold": 1, "seed": 0, "method": method}
        | {"accuracy": accuracy}
        for name, gain in gains.items()
        for method, accuracy in (("plain", 0.5), ("wordreg", 0.5 + gain))
    )
    tables = graphs.report(results).tables
    # Two gains that are 2 apart have a standard error of 1, and t is 12.706.
    assert tables["All of gcn"]["ours"].tolist() == ["+1.00 ± 12.71"]
    assert tables["All of gin"]["ours"].tolist() == ["+5.00 ± 12.71"]


def test_a_single_run_of_glue_is_paired_by_the_dev_examples():
    answers = {
        "A, M": {"plain": [0, 0, 1], "wordreg": [1, 1, 0]},
        "B, M": {"plain": [1, 0], "wordreg": [1, 1]},
    }
    results = pd.DataFrame(
        {"set-up": name, "data": name, "noise": 0, "fold": 0, "seed": 0, "method": method}
        | {"is_right": own, "score": np.mean(own)}
        for name, methods in answers.items()
        for method, own in methods.items()
    )
    table = glue.report(results).tables["All tasks together, for M"]
    # Gains of 1, 1, -1, 0 and 1 have a standard error of 0.4, and t is 2.7764.
    assert table.to_numpy().tolist() == [["wordreg minus plain", "+40.00 ± 111.06", 5]]


@pytest.mark.filterwarnings("ignore:--auxiliary has no effect")
def test_the_right_answers_add_up_to_the_accuracy():
    results = fitting.run(Case(replace(SETUP, measure=right_answers), PLAIN, 0.4, 0), None)
    assert 0 < results["accuracy"] < 1
    assert np.mean(results["is_right"]) == pytest.approx(results["accuracy"])


def test_the_report_says_where_validation_turned_and_what_was_chosen():
    def run(method, losses, **chosen):
        curves = [{"chosen": True, "validation_loss": losses, "loss": [9, losses[0] / 10]}]
        place = {"set-up": "S", "data": "D", "noise": 0.0, "method": method}
        return place | {"curves": curves, "chosen": chosen}

    plain = [run("plain", [3, 1, 2, 4]), run("plain", [2, 5])]
    results = pd.DataFrame([*plain, *(run("flood", [7], b=b) for b in (0.1, 0.5, 0.5))])
    assert overfitting(results).iloc[0, 2:].tolist() == ["3", "1.5", "1.5", "4.5", "0.25"]
    assert choices(results)["chosen"].tolist() == ["b 0.5 (2), b 0.1 (1)"]


def test_the_gap_of_the_linear_model_is_that_over_all_masks():
    rng, model = np.random.default_rng(0), Classifier((), 0.2)
    inputs, labels = rng.integers(0, 256, (1500, 4)), rng.integers(0, 10, 1500)
    dense = {"kernel": rng.normal(size=(4, 10)), "bias": np.zeros(10)}
    norm = {"scale": np.full(10, 2.0), "bias": np.zeros(10)}
    gap, worst = both_sides(
        model, {"params": {"Dense_0": dense, "LayerNorm_0": norm}}, inputs, labels
    )

    logits = 2 * stats.zscore(inputs / 255 @ dense["kernel"], axis=1)
    kept = np.arange(1024)[:, None] >> np.arange(10) & 1
    chances = np.prod(np.where(kept, 0.8, 0.2), axis=1)
    losses = [-log_softmax(logits * each / 0.8, 1)[np.arange(1500), labels].mean() for each in kept]
    whole = -log_softmax(logits, 1)[np.arange(1500), labels].mean()
    assert gap == pytest.approx(abs(chances @ losses - whole), rel=0.1)
    assert worst > 0


def test_photos_that_do_not_fit_in_memory_are_streamed_with_their_labels(tmp_path, monkeypatch):
    for index in range(40):
        path = (
            tmp_path / "imagenet" / ("train", "val")[index >= 30] / f"n{index % 2}" / f"{index}.png"
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (12, 9), (index, 0, 255 * (index % 2))).save(path)
    monkeypatch.setenv("ADAREG_DATA", str(tmp_path))
    opened = catalogue._open
    monkeypatch.setattr(catalogue, "_open", lambda *a, **k: opened(*a, **k, stream=True))
    data = catalogue.images("Photos", "imagenet", 2, 8, "val")
    own = problem(data, 0.0, seed=0)
    assert [own.data.inputs[row][0, 0, 2] for row in range(30)] == [*255 * own.data.targets]
    training = replace(TRAINING, model="cnn", epochs=10, batch_size=8)
    assert fitting.run(Case(Setup("", data, training, (), 1), PLAIN, 0.0, 0), None)["score"] == 1


def test_a_fold_of_graphs_has_no_label_for_its_test_graphs(shared_data):
    train, test = catalogue.graphs("MUTAG", 3).load()
    labelled = train.inputs.table.cells.dropna(subset="label")["graph"]
    given = np.loadtxt(shared_data / "dgcnn/MUTAG/10fold_idx/train_idx-3.txt")
    assert_array_equal(labelled, np.sort(given))
    assert not labelled.isin(test.inputs.table.cells["graph"]).any()


def test_the_papers_own_files_are_found_in_the_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAREG_DATA", str(tmp_path))
    for folder in ("cifar-10-batches-bin", "openml"):
        (tmp_path / folder).mkdir()
    for name, labels in {"data_batch_1.bin": [3, 0, 7], "test_batch.bin": [7, 3]}.items():
        records = np.repeat(np.uint8(labels), 3073)
        (tmp_path / "cifar-10-batches-bin" / name).write_bytes(records.tobytes())
    train, test = catalogue.CIFAR10.load()
    assert (train.inputs.shape, [*train.targets], [*test.targets]) == (
        (3, 32, 32, 3),
        [1, 0, 2],
        [2, 1],
    )

    arff = "@relation w\n@attribute a numeric\n@attribute quality numeric\n@data\n1.5,6\n2.5,7\n"
    (tmp_path / "openml" / "44136.arff").write_text(arff)
    wines, _ = catalogue.OPENML_WINE.load()
    assert (wines.inputs.tolist(), wines.targets.tolist()) == ([[1.5], [2.5]], [6, 7])
