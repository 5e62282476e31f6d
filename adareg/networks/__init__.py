"""Models as pure functions: their weights, their precision, and inference."""

from adareg.networks.adapters import AnyModel, Network, Variables, as_network
from adareg.networks.inference import predict
from adareg.networks.weights import Weights, named_weights, variables_from, with_weights
