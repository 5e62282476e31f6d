"""Which graphs a message-passing network cannot tell apart."""

import numpy as np
import pandas as pd

from adareg.io.sources import GraphSet


def graph_keys(graphs: GraphSet, rounds: int) -> np.ndarray:
    """Integers that are equal for graphs that are alike after these rounds of the 1-WL test.

    That is Weisfeiler and Leman's, and does not depend on the order of the nodes or the edges.
    """
    colours = np.zeros(graphs.node_counts.sum(), np.uint64)
    attributes = [] if graphs.node_attributes is None else graphs.node_attributes.T + 0.0
    for values in [*attributes, *([] if graphs.node_labels is None else [graphs.node_labels])]:
        colours = _mixed(colours) + pd.util.hash_array(values)
    for _ in range(rounds):
        colours = refined(colours, graphs)
    starts = np.cumsum(graphs.node_counts) - graphs.node_counts
    return pd.factorize(np.add.reduceat(colours, starts))[0]


def refined(colours: np.ndarray, graphs: GraphSet) -> np.ndarray:
    """One round: each node's new colour stands for its own and those of its neighbours."""
    (senders, receivers), heard = graphs.edges_among_all.T, np.zeros_like(colours)
    np.add.at(heard, receivers, _mixed(colours)[senders])
    return _mixed(colours + _mixed(heard))


def _mixed(colours: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(colours + np.uint64(1))  # It would map 0 to 0.
