from dataclasses import replace

import chex
import jax
import numpy as np
import optax
import pandas as pd
import pytest

from adareg.batching import sequences
from adareg.domains.events import histories
from adareg.io.tables import table_from_frame
from adareg.models import IntensityFreeConfig
from adareg.networks import as_network
from adareg.tasks import Events
from adareg.tasks.events.timeline import EventLog, Timeline
from adareg.training import Checkpoints, Examples, Schedule, Trainer, Trial, loop, train
from tests.inputs import simulate
from tests.trials import flooded

TIMELINE = Timeline("sequence", "time", None, 999, False, None, 0.01, 10, 1, 0, 1)
TASK = Events(0, TIMELINE)
NETWORK = as_network(IntensityFreeConfig(0, TASK.num_outputs, width=4, dropout=0.0))
TRAINER = Trainer(TASK, NETWORK, optax.sgd(0.1))
step = jax.jit(Trainer.step, static_argnums=(0, 5))


def examples_of(*lengths):
    parts = [
        simulate(1, length, seed)[0].assign(sequence=seed) for seed, length in enumerate(lengths)
    ]
    log = EventLog.read(table_from_frame(pd.concat(parts), ""), "sequence", "time")
    marks = -np.ones(sum(lengths))
    return Examples(histories(TIMELINE, log, marks), TIMELINE.targets(log, marks)), log.scored


EXAMPLES, ROWS = examples_of(2, 200)
TRIAL = Trial(0, ROWS, ROWS[:0])
STATE = TRAINER.init(TRIAL.key(), None, flooded(TRIAL).methods)


def one_step(trainer, levels, size=199):
    methods = flooded(TRIAL, levels, task=trainer.task, count=202).methods
    return step(trainer, STATE, methods, EXAMPLES, np.arange(2), size)


def losses_without_padding():
    losses = np.zeros(202)
    for unit, length in enumerate((1, 199)):
        batch = EXAMPLES.inputs.gather(np.array([unit]), length)
        outputs = NETWORK.evaluate(STATE.variables, batch.inputs)
        losses[batch.rows] = TASK.loss(outputs, EXAMPLES.targets[batch.rows])
    return losses


def test_the_loss_is_a_mean_over_scored_events_whatever_the_padding():
    losses = losses_without_padding()[ROWS]
    tight, loose = (one_step(TRAINER, 1.5, size) for size in (199, 256))
    assert tight[1].loss == pytest.approx(losses.mean(), rel=1e-5)
    assert tight[1].flooded_loss == pytest.approx(np.mean(np.abs(losses - 1.5) + 1.5), rel=1e-5)
    chex.assert_trees_all_close(tight[0].variables, loose[0].variables, atol=1e-6)


def test_the_papers_rule_floods_whole_sequences():
    losses = losses_without_padding()
    levels = losses + np.r_[0, -5, 0, np.resize([2.0, -1.0], 199)]
    logs = one_step(replace(TRAINER, task=replace(TASK, level_rule="paper")), levels)[1]
    sums = [(losses[own].sum(), levels[own].sum()) for own in (ROWS[:1], ROWS[1:])]
    expected = sum(abs(loss - level) + level for loss, level in sums) / 200
    assert logs.flooded_loss == pytest.approx(expected, rel=1e-5)
    assert logs.below_level == pytest.approx(199 / 200)


@pytest.mark.slow
def test_strategies_and_groups_of_trials_agree_across_buckets(monkeypatch, tmp_path):
    monkeypatch.setattr(sequences, "BUCKET_PRICE", 1)
    examples, rows = examples_of(*[4, 12] * 8)
    assert len(examples.inputs.buckets) == 2
    trials = [Trial(0, rows[:84], rows[84:]), Trial(1, rows[42:], rows[:42])]
    schedule = Schedule(epochs=2, batch_size=4, strategy="in_turn")
    expected = train(TRAINER, examples, trials, schedule)
    results = [train(TRAINER, examples, trials, replace(schedule, strategy="shard_map"))]
    monkeypatch.setattr(loop, "MAX_STATE_BYTES", 1)
    grid = [flooded(trials[0], level, task=TASK, count=128) for level in (-np.inf, 2.0)]
    for _trained_then_restored in range(2):
        first, second = train(
            TRAINER, examples, grid, schedule, checkpoints=Checkpoints(tmp_path / "a", 0)
        )
        assert second.history != first.history
        results.append([first])
    for trained in results:
        for ours, theirs in zip(trained, expected, strict=False):
            assert ours.history[-1] == pytest.approx(theirs.history[-1], abs=1e-5)
