from dataclasses import replace
from functools import partial

import chex
import jax
import numpy as np
import optax
import pytest

from adareg.batching import residence
from adareg.batching.streamed import user_inputs
from adareg.networks import as_network, predict
from adareg.networks.inference import Footprint
from adareg.training import loop, runner, stack, train
from adareg.training.placement import mesh_shape, resolve_strategy
from tests.networks import NNXNet
from tests.training.test_loop import AVERAGED, EXAMPLES, GRID, SCHEDULE, TRAINER, TRIAL, X
from tests.trials import flooded

COLLECTIVES = ("all-gather", "all-reduce", "all-to-all", "collective", "reduce-scatter")
# Batch statistics, Flood and WordReg's mask all depend on the whole batch. Adam would blow up the
# rounding errors in the gradient of a bias before batch norm, which is zero.
COUPLED = replace(
    AVERAGED, network=as_network(partial(NNXNet, batch_norm=True)), optimiser=optax.sgd(0.1)
)


def assert_same(results, expected):
    for ours, theirs in zip(results, expected, strict=True):
        chex.assert_trees_all_close(ours.variables, theirs.variables, atol=1e-4)
        assert ours.history == [pytest.approx(logs, abs=1e-4) for logs in theirs.history]


@pytest.fixture
def calls(monkeypatch):
    """The arguments of each call of the compiled step, and its program's text for the first."""
    seen, advance = [], stack.advance

    def compiled(*arguments):
        return advance.jitted_for(*arguments).lower(*arguments).compile()

    def spy(*arguments):
        program = seen[0][1] if seen else compiled(*arguments).as_text()
        seen.append((arguments, program))
        return advance(*arguments)

    monkeypatch.setattr(stack, "advance", spy)
    return seen


@pytest.mark.parametrize(
    ("trials", "devices", "batch_size", "use_all", "shape"),
    [
        (5, 8, 128, False, (5, 1)),
        (5, 4, 128, False, (3, 1)),  # Two rounds either way.
        (19, 8, 128, False, (7, 1)),
        (2, 8, 128, False, (2, 4)),
        (1, 8, 12, False, (1, 6)),
        (1, 8, 1, False, (1, 1)),
        (5, 8, 128, True, (8, 1)),
        (3, 8, 128, True, (4, 2)),
        (5, 64, 128, True, (8, 8)),
        (1, 6, 16, True, (3, 2)),
        (19, 8, 128, True, (8, 1)),
    ],
)
def test_trials_get_devices_first_and_the_rest_split_batches(
    trials, devices, batch_size, use_all, shape
):
    assert mesh_shape(trials, devices, batch_size, use_all) == shape


@pytest.mark.usefixtures("eight_devices")
def test_only_heavy_models_split_their_batches_unasked():
    assert (resolve_strategy("auto", True), resolve_strategy("auto", False)) == (
        "shard_map",
        "mesh",
    )


@pytest.mark.parametrize(("strategy", "count", "devices"), [("vmap", 5, 1), ("shard_map", 15, 8)])
def test_folds_give_the_single_device_result_without_communication(strategy, count, devices, calls):
    trials = [replace(GRID[index % 5], seed=index) for index in range(count)]
    results = train(AVERAGED, EXAMPLES, trials, replace(SCHEDULE, strategy=strategy))
    assert len(calls) == SCHEDULE.epochs  # The host hears of epochs, not of steps.
    (_, _, _, states, _, _, examples, *_), program = calls[0]
    assert not any(name in program for name in COLLECTIVES)
    weights = jax.tree.leaves(states.variables)[0]
    assert len(weights.sharding.device_set) == devices and weights.is_deleted()
    assert examples is calls[-1][0][6]  # They were sent once.
    assert_same(results, train(AVERAGED, EXAMPLES, trials, SCHEDULE))


@pytest.mark.parametrize(("count", "accumulate"), [(1, 1), (2, 2)])
def test_batches_split_over_eight_devices_give_the_single_device_result(count, accumulate, calls):
    trainer = replace(COUPLED, accumulate=accumulate)
    trials = [flooded(trial, trial.methods[0].levels, 0.9) for trial in GRID[1 : 1 + count]]
    results = train(trainer, EXAMPLES, trials, replace(SCHEDULE, strategy="mesh"))
    (mesh, *_), program = calls[0]
    assert mesh.devices.shape == (count, 8 // count) and "all-reduce" in program
    assert "f32[2,10]" in program or "f32[1,10]" in program  # A device's share of a hidden layer.
    assert_same(results, train(trainer, EXAMPLES, trials, SCHEDULE))


def test_a_heavy_trial_that_stops_leaves_its_devices_to_the_others(monkeypatch, calls):
    monkeypatch.setattr(loop, "footprint", lambda *_: Footprint(2**20, False))
    trials = [flooded(TRIAL, np.inf), TRIAL]
    broken, sound = train(TRAINER, EXAMPLES, trials, replace(SCHEDULE, strategy="mesh"))
    assert broken.diverged
    assert [calls[at][0][0].devices.shape for at in (0, -1)] == [(2, 4), (1, 8)]
    assert_same([sound], train(TRAINER, EXAMPLES, [TRIAL], SCHEDULE))


@pytest.mark.parametrize("strategy", ["in_turn", "mesh"])
def test_streamed_examples_keep_their_levels(strategy):
    levels = np.random.default_rng(0).uniform(0, 2, 96)
    trials = [flooded(TRIAL, levels, seed=seed) for seed in (0, 1)]
    streamed = EXAMPLES._replace(inputs=user_inputs(X, stream=True))
    results = train(TRAINER, streamed, trials, replace(SCHEDULE, strategy=strategy))
    assert_same(results, train(TRAINER, EXAMPLES, trials, SCHEDULE))
    outputs = [predict(TRAINER.network, results[0].variables, x) for x in (streamed.inputs, X)]
    chex.assert_trees_all_equal(*outputs)


def test_inputs_too_large_for_an_accelerator_stay_on_the_host(monkeypatch, calls):
    expected = train(TRAINER, EXAMPLES, [TRIAL], SCHEDULE)
    monkeypatch.setattr(residence, "_device_memory", lambda: X.nbytes)
    assert_same(train(TRAINER, EXAMPLES, [TRIAL], SCHEDULE), expected)
    assert not jax.tree.leaves(calls[-1][0][6].inputs)


@pytest.mark.parametrize("room", [0, 2])
@pytest.mark.parametrize("error", [jax.errors.JaxRuntimeError, ValueError])
def test_trials_train_in_chunks_when_memory_runs_out(monkeypatch, room, error):
    expected, sizes = train(TRAINER, EXAMPLES, GRID, SCHEDULE), []

    class Cramped(runner.TrialRunner):
        def run_epoch(self, epoch, *arguments):
            sizes.extend([len(self.trials)] * (epoch == 0))
            if len(self.trials) > room:
                raise error("RESOURCE_EXHAUSTED: Out of memory")
            super().run_epoch(epoch, *arguments)

    monkeypatch.setattr(loop, "TrialRunner", Cramped)
    if room:
        assert_same(train(TRAINER, EXAMPLES, GRID, SCHEDULE), expected)
    else:
        with pytest.raises(MemoryError, match="--accumulate"):
            train(TRAINER, EXAMPLES, GRID, SCHEDULE)
    assert sizes == ([5, 3, 2, 2, 1] if room else [5, 3, 2, 1])
