"""Writes a model for serving without adareg: one `jax.export` function, and how to call it."""

import io
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import export

from adareg.errors import InputError
from adareg.files import require_room_for, write_bytes, write_json
from adareg.models import CONFIGS
from adareg.networks import as_network
from adareg.pipeline.model import Model
from adareg.pipeline.serving import inputs, tables, tokens  # They register the domains' feeds.
from adareg.pipeline.serving.feeds import Arrays, Feed, feed_of
from adareg.pipeline.serving.manual import manual
from adareg.pipeline.serving.outputs import outputs_of

FORMAT, VERSION = "adareg-serving", 1
PLATFORMS = ("cpu", "cuda", "tpu")
FUNCTION, WEIGHTS, DESCRIPTION = "model.jaxexport", "weights.npz", "serving.json"
MANUAL, SCRIPT = "README.md", "serve.py"


def export_model(model: Model, layout: dict[str, Any], folder: Path) -> None:
    """`layout` is that of the training data, which says how its images were decoded."""
    feed, outputs = feed_of(model.domain, layout), outputs_of(model.task)
    _check_folder(folder, [FUNCTION, WEIGHTS, MANUAL, SCRIPT, *feed.files])

    def function(weights: Arrays, arrays: Arrays) -> Arrays:
        own = replace(model, weights={name: weights[name] for name in model.weights})
        summaries = model.task.summarise(_evaluated(own, feed, weights, arrays), None)
        return outputs.compute(model.sharpness * summaries)

    weights = model.all_weights()
    exported = export.export(jax.jit(function), platforms=PLATFORMS)(weights, feed.shapes())
    returned = jax.tree.unflatten(exported.out_tree, exported.out_avals)
    description = {
        "format": FORMAT,
        "version": VERSION,
        "jax": jax.__version__,
        "platforms": PLATFORMS,
        "task": model.task.name,
        "preprocessing": [step.to_json() for step in feed.steps],
        "inputs": {name: _described(each) for name, each in feed.shapes().items()},
        "outputs": {
            name: _described(returned[name]) | {"description": meaning}
            for name, meaning in outputs.meanings.items()
        },
        **outputs.about,
    }
    np.savez(archive := io.BytesIO(), **weights)  # type: ignore[arg-type]
    contents: dict[str, Any] = feed.files | {
        FUNCTION: exported.serialize(),
        WEIGHTS: archive.getvalue(),
        MANUAL: manual(description).encode(),
        SCRIPT: (resources.files(__package__) / SCRIPT).read_bytes(),
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / DESCRIPTION, description)
    for name, content in contents.items():
        write_bytes(folder / name, content)


def _evaluated(model: Model, feed: Feed, weights: Arrays, arrays: Arrays) -> jax.Array:
    def evaluate(batch: Any) -> jax.Array:
        _, variables = model.restored(batch)
        return as_network(model.architecture, layers="native").evaluate(variables, batch)

    batch = feed.prepare(weights, arrays)
    if type(model.architecture) in CONFIGS.values():
        return feed.select(evaluate(batch), arrays)
    # The user's own code may need a batch size that is a number, as `len` does.
    return jax.vmap(lambda example: evaluate(jax.tree.map(lambda x: x[None], example))[0])(batch)


def _described(array: Any) -> dict[str, Any]:
    shape = [str(side) if export.is_symbolic_dim(side) else side for side in array.shape]
    return {"dtype": array.dtype.name, "shape": shape}


def _check_folder(folder: Path, names: list[str]) -> None:
    """An earlier export is replaced, but no other file."""
    require_room_for(folder)
    taken = [name for name in names if (folder / name).exists()]
    if taken and not (folder / DESCRIPTION).exists():
        raise InputError(f"{folder} holds a file {taken[0]}, and no export. Give another --out.")
