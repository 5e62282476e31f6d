"""What verified rows and several annotators add, and whether the share's interval holds."""

import warnings
from importlib import import_module

PARTS = ("verified", "consensus", "flips", "accuracy")


def main(*parts: str) -> None:
    warnings.simplefilter("ignore")
    for part in parts or PARTS:
        import_module(f"{__name__}.{part}").main()
