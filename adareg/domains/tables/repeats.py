"""Finds the rows that are the same to a model, however they were spelled."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from adareg.domains.tables.encoder import fit_features
from adareg.domains.tables.vocabulary import distinct_labels, split_words
from adareg.io import Table
from adareg.splits import row_keys

MOST_UNKNOWN_ALIKE = 10


def repeat_keys(table: Table, names: Sequence[str]) -> np.ndarray:
    """Integers that are equal for rows which the encoder makes equal."""
    encoded, unknown = [], []
    for name in names:
        if table.kind(name) == "text":  # Both of its bags are equal only if its words are.
            codes, texts = distinct_labels(table.words(name))
            words = np.array([" ".join(split_words(text)) for text in texts], object)
            encoded.append(pd.factorize(words)[0][codes])
            continue
        (feature,) = fit_features(table, name, np.arange(len(table)))
        encoded.append(feature.codec.encode(feature.values(table)) + 0)
        if not feature.codec.width:
            unknown.append(np.where(encoded[-1][:, 0] == 0, table.row_keys([name]), -1))
    keys = row_keys(encoded)
    # Categories that occur once are all unknown to a model. Where little else tells such rows
    # apart, they are no copies, and would fill a fold by themselves.
    is_crowd = np.bincount(keys)[keys] > MOST_UNKNOWN_ALIKE
    return row_keys([keys, *(np.where(is_crowd, own, -1) for own in unknown)]) if unknown else keys
