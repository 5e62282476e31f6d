"""Reads and checks all that a run needs, before anything trains or is written."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from adareg.batching import as_batcher
from adareg.config import ColumnOptions, Config, check_choice
from adareg.domains import check_model, choose_domain
from adareg.errors import InputError
from adareg.heldout import HeldOut
from adareg.io import Source
from adareg.io.opening import image_options, open_source
from adareg.io.token_lines import sentence_column
from adareg.methods.rounds import Round, check_method, plan_rounds, unused_settings
from adareg.pipeline.auxiliaries import auxiliary_models
from adareg.pipeline.evaluation import Split
from adareg.pipeline.given_heldout import given_heldout, was_retrained
from adareg.pipeline.labelling import (
    Ballots,
    has_target,
    read_ballots,
    read_labelling,
    with_own_annotators,
    without_unnamed_targets,
)
from adareg.pipeline.labelling.corrections import rows_file
from adareg.pipeline.labelling.targets import as_rows, open_labelled
from adareg.pipeline.monitoring import Monitor
from adareg.pipeline.prepare import Dataset, prepare
from adareg.pipeline.recipe import Recipe
from adareg.pipeline.store import Destination
from adareg.tasks import TASKS
from adareg.tasks.detection import detect_task, notes_on_guess
from adareg.tasks.labels import find_target
from adareg.tasks.list_detection import detect_lists
from adareg.training import Deadline, hosts

TRAINING_SHARE = 0.9  # Of a time budget. The rest is for measuring and writing.
TOKENS_WARNING = "Each line holds a token, which is judged alone. For sentences, give --task tags."
RETRAIN_WARNING = (
    "With --retrain, the frozen layers have seen the rows that they score, so wrong labels that "
    "they memorised go unflagged. To find wrong labels, leave it out."
)


@dataclass(frozen=True)
class Job:
    command: str
    config: Config
    dataset: Dataset
    recipe: Recipe
    rounds: list[Round]  # Empty in an audit.
    auxiliaries: tuple[Any, ...]  # The models of the folds, should any be trained.
    given_heldout: HeldOut | None
    test: Split | None
    destination: Destination | None
    deadline: Deadline
    monitor: Monitor

    @property
    def model_name(self) -> str:
        return self.dataset.family.name + ", frozen" * self.config.model.frozen

    @property
    def audits(self) -> bool:
        return self.config.methods.audit or not self.rounds

    @property
    def checks_faults(self) -> bool:
        """An event is no example on its own, so it has no copies or neighbours."""
        return self.audits and self.config.heldout.faults and not self.dataset.domain.is_sequential

    @property
    def refits(self) -> bool:
        options = self.config.methods
        is_usual = options.method == "auto" and self.config.columns.validation is None
        return is_usual if options.refit is None else options.refit

    @property
    def trains_folds(self) -> bool:
        methods = (method for each in self.rounds for method in each.methods)
        is_needed = self.audits or any(method.needs_heldout for method in methods)
        return is_needed and self.given_heldout is None


def read_job(command: str, data: Any, **options: Any) -> Job:
    """`command` is "fit" or "audit". Of several processes, none goes on if any has failed."""
    return hosts.on_each(lambda: _read(command, data, Config.of(**options)))


def _read(command: str, data: Any, config: Config) -> Job:
    check_choice("--task", config.columns.task, TASKS)
    check_method(config)
    run = replace(config.run, progress=config.run.progress and hosts.is_writer())
    deadline = Deadline.after(config.run.time_budget).share(TRAINING_SHARE)
    destination, monitor = _destination(data, config), Monitor(config.run)

    source, column = open_labelled(data, config.reading, config.columns)
    test_source = _open_test(source, column, config)
    columns = replace(config.columns, task=config.columns.task or source.task)
    columns = with_own_annotators(source.table, column or source.target, columns)
    ballots = read_ballots(source.table, column or source.target, columns)
    voted = ballots if not has_target(source, column) else None
    columns = without_unnamed_targets(source.table, voted, columns) if voted else columns
    config = config._replace(columns=columns, run=run)
    check_model(source, config)
    task = TASKS[columns.task or _detected_task(source, column, voted, columns)]
    domain, family = choose_domain(source, config, task)
    rounds = plan_rounds(task, config) if command == "fit" else []

    labelling = read_labelling(source, column, task, ballots, columns)
    dataset = prepare(source, labelling, task, domain, family, config, validate=bool(rounds))
    dataset.notes.extend(notes_on_guess(labelling.labels, columns))
    if not columns.task and task.name == "classification" and sentence_column(source.table):
        dataset.warnings.append(TOKENS_WARNING)
    given = given_heldout(config.heldout.heldout, dataset)
    auxiliaries = auxiliary_models(dataset, config, bool(rounds))
    required = [m for each in rounds if not each.extends_best for m in each.methods]
    recipe = Recipe.choose(dataset, config, any(method.needs_dropout for method in required))
    rounds = [each for each in rounds if recipe.has_dropout or not each.extends_best]
    asked = dataset, column, run.progress, bool(rounds)
    test = Split.test(test_source, *asked) if test_source else None
    parts = dataset, recipe, rounds, auxiliaries, given, test, destination, deadline, monitor
    job = Job(command, config, *parts)
    _remark_on_settings(job)
    return job


def _detected_task(
    source: Source, target: str | None, voted: Ballots | None, options: ColumnOptions
) -> str:
    if voted:
        lists = detect_lists(voted.table, voted.column, source.table, voted.rows)
        return lists or detect_task(Source(voted.table), voted.column, options)
    table, column = source.table, find_target(source, target)
    lists = detect_lists(table, column, table, np.arange(len(table)))
    return lists or detect_task(source, column, options)


def _destination(data: Any, config: Config) -> Destination | None:
    options = config.run
    if options.out is None:
        if options.resume:
            raise InputError("Only a stored run can be resumed. Give its folder as `out`.")
        return None
    destination = Destination(Path(options.out), options.resume, options.overwrite)
    if hosts.is_writer():
        columns = config.columns
        inputs = data, config.heldout.heldout, columns.corrections, columns.votes, columns.verified
        paths = [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]
        if columns.corrections is not None:
            paths.append(rows_file(Path(columns.corrections)))
        destination.check(paths, has_votes=columns.votes is not None or bool(columns.annotators))
    return destination


def _open_test(source: Source, column: str | None, config: Config) -> Source | None:
    """Early, because encoding the training data can take long."""
    if config.columns.test is None:
        return None
    options = replace(config.reading, kinds=None, labels=None, **image_options(source.table.layout))
    return as_rows(
        open_source(config.columns.test, options, name="test"), column, config.columns.task
    )


def _remark_on_settings(job: Job) -> None:
    """Settings without effect get a warning, where refusing them would break working programs."""
    config, dataset, options = job.config, job.dataset, job.config.heldout
    if options.retrain and not job.trains_folds:
        raise InputError("This run trains no folds, so it has no use for --retrain. Leave it out.")
    if job.audits and (options.retrain or was_retrained(options.heldout)):
        dataset.warnings.append(RETRAIN_WARNING)
    streams = dataset.domain.is_dense and as_batcher(dataset.examples.inputs).streams
    if streams and job.trains_folds and not options.auxiliary:
        dataset.notes.append(
            "The examples are streamed, so the network is the only auxiliary model."
        )

    reasons = dict.fromkeys(unused_settings(job.rounds, config.methods), "no method here uses it")
    if not job.rounds:
        reasons = {each.name: "an audit chooses no model" for each in config.methods.changed()}
    if not job.audits:
        reasons |= dict.fromkeys(("flags", "faults"), "this run scores no rows")
    if not job.rounds and not job.checks_faults:
        reasons["test"] = "this audit looks for no copies"
    if not job.trains_folds:
        reasons |= dict.fromkeys(("folds", "auxiliary"), "this run trains no folds")
    if not job.trains_folds and not job.rounds:
        reasons |= dict.fromkeys(("tensorboard", "on_epoch"), "this run trains nothing")
    elif not job.rounds and "network" not in job.auxiliaries:
        names = "tensorboard", "on_epoch", *(each.name for each in config.devices.changed())
        reasons |= dict.fromkeys(names, "this audit trains no network unless --auxiliary names it")
    if dataset.labels.compared_as != "category":
        reasons["keep_spellings"] = "the target has no classes"
    if config.training.optimiser is not None:
        reasons["learning_rate"] = "`optimiser` has its own rate"
    dataset.warnings.extend(
        f"{each.spelling if each.has_flag else each.name} has no effect, "
        f"because {reasons[each.name]}. Leave it out."
        for group in config
        for each in group.changed()
        if each.name in reasons
    )
