"""Examples that come as a dict of arrays: as they are, or joined for the MLP."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import jax
import numpy as np

from adareg.domains.arrays import ArrayEncoder, ShapeCheck, as_computed
from adareg.domains.base import Domain, Intake, mismatch
from adareg.domains.families import SMALL, Family
from adareg.errors import InputError
from adareg.io import Source
from adareg.io.streaming import fingerprint_of
from adareg.splits import row_keys
from adareg.tasks import Targets, Task


@dataclass(frozen=True)
class TreeCheck:
    """`layout` has the dict's keys, and for each array its dtype and an example's shape."""

    layout: dict[str, Any]

    @classmethod
    def fit(cls, intake: Intake) -> Self:
        return cls(jax.tree.map(lambda a: [a.dtype.name, *a.shape[1:]], _features(intake)))

    def select(self, source: Source) -> dict[str, Any]:
        if source.tree is None:
            raise mismatch(source, "a dict of arrays", f"Give one with {', '.join(self.layout)}.")

        def checked(layout: Any, given: Any, name: str) -> Any:
            if isinstance(layout, dict):
                if missing := layout.keys() - (given if isinstance(given, dict) else ()):
                    raise InputError(f"{name} lacks {min(missing)!r}, which the model learnt from.")
                return {k: checked(own, given[k], f"{name}[{k!r}]") for k, own in layout.items()}
            return ShapeCheck(layout[1:]).transform(np.asarray(given), name)

        return checked(self.layout, source.tree, source.name)

    def sample(self) -> dict[str, Any]:
        return jax.tree.map(
            lambda own: np.zeros((1, *own[1:]), own[0]),
            self.layout,
            is_leaf=lambda value: isinstance(value, list),
        )


@dataclass(frozen=True)
class TreeEncoder(ArrayEncoder):
    layout: dict[str, Any]


class Trees(Domain):
    """For the user's own model."""

    name = "tree"
    encoder_type: ClassVar[Any] = TreeCheck

    @classmethod
    def takes(cls, source: Source, family: Family) -> bool:
        return source.tree is not None and family.own is not None

    @classmethod
    def keys(cls, intake: Intake) -> np.ndarray:
        leaves = jax.tree.leaves(_features(intake))
        return row_keys([as_computed(each) if each.dtype.kind == "f" else each for each in leaves])

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        return cls(TreeCheck.fit(intake))

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        return self.encoder.select(source)

    def fingerprint(self, intake: Intake, targets: Targets) -> str:
        return fingerprint_of([*jax.tree.leaves(_features(intake)), targets.exact])


class JoinedTrees(Trees):
    name, encoder_type, is_dense = "joined", TreeEncoder, True
    networks: ClassVar = {"mlp": SMALL}
    content, suited = "a dict of arrays", "mlp, or your own model"

    @classmethod
    def holds(cls, source: Source) -> bool:
        return source.tree is not None and bool(source.arrays)

    @classmethod
    def takes(cls, source: Source, family: Family) -> bool:
        return cls.holds(source) and family.name in cls.networks

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        check = TreeCheck.fit(intake)
        scales = ArrayEncoder.fit(_joined(check.select(intake.source)), rows)
        return cls(TreeEncoder(**vars(scales), layout=check.layout))

    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        return self.encoder.transform(self._array_of(source), source.name)

    def remarks(self, source: Source) -> list[str]:
        return self.encoder.differences(self._array_of(source), source.name)

    def _array_of(self, source: Source) -> np.ndarray:
        return _joined(TreeCheck(self.encoder.layout).select(source))


def _features(intake: Intake) -> dict[str, Any]:
    return {k: v for k, v in (intake.source.tree or {}).items() if k not in intake.reserved}


def _joined(tree: dict[str, Any]) -> np.ndarray:
    return np.hstack([leaf.reshape(len(leaf), -1) for leaf in jax.tree.leaves(tree)], dtype=float)
