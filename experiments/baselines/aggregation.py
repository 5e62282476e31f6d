"""The usual ways to turn votes into one label a row, from crowd-kit and cleanlab."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Aggregated(NamedTuple):
    consensus: np.ndarray
    vote_scores: np.ndarray  # Higher for a vote that is likelier to be wrong.


def aggregate(votes: pd.DataFrame, probabilities: np.ndarray) -> dict[str, Aggregated]:
    """Each at its defaults. Every row must have a vote, and `probabilities` are held out."""
    from cleanlab.multiannotator import get_label_quality_multiannotator
    from crowdkit.aggregation import GLAD, DawidSkene, MajorityVote

    results, rows = {}, votes["row"].to_numpy()
    lines = votes.rename(columns={"row": "task", "annotator": "worker"})
    models: dict[str, Any] = {
        "majority": MajorityVote(),
        "Dawid-Skene": DawidSkene(),
        "GLAD": GLAD(),
    }
    for name, model in models.items():
        consensus = model.fit_predict(lines).sort_index().to_numpy()
        chances = model.probas_.sort_index().reindex(columns=range(probabilities.shape[1]))
        results[name] = Aggregated(consensus, -chances.fillna(0).to_numpy()[rows, votes["label"]])

    matrix = votes.pivot_table("label", "row", "annotator")
    found = get_label_quality_multiannotator(matrix, probabilities, verbose=False)
    columns = matrix.columns.get_indexer(pd.Index(votes["annotator"]))
    quality = found["detailed_label_quality"].to_numpy()[rows, columns]
    results["CROWDLAB"] = Aggregated(found["label_quality"]["consensus_label"].to_numpy(), -quality)
    return results
