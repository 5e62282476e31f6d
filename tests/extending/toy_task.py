"""A task from outside the package: compass bearings, for which 359 degrees is close to 1."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

from adareg.noise import estimate_noise
from adareg.tasks import Audit, Metric, Predictions, Targets, Task


def degrees(points):
    return np.degrees(np.arctan2(points[:, 1], points[:, 0])) % 360


def errors(points, targets):
    return (degrees(points) - degrees(targets) + 180) % 360 - 180


@dataclass(frozen=True)
class Bearings(Task):
    """The network predicts a point on the unit circle."""

    name, num_outputs = "bearings", 2

    @classmethod
    def fit(cls, labels, rows, config):
        return cls()

    def encode(self, labels):
        radians = np.radians(np.nan_to_num(labels.values))
        points = np.c_[np.cos(radians), np.sin(radians)].astype(np.float32)
        return Targets(points, points, labels.rows)

    def decode(self, summaries):
        return Predictions(degrees(summaries))

    def loss(self, outputs, targets):
        return jnp.square(outputs - targets).sum(-1)

    divergence = loss

    @property
    def metrics(self):
        return {"distance": Metric(lambda *pair: float(np.abs(errors(*pair)).mean()))}

    def levels(self, heldout, targets, gamma):
        return (1 - gamma) ** 2 * self.loss(heldout, targets)

    def estimate_noise(self, heldout, targets):
        given, misses = degrees(targets.exact), errors(heldout, targets.exact)
        noise = estimate_noise(given + misses, given, where=targets.is_training)
        wrong = np.asarray(noise.score)[:, None]
        return noise._replace(
            prior=heldout, posterior=wrong * heldout + (1 - wrong) * targets.encoded
        )

    def audit(self, heldout, noise, labels, targets, flagged):
        misses = np.abs(errors(heldout, targets.exact))[targets.rows]
        return Audit(labels.values, degrees(heldout), misses, "Degrees off")

    def to_json(self):
        return {"target": {"task": self.name}}

    @classmethod
    def from_json(cls, description):
        return cls()
