"""Train networks that do not memorise bad labels, and find the bad labels.

The losses and WordReg need only JAX. Names that need other packages load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from adareg.caching import use_cache
from adareg.errors import DataWarning, InputError
from adareg.losses import (
    LevelTable,
    adaflood,
    classification_levels,
    flood,
    iflood,
    kl_consistency,
    masked_mean,
    posterior_loss,
    regression_levels,
    squared_consistency,
)
from adareg.masks import worst_case_mask

if TYPE_CHECKING:
    from adareg import estimators
    from adareg.dropout import dropout_sites, maskable_dropout, run_with_masks, wordreg
    from adareg.heldout import HeldOut, cross_fit
    from adareg.methods import Method
    from adareg.noise import estimate_noise
    from adareg.pipeline.api import audit, fit
    from adareg.pipeline.run import Run
    from adareg.pipeline.saving import load
    from adareg.review import Review

__all__ = [
    "DataWarning",
    "HeldOut",
    "InputError",
    "LevelTable",
    "Method",
    "Review",
    "Run",
    "adaflood",
    "audit",
    "classification_levels",
    "cross_fit",
    "dropout_sites",
    "estimate_noise",
    "estimators",
    "fit",
    "flood",
    "iflood",
    "kl_consistency",
    "load",
    "maskable_dropout",
    "masked_mean",
    "posterior_loss",
    "regression_levels",
    "run_with_masks",
    "squared_consistency",
    "use_cache",
    "wordreg",
    "worst_case_mask",
]

_LAZY = {
    "dropout_sites": "dropout",
    "maskable_dropout": "dropout",
    "run_with_masks": "dropout",
    "wordreg": "dropout",
    "estimate_noise": "noise",
    "HeldOut": "heldout",
    "cross_fit": "heldout",
    "Method": "methods",
    "audit": "pipeline.api",
    "fit": "pipeline.api",
    "Review": "review",
    "Run": "pipeline.run",
    "load": "pipeline.saving",
}


def __getattr__(name: str) -> Any:
    if name == "estimators":
        return import_module("adareg.estimators")
    if name not in _LAZY:
        raise AttributeError(f"module 'adareg' has no attribute {name!r}")
    return getattr(import_module(f"adareg.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
