"""What a user would otherwise do. Each peer tries at least three settings, and `auto` two.

All get the features and the validation rows that `adareg.fit` would use, and learn from every row
in the end. Networks also get its dropout and averaged weights, and mixup where `auto` has it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial

from adareg.methods import Method
from adareg.pipeline.job import Job
from adareg.tasks import Regression
from experiments.baselines.cleaning import Outcome, cleaned
from experiments.baselines.learners import Classical, Network, Setting
from experiments.baselines.robust_losses import ELR, GCE, Mixup
from experiments.datasets import NoisyProblem
from experiments.jobs import job_for

HUBER_BEYOND = (0.1, 0.4, 1.0)


class Peers:
    def __init__(self, problem: NoisyProblem) -> None:
        self.problem = problem

    @cached_property
    def job(self) -> Job:
        problem = self.problem
        options = {"task": problem.task, "seed": problem.seed}
        return job_for(problem.inputs, problem.given, problem.test, **options)

    def contenders(self) -> dict[str, Callable[[], Outcome]]:
        """Nothing is encoded or trained before one is called."""
        learners: dict[str, Callable[[], Classical | Network]] = {
            "linear": cache(lambda: Classical.linear(self.job)),
            "boosting": cache(lambda: Classical.boosting(self.job)),
            "network": cache(lambda: Network.by_rate(self.job, *self._mixup)),
        }
        losses = {"Huber": self._huber}
        if self.problem.task == "classification":
            losses = {"GCE": partial(self._robust, GCE()), "ELR": partial(self._robust, ELR())}
        if not self.problem.wrong.any():
            losses["plain"] = lambda: Network(self.job, [Setting(self.job.recipe.trainer)])
        uncleaned = {name: partial(_tested, each) for name, each in (learners | losses).items()}
        return uncleaned | {
            f"cleanlab, {name}": partial(self._cleaned, each) for name, each in learners.items()
        }

    @property
    def _mixup(self) -> tuple[Method, ...]:
        data = self.job.dataset
        applies = data.domain.can_mix and data.task.gains_from_mixup
        return (Mixup(data.task.num_outputs),) * applies

    def _robust(self, method: Method) -> Network:
        return Network.by_grid(self.job, method, *self._mixup)

    def _huber(self) -> Network:
        tasks = [Regression(huber_beyond=beyond) for beyond in HUBER_BEYOND]
        return Network(self.job, [Setting(replace(self.job.recipe.trainer, task=t)) for t in tasks])

    def _cleaned(self, learner: Callable[[], Classical | Network]) -> Outcome:
        return cleaned(learner(), self.job.dataset)


def _tested(learner: Callable[[], Classical | Network]) -> Outcome:
    return Outcome(learner().tested())
