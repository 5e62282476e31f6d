"""Turns a table's columns into a network's inputs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adareg.domains.tables.ngrams import UNITS, Ngrams
from adareg.domains.tables.scaling import Scale, Scales
from adareg.domains.tables.vocabulary import Categories, Words
from adareg.errors import InputError, counted, listed, shown
from adareg.io import Table, find_column
from adareg.io.tables.folding import TRUTHS, in_one_spelling
from adareg.io.tables.kinds import named_as_birth
from adareg.io.tables.parsing import Parsed
from adareg.io.tables.units import common_unit

FORMAT_VERSION = 3  # Only format 1 has "text". Format 2 adds n-grams, and 3 vectors and units.
CODECS: dict[str, Any] = {"number": Scale, "date": Scale, "category": Categories}
CODECS |= {"text": Words, "ngrams": Ngrams, "vector": Scales}


@dataclass(frozen=True)
class Feature:
    column: str
    kind: str
    style: str | None  # The training file's decimal mark or date order.
    codec: Scale | Scales | Categories | Words | Ngrams
    unit: str | None = None  # The training file's, to which others are converted.
    in_past: bool = False  # Whether two-digit years never lie in the future.

    def values(self, table: Table) -> np.ndarray:
        name = find_column(table, self.column)
        if isinstance(self.codec, Scales):
            return table.vectors(name, len(self.codec.centres))
        if not isinstance(self.codec, Scale):
            return table.words(name)
        parsed = self.parsed(table)
        return parsed.values * (self.factor(parsed) or 1)

    def parsed(self, table: Table) -> Parsed:
        name = find_column(table, self.column)
        try:
            return table.parsed(name, self.kind, self.style, self.in_past)
        except InputError:
            truths = [TRUTHS.get(x.lower()) if x else np.nan for x in table.words(name)]
            if self.kind == "date" or None in truths:
                raise
            return Parsed(np.array(truths, float))

    def factor(self, parsed: Parsed) -> float | None:
        """From a file's unit to that of training. None if they measure different things."""
        if self.unit is None or not (parsed.unit or parsed.is_multiplied):
            return 1
        unit = common_unit([parsed.unit, self.unit], bool(parsed.currency) or parsed.is_multiplied)
        return unit and unit.factors[0] / unit.factors[1]


@dataclass(frozen=True)
class TableEncoder:
    """Dense `numbers`, and arrays of `tokens`: one for a large category, and two for a text."""

    features: tuple[Feature, ...]
    missing: tuple[str, ...] = ()  # Markers given in training hold for new rows too.

    @classmethod
    def fit(cls, table: Table, features: Sequence[str], rows: ArrayLike) -> Self:
        """Learns scales and vocabularies from these rows only."""
        rows = np.asarray(rows)
        fitted = (each for name in features for each in fit_features(table, name, rows))
        return cls(tuple(fitted), table.markers)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(feature.column for feature in self.features))

    @property
    def text_columns(self) -> list[str]:
        return list(dict.fromkeys(each.column for each in self.features if each.kind == "ngrams"))

    @property
    def width(self) -> int:
        return sum(feature.codec.width for feature in self.features)

    @property
    def vocabulary_sizes(self) -> tuple[int, ...]:
        codecs = [feature.codec for feature in self.features]
        return tuple(
            each.size
            for each in codecs
            if isinstance(each, Categories | Words | Ngrams) and not each.width
        )

    def transform(self, table: Table) -> dict[str, Any]:
        table = table.with_markers(self.missing)
        numbers = np.empty((len(table), self.width), np.float32)
        tokens, start = [], 0
        for feature in self.features:
            encoded, width = feature.codec.encode(feature.values(table)), feature.codec.width
            if width:
                numbers[:, start : start + width] = encoded
                start += width
            else:
                tokens.append(encoded)
        return {"numbers": numbers, "tokens": tuple(tokens)}

    def unseen(self, table: Table) -> list[str]:
        table = table.with_markers(self.missing)
        notes = []
        for feature in self.features:
            if isinstance(feature.codec, Categories):
                labels, rows = feature.codec.unseen(feature.values(table))
                if rows:
                    notes.append(
                        f"Column {shown(feature.column)} has categories that training did not "
                        f"see, in {counted(rows, 'row')}: {listed(labels)}. They count as unknown."
                    )
            elif feature.unit and not feature.factor(parsed := feature.parsed(table)):
                notes.append(
                    f"Column {shown(feature.column)} is in {shown(parsed.unit.strip())}, but was "
                    f"in {shown(feature.unit.strip())} in training. Convert it."
                )
        return notes

    def to_json(self) -> dict[str, Any]:
        features = [asdict(each) for each in self.features]
        return {"version": FORMAT_VERSION, "features": features, "missing": list(self.missing)}

    @classmethod
    def from_json(cls, value: Any) -> Self:
        try:
            if value["version"] not in range(1, FORMAT_VERSION + 1):
                raise InputError(
                    f"The stored encoder has format {value['version']}, and this version of adareg "
                    f"reads up to format {FORMAT_VERSION}. Upgrade adareg."
                )
            return cls(
                tuple(
                    Feature(**{**each, "codec": CODECS[each["kind"]](**each["codec"])})
                    for each in value["features"]
                ),
                tuple(value.get("missing", ())),
            )
        except (KeyError, TypeError) as error:
            raise InputError(f"The stored encoder is damaged ({error!r}). Fit again.") from None


def fit_features(table: Table, name: str, rows: np.ndarray) -> list[Feature]:
    kind = table.kind(name)
    if kind in ("number", "date"):
        parsed = table.parsed(name, kind)
        scale = Scale.fit(parsed.values[rows], cyclic=kind == "date")
        return [Feature(name, kind, table.style(name), scale, parsed.unit, named_as_birth(name))]
    if kind == "vector":
        return [Feature(name, kind, None, Scales.fit(table.vectors(name)[rows]))]
    cells = table.words(name)[rows]
    if kind == "text":
        return [Feature(name, "ngrams", None, Ngrams.fit(cells, unit)) for unit in UNITS]
    cells = cells if table.has_stated_kind(name) else in_one_spelling(cells)
    return [Feature(name, "category", None, Categories.fit(cells))]
