"""The tasks of GLUE (Wang et al., 2018), which are tables with known columns."""

import re
from dataclasses import dataclass, replace

from adareg.data.formats.files import Files
from adareg.data.formats.request import Request
from adareg.data.sources import Source
from adareg.data.tables import Table, source
from adareg.data.tables.reader import read_grid
from adareg.errors import InputError


@dataclass(frozen=True)
class Task:
    name: str
    headers: tuple[str, ...]  # Patterns, with commas for tabs. The last is for unlabelled files.
    texts: tuple[str, ...]
    target: str = "label"
    metric: str = "accuracy"


PAIR = ("sentence1", "sentence2")
COLA = Task("CoLA", (), ("sentence",), metric="matthews")
SST = Task("SST-2", ("sentence,label", "index,sentence"), ("sentence",))
TASKS = (
    SST,
    Task(
        "MRPC",
        ("(Quality|index),#1 ID,#2 ID,#1 String,#2 String",),
        ("#1 String", "#2 String"),
        "Quality",
    ),
    Task(
        "STS-B",
        ("index,genre,filename,year,old_index,source1,source2,sentence1,sentence2(,score)?",),
        PAIR,
        "score",
        "pearson",
    ),
    Task(
        "QQP",
        ("id,qid1,qid2,question1,question2,is_duplicate", "id,question1,question2"),
        ("question1", "question2"),
        "is_duplicate",
    ),
    Task(
        "MNLI",
        (
            r"index,promptID,pairID,genre,(sentence[12]_\w+,){4}sentence1,sentence2((,label\d)+,gold_label)?",
        ),
        PAIR,
        "gold_label",
    ),
    Task("QNLI", ("index,question,sentence(,label)?",), ("question", "sentence")),
    Task("RTE", ("index,sentence1,sentence2(,label)?",), PAIR),
)
COLA_COLUMNS = ("source", "label", "judgement", "sentence")
# A source, then 1 with no mark or 0 with the linguist's star.
COLA_ROW = re.compile(r"[a-z][\w-]*\t(1\t\?*|0\t[*?]+)\t[^\t]+")
MEMBER = r"(train|dev|test)([-_]\w+)?\.tsv"
ALIASES = {
    **{"dev": "dev_matched", "matched": "dev_matched", "mismatched": "dev_mismatched"},
    "test": "test_matched",
}


def task_of(files: Files, member: str) -> Task | None:
    lines = [line for line in files.first_text(member).splitlines() if line.strip()]
    if not lines:
        return None
    if all(map(COLA_ROW.fullmatch, lines[:-1][:5] or lines)):
        return COLA
    if "," in lines[0]:
        return None
    header = lines[0].strip().replace("\t", ",")
    if header == "index,sentence" and "cola" in files.shown(member).lower():
        return COLA  # Its test file looks like SST-2's.
    return next((t for t in TASKS if any(re.fullmatch(each, header) for each in t.headers)), None)


def recognises(files: Files) -> bool:
    members = [files.chosen] if files.chosen else files.matching(MEMBER)
    return any(task_of(files, member) for member in members)


def read(request: Request) -> Source:
    files, options = request.files, request.options
    part, member = _member(request)
    name, task = files.shown(member), task_of(files, member)
    if task is None:
        raise InputError(f"{name} has the columns of no GLUE task. Give --format tsv.")
    has_header = task is not COLA or files.first_text(member).lstrip().startswith("index\t")
    # Many tables have a sentence and a label, so those keep the detection of quotes.
    quoting = options.quoting if task is SST else bool(options.quoting)
    layout = replace(options, format="tsv", separator="\t", header=has_header, quoting=quoting)
    grid = read_grid(source.Source(files.read(member), ".tsv", None), name, layout)
    if not has_header and len(grid.cells) == len(COLA_COLUMNS):
        grid.cells = dict(zip(COLA_COLUMNS, grid.cells.values(), strict=True))
        grid.notes = [note for note in grid.notes if "no header" not in note]
    target = task.target if task.target in grid.cells else None
    if (
        task is SST
        and target
        and not grid.cells[target].str.strip().isin(["0", "1", "-1", ""]).all()
    ):
        return Source(Table(name, grid, options))
    grid.layout = {"format": "glue", "task": task.name} | ({"part": part} if part else {})
    grid.kinds = dict.fromkeys(task.texts, "text")
    return Source(
        Table(name, grid, options),
        target=target,
        task="regression" if task.metric == "pearson" else "classification",
        metric=task.metric,
        texts=task.texts,
    )


def _member(request: Request) -> tuple[str | None, str]:
    files = request.files
    if files.chosen:
        request.require_whole()
        return None, files.chosen
    members = {m[1] + (m[2] or ""): name for name, m in files.matching(MEMBER).items()}
    if not members:
        raise request.lacks("file train.tsv, dev.tsv or test.tsv")
    part = request.choose(members, ALIASES)
    return part, members[part]
