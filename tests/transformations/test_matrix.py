from contextlib import nullcontext
from functools import cache, partial

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from adareg import InputError
from tests.transformations.around import AROUND, with_gradient
from tests.transformations.inside import INSIDE, plain_function
from tests.transformations.matrix import REFUSALS, cells
from tests.transformations.subjects import BATCH, SUBJECTS, WEIGHTS

pytestmark = pytest.mark.slow


@cache
def expected(subject, shards):
    return jax.jit(with_gradient(partial(SUBJECTS[subject].plain, shards=shards)))(WEIGHTS, BATCH)


def check(row, subject, model, around):
    def loss(weights, batch, axis_name=None):
        return SUBJECTS[subject].ours(model, weights, batch, axis_name)

    refusal = REFUSALS.get((row, subject))
    with pytest.raises(InputError, match=refusal) if refusal else nullcontext():
        (value, masks), gradient = around.run(loss, WEIGHTS, BATCH)
    if not refusal:
        (true_value, true_masks), true_gradient = expected(subject, around.shards)
        assert_allclose(value, true_value, rtol=around.tolerance)
        assert_array_equal(masks, true_masks)
        error = np.linalg.norm(np.asarray(gradient) - np.asarray(true_gradient))
        assert error < around.tolerance * np.linalg.norm(true_gradient)


@pytest.mark.parametrize(("row", "subject"), cells("Around the loss"))
def test_around_the_loss(row, subject):
    check(row, subject, plain_function(), AROUND[row])


@pytest.mark.parametrize(("row", "subject"), cells("Inside the model"))
def test_inside_the_model(row, subject):
    check(row, subject, INSIDE[row], AROUND["`jit` of `grad`"])
