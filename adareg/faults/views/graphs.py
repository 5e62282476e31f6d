"""Graphs by the neighbourhoods of their nodes, whatever order the nodes are listed in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from adareg.domains.arrays import ArrayEncoder
from adareg.domains.graph_keys import refined
from adareg.faults.views.base import Views, sketched
from adareg.io.sources import GraphSet

ROUNDS = 3
ATTRIBUTE_FEATURES = 32


def graph_views(sets: Sequence[GraphSet]) -> Views:
    """Counts of the Weisfeiler-Lehman test's colours. The early rounds' describe a graph's kind."""
    from sklearn.preprocessing import normalize

    graphs = _joined(sets)
    sizes = graphs.node_counts
    owners = np.repeat(np.arange(len(sizes)), sizes)

    def tally(colours: np.ndarray) -> sparse.csr_array:
        codes, _ = pd.factorize(colours)
        return normalize(sparse.csr_array((np.ones(len(owners)), (owners, codes))).sqrt())

    labels = np.zeros(len(owners), int) if graphs.node_labels is None else graphs.node_labels
    colours = pd.util.hash_array(labels)
    tallies = [tally(colours)]
    for _ in range(ROUNDS):
        colours = refined(colours, graphs)
        tallies.append(tally(colours))

    degrees = tally(np.bincount(graphs.edges_among_all[:, 1], minlength=len(owners)))
    shared = [np.log1p(np.c_[sizes, graphs.edge_counts]) / 4]
    if (values := graphs.node_attributes) is not None:
        shared.append(np.add.reduceat(_waves(values), np.cumsum(sizes) - sizes) / sizes[:, None])
    structure, kind = (
        np.hstack([sketched(sparse.hstack(parts, "csr")), *shared], dtype=np.float32)
        for parts in (tallies, [tallies[0], degrees])
    )
    return Views([structure], [kind], np.ones(len(sizes), bool))


def _waves(attributes: np.ndarray) -> np.ndarray:
    """Random Fourier features, whose mean over the nodes describes their whole distribution."""
    scaler = ArrayEncoder.fit(attributes, np.arange(len(attributes)))
    numbers, rng = scaler.transform(attributes, "")["numbers"], np.random.default_rng(0)
    directions = rng.normal(0, scaler.width**-0.5, (scaler.width, ATTRIBUTE_FEATURES))
    return np.cos(numbers @ directions + rng.uniform(0, 2 * np.pi, ATTRIBUTE_FEATURES)) / 2


def _joined(sets: Sequence[GraphSet]) -> GraphSet:
    """With the fields that the first has."""
    names = [name for name, value in vars(sets[0]).items() if value is not None]
    return GraphSet(**{name: np.concatenate([vars(each)[name] for each in sets]) for name in names})
