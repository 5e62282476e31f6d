"""Networks. They use ordinary Flax dropout, and know nothing of the methods."""

from adareg.models.mlp import MLP, MLPConfig

__all__ = ["MLP", "MLPConfig"]
