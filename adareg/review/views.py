"""What the page shows, as JSON. The page puts every string in as text."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from adareg.errors import InputError
from adareg.io.tables.spelling import cell_text
from adareg.pipeline.labelling.answers import SKIP
from adareg.review.images import Images
from adareg.review.session import Session

NEIGHBOURS, LIKELY_CLASSES, PAGE = 5, 6, 50
MAX_PREVIEW, MAX_CONFUSIONS = 400, 200


class Views:
    def __init__(self, session: Session) -> None:
        self.session, self.material, self.queue = session, session.material, session.queue
        self.images, self.columns = Images.of(self.material.source), self.material.columns
        cells = self.material.source.table.cells
        self.cells = {name: cells[name].array for name in self.columns}
        # Rows without a label have nothing to show as neighbours.
        is_labelled = ~pd.isna(self.material.labels.values)
        self.squares = np.where(is_labelled, (session.features**2).sum(axis=1), np.inf)

    def about(self) -> dict[str, Any]:
        material, is_open = self.material, self.queue.is_reviewable
        confusions = Counter[tuple[str, str]]()
        if material.classes:
            doubted = np.flatnonzero(is_open & (self.queue.chances > 0.1))
            pairs = material.labels.values[doubted], self.queue.suggestions(doubted)
            confusions.update(zip(*pairs, strict=True))
        return {
            "data": material.run.metrics["data"],
            "folder": str(material.folder),
            "target": material.labels.column,
            "classes": material.classes,
            "parts": material.parts
            and {"kind": material.parts.kind, "names": material.parts.names},
            "annotators": sorted(map(cell_text, material.votes["annotator"].unique())),
            "confusions": [pair for pair, _ in confusions.most_common(MAX_CONFUSIONS)],
            "hasImages": self.images is not None,
        }

    def step(self, tab: str) -> dict[str, Any]:
        shown = self.session.rows_for(tab, 1)
        rows = [self.whole(row) | {"random": draw is not None} for row, draw in shown.items()]
        return {"row": rows[0] if rows else None, "progress": self.session.progress()._asdict()}

    def listing(self, filters: dict[str, str]) -> dict[str, Any]:
        """A page of the rows that pass these filters, the most doubtful first."""
        material, queue = self.material, self.queue
        answers = self.session.answers()
        status = np.where(queue.is_reviewable, "open", "settled").astype(object)
        status[[*answers]] = [
            "skipped" if a.action == SKIP else "answered" for a in answers.values()
        ]
        passes = status == filters.get("status", "open")
        if label := filters.get("label"):
            passes &= material.labels.values == label
        if suggested := filters.get("suggested"):
            passes[passes] = queue.suggestions(np.flatnonzero(passes)) == suggested
        if annotator := filters.get("annotator"):
            own = material.votes["row"][material.votes["annotator"].map(cell_text) == annotator]
            passes &= np.isin(np.arange(len(passes)), own)
        if not filters.get("page", "0").isdecimal():
            raise InputError("The page must be a whole number from 0.")
        rows, first = np.flatnonzero(passes), PAGE * int(filters.get("page", "0"))
        shown = rows[np.argsort(-queue.chances[rows], kind="stable")[first : first + PAGE]]
        progress = self.session.progress()._asdict()
        brief = list(map(self._brief, shown.tolist()))
        return {"rows": brief, "count": len(rows), "first": first, "progress": progress}

    def whole(self, row: int) -> dict[str, Any]:
        votes = self.material.votes_on(row)[["annotator", "label"]].itertuples(index=False)
        return self._brief(row) | {
            "cells": [[name, cell_text(cells[row])] for name, cells in self.cells.items()]
            or self._values(row),
            "likely": self._likely(row),
            "parts": self.material.parts and self.material.parts.listed(row),
            "votes": [[cell_text(who), self._shown(row, label)] for who, label in votes],
            "neighbours": list(map(self._brief, self._neighbours(row))),
        }

    def _brief(self, row: int) -> dict[str, Any]:
        answer, suggested = (
            self.session.log.answers.get(row),
            self.queue.suggestions(np.array([row]))[0],
        )
        cells = [(name, cell_text(each[row])) for name, each in self.cells.items()][:40]
        pairs = cells or self._values(row)
        # A long text speaks for itself, where short cells need their names.
        parts = [text if len(text) > 40 else f"{name}: {text}" for name, text in pairs if text]
        preview = " · ".join(sorted(parts, key=lambda text: len(text) <= 40))
        suggested = suggested if isinstance(suggested, str) else f"{suggested:.6g}"
        return {
            "row": row,
            "label": self._shown(row, self.material.labels.values[row]),
            "suggested": self._shown(row, suggested),
            "accepted": suggested,
            "score": float(self.queue.chances[row]),
            "preview": preview[:MAX_PREVIEW] + "…" * (len(preview) > MAX_PREVIEW),
            "answer": answer and {"action": answer.action, "label": self._shown(row, answer.label)},
        }

    def _shown(self, row: int, label: Any) -> str:
        return cell_text(self.material.labels.readable(row, label))

    def _values(self, row: int) -> list[Any]:
        """Of an array that holds no images."""
        array = self.material.source.array
        if array is None or self.images:
            return []
        return [["values", ", ".join(f"{v:.4g}" for v in array[np.array([row])].reshape(-1))]]

    def _likely(self, row: int) -> list[list[Any]]:
        """The label keeps what the ranking leaves it, and the others share the rest."""
        if not (classes := self.material.classes):
            return []
        doubt, (chances,) = self.queue.chances[row], self.queue.alternatives(np.array([row]))
        chances = doubt * chances
        chances[self.queue.ranker.labels[row]] = 1 - doubt
        likeliest = np.argsort(-chances, kind="stable")[:LIKELY_CLASSES]
        return [[classes[index], float(chances[index])] for index in likeliest]

    def _neighbours(self, row: int) -> list[int]:
        features = self.session.features
        distances = self.squares - 2 * (features @ features[row])
        distances[row] = np.inf
        count = min(NEIGHBOURS, int(np.isfinite(distances).sum()))
        nearest = np.argpartition(distances, count - 1)[:count]
        return nearest[distances[nearest].argsort()].tolist()
