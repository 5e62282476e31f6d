"""Trains the candidates of a method, and chooses among them on the validation rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from adareg.errors import InputError
from adareg.pipeline.dataset import Dataset
from adareg.pipeline.methods import FLOODING, GAMMAS, LEVEL_SHARES, MUS, Candidate, parse_method
from adareg.pipeline.recipe import Recipe
from adareg.pipeline.settings import Settings
from adareg.training import Checkpoints, Member, Outcome, Variables, train


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    outcome: Outcome
    validation: dict[str, float] | None  # None if it diverged.


@dataclass(frozen=True)
class Search:
    dataset: Dataset
    recipe: Recipe
    settings: Settings
    held_out: np.ndarray | None  # As the network's outputs, for every row.
    measure: Callable[[Variables], dict[str, float]]  # On the validation rows.
    checkpoints: Callable[[str], Checkpoints | None]

    def run(self) -> tuple[list[Trial], Trial]:
        """All trials, of which the first is plain training, and the chosen one."""
        plain = self._train("plain", [Candidate()])
        if self.settings.method == "plain":
            return plain, _best(plain)
        if self.settings.method != "auto":
            flooding, consistency = parse_method(self.settings.method)
            grid = self._with_consistency(self._flooded(flooding, plain[0]), consistency)
            trials = self._train(self.settings.method, grid)
            return plain + trials, _best(trials)

        # One axis at a time: the product of the grids would cost several times as much.
        grid = [candidate for rule in FLOODING for candidate in self._flooded(rule, plain[0])]
        trials = plain + self._train("flooding", grid)
        best_flooding = _best(trials).candidate
        for rule in self._consistency_rules():
            grid = self._with_consistency([best_flooding], rule)
            trials += self._train(grid[0].name, grid)
        return trials, _best(trials)

    def _consistency_rules(self) -> list[str]:
        if not self.recipe.has_dropout:
            return []
        # Under squared error, Fraternal Dropout and R-Drop are one method.
        is_regression = self.dataset.task.name == "regression"
        return [rule for rule in MUS if not (is_regression and rule == "fraternal")]

    def _flooded(self, rule: str | None, plain: Trial) -> list[Candidate]:
        if rule is None:
            return [Candidate()]
        if rule == "adaflood":
            return [Candidate(rule, gamma) for gamma in self.settings.gamma or GAMMAS]
        loss = min((logs["validation_loss"] for logs in plain.outcome.history), default=1.0)
        # The loss of a density can be negative.
        grid = [float(f"{loss - (1 - share) * abs(loss):.2g}") for share in LEVEL_SHARES]
        levels = self.settings.b or grid
        return [Candidate(rule, level) for level in levels]

    def _with_consistency(self, flooded: list[Candidate], rule: str | None) -> list[Candidate]:
        if rule is None:
            return flooded
        mus = self.settings.mu or MUS[rule]
        return [replace(each, consistency=rule, mu=mu) for each in flooded for mu in mus]

    def _train(self, stage: str, candidates: Sequence[Candidate]) -> list[Trial]:
        outcomes = train(
            replace(self.recipe.trainer, consistency=candidates[0].consistency),
            self.dataset.examples,
            [self._member(candidate) for candidate in candidates],
            self.recipe.schedule,
            start=self.recipe.start,
            checkpoints=self.checkpoints(stage),
            title=f"{stage} ({len(candidates)})" if self.settings.progress else None,
        )
        scores = [None if each.diverged else self.measure(each.variables) for each in outcomes]
        for outcome in sorted(outcomes, key=Outcome.rank)[1:]:
            outcome.variables = Variables(None, None)  # It cannot win, and may be large.
        return list(map(Trial, candidates, outcomes, scores))

    def _member(self, candidate: Candidate) -> Member:
        data = self.dataset
        member = Member(
            self.settings.seed, data.training_rows, data.validation_rows, mu=candidate.mu
        )
        if candidate.flooding == "flood":
            return replace(member, batch_level=candidate.level)
        if candidate.flooding == "iflood":
            return replace(member, levels=candidate.level)
        if candidate.flooding == "adaflood":
            assert self.held_out is not None
            levels = data.task.levels(self.held_out, data.examples.targets, candidate.level)
            return replace(member, levels=np.asarray(levels))
        return member


def _best(trials: list[Trial]) -> Trial:
    best = min(trials, key=lambda trial: trial.outcome.rank())
    if best.outcome.diverged:
        raise InputError("The loss of every candidate turned NaN. Lower --learning-rate or --mu.")
    return best
