"""Planted near-duplicates and outliers, found by adareg and by Datalab in the same features.

Datalab gets each of our views, those side by side, and the encoder's own features.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from adareg import faults
from adareg.domains.tables.embedding import joined
from adareg.faults.duplicates import DUPLICATE_ABOVE
from adareg.files import write_json
from experiments.baselines import datalab
from experiments.baselines.datalab import Finding
from experiments.benchmarks.harness.fault_problems import DEVELOPMENT, ENCODERS, REPORTED, Problem
from experiments.benchmarks.harness.planting import Planted
from experiments.benchmarks.tasks import fault_growth, slices
from experiments.intervals import show
from experiments.jobs import job_for

FOLDER = Path("runs/faults")
ISSUES = ("near_duplicate", "outlier")
SETTING = ["features", "metric", "k", "threshold"]


class Case(NamedTuple):
    name: str
    planted: Planted
    views: faults.Views
    encoded: np.ndarray | None

    def offered(self, issue: str) -> dict[str, np.ndarray]:
        """The first is what a user of Datalab would give it."""
        for_outliers = [*self.views.for_outliers, *self.views.learnt]
        views = for_outliers if issue == "outlier" else self.views.for_duplicates
        named = {f"view {at}": view for at, view in enumerate(views)}
        named |= {"all views": joined(views)} if len(views) > 1 else {}
        return named if self.encoded is None else {"encoder": self.encoded, **named}

    def measure(self, issue: str, found: Finding) -> dict[str, float]:
        """Planted outliers can be copies of each other, so they do not count among duplicates."""
        truth = self.planted.is_outlier if issue == "outlier" else self.planted.is_duplicate
        counts = ~self.planted.is_outlier | (issue == "outlier")
        truth, scores, flags = (each[counts] for each in (truth, *found))
        of_flags = precision_recall_fscore_support(truth, flags, average="binary", zero_division=0)
        names = "ranking", "precision", "recall", "f1"
        values = average_precision_score(truth, scores), *of_flags[:3]
        return dict(zip(names, map(float, values), strict=True))


def main() -> None:
    against_datalab()
    slices.main()
    fault_growth.main()


def against_datalab() -> None:
    lines: dict[str, dict[Any, Any]] = {issue: {} for issue in ISSUES}
    for kind in REPORTED:
        tuning, cases = (_cases(kind, sets[kind]) for sets in (DEVELOPMENT, REPORTED))
        for issue in ISSUES:
            tried = pd.concat(_searched(case, issue) for case in tuning)
            preferred = tried.groupby(SETTING)["f1"].mean().sort_values(ascending=False).index
            for case in cases:
                lines[issue] |= {(case.name, k): v for k, v in _compared(case, issue, preferred)}
    for issue, own in lines.items():
        show(f"{issue}: average precision, and the flags, %", 100 * pd.DataFrame(own).T, 1)


def _cases(kind: str, sets: dict[str, Callable[[], Problem]]) -> list[Case]:
    cases = []
    for name, make in sets.items():
        (inputs, planted), path = make(), FOLDER / f"{name}.npy"
        labels = np.arange(len(inputs)) % 2  # No check here looks at them.
        if kind in ENCODERS and not path.exists():
            data = job_for(inputs, labels, **ENCODERS[kind]).dataset
            FOLDER.mkdir(parents=True, exist_ok=True)
            np.save(path, np.asarray(data.domain.encoder_features(data.examples.inputs)))
        encoded = np.load(path) if kind in ENCODERS else None
        data = job_for(inputs, labels, encoder="none" if kind == "texts" else None).dataset
        views = faults.views_of([data.source], data.columns, features=encoded)
        cases.append(Case(name, planted, views, encoded))
    return cases


def _compared(case: Case, issue: str, preferred: Any) -> Iterator[tuple[str, dict[str, float]]]:
    """`preferred` has Datalab's settings, from the best on the development sets."""
    offered, searched = case.offered(issue), _searched(case, issue)
    name, *tuned = next(each for each in preferred if each[0] in offered)
    settings, usual = dict(zip(SETTING[1:], tuned, strict=True)), next(iter(offered.values()))
    contenders = {
        "adareg": lambda count: _own_finding(case.views, issue, count),
        "Datalab": lambda count: datalab.find(usual[:count], issue),
        "Datalab, tuned": lambda count: datalab.find(offered[name][:count], issue, **settings),
    }
    kinds = case.planted.kinds
    for contender, find in contenders.items():
        untouched = find(np.sum(kinds == "")).flags.mean()
        yield contender, case.measure(issue, find(len(kinds))) | {"of untouched": untouched}
    best: Any = searched.nlargest(1, "f1")[["precision", "recall", "f1"]].iloc[0]
    yield "Datalab, best in hindsight", {"ranking": searched["ranking"].max(), **best}


def _own_finding(views: faults.Views, issue: str, count: int) -> Finding:
    """Among the first `count` rows."""
    lists = ("for_duplicates", "for_outliers", "learnt")
    cut: Any = {name: [view[:count] for view in getattr(views, name)] for name in lists}
    views = views._replace(**cut, are_telling=views.are_telling[:count])
    if issue == "outlier":
        scores = np.asarray(faults.outlier_scores(views))
        return Finding(scores, scores > faults.OUTLIER_ABOVE)
    scores, _ = faults.find_duplicates(views)
    return Finding(scores, scores > DUPLICATE_ABOVE)


def _searched(case: Case, issue: str) -> pd.DataFrame:
    """Datalab's figures under every setting. They take minutes, and are kept."""
    if not (path := FOLDER / f"{case.name}-{issue}.json").exists():
        lines = [
            dict(zip(SETTING, (name, *setting), strict=True)) | case.measure(issue, found)
            for name, features in case.offered(issue).items()
            for setting, found in datalab.under_each_setting(features, issue)
        ]
        FOLDER.mkdir(parents=True, exist_ok=True)
        write_json(path, lines)
    return pd.DataFrame(json.loads(path.read_bytes()))
