"""What the exported function returns for each task."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import log_ndtr, ndtr

from adareg.errors import InputError
from adareg.pipeline.serving.feeds import Arrays
from adareg.tasks import Task
from adareg.tasks.classification import Classification
from adareg.tasks.events.gaps import BISECTIONS
from adareg.tasks.events.outputs import Summary
from adareg.tasks.events.task import MAX_KEPT_MARKS, Events
from adareg.tasks.multilabel import MultiLabel
from adareg.tasks.regression import Regression
from adareg.tasks.tags import Tags

POSITION = "The position in `labels`, from 0, of the likeliest {}."
CHANCES = "The probability of each of `labels`."


class Outputs(NamedTuple):
    compute: Callable[[jax.Array], Arrays]  # As `Task.decode` does, but in JAX.
    meanings: dict[str, str]
    about: dict[str, Any]  # Further entries of serving.json.


@singledispatch
def outputs_of(task: Task) -> Outputs:
    raise InputError(f"A model for the task {task.name} cannot be exported. Use `adareg predict`.")


@outputs_of.register
def _classes(task: Classification) -> Outputs:
    return Outputs(
        lambda logits: {"prediction": logits.argmax(-1), "probabilities": jax.nn.softmax(logits)},
        {"prediction": POSITION.format("class"), "probabilities": CHANCES},
        {"labels": task.classes.values.tolist()},
    )


@outputs_of.register
def _quantity(task: Regression) -> Outputs:
    return Outputs(
        lambda outputs: {"prediction": outputs.reshape(-1) * task.spread + task.centre},
        {"prediction": "The target, in the unit of the training data."},
        {},
    )


@outputs_of.register
def _label_sets(task: MultiLabel) -> Outputs:
    return Outputs(
        lambda logits: {
            "chosen": logits > task.least_logit,
            "probabilities": jax.nn.sigmoid(logits),
        },
        {"chosen": "Whether each of `labels` is predicted.", "probabilities": CHANCES},
        {"labels": task.classes.values.tolist()},
    )


@outputs_of.register
def _tags(task: Tags) -> Outputs:
    def compute(logits: jax.Array) -> Arrays:
        tags = jax.vmap(_best_path)(logits) if task.scheme.has_entities else logits.argmax(-1)
        return {"prediction": tags, "probabilities": jax.nn.softmax(logits)}

    meaning = "The position in `labels`, from 0, of each word's tag. Entities are in IOB2."
    meanings = {"prediction": meaning, "probabilities": CHANCES}
    return Outputs(compute, meanings, {"labels": task.scheme.tags})


def _best_path(logits: jax.Array) -> jax.Array:
    """Viterbi's algorithm for one sentence, in which an I must go on with an entity of its type."""
    tags = np.arange(logits.shape[1])
    is_inside, types = (tags > 0) & (tags % 2 == 0), (tags + 1) // 2
    may_follow = ~is_inside[:, None] | (types[:, None] == types[None])

    def forward(best: jax.Array, own: jax.Array) -> tuple[jax.Array, jax.Array]:
        options = jnp.where(may_follow, best[None] - best.max(), -jnp.inf)
        return own + options.max(axis=1), options.argmax(axis=1)

    best, before = jax.lax.scan(forward, jnp.where(tags == 0, 0.0, -jnp.inf), logits)
    return jax.lax.scan(lambda tag, own: (own[tag], tag), best.argmax(), before, reverse=True)[1]


@outputs_of.register
def _next_event(task: Events) -> Outputs:
    timeline = task.timeline
    meanings = {
        "median_gap": "The median time until the next event, in the unit of the times.",
        "mean_gap": "The mean of that time, if none is longer than the longest in training.",
    }
    meanings |= {"prediction": POSITION.format("next mark")} if task.marks else {}
    meanings |= {"probabilities": CHANCES} if 0 < task.num_marks <= MAX_KEPT_MARKS else {}

    def compute(summaries: jax.Array) -> Arrays:
        (log_weights, means, log_scales), _, likeliest, log_marks = Summary.of(summaries)
        weights, scales = jnp.exp(log_weights), timeline.spread * jnp.exp(log_scales)
        means = timeline.centre + timeline.spread * means

        def halved(_: int, ends: Any) -> Any:
            middle = (ends[0] + ends[1]) / 2
            is_short = (weights * ndtr((middle[:, None] - means) / scales)).sum(1) < 0.5
            return jnp.where(is_short, middle, ends[0]), jnp.where(is_short, ends[1], middle)

        median, _ = jax.lax.fori_loop(0, BISECTIONS, halved, (means.min(1), means.max(1)))
        reach = (np.log(timeline.longest) - means) / scales
        below = jnp.exp(means + scales**2 / 2 + log_ndtr(reach - scales))
        every = {
            "median_gap": jnp.exp(median),
            "mean_gap": (weights * (below + timeline.longest * ndtr(-reach))).sum(1),
            "prediction": likeliest.astype(jnp.int32),
            "probabilities": jnp.exp(log_marks),
        }
        return {name: every[name] for name in meanings}

    return Outputs(compute, meanings, {"labels": task.marks.values.tolist()} if task.marks else {})
