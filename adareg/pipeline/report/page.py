"""Gathers what the report shows. The template escapes all text."""

from collections import Counter
from typing import Any

import jinja2
import pandas as pd

from adareg.io.lists import as_cell, as_list
from adareg.pipeline import findings, summary
from adareg.pipeline.auditing import AuditedRows
from adareg.pipeline.prepare import Dataset
from adareg.pipeline.report import charts
from adareg.pipeline.report.faults import Showcase
from adareg.pipeline.report.listings import next_rows, suspects
from adareg.pipeline.run import Run
from adareg.pipeline.store import ANNOTATORS, CONFUSIONS

MAX_ANNOTATORS = 50
MAX_CLASSES = 100
MAX_MATRIX = 12
MAX_PAIRS = 8
CUTS = {"halving": "fell behind", "plateau": "levelled off", "time": "out of time"}


def render(
    run: Run, dataset: Dataset, audited: AuditedRows | None, reliability: tuple[Any, str]
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("adareg.pipeline.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "cell": _cell,
        "chance": lambda score: f"{min(score, 0.999):.1%}",  # An estimate is never certain.
        "count": "{:,}".format,
        "share": "{:.1%}".format,
        "settings": summary.describe_settings,
    }
    metrics, (bins, split) = run.metrics, reliability
    return environment.get_template("report.html").render(
        metrics=metrics,
        say=summary,
        found=findings,
        cuts=CUTS,
        suspects=audited and suspects(dataset, audited),
        next_rows=audited and next_rows(dataset, audited),
        faults=audited and "duplicates" in audited.summary and Showcase(dataset, audited),
        annotators=audited and _annotators(audited),
        classes=audited and _classes(dataset, audited),
        held_out_charts=audited and _held_out_charts(dataset, audited),
        curves=_curves(run) if "search" in metrics else None,
        calibration=bins and {"chart": charts.reliability_diagram(bins), "split": split},
        calibrated=run._model is not None and run._model.sharpness != 1,
        fault=dataset.task.fault,
    )


def _annotators(audited: AuditedRows) -> dict[str, Any] | None:
    if (table := audited.others.get(ANNOTATORS)) is None:
        return None
    mistakes = {}
    if (confusions := audited.others.get(CONFUSIONS)) is not None:
        wrong = confusions[(confusions["true"] != confusions["label"]) & (confusions["votes"] >= 2)]
        commonest = wrong.sort_values("votes").drop_duplicates("annotator", keep="last")
        mistakes = {each["annotator"]: each for each in commonest.to_dict("records")}
    # Those whose mistakes cost the most labels come first.
    costliest = table.loc[(table["votes"] * (table["accuracy"] - 1)).argsort()[:MAX_ANNOTATORS]]
    return {
        "rows": costliest.to_dict("records"),
        "mistakes": mistakes,
        "are_numbers": "rmse" in table,
    }


def _classes(dataset: Dataset, audited: AuditedRows) -> dict[str, Any] | None:
    if not (results := audited.summary.get("classes")):
        return None
    names = [each["label"] for each in results]
    given, predicted = dataset.examples.targets[dataset.rows], audited.outputs.argmax(1)
    counts = Counter(zip(given.tolist(), predicted.tolist(), strict=True))
    matrix = None
    if len(names) <= MAX_MATRIX:
        matrix = [
            [counts[row, column] for column in range(len(names))] for row in range(len(names))
        ]
    pairs = [
        {"given": names[a], "predicted": names[b], "rows": n, "share": n / results[a]["rows"]}
        for (a, b), n in counts.most_common()
        if a != b
    ]
    return {
        "results": sorted(results, key=lambda each: -each["wrong_share"])[:MAX_CLASSES],
        "names": names,
        "matrix": matrix,
        "pairs": pairs[:MAX_PAIRS],
    }


def _held_out_charts(dataset: Dataset, audited: AuditedRows) -> dict[str, str]:
    flagged, details = audited.table["flagged"].to_numpy()[dataset.rows], audited.details
    shown = {"difficulty": charts.difficulty(details.difficulty, flagged, details.difficulty_name)}
    if details.predicted_values is not None:
        given = dataset.labels.values[dataset.rows]
        shown["scatter"] = charts.predicted_against_given(details.predicted_values, given, flagged)
    return shown


def _curves(run: Run) -> dict[str, Any]:
    index, entry = next((i, e) for i, e in enumerate(run.metrics["search"]) if e["chosen"])
    history, epoch = run.history[index], entry["best_epoch"]
    flooded = any(logs["below_level"] for logs in history)
    plain = run.history[0] if index and run.metrics["search"][0]["method"] == "plain" else None
    return {
        "training": charts.training_curves(history, epoch, flooded),
        "validation": charts.validation_curves(history, epoch, entry["method"], plain),
        "flooded": flooded,
        "kept": history[epoch - 1],
    }


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if (items := as_list(value)) and any(map(str.isalpha, items)):  # Tokens, not a vector.
        return as_cell(items, " ")
    return f"{value:.10g}" if isinstance(value, float) else str(value)
