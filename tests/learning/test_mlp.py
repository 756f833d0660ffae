import jax.numpy as jnp
import numpy as np
import pytest

from bidwright.learning.mlp import forward, initial_network, network_from_arrays, network_to_arrays


@pytest.mark.parametrize("array", [np.array, jnp.array])
def test_hidden_layers_are_rectified_and_the_last_is_not(array):
    network = [(array([[1.0, -1.0]]), array([0.0, 1.0])), (array([[-2.0], [10.0]]), array([0.5]))]
    assert forward(network, array([[3.0], [-1.0]])).tolist() == [[-5.5], [20.5]]


def test_a_deep_network_keeps_its_layers_in_order_through_arrays():
    network = initial_network(range(1, 14), np.random.default_rng(0))
    restored = network_from_arrays(dict(sorted(network_to_arrays(network).items())))
    assert [weights.shape for weights, _ in restored] == [(n, n + 1) for n in range(1, 13)]
