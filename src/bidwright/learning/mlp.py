"""A multilayer perceptron. The forward pass takes NumPy or JAX arrays, so a trained network runs without JAX."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A NumPy or JAX array."""

Network: TypeAlias = Sequence[tuple[Array, Array]]
"""Each layer's weights and biases."""


def initial_network(sizes: Sequence[int], rng: np.random.Generator) -> Network:
    """He et al.'s start for ReLU layers, with a small last layer so that first outputs are near 0."""
    network = []
    for depth, (inputs, outputs) in enumerate(pairwise(sizes), start=2):
        scale = np.sqrt(2 / inputs) * (0.01 if depth == len(sizes) else 1)
        network.append((rng.normal(0, scale, (inputs, outputs)).astype(np.float32), np.zeros(outputs, np.float32)))
    return network


def forward(network: Network, inputs: Array) -> Array:
    """ReLU layers, then a linear one."""
    for depth, (weights, biases) in enumerate(network):
        if depth:
            # `maximum` would put a division in the gradient, and Numba takes a second to compile `where`.
            inputs = inputs * (inputs > 0)
        inputs = inputs @ weights + biases
    return inputs


def network_to_arrays(network: Network) -> dict[str, NDArray[np.float32]]:
    arrays = {}
    for depth, (weights, biases) in enumerate(network):
        arrays[f"weights_{depth}"], arrays[f"biases_{depth}"] = np.asarray(weights), np.asarray(biases)
    return arrays


def network_from_arrays(arrays: Mapping[str, Array]) -> Network:
    layers = sum(name.startswith("weights_") for name in arrays)
    return [(arrays[f"weights_{depth}"], arrays[f"biases_{depth}"]) for depth in range(layers)]
