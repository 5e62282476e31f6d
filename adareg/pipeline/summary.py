"""A run's metrics in plain words, for the terminal and the report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adareg.errors import counted
from adareg.pipeline.findings import (
    faults_sentence,
    labels_sentence,
    share_sentence,
    votes_sentence,
)
from adareg.pipeline.store import REPORT
from adareg.tasks import TASKS

Metrics = dict[str, Any]

SHARES = (
    *("accuracy", "balanced_accuracy", "weighted_accuracy", "ece"),
    *("f1", "micro_f1", "precision", "recall"),
)
METRIC_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "weighted_accuracy": "weighted accuracy",
    "f1": "macro F1",
    "micro_f1": "micro F1",
    "precision": "precision",
    "recall": "recall",
    "r2": "R²",
    "matthews": "Matthews correlation",
    "pearson": "Pearson correlation",
    "spearman": "Spearman correlation",
    "time_nll": "time NLL",
}


def metric_name(metric: str, metrics: Metrics) -> str:
    if metric == "f1" and metrics["target"].get("scheme", {}).get("name", "plain") != "plain":
        return "entity F1"
    return METRIC_NAMES.get(metric, metric.upper())


def number(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:{sign}.4g}"


def metric_value(metric: str, value: float) -> str:
    return f"{value:.1%}" if metric in SHARES else number(value)


def describe_settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{k} {v:g}" if isinstance(v, float) else f"{k} {v}" for k, v in settings.items()
    )


def task_sentence(metrics: Metrics) -> str:
    target, rows = metrics["target"], counted(metrics["rows"]["all"], "row")
    return f"{metrics['data']}: {rows}; {TASKS[metrics['task']].describe(target)}."


def model_sentence(metrics: Metrics) -> str:
    settings = describe_settings(metrics["settings"])
    method = metrics["method"] + (f" ({settings})" if settings else "")
    metric = metrics["metric"]
    judges = "verified " * (metrics.get("chosen_on") == "verified") + "validation"
    scores = [
        f"{metric_value(metric, metrics[split][metric])} on the {name} rows"
        for split, name in (("validation", judges), ("test", "test"))
        if split in metrics
    ]
    chose = f"Chose {method}, with {metric_name(metric, metrics)} {' and '.join(scores)}."
    again = " After validation, it was trained again on every row."
    return chose + again * metrics.get("refitted", False)


def comparison_sentence(metrics: Metrics) -> str:
    versus, metric = metrics.get("versus_plain"), metrics["metric"]
    if method := metrics.get("set_aside"):
        return f"The method {method} did harm on the validation rows, so plain training is kept."
    if not versus:
        tried_others = len(metrics["search"]) > 1 and metrics["method"] == "plain"
        return "No other method did better than plain training." if tried_others else ""

    if versus["verdict"] == "unfair":
        return (
            "The validation labels hold the very mistakes that it learnt to avoid, so they favour "
            "plain training. For a fair comparison, give --test, or 300 verified rows."
        )

    def gain(value: float) -> str:
        return f"{100 * value:+.1f}" if metric in SHARES else number(value, "+")

    verdict = {
        "better": "It beat plain training",
        "worse": "It did worse than plain training",
        "unclear": "We cannot tell whether it beats plain training",
    }[versus["verdict"]]
    spread = "too few rows for an interval"
    if versus["interval"]:
        spread = "95% interval {} to {}".format(*map(gain, versus["interval"]))
    unit = " points" if metric in SHARES else ""
    size = f"{gain(versus['gain'])}{unit} ({spread})"
    sentence = f"{verdict}: its gain on the {versus['split']} rows is {size}."
    if versus["split"] == "validation" and metrics.get("chosen_by") == "likelihood":
        sentence += " That favours plain, whose epoch these rows chose by the same metric."
    return sentence


def search_table(metrics: Metrics) -> list[str]:
    """The best candidate of each method."""
    metric, lines = metrics["metric"], []
    for entry in metrics["search"]:
        if entry["best_of_method"]:
            scores = entry["validation"]
            lines.append(
                [
                    ("* " if entry["chosen"] else "  ") + entry["method"],
                    describe_settings(entry["settings"]),
                    str(sum(each["method"] == entry["method"] for each in metrics["search"])),
                    str(entry["best_epoch"]),
                    metric_value(metric, scores[metric]) if scores else "diverged",
                    number(loss) if (loss := entry.get("validation_loss")) is not None else "",
                ]
            )
    lines.insert(
        0, ["  method", "best settings", "tried", "epoch", metric_name(metric, metrics), "loss"]
    )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [
        "  ".join(
            f"{cell:{side}{width}}"
            for cell, side, width in zip(line, "<<>>>>", widths, strict=True)
        )
        for line in lines
    ]


def as_text(metrics: Metrics, folder: Path | None) -> str:
    lines = []
    if "search" in metrics:
        lines += [*search_table(metrics), "", model_sentence(metrics)]
        lines += filter(None, [comparison_sentence(metrics)])
    if "audit" in metrics:
        sentences = labels_sentence, share_sentence, votes_sentence, faults_sentence
        lines += filter(None, (sentence(metrics) for sentence in sentences))
    if folder:
        lines.append(f"Report: {folder / REPORT}")
    return "\n".join(lines)
