"""The content of metrics.json. docs/runs.md describes it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from adareg.pipeline.auditing import AuditedRows
from adareg.pipeline.evaluation import Split
from adareg.pipeline.job import Job
from adareg.pipeline.refit import FinalModels
from adareg.pipeline.search import Search, Tried
from adareg.pipeline.summary import describe_settings
from adareg.tasks import Task

BUDGET_WARNING = (
    "The time budget stopped some models before they were done. They may be weaker for it, and "
    "comparisons between them unfair. Raise --time-budget."
)
NOT_REFITTED = (
    "Training on every row ran out of time or turned NaN, so the kept model has not learnt from "
    "the validation rows."
)


def metrics_of(
    job: Job, results: dict[str, Any], audited: AuditedRows | None, warnings: Sequence[str] = ()
) -> dict[str, Any]:
    late = [BUDGET_WARNING] * job.deadline.has_cut.is_set()
    of_audit = audited.warnings if audited else ()
    return {
        "command": job.command,
        **about_data(job),
        **results,
        **({"audit": audited.summary} if audited else {}),
        "notes": job.dataset.notes,
        "warnings": [*job.dataset.warnings, *of_audit, *late, *warnings],
    }


def about_data(job: Job) -> dict[str, Any]:
    data, labels = job.dataset.by_row(), job.dataset.labels
    return {
        "data": data.source.name,
        "task": data.task.name,
        "target": {
            "column": labels.column,
            "unlabelled": [*labels.markers],
            **({} if labels.column in data.source.table else {"voted": True}),
            **data.task.about_target(),
        },
        "rows": {
            "all": len(data.groups),
            "labelled": len(data.rows),
            "training": len(data.training_rows),
            "validation": len(data.validation_rows),
        },
    }


def tuned_task(job: Job, search: Search) -> Task:
    validation = Split.validation(job.dataset, search.judges)
    outputs = search.sharpness * search.chosen.validated
    return validation.task.tuned(outputs, validation.exact, validation.weights)


def measure_search(
    job: Job, search: Search, final: FinalModels
) -> tuple[dict[str, Any], list[str], Any]:
    """The search's entries, its warnings, and the chosen model's reliability for the report."""
    tried, chosen, plain, sharpness, by_loss, judges, set_aside = search
    validation, test, metric = Split.validation(job.dataset, judges), job.test, job.recipe.metric
    judge, are_verified = test or validation, job.dataset.verified[judges].all()

    def judged(each: Tried, kept: Any) -> np.ndarray:
        """A refitted model has seen the validation rows, so there the search's own stands in."""
        return test.outputs(job.recipe.trainer.network, kept) if test else each.validated

    task, outputs = tuned_task(job, search), sharpness * judged(chosen, final.chosen)
    results: dict[str, Any] = {
        "model": job.model_name,
        "method": chosen.candidate.name,
        "settings": chosen.candidate.settings,
        "metric": metric,
        "chosen_by": "likelihood" if by_loss else metric,
        "chosen_on": "verified" if are_verified else "validation",
        "refitted": final.are_refitted,
        **({"set_aside": set_aside.candidate.name} if set_aside else {}),
        "validation": replace(validation, task=task).measure(sharpness * chosen.validated),
        **({"test": replace(test, task=task).measure(outputs)} if test else {}),
        "search": [_entry(each, search, validation) for each in tried],
    }
    if plain and plain is not chosen and not plain.result.diverged:
        theirs, candidates = judged(plain, final.plain), 1 if test else len(tried) - 1
        of_plain = task.tuned(plain.validated, validation.exact, validation.weights)
        comparison = judge.compare(outputs, theirs, metric, candidates, (task, of_plain))
        if job.dataset.labelling.maybe_random.any() and not (test or are_verified):
            comparison["verdict"] = "unfair"  # Unlearning the labels' mistakes would count as harm.
        results["versus_plain"] = comparison | {
            "plain": replace(judge, task=of_plain).measure(theirs)
        }
    warnings = [*judge.targets.warnings, *_training_warnings(search, job.recipe.schedule.epochs)]
    warnings += [NOT_REFITTED] * (job.refits and not final.are_refitted)
    return results, warnings, (job.dataset.task.reliability(outputs, judge.exact), judge.name)


def _entry(own: Tried, search: Search, validation: Split) -> dict[str, Any]:
    candidate, result, validated, head_start = own
    rivals = [other for other in search.tried if other.candidate.name == candidate.name]
    return {
        "method": candidate.name,
        "settings": candidate.settings,
        "chosen": own is search.chosen,
        "best_of_method": own is min(rivals, key=lambda other: other.result.rank()),
        "diverged": result.diverged,
        "cut_by": result.cut,
        "epochs": len(result.history),
        "best_epoch": result.best_epoch,
        **({"after_plain_epochs": head_start} if head_start else {}),
        "validation": None if result.diverged else validation.measure(validated),
        "validation_loss": None if result.diverged else result.rank()[1],
    }


def _training_warnings(search: Search, epochs: int) -> list[str]:
    warnings = [
        f"The loss of {candidate.name} ({describe_settings(candidate.settings)}) "
        f"turned NaN in epoch {len(result.history) + 1}, so it could not be chosen."
        for candidate, result, *_ in search.tried
        if result.diverged
    ]
    if search.chosen.result.best_epoch == epochs:
        warnings.append(f"The model was still improving at epoch {epochs}. Raise --epochs.")
    return warnings
