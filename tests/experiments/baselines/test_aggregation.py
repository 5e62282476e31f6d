import numpy as np
import pandas as pd
import pytest

from experiments.baselines.aggregation import aggregate


@pytest.mark.experiments
def test_every_peer_outvotes_a_lone_dissenter_and_ranks_those_votes_first():
    pytest.importorskip("crowdkit")
    true, annotators = np.arange(30) % 3, np.arange(30) % 5
    rows, who = np.divmod(np.random.default_rng(0).permutation(150), 5)
    is_wrong = who == annotators[rows]
    votes = pd.DataFrame({"row": rows, "annotator": who, "label": (true[rows] + is_wrong) % 3})
    results = aggregate(votes, 0.1 + 0.7 * np.eye(3)[true])
    assert len(results) == 4
    for consensus, scores in results.values():
        assert (consensus == true).all() and scores[is_wrong].min() > scores[~is_wrong].max()
