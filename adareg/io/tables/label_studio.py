"""Label Studio's JSON and JSON-MIN exports, as a row for each task.

A control, such as `<Choices name="sentiment">`, becomes a column of its commonest answer. With
several annotators, each also gets a column, which the layout lists under `annotations`.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from adareg.errors import InputError
from adareg.io.tables.spelling import cell_text

KINDS = ("choices", "rating", "number", "taxonomy")
OF_ANNOTATIONS = (
    "annotator",
    "annotation_id",
    "created_at",
    "updated_at",
    "lead_time",
    "agreement",
)
UNNAMED = "(unnamed)"


class _Task(NamedTuple):
    data: dict[str, Any]
    answers: dict[str, dict[str, Any]]  # By control and annotator.


def is_export(records: Any) -> bool:
    first = records[0] if isinstance(records, list) and records else None
    if not isinstance(first, dict) or not all(isinstance(each, dict) for each in records):
        return False
    is_full = isinstance(first.get("data"), dict) and bool(
        {"annotations", "completions"} & {*first}
    )
    return is_full or {"id", "annotator", "annotation_id", "lead_time"} <= first.keys()


def as_rows(records: list[Any], name: str) -> tuple[list[dict[str, Any]], dict[str, list[str]]]:
    """The rows, and for each control the columns of its annotators."""
    try:
        tasks = list(
            _of_min(records, name) if "annotator" in records[0] else _of_full(records, name)
        )
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"{name} is like an export of Label Studio, but is damaged ({error}). Export it again."
        ) from None
    annotators: dict[str, set[str]] = {}
    for task in tasks:
        for control, votes in task.answers.items():
            annotators.setdefault(control, set()).update(votes)
    if not annotators:
        raise InputError(
            f"{name} holds no annotation of the kinds that adareg reads: {', '.join(KINDS)}. "
            "Annotate some tasks with such a control, and export them again."
        )
    rows = []
    for data, answers in tasks:
        # A task may have been imported with a label under the control's own name.
        row = {f"data.{key}" if key in annotators else key: value for key, value in data.items()}
        for control, names in annotators.items():
            votes = answers.get(control, {})
            row[control] = next(iter(Counter(votes.values()).most_common(1)), [None])[0]
            if len(names) > 1:
                row |= {f"{control} by {who}": vote for who, vote in votes.items()}
        rows.append(row)
    return rows, {
        control: [f"{control} by {who}" for who in sorted(names) if len(names) > 1]
        for control, names in annotators.items()
    }


def _of_full(records: list[Any], name: str) -> Iterator[_Task]:
    for record in records:
        task = _Task({"id": record.get("id")} | record["data"], {})
        annotations = record.get("annotations", record.get("completions")) or []
        for annotation in sorted(annotations, key=lambda each: each.get("created_at") or ""):
            if not (annotation.get("was_cancelled") or annotation.get("skipped")):
                for result in annotation.get("result") or []:
                    who, value = annotation.get("completed_by"), result.get("value")
                    _note(task, result.get("from_name"), who, value, name)
        yield task


def _of_min(records: list[Any], name: str) -> Iterator[_Task]:
    """It has a record for each annotation: the task's data, its id, then the controls."""
    controls = set()
    for record in (each for each in records if each.get("annotation_id") is not None):
        keys = [*record][: [*record].index("annotator")]
        controls |= set(keys[keys.index("id") + 1 :])
    # If the data had an id of its own, it kept its early place, and the data's keys follow it.
    if controls and next(iter(records[0])) == "id":
        annotated = (each for each in records if each.get("annotation_id") is not None)
        lasts = Counter([*each][[*each].index("annotator") - 1] for each in annotated)
        controls = {lasts.most_common(1)[0][0]}
    tasks: dict[Any, _Task] = {}
    for record in sorted(records, key=lambda each: each.get("created_at") or ""):
        data = {k: v for k, v in record.items() if k not in controls and k not in OF_ANNOTATIONS}
        task = tasks.setdefault(record["id"], _Task({"id": record["id"]} | data, {}))
        for control in (key for key in record if key in controls):
            value = record[control]
            value = value[0] if isinstance(value, list) and value else value
            value = value if isinstance(value, dict) else {"choices": [value]}
            _note(task, control, record["annotator"], value, name)
    return (tasks[key] for key in dict.fromkeys(each["id"] for each in records))


def _note(task: _Task, control: str, who: Any, value: Any, name: str) -> None:
    """A later annotation replaces an earlier one by the same annotator."""
    kind = next((each for each in KINDS if each in (value or {})), None)
    if kind is None or value[kind] in (None, []) or "start" in value or "x" in value:
        return  # Such as a text area, or a choice about one region.
    if not isinstance(control, str):
        raise TypeError(f"an answer in task {task.data['id']} names no control")
    answer = value[kind]
    if isinstance(answer, list):
        if len(answer) > 1:
            raise InputError(
                f"{name}, task {task.data['id']}: {control!r} has several choices. adareg takes "
                "one label for each task, so make the control a single choice."
            )
        answer = " / ".join(answer[0]) if kind == "taxonomy" else answer[0]
    who = who.get("email") or who.get("id") if isinstance(who, dict) else who
    task.answers.setdefault(control, {})[cell_text(who) or UNNAMED] = answer
