"""The sentences that the user has corrected or confirmed token by token, in tokens.csv."""

from pathlib import Path

import numpy as np
import pandas as pd

from adareg.errors import InputError
from adareg.io import read_table
from adareg.pipeline.labelling.answers import CHANGE, DROP, KEEP, Answer
from adareg.pipeline.labelling.matching import scores, truths
from adareg.tasks.base import FLAG_ABOVE
from adareg.tasks.tags.labels import TagLabels


def token_edits(path: Path) -> dict[int, Answer]:
    """By row, as a review would have answered. Clearing a sentence's flags confirms it."""
    table = read_table(path)
    numbers = {name: table.values(name, "number") for name in ("row", "position")}
    tags = {name: table.words(name) for name in ("label", "original_label")}
    lines = pd.DataFrame(numbers | {"score": scores(table), "flagged": truths(table, "flagged")})
    lines["edited"] = tags["label"] != tags["original_label"]
    lines["cleared"] = (lines["score"] > FLAG_ABOVE) & ~lines["flagged"]
    marks = lines.groupby("row")[["edited", "cleared", "flagged"]].transform("any")
    touched = lines[marks["edited"] | (marks["cleared"] & ~marks["flagged"])]
    answers = {}
    for _, own in touched.sort_values("position").groupby("row"):
        row, written = int(own["row"].iloc[0]), tags["label"][own.index]
        if (is_empty := pd.isna(written)).all():
            answers[row] = Answer(row, DROP)
        elif is_empty.any() or not np.array_equal(own["position"], range(len(own))):
            place = table.place(own.index[int(is_empty.argmax())])
            raise InputError(
                f"{table.name}, {place}: this sentence lacks a line or a label. Give each token "
                "its own, or to drop the sentence, empty them all."
            )
        else:
            action = CHANGE if own["edited"].any() else KEEP
            answers[row] = Answer(row, action, TagLabels.join(written))
    return answers
