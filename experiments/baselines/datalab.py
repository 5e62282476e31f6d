"""cleanlab's Datalab on given features, under each of many settings."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import numpy as np

METRICS = ("cosine", "euclidean")
NEIGHBOURS = {"near_duplicate": (10,), "outlier": (3, 10, 30, 100)}
THRESHOLDS = {
    "near_duplicate": (0.003, 0.01, 0.03, 0.06, 0.13, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7),
    "outlier": (0.03, 0.06, 0.1, 0.15, 0.2, 0.28, 0.37037, 0.5, 0.7),
}


class Finding(NamedTuple):
    scores: np.ndarray  # Higher for a likelier fault.
    flags: np.ndarray


def find(features: np.ndarray, issue: str, graph: Any = None, **settings: Any) -> Finding:
    """`issue` is "near_duplicate" or "outlier". Without `settings`, it has its defaults."""
    from cleanlab import Datalab

    lab = Datalab({"row": np.arange(len(features))}, verbosity=0)
    given = {"features": features} if graph is None else {"knn_graph": graph}
    with redirect_stdout(io.StringIO()):
        lab.find_issues(**given, issue_types={issue: settings})
    found = lab.get_issues(issue)
    return Finding(-found[f"{issue}_score"].to_numpy(), found[f"is_{issue}_issue"].to_numpy())


def under_each_setting(
    features: np.ndarray, issue: str
) -> Iterator[tuple[tuple[Any, ...], Finding]]:
    """By metric, number of neighbours and threshold. The thresholds share a graph, to save time."""
    from cleanlab.internal.neighbor.knn_graph import create_knn_graph_and_index

    for metric in METRICS:
        for k in NEIGHBOURS[issue]:
            graph, _ = create_knn_graph_and_index(features, n_neighbors=k, metric=metric)
            for threshold in THRESHOLDS[issue]:
                yield (metric, k, threshold), find(features, issue, graph, k=k, threshold=threshold)
