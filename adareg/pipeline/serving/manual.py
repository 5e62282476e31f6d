"""The README of an export. The user's own names and labels stay in serving.json."""

from typing import Any

EXAMPLES = {
    "array": "an array with a row for each example, or a dict of them, as in training",
    "images": "a list of image files, or an array of images",
    "sparse": "a SciPy sparse matrix",
    "graphs": (
        "a list of graphs. Each is a dict of its `edges`, counted from 0 within it, and as in "
        "training its `node_labels` and `node_attributes`, or else its `num_nodes`"
    ),
    **dict.fromkeys(("spelling", "pieces"), "a list of sentences, each a list of words"),
    "events": "a list of sequences. Each is a dict of its `times` and any `marks`",
}
TABLE = "a data frame, or a dict from the names of columns to their cells"
TEXT = """# An exported model

This model for the task {task} runs without adareg, on a CPU, an NVIDIA GPU or a TPU. It needs
`jax` {jax} or later, and `flatbuffers`. Texts for an encoder also need `tokenizers`, and image
files `pillow`.

```python
from serve import Model

outputs = Model("path/to/this/folder").predict(data)
```

`data` is {data}.

serve.py is short, and does only what this page describes. Without it:

```python
from pathlib import Path

import jax
import numpy as np
from jax import export

function = export.deserialize(bytearray(Path("model.jaxexport").read_bytes()))
weights = jax.device_put(dict(np.load("weights.npz")))
outputs = function.call(weights, inputs)
```

`inputs` and `outputs` are dicts of arrays. A size with a name may be any from 1, and each new one
compiles again. serving.json holds all of this page for programs, with the settings that it names.

## Inputs

| Name | Type | Shape |
| --- | --- | --- |
{inputs}

The function does all scaling and encoding but these steps, which are `preprocessing` in
serving.json.

{steps}

## Outputs

| Name | Type | Shape | Meaning |
| --- | --- | --- | --- |
{outputs}
"""


def manual(description: dict[str, Any]) -> str:
    steps = description["preprocessing"]
    return TEXT.format(
        task=description["task"],
        jax=description["jax"],
        data=EXAMPLES.get(steps[0]["step"], TABLE),
        inputs=_lines(description["inputs"]),
        outputs=_lines(description["outputs"]),
        steps="\n".join(
            f"{number}. To make {', '.join(map(_code, step['makes']))}: {step['description']}"
            for number, step in enumerate(steps, 1)
        ),
    )


def _lines(arrays: dict[str, Any]) -> str:
    def line(name: str, dtype: str, shape: list[Any], **meaning: str) -> str:
        cells = _code(name), dtype, f"({', '.join(map(str, shape))})", *meaning.values()
        return f"| {' | '.join(cells)} |"

    return "\n".join(line(name, **about) for name, about in arrays.items())


def _code(name: str) -> str:
    """An input may be named by a key of the user's dict, which must not end the code span."""
    return "`" + "".join(c if c.isprintable() and c not in "`|" else "?" for c in name) + "`"
