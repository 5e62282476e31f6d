"""One train step for every method, and one loop that trains many models with it."""

from adareg.training.checkpoints import Checkpoints
from adareg.training.deadline import Deadline
from adareg.training.loop import train
from adareg.training.step import Examples, Pace, Trainer
from adareg.training.trials import Report, Result, Schedule, Trial
