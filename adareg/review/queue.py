"""Which rows are open, how doubtful each is by now, and which to show next."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from adareg.pipeline.labelling.answers import DROP, SKIP, Answer, Draw
from adareg.review.material import Material
from adareg.review.ranking import ROWS_AT_ONCE, Learnt, Lessons, Ranker
from adareg.review.remaining import DRAW_EVERY, draw
from adareg.tasks.classes import Classes

QUANTILES = (0.2, 0.4, 0.6, 0.8)


class Queue:
    """`answers` is always the review's latest answer for each row."""

    def __init__(self, material: Material, features: np.ndarray, seed: int | None) -> None:
        self.material, self.rng = material, np.random.default_rng(seed)
        labels, predicted = material.labels.values, np.nan_to_num(material.predicted)
        self.is_reviewable = ~pd.isna(labels) & ~material.is_settled
        codes = np.maximum(self._codes(np.where(material.was_wrong, material.given, labels)), 0)
        size = len(material.classes) if material.classes else len(QUANTILES) + 1
        if material.parts:  # Rows that are doubted for the same reason then count as one class.
            codes, support = material.parts.codes, 1 - material.scores
            rivals, size = np.zeros_like(codes), codes.max() + 1
        elif material.classes:
            support, others = predicted[np.arange(len(codes)), codes], predicted.copy()
            others[np.arange(len(codes)), codes] = -1
            rivals = others.argmax(axis=1)
        else:
            errors = np.nan_to_num(np.abs(labels - predicted))
            support = np.exp(-errors / (errors.mean() or 1))
            rivals = self._codes(predicted)
        # A settled row's own score was set to 0 afterwards, so its held-out doubt stands in.
        scores = np.where(material.is_settled, 1 - support, material.scores)
        self.ranker = Ranker.of(scores, support, codes, rivals, features, size)
        self.learnt = self.ranked(())

    @property
    def chances(self) -> np.ndarray:
        return self.learnt.chances

    def alternatives(self, rows: np.ndarray) -> np.ndarray:
        """The chance of each class, if these rows' labels are wrong."""
        chances = self.learnt.classes_of(rows, np.nan_to_num(self.material.predicted[rows]) + 1e-4)
        chances[np.arange(len(rows)), self.ranker.labels[rows]] = 0
        return chances / chances.sum(axis=1, keepdims=True)

    def suggestions(self, rows: np.ndarray) -> np.ndarray:
        if self.material.parts:
            return np.array([*map(self.material.parts.alternative, rows)], object)
        if not self.material.classes:
            return self.material.predicted[rows]
        parts = np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1)
        likeliest = np.concatenate([self.alternatives(part).argmax(axis=1) for part in parts])
        return np.array(self.material.classes, object)[likeliest]

    def ranked(self, answers: Collection[Answer]) -> Learnt:
        """What these answers teach. It changes nothing, so it can run in any thread."""
        material, given = self.material, [each for each in answers if each.action != SKIP]
        # A row whose score has been set to 0 cannot show how far the scores hold.
        earlier = np.flatnonzero(material.is_settled & (self.ranker.scores > 0))
        truths = [*material.labels.values[earlier]]
        truths += [None if each.action == DROP else each.label for each in given]
        lessons = Lessons(
            np.array([*earlier, *(each.row for each in given)], int),
            np.array([*material.was_wrong[earlier], *(each.is_error for each in given)], float),
            self._codes(np.array(truths, object)),
        )
        return self.ranker.learn(lessons)

    def unanswered(self, answers: Mapping[int, Answer]) -> np.ndarray:
        """Marks the rows whose truth is still unknown, the skipped ones among them."""
        is_open = self.is_reviewable.copy()
        is_open[[row for row, each in answers.items() if each.action != SKIP]] = False
        return is_open

    def take(
        self, answers: Mapping[int, Answer], shown: Mapping[int, Draw | None], count: int
    ) -> dict[int, Draw | None]:
        """Further rows to show, beside those that are `shown`. A few are drawn at random."""
        is_open = self.unanswered(answers)
        can_show = is_open.copy()
        can_show[[*answers, *shown]] = False
        found = sum(each.is_error for each in answers.values())
        draws = sum(each.draw is not None and each.action != SKIP for each in answers.values())
        draws += sum(each is not None for each in shown.values())
        taken: dict[int, Draw | None] = {}
        while len(taken) < count and len(rows := np.flatnonzero(can_show)):
            if (draws + 1) * DRAW_EVERY <= len(answers) + len(shown) + len(taken) + 1:
                # Rows that cannot be drawn count as the ranking expects.
                aside = self.chances[is_open & ~can_show].sum()
                row, drawn = draw(self.rng, rows, self.chances[rows], found + aside)
                taken[row], draws = drawn, draws + 1
            else:
                taken[row := int(rows[self.chances[rows].argmax()])] = None
            can_show[row] = False
        return taken

    def _codes(self, labels: np.ndarray) -> np.ndarray:
        if self.material.parts:
            return np.full(len(labels), -1)
        if self.material.classes:
            return Classes(self.material.classes, "text").encode(labels).astype(int)
        values, edges = labels.astype(float), np.nanquantile(self.material.labels.values, QUANTILES)
        return np.where(np.isnan(values), -1, np.searchsorted(edges, values))
