import gc
import re
from contextlib import contextmanager
from functools import lru_cache

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

import adareg
from adareg import programs
from adareg.programs import BoundedJit
from adareg.training import Pace
from tests.examples import QUICK, animals


@contextmanager
def compilations():
    """The names of the functions that compile, or that are read from the cache on disk."""
    names = []

    def note(event, _seconds, **about):
        if event.endswith("backend_compile_duration"):
            names.append(about.get("fun_name"))

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        yield names
    finally:
        jax.monitoring.unregister_event_duration_listener(note)


@pytest.mark.parametrize(
    "change", [{"learning_rate": 0.0123}, {"averaging": 0.12}, {"seed": 12}], ids=str
)
def test_other_numbers_give_another_model_and_compile_nothing(change):
    frame, options = animals()[0], QUICK | {"epochs": 2, "method": "plain", "audit": False}
    first = adareg.fit(frame, "animal", **options)
    with compilations() as compiled:
        second = adareg.fit(frame, "animal", **options | change)
    assert compiled == []
    assert second.metrics["validation"]["nll"] != first.metrics["validation"]["nll"]


def test_a_few_more_rows_compile_no_train_step():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(155, 3)), np.arange(155) % 2
    options = {"epochs": 1, "batch_size": 16, "method": "adaflood", "folds": 2, "progress": False}
    adareg.fit(x[:150], y[:150], **options)
    with compilations() as compiled:
        adareg.fit(x, y, **options)
    assert not [name for name in compiled if re.search("advance|evaluate|init|noise", name)]
    with compilations() as compiled:
        adareg.fit(x[:100], y[:100], **options)
    assert [name for name in compiled if "advance" in name]


@pytest.mark.parametrize(
    ("rows", "size"), [(1, 1), (7, 7), (9, 10), (4096, 4096), (4097, 5120), (70_001, 70_001)]
)
def test_rows_are_padded_by_at_most_a_quarter(rows, size):
    assert programs.padded_size(rows) == size


def test_only_the_programs_that_were_used_last_stay_in_memory(monkeypatch):
    def live():
        gc.collect()
        return len(jax.devices()[0].client.live_executables())

    monkeypatch.setattr(programs, "_jitted", lru_cache(3)(programs._jitted.__wrapped__))
    scaled, before = BoundedJit(lambda factor, x: factor * x, static=1), live()
    with compilations() as compiled:
        for rows in range(2, 10):
            assert scaled(2, np.ones(1)).tolist() == [2]
            assert scaled(3, np.ones(rows)).tolist() == [3] * rows
    assert len(compiled) == 1 + 8
    assert live() <= before + 3


@pytest.mark.parametrize("warm_up", [1, 4])
def test_the_pace_is_a_linear_schedule(warm_up):
    steps, schedule = np.arange(7), optax.linear_schedule(0.2 / warm_up, 0.2, warm_up)
    assert_allclose(Pace(0.2, warm_up).at(steps), schedule(steps), rtol=1e-6)
