"""What there is to tell the user about a column."""

import numpy as np

from adareg.data.tables.columns import WrittenColumn
from adareg.data.tables.parsing import Parsed
from adareg.data.tables.spelling import DOUBTFUL_WORDS, comparable
from adareg.data.tables.wording import listed, shown

STYLE_NAMES = {",": "decimal comma", "dmy": "day first", "mdy": "month first", "ymd": "year first"}


def describe_parsed(parsed: Parsed, kind: str) -> str:
    values = parsed.values[~np.isnan(parsed.values)]
    if not values.size:
        return "empty"
    low, high = (
        f"{end:.10g}" if kind == "number" else str(np.datetime64(int(end // 86400), "D"))
        for end in (values.min(), values.max())
    )
    parts = [f"{low} to {high}", parsed.unit and f"in {parsed.unit}"]
    return ", ".join(filter(None, [*parts, STYLE_NAMES.get(parsed.style or "")]))


def remarks_on_labels(name: str, column: WrittenColumn) -> list[str]:
    labels = column.distinct[~column.blank].drop_duplicates()
    lower = labels.str.lower()
    notes = [
        f"Column {shown(name)}: kept {shown(label)} as a label. "
        f"If it means that the value is missing, give --missing {shown(label)}."
        for label in labels[lower.isin(DOUBTFUL_WORDS)]
    ]
    alike = labels[lower.str.rstrip(".").duplicated(keep=False)]
    if len({comparable(label) for label in alike}) > 2 * lower.isin(["true", "false"]).any():
        notes.append(
            f"Column {shown(name)}: kept {listed(sorted(alike, key=str.lower), 6)} apart, "
            "though some differ only in letter case or a final point."
        )
    return notes
