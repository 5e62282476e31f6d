"""What a domain is: everything that depends on the kind of input."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from adareg.config import Config
from adareg.domains.families import Defaults, Family
from adareg.domains.recurrence import feature_columns
from adareg.errors import InputError, counted
from adareg.files import fingerprint
from adareg.io import Source, Table
from adareg.io.streaming import fingerprint_of
from adareg.models import MLPConfig
from adareg.splits import joined_groups
from adareg.tasks import Labels, Targets, Task
from adareg.tasks.rows_file import bookkeeping_columns

WIDE_INPUT = 128


class Intake(NamedTuple):
    """The training data and the user's choices, before anything is encoded."""

    source: Source
    labels: Labels
    family: Family
    config: Config
    columns: tuple[str, ...] = ()  # Those that the domain has chosen to learn from.

    @property
    def reserved(self) -> list[str]:
        """The columns that have another job than that of a feature."""
        options = self.config.columns
        named = [*options.ignore, *options.id, *options.annotators, options.group, options.time]
        named += [options.weight]
        return [*filter(None, named), self.labels.column, *bookkeeping_columns(self.source.table)]

    @property
    def candidates(self) -> list[str]:
        names = self.source.texts or self.source.table.names
        reserved = set(self.reserved)
        return [name for name in names if name not in reserved]


@dataclass(frozen=True)
class Domain(ABC):
    """The class says what it takes. An instance holds an encoder that has been fitted."""

    encoder: Any

    name: ClassVar[str]  # Its key in model.json.
    encoder_type: ClassVar[Any]  # A dataclass of plain values.
    networks: ClassVar[
        Mapping[str, Defaults]
    ] = {}  # Its built-in models. The first is the default.
    uses: ClassVar[tuple[str, ...]] = ()  # Those of the settings that few domains have a use for.
    content: ClassVar[str] = "such data"  # For messages, as are the next two.
    suited: ClassVar[str] = "another"
    hint: ClassVar[str] = ""
    is_dense: ClassVar[bool] = False  # Its inputs are `numbers` and `tokens`, for the MLP.
    is_sequential: ClassVar[bool] = False  # A row's inputs are the earlier rows of its group.

    @classmethod
    def holds(cls, source: Source) -> bool:
        """Whether such data belongs here, if no model is named."""
        return False

    @classmethod
    def takes(cls, source: Source, family: Family) -> bool:
        return cls.holds(source) and family.name in cls.networks

    @classmethod
    def runs(cls, family: Family, is_frozen: bool) -> bool:
        """In place of `takes`, for a domain that a task names as its own."""
        return family.name in cls.networks

    @classmethod
    def adapted(cls, family: Family) -> Family:
        """With the form of the network and the defaults that suit this input."""
        return family

    @classmethod
    def choose_columns(cls, intake: Intake) -> tuple[list[str], list[str]]:
        """The table's columns to learn from, and notes on those that are left out."""
        return [], []

    @classmethod
    def keys(cls, intake: Intake) -> np.ndarray:
        """Integers that are equal for repeated examples."""
        return intake.source.table.row_keys(intake.columns)

    @classmethod
    def groups(cls, intake: Intake) -> tuple[np.ndarray, list[str]]:
        """A number for each row, shared by those that must stay together, and notes on them."""
        keys, column, given = cls.keys(intake), intake.config.columns.group, None
        if column is not None:
            codes, _ = pd.factorize(intake.source.table.values(column, "category"))
            given = np.where(codes < 0, -1 - np.arange(len(codes)), codes)  # Empty joins nothing.
        groups = joined_groups(keys, given, feature_columns(intake.source, intake.columns))
        return groups, _notes_on_repeats(keys, groups)

    @classmethod
    def fit(cls, intake: Intake, task: Task, rows: np.ndarray) -> Self:
        """Learns any scales and vocabularies from these training rows."""
        return cls(cls.encoder_type())

    @classmethod
    def with_inputs(
        cls, intake: Intake, task: Task, targets: Targets
    ) -> tuple[Self, Any, list[str]]:
        """The fitted domain, its inputs for all rows, and notes."""
        domain = cls.fit(intake, task, targets.training_rows)
        return domain, domain.encode(intake.source, targets), []

    @abstractmethod
    def encode(self, source: Source, targets: Targets | None = None, progress: bool = False) -> Any:
        """A pytree of arrays or a `Batcher`. Without `targets`, it is for predicting."""

    def network(self, family: Family, task: Task, config: Config) -> Any:
        """The config of the family's network, in the sizes that the data needs."""
        width, sizes = self.encoder.width, self.encoder.vocabulary_sizes
        hidden = config.model.hidden or (256 if width > WIDE_INPUT else 128,) * 2
        return MLPConfig(width, task.num_outputs, hidden, vocabulary_sizes=sizes)

    def parts(self) -> list["Domain"]:
        """What a frozen network reads one at a time."""
        return [self]

    def dense_features(self, inputs: Any) -> np.ndarray | None:
        """A row of numbers for each example, if there is one in memory."""
        is_held = self.is_dense and isinstance(inputs, dict)
        return inputs["numbers"] if is_held and inputs["numbers"].shape[1] else None

    def sparse_features(self, inputs: Any) -> Any:
        """If it `has_tokens`, a sparse row of about unit length for each example."""
        raise NotImplementedError

    def encoder_features(self, inputs: Any) -> np.ndarray | None:
        """What a frozen network made of each row, before any scaling."""
        return None

    def embedding(self, source: Source, inputs: Any) -> np.ndarray | None:
        """A row of numbers for each example, which are close for examples that are alike."""
        return self.dense_features(inputs)

    @property
    def has_tokens(self) -> bool:
        return self.is_dense and bool(self.encoder.vocabulary_sizes)

    @property
    def token_kinds(self) -> set[str]:
        """Those of a table's columns that become tokens: "text" and "category"."""
        return set()

    @property
    def can_mix(self) -> bool:
        """Tokens cannot be mixed, and without them the numbers do not account for the target."""
        return self.is_dense and not self.has_tokens

    @property
    def naming_columns(self) -> list[str]:
        """Those without which a line of predictions cannot be told from the others."""
        return []

    def notes(self, intake: Intake) -> list[str]:
        return []

    def warnings(self, intake: Intake) -> list[str]:
        return []

    def remarks(self, source: Source) -> list[str]:
        """Warnings about rows to predict."""
        return []

    def fingerprint(self, intake: Intake, targets: Targets) -> str:
        """For arrays, the same as `cross_fit` gives, so that its predictions can be used here."""
        if arrays := intake.source.arrays:
            return fingerprint_of([*arrays, targets.exact])
        features = intake.source.table.fingerprint(sorted(intake.columns))
        return hashlib.sha256((features + fingerprint([targets.exact])).encode()).hexdigest()

    def to_json(self) -> dict[str, Any]:
        return {self.name: asdict(self.encoder)}

    @classmethod
    def from_json(cls, description: Mapping[str, Any], task: Task) -> Self:
        return cls(cls.encoder_type(**description[cls.name]))

    @classmethod
    def restored(
        cls, description: Mapping[str, Any], task: Task, weights: Mapping[str, Any]
    ) -> Self:
        """For a domain that has `weights` of its own."""
        return cls.from_json(description, task)

    @property
    def weights(self) -> dict[str, np.ndarray]:
        """Arrays to store beside the network's."""
        return {}


def table_of(source: Source) -> Table:
    if source.arrays:
        raise mismatch(source, "a table", "Give a table or data frame with the same column names.")
    return source.table


def mismatch(source: Source, wanted: str, advice: str) -> InputError:
    found = "is a table" if source.array is None else "is an array"
    found = "holds graphs" if source.graphs else "holds images" if source.are_images else found
    found = "is a dict of arrays" if source.tree and source.arrays else found
    return InputError(f"{source.name} {found}, but the model was trained on {wanted}. {advice}")


def _notes_on_repeats(keys: np.ndarray, groups: np.ndarray) -> list[str]:
    distinct = len(np.unique(keys))
    if distinct == len(keys):
        return []
    if len(np.unique(np.c_[keys, groups], axis=0)) > distinct:
        return [f"The features take only {distinct:,} values, so equal rows count as separate."]
    repeats = counted(len(keys) - distinct, "row")
    return [
        f"Found the features of an earlier row in {repeats}. Such rows stay together in splits."
    ]
