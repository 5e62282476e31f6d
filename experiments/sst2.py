"""SST-2 (Socher et al., 2013): phrases from film reviews, and whether they praise."""

import csv

import pandas as pd

from experiments.commands import public_data


def load(split: str) -> pd.DataFrame:
    """The columns `sentence` and `label` of "train" or "dev"."""
    return pd.read_csv(public_data(f"glue/SST-2/{split}.tsv"), sep="\t", quoting=csv.QUOTE_NONE)
