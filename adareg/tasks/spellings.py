"""Matches class labels that were typed in one file to the classes of another."""

import re
from collections import Counter
from collections.abc import Container, Iterable

import numpy as np
import pandas as pd

from adareg.errors import InputError, counted, shown
from adareg.io import Table
from adareg.io.limits import MAX_CLASSES
from adareg.io.tables.folding import TRUTHS, folded
from adareg.io.tables.spelling import comparable

LONG_LABEL = 8  # From this length, a typo may be two edits.
MAX_WARNINGS = 5


def respelled(
    written: np.ndarray, known: Iterable[str | None], taken: Container[str] = ()
) -> np.ndarray:
    """Undoes what other programs do to known labels, such as TRUE for True and 2 for 02."""

    def meaning(label: str) -> object:
        label = {"true": "1", "false": "0"}.get(comparable(label.strip()), label)
        return (
            float(label)
            if re.fullmatch(r"[+-]?[0-9]{1,15}(\.[0-9]*)?", label)
            else comparable(label.strip())
        )

    labels = {label for label in known if label is not None}
    by_meaning = {meaning(label): label for label in sorted(labels) if label not in taken}
    others = {w: by_meaning.get(meaning(w), w) for w in set(written) - labels if w is not None}
    return np.array([others.get(label, label) for label in written], object)


def as_known(written: np.ndarray, known: Iterable[str]) -> np.ndarray:
    """Also undoes another letter case or spacing, and Y for yes, where only one label fits."""
    labels = set(known)
    if labels.issuperset(filter(None, written)):
        return written
    are_truths = all(folded(label) in TRUTHS for label in labels)

    def meaning(label: str) -> object:
        return TRUTHS.get(folded(label)) if are_truths else folded(label)

    counts = Counter(map(meaning, labels))
    by_meaning = {meaning(label): label for label in labels if counts[meaning(label)] == 1}
    written = respelled(written, labels)
    others = {w: by_meaning.get(meaning(w), w) for w in set(written) - labels if w is not None}
    return np.array([others.get(label, label) for label in written], object)


def matched(
    written: np.ndarray, table: Table, known: np.ndarray, as_written: bool
) -> tuple[np.ndarray, list[str]]:
    """The labels in the `known` spellings, and warnings. Without any, the commonest are the norm.

    Another letter case or spacing is the same class, a likely typo is refused, and anything else is
    a new class.
    """
    counts = Counter[str](known[~pd.isna(known)])
    has_classes, written = bool(counts), respelled(written, counts)
    by_form, meant, warnings = {folded(label): label for label in counts}, {}, []
    found = pd.Series(written).value_counts()
    if len(found) > MAX_CLASSES:  # Left for `Classes` to refuse.
        return written, []

    def place(label: str) -> str:
        return f"{table.name}, {table.place(int((written == label).argmax()))}"

    for label, count in zip(found.index, found.tolist(), strict=True):
        if label not in counts and not as_written and folded(label) in by_form:
            meant[label] = by_form[folded(label)]
            warnings.append(
                f"{place(label)}: read {shown(label)} as the class {shown(meant[label])}, as "
                "only letter case or spaces differ. To keep it apart, give --keep-spellings."
            )
        elif label not in counts:
            if not as_written and (near := _mistyped(label, count, counts, by_form)):
                raise InputError(
                    f"{place(label)}: the label {shown(label)} is no class, and looks like a "
                    f"typo of {shown(near)}. Correct it, or to keep it, give --keep-spellings."
                )
            if has_classes:
                warnings.append(
                    f"{place(label)}: {shown(label)} is a new class, on {counted(count, 'line')}. "
                    "Check its spelling."
                )
            counts[label], by_form[folded(label)] = count, label
    more = f"{len(warnings) - MAX_WARNINGS:,} more labels in {table.name} are new or respelled."
    warnings[MAX_WARNINGS:] = [more] * (len(warnings) > MAX_WARNINGS)
    return np.array([meant.get(label, label) for label in written], object), warnings


def _mistyped(label: str, count: int, counts: Counter[str], by_form: dict[str, str]) -> str | None:
    """The class of which it is a rare near miss. Labels with other digits are other classes."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    form, edits = folded(label), 1 + (len(label) >= LONG_LABEL)
    matches = process.extract(form, list(by_form), scorer=OSA.distance, score_cutoff=edits)
    for near, _, _ in matches:
        is_rare = counts[by_form[near]] >= count * (5 if count <= 2 else 20)
        if is_rare and len(near) > 1 and re.sub(r"\D", "", near) == re.sub(r"\D", "", form):
            return by_form[near]
    return None
