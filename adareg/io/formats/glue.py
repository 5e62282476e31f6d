"""The tasks of GLUE (Wang et al., 2018), which are tables with known columns."""

import csv
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from adareg.errors import InputError
from adareg.io.formats.files import Files
from adareg.io.formats.request import Request
from adareg.io.sources import Source
from adareg.io.tables import Table
from adareg.io.tables.reader import read_grid
from adareg.io.tables.unpacking import TableFile


@dataclass(frozen=True)
class GlueTask:
    name: str
    headers: tuple[str, ...]  # With commas for tabs. The last is for unlabelled files.
    texts: tuple[str, ...]
    target: str = "label"
    metric: str = "accuracy"


PAIR = ("sentence1", "sentence2")
STS = "index,genre,filename,year,old_index,source1,source2,sentence1,sentence2"
MNLI = (
    "index,promptID,pairID,genre,sentence1_binary_parse,sentence2_binary_parse,"
    "sentence1_parse,sentence2_parse,sentence1,sentence2"
)
COLA = GlueTask("CoLA", (), ("sentence",), metric="matthews")
SST = GlueTask("SST-2", ("sentence,label", "index,sentence"), ("sentence",))
TASKS = (
    SST,
    GlueTask(
        "MRPC",
        tuple(f"{first},#1 ID,#2 ID,#1 String,#2 String" for first in ("Quality", "index")),
        ("#1 String", "#2 String"),
        "Quality",
    ),
    GlueTask(
        "STS-B",
        (f"{STS},score", STS),
        PAIR,
        "score",
        "pearson",
    ),
    GlueTask(
        "QQP",
        ("id,qid1,qid2,question1,question2,is_duplicate", "id,question1,question2"),
        ("question1", "question2"),
        "is_duplicate",
    ),
    GlueTask(
        "MNLI",
        (
            f"{MNLI},label1,gold_label",
            f"{MNLI},label1,label2,label3,label4,label5,gold_label",
            MNLI,
        ),
        PAIR,
        "gold_label",
    ),
    GlueTask(
        "QNLI",
        ("index,question,sentence,label", "index,question,sentence"),
        ("question", "sentence"),
    ),
    GlueTask("RTE", ("index,sentence1,sentence2,label", "index,sentence1,sentence2"), PAIR),
)
BY_COLUMNS = {frozenset(each.lower().split(",")): task for task in TASKS for each in task.headers}
PLAINLY_NAMED = ("SST-2", "QNLI", "RTE")  # A user's own table may have the same columns.
FIRST_LINES = 8
COLA_COLUMNS = ("source", "label", "judgement", "sentence")
# A source, then 1 with no mark or 0 with the linguist's star.
COLA_ROW = re.compile(r"[a-z][\w-]*\t(1(\.0)?\t\?*|0(\.0)?\t[*?]+)\t[^\t]+")
SST_LABELS = {"0", "1", "-1", None}
QUOTED_FIELD = re.compile(rb'(?<![^\t\n])"(?:[^"\t\n]|"")*+"(?![^\t\r\n])')
MEMBER = r"((?:train|dev|test)(?:[-_]\w+)?)\.tsv"
ALIASES = {
    **{"dev": "dev_matched", "matched": "dev_matched", "mismatched": "dev_mismatched"},
    "test": "test_matched",
}


class Form(NamedTuple):
    """How a task's file is written, which in a copy may differ from the published one."""

    task: GlueTask
    separator: str
    lines_above: int
    has_header: bool


def form_of(files: Files, member: str) -> Form | None:
    start = files.first_text(member)
    lines = [(at, line) for at, line in enumerate(start.splitlines()) if line.strip()][:FIRST_LINES]
    for separator in "\t,;":
        rows = {at: _fields(line, separator) for at, line in lines}
        fours = [at for at, row in rows.items() if len(row) == len(COLA_COLUMNS)]
        if sum(bool(COLA_ROW.fullmatch("\t".join(row))) for row in rows.values()) > len(rows) / 2:
            return None if "label" in rows[fours[0]] else Form(COLA, separator, fours[0], False)
        for at, row in rows.items():
            if (task := BY_COLUMNS.get(frozenset(map(str.lower, row)))) is None:
                continue
            is_published = (separator, at) == ("\t", lines[0][0]) and ",".join(row) in task.headers
            if row == ["index", "sentence"] and re.search(r"(?i)\bcola\b", files.shown(member)):
                task = COLA  # Its test file looks like SST-2's.
            if is_published or task.name not in PLAINLY_NAMED or "not_entailment" in start:
                return Form(task, separator, at, True)
    return None


def _fields(line: str, separator: str) -> list[str]:
    return [
        field.strip() for field in next(csv.reader([line.rstrip(separator)], delimiter=separator))
    ]


def recognises(files: Files) -> bool:
    members = [files.chosen] if files.chosen else files.matching(MEMBER)
    return any(form_of(files, member) for member in members)


def read(request: Request) -> Source:
    files, options = request.files, request.options
    part, member = request.member(MEMBER, "train.tsv", ALIASES)
    name, form = files.shown(member), form_of(files, member)
    if form is None:
        raise InputError(f"{name} has the columns of no GLUE task. Give --format tsv.")
    task, separator, lines_above, has_header = form
    content, start = files.read(member), files.first_text(member).lstrip()
    quoting = options.quoting
    # Users' own sentences, and copies that are plainly CSV, keep the detection of quotes.
    is_copy = separator != "\t" or start.startswith('"')
    if quoting is None and not is_copy and not (task is SST and start.startswith("sentence")):
        quoting = _was_saved_with_quoting(content)
    layout = replace(options, format="tsv", separator=separator, header=has_header, quoting=quoting)
    if lines_above and options.skip_rows is None:
        layout = replace(layout, skip_rows=lines_above)
    grid = read_grid(TableFile(content, ".tsv", None), name, layout)
    if not has_header and len(grid.cells) == len(COLA_COLUMNS):
        grid.cells = dict(zip(COLA_COLUMNS, grid.cells.values(), strict=True))
        grid.notes = [note for note in grid.notes if "no header" not in note]
    spelled = {column.lower(): column for column in grid.cells}
    target = spelled.get(task.target.lower())
    texts = tuple(spelled.get(column.lower(), column) for column in task.texts)
    plain = Table(name, grid, options)
    if task is SST and target and not set(plain.values(target, "category")) <= SST_LABELS:
        return Source(plain)
    grid.layout = {"format": "glue", "task": task.name} | ({"part": part} if part else {})
    grid.kinds = dict.fromkeys(texts, "text")
    return Source(
        Table(name, grid, options),
        target=target,
        task="regression" if task.metric == "pearson" else "classification",
        metric=task.metric,
        texts=texts,
    )


def _was_saved_with_quoting(content: bytes) -> bool:
    """GLUE's quotes are plain characters, but pandas and Excel double them in a copy."""
    return b'""' in content and b'"' not in QUOTED_FIELD.sub(b"", content)
