"""The public data sets that the experiments read, and wrong labels to give them."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from adareg.config import ReadOptions
from adareg.errors import InputError
from adareg.io.formats.named import DATA_VARIABLE
from adareg.io.formats.pickles import numbers, unpickle
from adareg.io.lists import words_of
from adareg.io.opening import open_source


def data_folder() -> Path:
    return Path(os.environ.get(DATA_VARIABLE) or Path(__file__).parents[2] / "shared" / "data")


def public_data(name: str) -> Path:
    if not (data_folder() / name).exists():
        raise InputError(f"Give --data-dir, or set {DATA_VARIABLE}, to a folder that holds {name}.")
    return data_folder() / name


class FashionMNIST:
    """Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), from its four IDX files."""

    FOLDER = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))

    @classmethod
    def load(cls, split: str, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The first `count` images, as 0 to 255, and labels of the split "train" or "t10k"."""
        if not cls.FOLDER.is_dir():
            raise InputError(
                f"{cls.FOLDER} is missing. Install Debian's dataset-fashion-mnist, "
                "or set FASHION_MNIST to a folder with the four IDX files."
            )
        source = open_source(f"{cls.FOLDER}@{split}", ReadOptions(format="idx"))
        labels = source.table.values("label", "number").astype(int)
        return np.asarray(source.array)[:count, :, :, 0], labels[:count]

    @classmethod
    def with_wrong_labels(
        cls, share: float, seed: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The benchmarks' 12,800 images, with the labels to train on and the original ones."""
        images, labels = cls.load("train", 12_800)
        return images, flip_labels(labels, share, 10, seed), labels


class CifarN:
    """The first 4,000 images of CIFAR-10, and the labels that CIFAR-10N's crowd workers gave."""

    COUNT = 4000

    @staticmethod
    def images() -> np.ndarray:
        """They are at hand as PNG strips, with one image in each row."""
        from PIL import Image

        paths = [public_data(f"cifar10_sample/cifar10_batch_{k}.png") for k in range(4)]
        strips = [np.asarray(Image.open(each)) for each in paths]
        return np.concatenate(strips).reshape(-1, 32, 32, 3)

    @staticmethod
    def labels_file() -> Path:
        return public_data("cifar_n/CIFAR-10_human.pt")

    @classmethod
    def labels(cls, name: str = "clean_label") -> np.ndarray:
        """By default, CIFAR-10's own."""
        path = cls.labels_file()
        stored = unpickle(path.read_bytes(), str(path))[name]
        return numbers(stored, str(path))[: cls.COUNT].astype(int)


def load_sst2(split: str) -> pd.DataFrame:
    """SST-2 (Socher et al., 2013): the columns `sentence` and `label` of "train" or "dev"."""
    table = open_source(f"{public_data('glue/SST-2')}@{split}", ReadOptions()).table
    return table.cells[["sentence", "label"]].astype({"label": int})


def load_goemotions(split: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` comments (Demszky et al., 2020), and which of 28 emotions each has."""
    path = public_data(f"goemotions/{split}.tsv.gz")
    rows = pd.read_csv(path, sep="\t", header=None, dtype=str, keep_default_na=False, nrows=count)
    emotions = rows[1].str.get_dummies(",").reindex(columns=[*map(str, range(28))], fill_value=0)
    return rows[0].to_numpy(object), emotions.to_numpy(bool)


def load_wnut(name: str) -> pd.DataFrame:
    """A file of WNUT 17 (Derczynski et al., 2017), as lists of `tokens` and `tags`."""
    table = open_source(public_data(f"wnut17/{name}"), ReadOptions()).table
    return table.cells.map(words_of)


def load_wines() -> pd.DataFrame:
    """Wine Quality (Cortez et al., 2009), red and white."""
    paths = (public_data(f"wine_quality/winequality-{colour}.csv") for colour in ("red", "white"))
    return pd.concat(pd.read_csv(path, sep=";") for path in paths)


def load_houses() -> pd.DataFrame:
    """Brazilian Houses (Rubens Junior, 2020)."""
    return pd.read_csv(public_data("brazilian_houses/houses_to_rent_v2.csv"), na_values="-")


def load_taxi_trips() -> pd.DataFrame:
    """Michael Waskom's sample of the NYC Taxi and Limousine Commission's records of March 2019."""
    return pd.read_csv(public_data("nyc_taxi/taxis_2019-03_sample.csv"))


class RealNoise(NamedTuple):
    """A set whose labels people or rules gave, with gold labels to judge by."""

    inputs: Any
    given: np.ndarray
    true: np.ndarray
    test: tuple[Any, np.ndarray] | None
    votes: pd.DataFrame | None  # `row`, `annotator` and `label`.

    @classmethod
    def load(cls, name: str) -> "RealNoise":
        """Classes are numbered in sorted order. docs/benchmarks.md credits the sets' makers."""
        frame = pd.read_csv(public_data(f"real_noise/{name}.csv.gz"))
        given, true, trains = frame.pop("label"), frame.pop("gold"), frame.pop("split") == "train"
        path, classes = data_folder() / f"real_noise/{name}-votes.csv.gz", np.unique(true)

        def coded(labels: pd.Series) -> np.ndarray:
            return labels.to_numpy() if true.dtype == float else np.searchsorted(classes, labels)

        votes = (
            pd.read_csv(path).assign(label=lambda v: coded(v["label"])) if path.exists() else None
        )
        test = frame[~trains], coded(true[~trains])
        return cls(frame[trains], coded(given[trains]), coded(true[trains]), test, votes)


@dataclass(frozen=True)
class NoisyProblem:
    """A data set with wrong targets, and the truth by which to judge a method on it."""

    inputs: Any
    given: np.ndarray
    true: np.ndarray
    wrong: np.ndarray  # What an audit should find.
    test: tuple[Any, np.ndarray]
    task: str
    seed: int


def flip_labels(labels: np.ndarray, share: float, num_classes: int, seed: int) -> np.ndarray:
    """Moves exactly `floor(share * N)` labels, each to a uniformly chosen other class."""
    rng = np.random.default_rng(seed)
    count = math.floor(share * len(labels) * (1 + 1e-12))  # 0.29 * 100 falls short of 29.
    wrong = rng.choice(len(labels), count, replace=False)
    noisy = labels.astype(np.int64)
    noisy[wrong] = (noisy[wrong] + rng.integers(1, num_classes, count)) % num_classes
    return noisy
