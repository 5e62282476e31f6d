"""Kinds of input, and which of them suits a source and a model."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from adareg.config import Config
from adareg.domains import sentences
from adareg.domains.arrays import Arrays, Unchanged
from adareg.domains.base import Domain, Intake
from adareg.domains.events import EventSequences
from adareg.domains.families import SMALL, Family, pretrained_family
from adareg.domains.frozen import Frozen
from adareg.domains.graphs import Graphs
from adareg.domains.images import Images
from adareg.domains.sparse import SparseMatrices
from adareg.domains.tables import Tables
from adareg.domains.texts import Texts
from adareg.domains.tokens import WordPieces, Words
from adareg.domains.trees import JoinedTrees, Trees
from adareg.errors import InputError
from adareg.io import Source
from adareg.tasks import TASKS, Targets, Task

# Later ones are more particular, and come first where several could take the data.
DOMAINS: dict[str, type[Domain]] = {
    each.name: each
    for each in (
        Tables,
        Texts,
        Arrays,
        SparseMatrices,
        Unchanged,
        Trees,
        JoinedTrees,
        Images,
        Graphs,
        EventSequences,
        Words,
        WordPieces,
    )
}


def choose_domain(
    source: Source, config: Config, task: type[Task] | None = None
) -> tuple[type[Domain], Family]:
    """By default, for the task that the settings name."""
    if required := (task or TASKS.get(config.columns.task or "", Task)).domains:
        usual = DOMAINS[required[0]]
        family = _family(usual, config)
        able = [
            DOMAINS[name] for name in required if DOMAINS[name].runs(family, config.model.frozen)
        ]
    else:
        usual = [each for each in DOMAINS.values() if each.holds(source)][-1]
        family = _family(usual, config)
        able = [each for each in DOMAINS.values() if each.takes(source, family)]
    if not able:
        hints = "".join(each.hint for each in DOMAINS.values() if family.name in each.networks)
        raise InputError(
            f"{source.name} holds {usual.content}, which the model {family.name} cannot take. "
            f"Give --model {usual.suited}.{hints}"
        )
    _refuse_unused(able[-1], family, source, config)
    return able[-1], able[-1].adapted(family)


def check_model(source: Source, config: Config) -> None:
    """Refuses a built-in model that cannot take the data, before the task has to be detected."""
    model = config.model.model
    if isinstance(model, str) and any(model in each.networks for each in DOMAINS.values()):
        choose_domain(source, Config.of(model=model, task=config.columns.task))


def fit_domain(
    kind: type[Domain], intake: Intake, task: Task, targets: Targets
) -> tuple[Domain, Any, list[str]]:
    """The domain as it learnt from the training rows, its inputs for all rows, and notes."""
    if intake.config.model.frozen and not kind.is_dense:
        inner = kind.fit(intake, task, targets.training_rows)
        return *Frozen.around(inner, intake, targets.training_rows), []
    domain, inputs, notes = kind.with_inputs(intake, task, targets)
    if isinstance(domain, Tables):
        return sentences.with_sentences(domain, inputs, intake, task, targets.training_rows)
    return domain, inputs, notes


def domain_from_json(
    description: Mapping[str, Any], task: Task, weights: Mapping[str, Any]
) -> Domain:
    (name,) = DOMAINS.keys() & description.keys()
    domain = DOMAINS[name].restored(description, task, weights)
    if isinstance(domain, Tables) and (own := description.get(sentences.KEY)):
        return sentences.TablesWithSentences.restore(domain, own, task, weights)
    frozen = description.get(Frozen.name)
    return Frozen.restore(domain, frozen, weights) if frozen else domain


def _family(usual: type[Domain], config: Config) -> Family:
    model = next(iter(usual.networks)) if config.model.model is None else config.model.model
    if not isinstance(model, str | os.PathLike):
        return Family("custom", SMALL, own=model)
    built_in = {k: v for each in DOMAINS.values() for k, v in each.networks.items()}
    if model in built_in:
        return Family(str(model), built_in[str(model)])
    names = [name for name in built_in if name.partition("-")[0] not in built_in.keys() - {name}]
    frozen, image_size = config.model.frozen, config.reading.image_size
    return pretrained_family(os.fspath(model), names, frozen, image_size)


def _refuse_unused(domain: type[Domain], family: Family, source: Source, config: Config) -> None:
    is_frozen = bool(config.model.frozen and family.pretrained)
    unused = {name for each in DOMAINS.values() for name in each.uses} - set(domain.uses)
    unused -= {"image_size"} & source.table.layout.keys()  # The reader has used it.
    if family.pretrained is None:
        unused |= {"frozen", "hidden", "dropout"} if family.own else {"frozen"}
    else:
        unused |= {"augment"} if is_frozen else {"hidden"}
    given = ((each, getattr(group, each.name)) for group in config for each in group.changed())
    for setting in (each for each, value in given if each.name in unused and value):
        raise InputError(
            f"The {'frozen ' * is_frozen}model {family.name} has no use for {setting.spelling}. "
            "Leave it out."
        )
