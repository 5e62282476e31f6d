"""Halving, plateaus and deadlines."""

from dataclasses import replace
from types import SimpleNamespace

import chex
import pytest

import adareg
from adareg.networks.inference import Footprint
from adareg.training import Checkpoints, Deadline, Result, deadline, loop, train
from adareg.training.halving import hopeless, is_rung
from tests.examples import QUICK, animals
from tests.training.test_loop import EXAMPLES, SCHEDULE, TRAINER, TRIAL
from tests.trials import flooded

# The higher its level, the less a trial can learn.
BRACKET = [flooded(TRIAL, level, bracket="b") for level in (1.6, 0.3, 1.4, 1.2)]
LONG = replace(SCHEDULE, epochs=9, patience=4)


def result(*losses, **fields):
    return Result(None, [{"loss": 0, "validation_loss": loss} for loss in losses], **fields)


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when a test says so."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_rungs_double_from_half_the_patience():
    assert [epoch for epoch in range(1, 101) if is_rung(epoch, 10)] == [5, 10, 20, 40, 80]
    assert [epoch for epoch in range(1, 10) if is_rung(epoch, 1)] == [2, 4, 8]


def test_the_worse_half_is_hopeless_unless_it_is_catching_up():
    leader, second, third = result(2, 1), result(2, 1.1), result(2.1, 1.2)
    late_starter, stuck, done = result(4, 1.5), result(2.2, 1.4), result(3, 3, stopped=True)
    assert hopeless([stuck, late_starter, leader, done, third, second], 2, 1) == [stuck]


def test_a_rival_that_went_on_counts_as_it_stood_and_one_cut_before_not_at_all():
    earlier, ours = result(3, 2, 0.1, 0.1, stopped=True), result(2, 1.5)
    assert hopeless([earlier, ours], 2, 1) == []
    cut, best, worse = result(9, stopped=True, cut="halving"), result(1, 1), result(2, 2)
    assert hopeless([cut, best, worse], 2, 1) == [worse]


def test_the_last_two_stay_for_twice_the_patience():
    best, worse = result(1, 1, 1, 1), result(2, 2, 2, 2)
    assert (hopeless([best, worse], 2, 2), hopeless([best, worse], 4, 2)) == ([], [worse])


def test_halving_trains_less_and_leaves_the_winner_as_it_was(tmp_path):
    class Interrupting(Checkpoints):
        def save(self, epoch, *arguments):
            if epoch == 2:
                super().save(epoch, *arguments)
                raise KeyboardInterrupt

    full = train(TRAINER, EXAMPLES, [replace(trial, bracket=None) for trial in BRACKET], LONG)
    with pytest.raises(KeyboardInterrupt):
        train(TRAINER, EXAMPLES, BRACKET, LONG, checkpoints=Interrupting(tmp_path, 0))
    raced = train(TRAINER, EXAMPLES, BRACKET, LONG, checkpoints=Checkpoints(tmp_path, 60))
    assert [len(each.history) for each in raced] == [2, 8, 2, 5]
    assert [each.cut for each in raced] == ["halving", None, "halving", None]
    assert raced[1].history == full[1].history
    assert not any(each.cut for each in full) and min(full, key=Result.rank) is full[1]
    chex.assert_trees_all_equal(raced[1].variables, full[1].variables)


def test_trials_compete_against_earlier_chunks(monkeypatch):
    monkeypatch.setattr(loop, "MAX_STATE_BYTES", 1)
    raced = train(TRAINER, EXAMPLES, [BRACKET[1], BRACKET[3], BRACKET[0]], LONG)
    assert [len(each.history) for each in raced] == [8, 5, 2]
    assert raced[2].cut == "halving"


@pytest.mark.parametrize(
    ("losses", "expected"),
    [
        ((2.0, 1.0, 0.9999, 0.9998), True),
        ((2.0, 1.0, 0.9999, 0.999), False),
        ((1.01, 1.0, 0.9999, 0.9998), False),  # That is a fiftieth of all that it has gained.
        ((2.0, 0.01, 0.0099, 0.0098), False),  # And that of all that is left.
        ((2.0, 2.0), False),
    ],
)
def test_a_plateau_is_a_fall_that_is_small_by_every_measure(losses, expected):
    assert result(*losses, best_epoch=len(losses)).is_on_plateau(2) == expected


def test_a_better_metric_is_no_plateau():
    stalled = result(2.0, 1.0, 1.0, 1.0, best_epoch=4)
    for logs, error in zip(stalled.history, [0.5, 0.4, 0.4, 0.3], strict=True):
        logs["validation_error"] = error
    assert not stalled.is_on_plateau(2)


def test_unused_time_goes_to_later_shares(clock):
    whole = Deadline.after(100)
    assert whole.share(0.4).at == 40
    clock.now = 10
    assert whole.share(0.5).at == 55 and not whole.passed()
    assert not Deadline.after(None).share(0.5).is_set


@pytest.mark.parametrize(("is_heavy", "epochs", "steps"), [(False, 3, 12), (True, 3, 10)])
@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_a_deadline_ends_a_light_epoch_whole_and_a_heavy_one_at_a_step(
    monkeypatch, clock, is_heavy, epochs, steps, backend
):
    from adareg.training import stack

    monkeypatch.setattr("jax.default_backend", lambda: backend)

    def ticking(*arguments):
        clock.now += arguments[-1] or 1
        return advance(*arguments)

    advance, limit = stack.advance, Deadline.after(9.5)
    monkeypatch.setattr(stack, "advance", ticking)
    monkeypatch.setattr(loop, "footprint", lambda *_: Footprint(2**20 if is_heavy else 1, False))
    (stopped,) = train(TRAINER, EXAMPLES, [TRIAL], LONG, deadline=limit)
    assert (len(stopped.history), clock.now, stopped.cut) == (epochs, steps, "time")
    assert limit.has_cut.is_set()


def test_a_spent_budget_still_gives_a_whole_run_and_says_so():
    frame, _ = animals()
    with pytest.warns(adareg.DataWarning, match="--time-budget"):
        run = adareg.fit(frame, "animal", time_budget=1e-6, **QUICK)
    assert {(each["epochs"], each["cut_by"]) for each in run.metrics["search"]} == {(1, "time")}
    assert len(run.rows) == len(run.predict(frame)) == len(frame)
    ample, without = (adareg.fit(frame, "animal", time_budget=t, **QUICK) for t in (1e6, None))
    assert ample.metrics == without.metrics


def test_only_the_exhaustive_search_trains_every_candidate_to_the_end():
    options = QUICK | {"method": "iflood", "b": [0.1, 0.6, 1.6], "patience": 4, "audit": False}
    for search, cut_by in [("quick", "halving"), ("exhaustive", None)]:
        run = adareg.fit(animals()[0], "animal", search=search, **options)
        assert [each["cut_by"] for each in run.metrics["search"]] == [None, None, None, cut_by]
