import jax
import jax.numpy as jnp
import numpy as np
import pytest

from adareg.batching import Batch
from adareg.methods import METHODS, Context
from adareg.methods.unlabelled import with_unlabelled
from adareg.tasks import Classification

INPUTS = {"numbers": 10.0 * np.arange(12)[:, None]}
OTHERS = np.arange(8, 12)
CONTEXT = Context(
    Classification(2),
    np.ones(12, int),
    np.arange(8),
    unlabelled=(OTHERS, {"numbers": INPUTS["numbers"][8:]}),
)


def test_a_consistency_rule_sees_unlabelled_rows_and_the_loss_does_not():
    unlabelled, _ = with_unlabelled((METHODS["rdrop"](),), CONTEXT)
    rows = jnp.arange(8)
    batch = Batch({"numbers": INPUTS["numbers"][:8]}, rows, targets=rows, key=jax.random.key(0))
    batch = jax.jit(type(unlabelled).batch)(unlabelled, batch)
    assert sorted(batch.rows.tolist())[:8] == list(range(8)) and np.sum(batch.rows >= 8) == 4
    assert batch.inputs["numbers"][:, 0].tolist() == (10 * batch.rows).tolist()
    losses = jnp.where(batch.rows < 8, batch.targets, 1000)
    assert batch.weighted(losses).mean() == pytest.approx(3.5)


@pytest.mark.parametrize("names", [["plain"], ["flood", "rdrop"]])
def test_other_methods_get_no_rows_whose_loss_they_would_read(names):
    methods = tuple(METHODS[name]() for name in names)
    assert with_unlabelled(methods, CONTEXT) is methods


def test_the_penalty_rises_over_500_steps_only_with_unlabelled_rows():
    outputs = [jnp.zeros((1, 2)), jnp.array([[1.0, 0.0]])]

    def penalty(context, step):
        method = METHODS["fraternal"]().prepare(context)
        return method.penalty(outputs, Batch(None, None, step=step), None, None)[0]

    labelled = Context(CONTEXT.task, CONTEXT.targets, CONTEXT.training_rows)
    assert [penalty(CONTEXT, 125), penalty(CONTEXT, 900), penalty(labelled, 0)] == [0.25, 1, 1]
