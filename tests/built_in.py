"""Every built-in network at a tiny size, with a batch for it."""

import jax
import numpy as np

from adareg import models
from adareg.domains.graphs import GraphEncoder
from adareg.networks import Variables
from tests.inputs import rings_and_stars

RNG = np.random.default_rng(0)
KEY = jax.random.key(0)
IMAGES = RNG.random((2, 9, 10, 3), np.float32)
TOKENS = RNG.integers(0, 9, (2, 6), np.int32)
TEXTS = {"tokens": TOKENS, "segments": TOKENS % 2, "present": np.arange(6)[None] < [[6], [3]]}
GAPS = RNG.standard_normal((2, 6), np.float32)
EVENTS = {"gaps": GAPS, "is_first": GAPS > 1, "elapsed": 1e4 + GAPS, "marks": TOKENS % 3}
_graphs, _ = rings_and_stars(2)
GRAPHS = GraphEncoder.fit(_graphs, np.arange(2)).transform(_graphs, "").gather(np.arange(2), 20)[0]
ENCODER = {"width": 16, "depth": 1, "heads": 2, "hidden_width": 12}

BUILT_IN = {
    "mlp": (models.MLPConfig(6, 3, (5, 5)), {"numbers": GAPS, "tokens": ()}),
    "cnn": (models.CNNConfig(3, (9, 10, 3), widths=(4,), hidden_width=5), IMAGES),
    "resnet": (models.ResNetConfig(3, (1,), (4,), stem_width=4), IMAGES),
    "vit": (models.ViTConfig(3, **ENCODER, patch_size=4, image_size=8), IMAGES[:, :8, :8]),
    "bert": (models.BertConfig(3, **ENCODER, vocabulary_size=9, max_length=6), TEXTS),
    "gin": (models.GraphNetworkConfig("gin", 2, 3, (4, 4)), GRAPHS),
    "gcn": (models.GraphNetworkConfig("gcn", 2, 3, (4, 4)), GRAPHS),
    "thp+": (models.THPConfig(2, 26, width=8, depth=1), EVENTS),
    "intensity-free": (models.IntensityFreeConfig(2, 26, width=8), EVENTS),
}


def random_variables(network, inputs):
    """NumPy draws them far sooner than JAX would compile to."""
    rng, (params, buffers) = np.random.default_rng(0), jax.eval_shape(network.init, KEY, inputs)
    return Variables(
        jax.tree.map(lambda x: 0.3 * rng.standard_normal(x.shape, np.float32), params),
        jax.tree.map(lambda x: 0.5 + rng.random(x.shape, np.float32), buffers),
    )


def training_results(network):
    """A function of variables and inputs that gives the gradients, outputs and new buffers."""

    def results(variables, inputs):
        def loss(params):
            outputs, buffers = network.training_pass(variables._replace(params=params), inputs, KEY)
            return jax.numpy.sin(outputs).sum(), (outputs, buffers)

        return jax.grad(loss, has_aux=True)(variables.params)

    return results
