"""A trained model, which goes from raw rows to the user's own labels or units."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from flax import nnx

from adareg.data.arrays import ArrayEncoder
from adareg.data.sources import Source
from adareg.data.tables import TableEncoder
from adareg.data.targets import Classes, Quantity
from adareg.errors import InputError
from adareg.models import MLPConfig
from adareg.training import Variables, as_network, predict


@dataclass(frozen=True)
class Model:
    """Plain data only, so that it pickles and can be stored without a pickle."""

    encoder: TableEncoder | ArrayEncoder
    target: Classes | Quantity
    config: MLPConfig
    weights: dict[str, np.ndarray]

    def outputs(self, source: Source) -> np.ndarray:
        inputs = encode_inputs(self.encoder, source)
        return predict(as_network(self.config), self._variables(), inputs)

    def remarks(self, source: Source) -> list[str]:
        return self.encoder.unseen(source.table) if isinstance(self.encoder, TableEncoder) else []

    def to_json(self) -> dict[str, Any]:
        encoder = self.encoder
        return {
            "network": {"name": "mlp", **asdict(self.config)},
            "target": {"task": self.target.task, **asdict(self.target)},
            **(
                {"table": encoder.to_json()}
                if isinstance(encoder, TableEncoder)
                else {"array": asdict(encoder)}
            ),
        }

    @classmethod
    def from_json(cls, value: dict[str, Any], weights: dict[str, np.ndarray]) -> Self:
        network: dict[str, Any] = {
            name: tuple(setting) if isinstance(setting, list) else setting
            for name, setting in value["network"].items()
            if name != "name"
        }
        target = dict(value["target"])
        codec = Classes if target.pop("task") == "classification" else Quantity
        encoder: TableEncoder | ArrayEncoder = (
            TableEncoder.from_json(value["table"])
            if "table" in value
            else ArrayEncoder(**value["array"])
        )
        model = cls(encoder, codec(**target), MLPConfig(**network), weights)
        model._variables()  # Weights that do not fit fail now, not at the first prediction.
        return model

    def _variables(self) -> Variables:
        def filled(path: tuple[Any, ...], variable: Any) -> Any:
            weight = self.weights[_name(path)]
            if weight.shape != variable.shape:
                raise ValueError(f"{_name(path)} has shape {weight.shape}, not {variable.shape}")
            return variable.replace(weight)

        blueprint = nnx.eval_shape(lambda: self.config(nnx.Rngs(0)))
        params, _, buffers = nnx.state(blueprint, nnx.Param, nnx.RngState, ...)
        return Variables(nnx.map_state(filled, params), nnx.map_state(filled, buffers))


def named_weights(variables: Variables) -> dict[str, np.ndarray]:
    return {
        _name(path): np.asarray(variable.get_value())
        for state in variables
        for path, variable in nnx.to_flat_state(state)
    }


def encode_inputs(encoder: TableEncoder | ArrayEncoder, source: Source) -> dict[str, Any]:
    if isinstance(encoder, ArrayEncoder):
        return encoder.transform(_array_of(source), source.name)
    if source.array is not None:
        raise InputError(
            f"{source.name} is an array, but the model was trained on a table. "
            "Give a table or data frame with the same column names."
        )
    return encoder.transform(source.table)


def _array_of(source: Source) -> np.ndarray:
    if source.array is not None:
        return source.array
    cells = source.table.cells
    if source.table.layout["format"] == "frame" and all(
        map(pd.api.types.is_numeric_dtype, cells.dtypes)
    ):
        return cells.to_numpy(float, na_value=np.nan)
    raise InputError(
        f"{source.name} is a table, but the model was trained on an array. "
        "Give an array of numbers, or an .npz file with one named x."
    )


def _name(path: tuple[Any, ...]) -> str:
    return "/".join(map(str, path))
