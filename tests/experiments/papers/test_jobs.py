"""An experiment of the user's own, changed from the command line and spread over jobs."""

import json
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from flax import linen

from adareg import InputError
from experiments.__main__ import main
from experiments.papers import EXPERIMENTS, SIZES
from experiments.papers.harness import store
from experiments.papers.harness.design import Case
from experiments.papers.harness.selection import Selection

OWN = '''"""Two clouds."""
from experiments.papers.harness.design import PLAIN, Design, Setup, Training
from experiments.papers.harness.optimisers import Optimiser
from experiments.papers.harness.problems import DataSet, Part
from tests.examples import blobs

DATA = DataSet("blobs", "points", lambda: (Part(*blobs()), None), classes=3, rows=200)
TRAINING = Training("mlp", Optimiser("adamw", 0.02), 9, 32, hidden=(4,))
SIZES = {"small": Design((Setup("Blobs", DATA, TRAINING, (PLAIN,), seeds=3),))}
'''


@pytest.fixture
def command(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr("experiments.papers.harness.running.keep_freed_memory", lambda: None)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["", *line.split()])
        assert main()

    return run


def test_shards_in_several_folders_gather_into_one_report(command, tmp_path):
    command("run mine.py --set epochs=2 --shard 0/2 --out a")
    assert not (tmp_path / "a" / "mine.md").exists()
    with pytest.raises(InputError, match=r"1 of 3 runs are missing, such as .*seed 1"):
        command("gather mine.py a --set epochs=2 --out all")
    command("run mine.py --set epochs=2 --seed 1 --out b")
    command("gather mine.py a b --set epochs=2 --out all")

    runs = json.loads((tmp_path / "all" / "mine.json").read_text())["runs"]
    assert [run["seed"] for run in runs] == [0, 1, 2]
    (curve,) = runs[0]["results"]["curves"]
    assert len(curve["validation_loss"]) == 2 and curve["loss"][1] < curve["loss"][0]
    page = (tmp_path / "all" / "mine.md").read_text()
    assert f"{np.mean([run['results']['accuracy'] for run in runs]):.4f} ±" in page
    assert "Two clouds." in page and "epochs=2" in page and "mine-curves.png" in page


def test_a_setting_reaches_only_the_parts_that_have_it():
    changes = ["learning_rate=3e-4", "gamma=0.1,0.2", "folds=3", "seeds=1", "training.hidden=(8,)"]
    for setup in Selection.of("images", "small", [*changes, "patience=None"]).design.setups:
        assert (setup.training.optimiser.rate, setup.training.hidden) == (3e-4, (8,))
        assert (setup.seeds, setup.training.patience) == (1, None)
        assert [(m.gamma, m.folds) for m in setup.methods] == [((), None)] * 3 + [((0.1, 0.2), 3)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run images --set epoch=3", "Did you mean epochs"),
        ("run images --set epochs=many", "cannot be 'many'. Give int"),
        ("run images --set kind=lion", "sgd"),
        ("run images --set mu=0.1", "No method of this experiment has mu"),
        ("run images --set epochs", "NAME=VALUE"),
        ("run images --shard 2/2", "from 0 to N-1"),
        ("run mine.py --size paper", "--size small"),
        ("run absent.py", "no Python file"),
        ("gather mine.py absent", "holds no runs"),
    ],
)
def test_mistakes_are_named(command, line, message):
    with pytest.raises(InputError, match=message):
        command(line)


def of_width(width):
    return lambda rngs: width


def linen_model(activation):
    class Net(linen.Module):
        def __call__(self, x):
            return activation(x)

    return Net()


def test_different_code_is_a_different_run_and_the_same_code_the_same(tmp_path):
    case = Selection.of("toy_gaussian", "small").cases[0]

    def paths():
        models = [lambda rngs: 1, lambda rngs: 2, of_width(8), of_width(9)]
        models += [partial(of_width, 1), partial(of_width, 2), *map(linen_model, (abs, np.tanh))]
        models += map(linen.initializers.normal, (0.1, 0.2))
        setups = [
            replace(case.setup, training=replace(case.setup.training, model=m)) for m in models
        ]
        loads = [lambda: 1, lambda: 2]
        setups += [replace(case.setup, data=replace(case.setup.data, load=each)) for each in loads]
        return [store.path_of(Case(setup, *case[1:]), tmp_path) for setup in setups]

    assert len(set(paths())) == 12 and paths() == paths()


def test_none_of_our_runs_share_a_file_unless_they_have_the_same_code(tmp_path):
    def code_of(load):
        cells = getattr(load, "__closure__", None) or ()
        return getattr(load, "func", None) or load.__code__, [each.cell_contents for each in cells]

    by_path = {}
    for selection in (Selection.of(name, size) for name in EXPERIMENTS for size in SIZES):
        for setup in selection.design.setups:
            own = setup.training.model, setup.measure, code_of(setup.data.load)
            path = store.path_of(Case(setup, setup.methods[0], 0.0, 0), tmp_path)
            assert by_path.setdefault(path, own) == own
