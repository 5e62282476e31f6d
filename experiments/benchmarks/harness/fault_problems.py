"""The data sets on which near-duplicates and outliers are planted. None has a repeated row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from experiments.benchmarks.harness import planting
from experiments.benchmarks.harness.planting import Planted, plant
from experiments.datasets import (
    CifarN,
    FashionMNIST,
    RealNoise,
    load_houses,
    load_taxi_trips,
    load_wines,
    public_data,
)

ROWS, TABLE_ROWS = 2000, 4000
MIN_WORDS = 5  # A shorter text has no near-copy that is not another text.
ENCODERS: dict[str, dict[str, Any]] = {
    "texts": {"encoder": "minilm"},
    "images": {"model": "resnet18.a1_in1k", "frozen": True, "image_size": 96},
}


class Problem(NamedTuple):
    inputs: Any
    planted: Planted


def _texts(texts: pd.Series) -> Problem:
    texts = texts[texts.str.count(r"\S+") >= MIN_WORDS].drop_duplicates()
    chosen = texts.sample(ROWS, random_state=0).tolist()
    planted = plant(chosen, planting.TEXT_COPIES, planting.TEXT_OUTLIERS)
    return Problem(pd.DataFrame({"text": planted.examples}), planted)


def _images(images: np.ndarray) -> Problem:
    planted = plant([*images[:ROWS]], planting.IMAGE_COPIES, planting.IMAGE_OUTLIERS)
    return Problem(np.stack(planted.examples), planted)


def _table(frame: pd.DataFrame) -> Problem:
    frame = frame.drop_duplicates().sample(frac=1, random_state=0)[:TABLE_ROWS]
    planted = plant(frame.to_dict("records"), *planting.table_changes(frame))
    return Problem(pd.DataFrame(planted.examples), planted)


def column_of(path: str, position: int) -> pd.Series:
    """Of a file with tabs and no quotes, without its first line."""
    return pd.read_csv(public_data(path), sep="\t", quoting=3, usecols=[position]).iloc[:, 0]


Sets = dict[str, dict[str, Callable[[], Problem]]]

# Our thresholds were set on these, and Datalab's settings are tuned on them.
DEVELOPMENT: Sets = {
    "texts": {
        "goemotions": lambda: _texts(column_of("goemotions/test.tsv.gz", 0)),
        "trec": lambda: _texts(RealNoise.load("trec_weak").inputs["text"]),
    },
    "images": {"fashion": lambda: _images(FashionMNIST.load("train", ROWS)[0])},
    "tables": {
        "wines": lambda: _table(load_wines().drop(columns="quality")),
        "taxis": lambda: _table(load_taxi_trips().select_dtypes("number").dropna(axis=1)),
        "cancer": lambda: _table(load_breast_cancer(as_frame=True).data),
    },
}
REPORTED: Sets = {
    "texts": {
        "agnews": lambda: _texts(RealNoise.load("agnews").inputs["text"]),
        "mrpc": lambda: _texts(column_of("glue/MRPC/train.tsv", 3)),
    },
    "images": {"cifar": lambda: _images(CifarN.images())},
    "tables": {
        "houses": lambda: _table(load_houses()),
        "music": lambda: _table(RealNoise.load("music").inputs),
    },
}
