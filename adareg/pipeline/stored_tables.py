"""Reads a run's CSV files back, with the types that they had. The user's own columns stay text."""

from pathlib import Path
from typing import Any

import pandas as pd

from adareg.io import read_table
from adareg.pipeline import store as files
from adareg.pipeline.labelling.matching import truths
from adareg.tasks import TASKS
from adareg.tasks.rows_file import later_columns

KINDS = {
    files.ROWS: {
        "row": int,
        "label": "label",
        "suggested": "label",
        "score": float,
        "flagged": bool,
    },
    files.TO_VERIFY: {"row": int, "label": "label", "random": bool},
    files.VOTES: {"row": int, "label": "label", "score": float},
    files.ANNOTATORS: {"votes": int}
    | dict.fromkeys(("accuracy", "accuracy_low", "accuracy_high", "bias", "rmse"), float),
    files.CONFUSIONS: {"true": "label", "label": "label"}
    | dict.fromkeys(("votes", "rate", "rate_low", "rate_high"), float),
    files.TOKENS: {"row": int, "position": int, "score": float, "flagged": bool}
    | dict.fromkeys(("label", "suggested", "alternative", "original_label"), "words"),
    files.LABEL_SCORES: {"row": int, "score": float, "flagged": bool, "likeliest": bool},
}
LATER_KINDS = {
    **{"consensus": "label", "confidence": float, "votes": int, "original_label": "label"},
    **{"verified": bool, "priority": float},
    **{"duplicate_score": float, "duplicate_group": "Int64", "duplicate_conflict": bool},
    **{"leak": "words", "outlier_score": float, "outlier": bool, "slice": "words"},
}


def read_stored_table(folder: Path, name: str, metrics: dict[str, Any]) -> pd.DataFrame:
    """With any changes that the user has made."""
    table, target = read_table(files.locate(folder, name)), metrics["target"]
    kinds: dict[str, Any] = dict(KINDS[name])  # type: ignore[call-overload]
    if name == files.ROWS and "wrong_share_interval" in metrics["audit"]:  # Else, of format 1.
        later = later_columns(table.names)
        kinds |= {later[role]: kind for role, kind in LATER_KINDS.items() if role in later}

    def typed(column: str, kind: Any) -> Any:
        if kind == "label":
            as_target = target | {"column": column, "unlabelled": ("",)}
            return TASKS[metrics["task"]].stored_labels(table, as_target).as_stored(target)
        if kind == "words":
            return pd.array(table.words(column), "string")
        if kind is bool:
            return truths(table, column)
        return pd.Series(table.values(column, "number")).astype(kind)

    return table.cells.assign(**{k: typed(k, kind) for k, kind in kinds.items() if k in table})
