import jax.numpy as jnp
import numpy as np
import pytest

import adareg
from adareg.batching import Batch
from experiments.baselines.robust_losses import ELR, GCE
from tests.examples import QUICK, animals


def test_the_robust_losses_worked_out_on_paper():
    logits, losses = jnp.log(jnp.array([[0.8, 0.2]])), -jnp.log(jnp.array([0.2]))
    batch = Batch(None, targets=jnp.array([1]), rows=jnp.array([1]))
    mixed = GCE(0.5).loss(losses, logits, batch._replace(targets=jnp.array([[0.25, 0.75]])))
    assert mixed == pytest.approx(2 - 0.5 * 0.8**0.5 - 1.5 * 0.2**0.5)
    assert GCE(0.5).loss(losses, logits, batch) == pytest.approx(2 - 2 * 0.2**0.5)
    penalty, memory = ELR().penalty([logits], batch, jnp.array([[1.0, 0.0], [0.4, 0.2]]), None)
    np.testing.assert_allclose(memory, [[1, 0], [0.52, 0.2]], rtol=1e-6)
    assert penalty == pytest.approx(np.log(1 - 0.8 * 0.52 - 0.2 * 0.2), abs=1e-5)


@pytest.mark.parametrize("method", [GCE(), ELR()], ids=lambda method: method.name)
def test_they_are_ordinary_methods(method):
    (frame, _), (test, true) = animals(noise=0.3), animals(seed=1)
    options = QUICK | {"test": test.assign(animal=true), "audit": False, "baseline": False}
    metrics = adareg.fit(frame, "animal", method=method, **options).metrics
    assert [entry["method"] for entry in metrics["search"]] == [method.name] * 3
    assert metrics["test"]["accuracy"] > 0.9
