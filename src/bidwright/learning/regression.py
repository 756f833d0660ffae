"""Fitting a network that has one output for each action, when only the chosen action's target is known."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from bidwright.learning.mlp import Array, Network, forward


class Regressor(NamedTuple):
    network: Network
    optimiser_state: optax.OptState


def new_regressor(network: Network, optimiser: optax.GradientTransformation) -> Regressor:
    return Regressor(network, optimiser.init(network))


def predict(network: Network, inputs: Array, actions: Array) -> Array:
    outputs = forward(network, inputs)
    return jnp.sum(outputs * jax.nn.one_hot(actions, outputs.shape[-1]), axis=-1)


def descend(
    regressor: Regressor,
    optimiser: optax.GradientTransformation,
    inputs: Array,
    actions: Array,
    targets: Array,
    rectified: bool = False,
) -> Regressor:
    """One step down the mean squared error. `rectified` puts a ReLU on the outputs."""

    def loss(network: Network) -> Array:
        predictions = predict(network, inputs, actions)
        return jnp.mean(((jax.nn.relu(predictions) if rectified else predictions) - targets) ** 2)

    gradient = jax.grad(loss)(regressor.network)
    updates, optimiser_state = optimiser.update(gradient, regressor.optimiser_state)
    return Regressor(optax.apply_updates(regressor.network, updates), optimiser_state)
