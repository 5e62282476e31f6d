"""What differs between tasks: the per-example loss, the divergence, the level rule, the metrics."""

from adareg.tasks.base import Metric, Task
from adareg.tasks.classification import Classification
from adareg.tasks.events import Events
from adareg.tasks.regression import Regression

__all__ = ["Classification", "Events", "Metric", "Regression", "Task"]
