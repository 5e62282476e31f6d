"""The files here follow Label Studio's documentation of its task format, and its converter."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import adareg
from adareg import InputError
from adareg.cli import main
from adareg.io import read_table
from tests.review.runs import CHANCES, FRAME, TRUE, VOTES, WRONG

pytestmark = pytest.mark.usefixtures("folder")
DATA = FRAME[[*"abcd"]].to_dict("records")


def annotation(who, value, control="animal", day=1, **more):
    result = {"from_name": control, "to_name": "text", "type": next(iter(value)), "value": value}
    when = f"2026-01-0{day}T10:00:00Z"
    return {"id": 7, "completed_by": who, "result": [result], "created_at": when, **more}


def votes_on(row):
    return enumerate(VOTES.loc[row], 1)


def full_export():
    def annotations(row):
        own = [annotation(w, {"choices": [v]}, day=2) for w, v in votes_on(row) if pd.notna(v)]
        replaced, skipped = annotation(4, {"choices": ["cat"]}), {"was_cancelled": True}
        return [*own, replaced, annotation(9, {"choices": ["cat"]}, **skipped)]

    return [
        {"id": 100 + row, "data": data, "annotations": annotations(row), "predictions": []}
        for row, data in enumerate(DATA)
    ]


def minimal_export():
    rest = {"annotation_id": 7, "created_at": "2026-01-01", "updated_at": "", "lead_time": 3.5}
    return [
        data | {"id": 100 + row, "animal": vote, "annotator": who} | rest
        for row, data in enumerate(DATA)
        for who, vote in votes_on(row)
        if pd.notna(vote)
    ]


def saved(tasks):
    Path("export.json").write_text(json.dumps(tasks, indent=2))
    return "export.json"


@pytest.mark.parametrize("export", [full_export, minimal_export])
@pytest.mark.parametrize("target", [None, "animal"])
def test_an_export_gives_a_row_for_each_task_with_its_annotators_votes(export, target):
    options = {"heldout": CHANCES, "progress": False}
    run = adareg.audit(saved(export()), target, out="studio", **options)
    votes = run.vote_scores.pivot(index="row", columns="annotator", values="label")
    assert votes.fillna("").to_numpy().tolist() == VOTES.fillna("").to_numpy().tolist()
    assert run.annotators["annotator"][0] == "animal by 3"  # The guesser.
    assert adareg.Review(run)._session.features.shape == (
        240,
        4,
    )  # Nothing of the annotations is a feature.


def test_ratings_taxonomies_and_tasks_without_annotations():
    first = annotation({"id": 1, "email": "one@example.org"}, {"rating": 4}, "stars")
    first["result"] += annotation(1, {"taxonomy": [["pet", "cat"]]}, "kind")["result"]
    first["result"] += annotation(1, {"text": ["a remark"]}, "remark")["result"]
    tasks = [{"id": 1, "data": {"text": "a"}, "annotations": [first]}]
    tasks += [{"id": 2, "data": {"text": "b"}, "annotations": []}]
    rest = {"annotator": 1, "annotation_id": 7, "lead_time": 1}
    minimal = [{"text": "a", "id": 1, "stars": [{"rating": 4}]}, {"text": "b", "id": 2}]
    minimal[0] |= {"kind": [{"taxonomy": [["pet", "cat"]]}]} | rest
    minimal[1] |= dict.fromkeys(rest)
    expected = {"id": ["1", "2"], "text": ["a", "b"], "stars": ["4", ""], "kind": ["pet / cat", ""]}
    for export in (tasks, minimal):
        assert read_table(saved(export)).cells.to_dict("list") == expected


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"choices": ["a", "b"]}, "task 5: 'animal' has several"),
        ({"labels": ["a"]}, "no annotation"),
    ],
)
def test_what_cannot_be_one_label_is_named(value, message):
    with pytest.raises(InputError, match=message):
        read_table(saved([{"id": 5, "data": {"a": 1}, "annotations": [annotation(1, value)]}]))


def test_an_answer_without_its_control_is_damage():
    tasks = [{"id": 5, "data": {}, "annotations": [annotation(1, {"choices": ["a"]}, None)]}]
    with pytest.raises(InputError, match=r"damaged.*task 5"):
        read_table(saved(tasks))


def test_suspects_become_tasks_whose_export_comes_back_as_verified(monkeypatch):
    monkeypatch.setattr(
        sys, "argv", ["adareg", "review", "run", "--label-studio", "t.json", "--count", "9"]
    )
    with pytest.raises(SystemExit, match="0"):
        main()
    tasks, view = json.loads(Path("t.json").read_text()), ElementTree.parse("t.xml").getroot()
    assert [each.get("value") for each in view.iter("Choice")] == ["cat", "dog", "fox"]
    rows = [task["data"]["row"] for task in tasks]
    assert len(rows) == 9 and set(rows) <= set(WRONG)
    for task, row in zip(tasks, rows, strict=True):
        ((result,),) = (each["result"] for each in task["predictions"])
        assert result["value"] == {"choices": [TRUE[row]]} and result["type"] == "choices"
        assert result["from_name"] == view.find("Choices").get("name")
        shown = view.find(f"Text[@name='{result['to_name']}']").get("value")
        assert FRAME["note"][row] in task["data"][shown.removeprefix("$")]
        task |= {"id": 1000 + row, "annotations": [{"completed_by": 1, "result": [result]}]}

    options = {"heldout": "run", "ignore": "note", "progress": False}
    again = adareg.audit("data.csv", "animal", verified=saved(tasks), **options).rows
    assert again["verified"].sum() == 9 and again["label"][rows].tolist() == TRUE[rows].tolist()
