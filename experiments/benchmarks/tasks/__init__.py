"""Several labels a row, tags, and the faults beyond labels, each against cleanlab."""

import warnings
from importlib import import_module

PARTS = ("multilabel", "tags", "faults")


def main(*parts: str) -> None:
    warnings.simplefilter("ignore")
    for part in parts or PARTS:
        import_module(f"{__name__}.{part}").main()
