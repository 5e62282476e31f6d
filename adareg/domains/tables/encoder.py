"""Turns a table's columns into a network's inputs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from adareg.domains.tables.ngrams import UNITS, Ngrams
from adareg.domains.tables.scaling import Scale
from adareg.domains.tables.vocabulary import Categories, Words
from adareg.errors import InputError, counted, listed, shown
from adareg.io import Table, find_column

FORMAT_VERSION = 2  # Format 1 has no n-grams, and later ones no "text".
CODECS: dict[str, Any] = {"number": Scale, "date": Scale, "category": Categories}
CODECS |= {"text": Words, "ngrams": Ngrams}


@dataclass(frozen=True)
class Feature:
    column: str
    kind: str
    style: str | None  # The training file's decimal mark or date order.
    codec: Scale | Categories | Words | Ngrams

    def values(self, table: Table) -> np.ndarray:
        name = find_column(table, self.column)
        if isinstance(self.codec, Scale):
            return table.values(name, self.kind, self.style)
        return table.words(name)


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
        return tuple(each.size for each in codecs if not isinstance(each, Scale) and not each.width)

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
        return notes

    def to_json(self) -> dict[str, Any]:
        features = [asdict(each) for each in self.features]
        version = FORMAT_VERSION if self.text_columns else 1
        return {"version": version, "features": features, "missing": list(self.missing)}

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
        scale = Scale.fit(table.values(name)[rows], cyclic=kind == "date")
        return [Feature(name, kind, table.style(name), scale)]
    cells = table.words(name)[rows]
    if kind == "text":
        return [Feature(name, "ngrams", None, Ngrams.fit(cells, unit)) for unit in UNITS]
    return [Feature(name, "category", None, Categories.fit(cells))]
