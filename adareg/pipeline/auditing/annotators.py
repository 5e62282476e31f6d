"""The tables on annotators, their confusions and their votes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from adareg.io.tables.names import unique_names
from adareg.pipeline.prepare import Dataset
from adareg.pipeline.store import ANNOTATORS, CONFUSIONS, VOTES

MIN_CONFUSED_VOTES = 0.5  # In expectation. Most cells of most annotators' matrices are empty.


def annotator_tables(dataset: Dataset, noise: Any, ids: Sequence[str]) -> dict[str, pd.DataFrame]:
    judged, names = noise.annotators, np.array(dataset.labelling.annotators, object)
    low, high = judged.accuracy_interval.T
    columns = {"annotator": names, "votes": judged.votes, "accuracy": judged.accuracy}
    columns |= {"accuracy_low": low, "accuracy_high": high}
    if judged.rmse is not None:
        columns |= {name: dataset.task.in_units(getattr(judged, name)) for name in ("bias", "rmse")}
    annotators = pd.DataFrame(columns)[judged.votes > 0].sort_values(
        "accuracy", kind="stable", ignore_index=True
    )
    tables = {ANNOTATORS: annotators, VOTES: _votes(dataset, names, judged.vote_score, ids)}
    if judged.confusions is not None:
        tables[CONFUSIONS] = _confusions(dataset, names, noise)
    return tables


def about_votes(dataset: Dataset, noise: Any) -> dict[str, Any]:
    """For metrics.json."""
    counts, is_rule = noise.annotators.votes, noise.annotators.is_rule
    return {
        "votes": int(counts.sum()),
        "by_rules": 0 if is_rule is None else int(counts @ is_rule),
        "annotators": int(np.count_nonzero(counts)),
        "confidence": float(noise.confidence[dataset.rows].mean()),
    }


def _votes(
    dataset: Dataset, names: np.ndarray, scores: np.ndarray, ids: Sequence[str]
) -> pd.DataFrame:
    votes: Any = dataset.labels.annotations and dataset.labels.annotations.votes
    labels = replace(dataset.labels, values=votes.labels).as_stored(dataset.task.about_target())
    columns = [votes.rows, names[votes.annotators], labels, scores]
    columns += [dataset.source.table.cells[name].to_numpy()[votes.rows] for name in ids]
    header, _ = unique_names(["row", "annotator", "label", "score", *ids])
    return pd.DataFrame(dict(zip(header, columns, strict=True)))


def _confusions(dataset: Dataset, names: np.ndarray, noise: Any) -> pd.DataFrame:
    votes, judged = dataset.targets.annotations.votes, noise.annotators
    counts = np.zeros_like(judged.confusions)
    np.add.at(counts.swapaxes(1, 2), (votes.annotators, votes.labels), noise.posterior[votes.rows])
    who, true, voted = cells = np.nonzero(counts >= MIN_CONFUSED_VOTES)
    classes, (low, high) = dataset.task.classes.values, judged.confusion_intervals[cells].T  # type: ignore[attr-defined]
    columns = {"annotator": names[who], "true": classes[true], "label": classes[voted]}
    rates = {"rate": judged.confusions[cells], "rate_low": low, "rate_high": high}
    return pd.DataFrame(columns | {"votes": counts[cells].round(1)} | rates)
