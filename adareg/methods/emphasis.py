"""Makes the verified rows weigh most, whatever the method."""

from typing import Any, Self

import numpy as np

from adareg.batching import Batch
from adareg.methods.base import Method

SHARE = 0.1  # Of the other rows' total weight, which the verified ones get if the limits allow.
MIN_WEIGHT, MAX_WEIGHT = 2.0, 4.0  # With more, the network memorises them and gains nothing.


class Emphasis(Method):
    weights: Any

    row_fields = ("weights",)

    @classmethod
    def on(cls, verified: np.ndarray, training_rows: np.ndarray) -> Self:
        count = verified[training_rows].sum()
        weight = SHARE * (len(training_rows) - count) / max(count, 1)
        weights = np.where(verified, np.clip(weight, MIN_WEIGHT, MAX_WEIGHT), 1)
        return cls(weights / weights[training_rows].mean())

    def batch(self, batch: Batch) -> Batch:
        return batch._replace(weights=batch.weighted(self.weights[batch.rows]))
