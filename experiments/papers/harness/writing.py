"""Writes an experiment's raw results, its page of tables, and its figures."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from adareg.files import write_bytes, write_json
from experiments.papers.harness import store
from experiments.papers.harness.design import Case
from experiments.papers.harness.figures import Figure, learning_curves
from experiments.papers.harness.selection import Selection
from experiments.papers.harness.tables import beside_paper, choices, overfitting

NOTES = {
    "paper": "Our assumptions, where the paper is silent",
    "cpu": "What is cut, and our assumptions",
    "small": "Substitutions",
}
INTERVALS = (
    "Each ± is the half-width of a 95% t-interval over the runs, unless its table names another "
    "unit. Differences are between runs with the same seed and split."
)


class Report(NamedTuple):
    tables: dict[str, pd.DataFrame]  # By title.
    figures: dict[str, Figure]  # By a word for the file's name.


def write_report(
    selection: Selection, cases: Sequence[Case], omissions: Sequence[str], folder: Path
) -> str:
    """Returns the page."""
    name, size = selection.name, selection.size
    places = [place_of(case) for case in cases]
    records = [at | store.read(case, folder) for at, case in zip(places, cases, strict=True)]
    notes = [*selection.design.notes, *omissions]
    write_json(
        folder / f"{name}.json", {"name": name, "size": size, "notes": notes, "runs": records}
    )
    results = pd.DataFrame(at | each["results"] for at, each in zip(places, records, strict=True))
    report: Report = (selection.report or _usual_report)(results)
    if "curves" in results:
        fitted = results.dropna(subset="curves")
        report.figures["curves"] = learning_curves(fitted)
        report.tables["Whether the first method overfits"] = overfitting(fitted)
        if len(chosen := choices(fitted)):
            report.tables["The chosen settings"] = chosen

    lines = [f"# {name}, at {size} size", "", selection.description, "", INTERVALS]
    for title, table in report.tables.items():
        lines += ["", f"## {title}", "", *_markdown(table)]
    for word, figure in report.figures.items():
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=110)
        write_bytes(folder / f"{name}-{word}.png", buffer.getvalue())
        lines += ["", f"![{word}]({name}-{word}.png)"]
    lines += ["", f"## {NOTES.get(size, 'Notes')}", "", *(f"- {note}" for note in notes)]
    minutes = results.filter(like="_seconds").sum().sum() / 60
    lines += ["", "## Runs", "", f"{len(results)} runs took {minutes:.1f} minutes."]
    lines += [f"{name}.json has the settings, seed, results and learning curves of each.", ""]
    lines += _markdown(pd.DataFrame(each["machine"] for each in records).drop_duplicates())
    page = "\n".join(lines) + "\n"
    write_bytes(folder / f"{name}.md", page.encode())
    return page


def place_of(case: Case) -> dict[str, Any]:
    """Where its results belong in the tables."""
    setup = case.setup
    return {
        "set-up": setup.name,
        "data": setup.data.name,
        "method": case.method.label,
        "noise": case.noise,
        "seed": case.seed,
        "fold": setup.data.fold,
    }


def _usual_report(results: pd.DataFrame) -> Report:
    return Report({"The test score": beside_paper(results, "score", {}, scale=1, digits=4)}, {})


def _markdown(table: pd.DataFrame) -> list[str]:
    rows: list[Any] = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return [f"| {' | '.join(map(str, row))} |" for row in rows]
