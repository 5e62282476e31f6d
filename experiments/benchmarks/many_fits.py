"""The memory and the memory maps of one process that fits again and again. It needs Linux."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_classification

from adareg import DataWarning
from adareg.estimators import AdaRegClassifier

PARTS = ("rates", "shapes")
RATES, SHAPES = 300, 50
ROWS, COLUMNS = 200, 8
SHOWN = 10


def main(*parts: str) -> None:
    warnings.simplefilter("ignore", DataWarning)
    if "rates" in (parts or PARTS):
        print("The default method, with another learning rate each time.")
        rates = np.geomspace(1e-4, 1e-1, RATES)
        _fit_in_turn([(ROWS, COLUMNS, {"learning_rate": rate, "folds": 2}) for rate in rates])
    if "shapes" in (parts or PARTS):
        print("Plain training, with other rows and columns each time, so that every fit compiles.")
        _fit_in_turn([(ROWS + n, COLUMNS + n, {"method": "plain"}) for n in range(SHAPES)])


def _fit_in_turn(fits: list[tuple[int, int, dict[str, Any]]]) -> None:
    print(f"{'fits':>6}{'MiB':>8}{'maps':>8}")
    for done, (rows, columns, options) in enumerate(fits, 1):
        x, y = make_classification(rows, columns, random_state=0)
        AdaRegClassifier(hidden=(16,), epochs=2, **options).fit(x, y).predict(x)
        if done == 1 or done % (len(fits) // SHOWN) == 0:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            maps = len(Path("/proc/self/maps").read_text().splitlines())
            print(f"{done:>6}{pages * os.sysconf('SC_PAGESIZE') >> 20:>8,}{maps:>8,}", flush=True)
