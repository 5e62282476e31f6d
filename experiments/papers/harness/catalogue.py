"""The papers' data sets, and those at hand that stand in for them."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from adareg.config import ReadOptions
from adareg.io.opening import open_source
from adareg.io.sources import TIME, Source
from adareg.io.streaming import LazyArray
from adareg.io.tables import table_from_frame
from experiments.datasets import (
    CifarN,
    FashionMNIST,
    data_folder,
    load_houses,
    load_taxi_trips,
    load_wines,
)
from experiments.papers.harness.problems import DataSet, Part, Parts

DAY = 86_400


@dataclass(frozen=True)
class Photos:
    """Some rows of a set that is too large for memory, as a source that `adareg.fit` streams."""

    array: Any  # Its method `read` takes rows, as that of a `LazyArray` does.
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, np.ndarray):
            return Photos(self.array, self.rows[at])
        return self.array.read(self.rows[[at]])[0]


def _open(address: str, **options: Any) -> Source:
    return open_source(address, ReadOptions(data_dir=str(data_folder()), **options))


def _labelled(train: Source, test: Source, is_class: bool, inputs: Any) -> Parts:
    kind = "category" if is_class else "number"
    targets = [each.table.values(str(each.target), kind) for each in (train, test)]
    if is_class:
        targets = [np.searchsorted(np.unique(targets[0]), each) for each in targets]
    return Part(inputs(train), targets[0]), Part(inputs(test), targets[1])


def _pixels(source: Source) -> Any:
    array = source.array
    return Photos(array, np.arange(len(array))) if isinstance(array, LazyArray) else array


def images(name: str, address: str, classes: int, side: int, test: str = "test") -> DataSet:
    def load() -> Parts:
        train, held = (_open(f"{address}@{part}", image_size=side) for part in ("train", test))
        return _labelled(train, held, True, _pixels)

    return DataSet(name, "images", load, classes, (side, side, 3))


def glue(name: str, classes: int = 2, texts: int = 2, metric: str = "accuracy") -> DataSet:
    """Its test labels are secret, so the dev set is the test set, as in the papers."""

    def load() -> Parts:
        train, dev = _open(name), _open(f"{name}@dev")
        return _labelled(train, dev, classes > 0, lambda each: each.table.cells[[*each.texts]])

    return DataSet(name, "text", load, classes, (texts,), metric)


def table(name: str, columns: int, load: Any) -> DataSet:
    return DataSet(name, "table", load, shape=(columns,), metric="mse")


def _openml(number: int) -> Parts:
    source = _open(f"openml:{number}")
    frame = source.table.cells.astype(float)
    return _of_frame(frame, frame.pop(source.target or frame.columns[-1]))


def _of_frame(features: pd.DataFrame, targets: Any) -> Parts:
    return Part(features.to_numpy(float), np.asarray(targets, float)), None


def _wines() -> Parts:
    wines = load_wines()
    return _of_frame(wines, wines.pop("quality"))


def _houses() -> Parts:
    houses = load_houses().drop(columns="floor").select_dtypes("number")
    return _of_frame(houses, np.log1p(houses.pop("total (R$)")))


def _taxi_sample() -> Parts:
    """Trips paid by card, since other tips are not recorded, without the fare and the distance."""
    trips = load_taxi_trips().query("payment_type == 1 and tip_amount >= 0")
    start, end = (
        pd.to_datetime(trips[f"tpep_{each}_datetime"]).dt for each in ("pickup", "dropoff")
    )
    features = trips[["passenger_count", "tolls_amount", "total_amount"]].assign(
        **{f"start {unit}": getattr(start, unit) for unit in ("day", "hour", "minute")},
        **{f"end {unit}": getattr(end, unit) for unit in ("day", "hour", "minute")},
    )
    return _of_frame(features, np.log1p(trips["tip_amount"]))


def events(name: str, address: str, marks: int, unit: float = 1.0) -> DataSet:
    def part(which: str) -> Part:
        cells = _open(f"{address}@{which}").table.cells
        return Part(cells.assign(**{TIME: cells[TIME] / unit}))

    return DataSet(name, "events", lambda: (part("train"), part("test")), marks, metric="nll")


def graphs(name: str, fold: int) -> DataSet:
    """One of DGCNN's ten folds, counted from 1."""

    def load() -> Parts:
        # The other graphs stay, without labels, so that all folds share one compiled step.
        whole, train = _all_graphs(name), _open(f"{name}@train-{fold}").table.cells
        cells = whole.table.cells
        labels = cells["label"].astype("Int64").where(cells["graph"].isin(train["graph"]))
        blanked = table_from_frame(cells.assign(label=labels), name, ReadOptions())
        return Part(replace(whole, table=blanked)), Part(_open(f"{name}@test-{fold}"))

    return DataSet(name, "graphs", load, 2, fold=fold)


_all_graphs = cache(_open)


def _fashion() -> Parts:
    return Part(*FashionMNIST.load("train")), Part(*FashionMNIST.load("t10k"))


def _cifar_sample() -> Parts:
    return Part(CifarN.images(), CifarN.labels()), None


def cifar10n_worst() -> np.ndarray:
    """For each image of `CIFAR_SAMPLE`, a wrong label if any of its three workers gave one."""
    return CifarN.labels("worse_label")


SVHN = images("SVHN", "svhn", 10, 32)
CIFAR10 = images("CIFAR-10", "cifar10", 10, 32)
CIFAR100 = images("CIFAR-100", "cifar100", 100, 32)
IMAGENET100 = images("ImageNet-100", "imagenet100", 100, 224, "val")
IMAGENET = images("ImageNet", "imagenet", 1000, 224, "val")
IMAGENET_AT_384 = images("ImageNet", "imagenet", 1000, 384, "val")
STACK_OVERFLOW = events("Stack Overflow", "stack-overflow", 22, DAY)
REDDIT, UBER = events("Reddit", "reddit", 22), events("Uber", "uber", 0)
GLUE = {
    each.name: each
    for each in (
        glue("MNLI", 3),
        glue("MRPC"),
        glue("QNLI"),
        glue("QQP"),
        glue("RTE"),
        glue("SST-2", texts=1),
        glue("STS-B", 0, metric="pearson"),
        glue("CoLA", texts=1, metric="matthews"),
    )
}
# The numeric versions in the benchmark of Grinsztajn et al. (2022).
OPENML_WINE = table("Wine Quality (OpenML)", 11, partial(_openml, 44136))
OPENML_HOUSES = table("Brazilian Houses (OpenML)", 8, partial(_openml, 44141))
OPENML_TAXI = table("NYC taxi tips (OpenML)", 9, partial(_openml, 44143))

FASHION = DataSet("Fashion-MNIST", "images", _fashion, 10, (28, 28, 1))
CIFAR_SAMPLE = DataSet("CIFAR-10, first 4,000", "images", _cifar_sample, 10, (32, 32, 3))
CIFAR_STAND_IN = (
    "Each seed sets 1,000 of CIFAR-10's first 4,000 images aside as the test set. In the CIFAR-10N "
    "set-up, the training images have that set's worst labels, of which about 40% are wrong. "
    "Validation and test labels are clean."
)
WINE, HOUSES = table("Wine Quality", 11, _wines), table("Brazilian Houses", 8, _houses)
TAXI_SAMPLE = table("NYC taxi sample, 2019", 9, _taxi_sample)
