"""What follows from a run's held-out predictions, computed once for training and the audit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adareg.heldout import HeldOut
from adareg.heldout.beliefs import beliefs_about_labels, beliefs_about_quantities
from adareg.heldout.label_noise import LabelDoubt, doubt_labels
from adareg.pipeline.auxiliary import as_outputs
from adareg.pipeline.dataset import Dataset
from adareg.training.step import Beliefs


@dataclass(frozen=True)
class Judgement:
    dataset: Dataset
    heldout: HeldOut

    @cached_property
    def outputs(self) -> np.ndarray:
        return as_outputs(self.heldout, self.dataset)

    @cached_property
    def label_doubt(self) -> LabelDoubt:
        rows = self.dataset.rows
        return doubt_labels(self.outputs[rows], self.dataset.examples.targets[rows])

    @cached_property
    def beliefs(self) -> Beliefs:
        arguments = self.outputs, self.dataset.examples.targets, self.dataset.rows
        if self.dataset.task.name == "classification":
            return beliefs_about_labels(*arguments, self.label_doubt)
        return beliefs_about_quantities(*arguments)
