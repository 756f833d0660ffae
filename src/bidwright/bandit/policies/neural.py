"""The reference neural agent: one hidden layer predicts each action's reward, with one Adam step after each."""

from functools import partial

import jax
import numpy as np
import optax

from bidwright.bandit.actions import Columns, Effects
from bidwright.bandit.contexts import Features, Numbers
from bidwright.bandit.policies.base import Policy, Setup, grown
from bidwright.bandit.policies.choice import greedy_chances, softmax_chances
from bidwright.bandit.policies.inputs import Inputs
from bidwright.bandit.policies.recipes import NeuralRecipe
from bidwright.errors import SettingsError
from bidwright.files.models import Arrays
from bidwright.learning.mlp import Array, forward, initial_network
from bidwright.learning.regression import Regressor, descend, new_regressor


class NeuralPolicy(Policy):
    """Chooses by softmax, or epsilon-greedily where an epsilon is given. It works in the rewards' own unit."""

    def __init__(self, setup: Setup, recipe: NeuralRecipe, epsilon: float | None) -> None:
        if setup.half_life:
            raise SettingsError("The neural policies forget at their learning rate, and take no half_life. Drop it.")
        super().__init__(setup)
        self._recipe, self._epsilon, self._inputs = recipe, epsilon, Inputs()
        self._low, self._span = setup.reward_range[0], setup.reward_range[1] - setup.reward_range[0]
        self._regressor = self._fresh(0, 0)

    def set_actions(self, effects: Effects) -> None:
        self._grow(self._inputs.width, len(effects.kinds))

    def forget(self, column: int) -> None:
        hidden, (weights, biases) = jax.tree.map(np.array, self._regressor.network)
        weights[:, column], biases[column] = self._fresh(*self._shape()).network[-1][0][:, column], 0
        self._regressor = self._regressor._replace(network=[hidden, (weights, biases)])

    def assess(self, features: Features, allowed: Columns) -> tuple[Numbers, Numbers]:
        network = [(np.asarray(weights), np.asarray(biases)) for weights, biases in self._regressor.network]
        rewards = forward(network, self._inputs.vector(features))[allowed]
        rewards = np.maximum(rewards, 0) if self._recipe.output_relu else rewards
        if self._epsilon is None:
            chances = softmax_chances(rewards, self._recipe.temperature)
        else:
            chances = (1 - self._epsilon) * greedy_chances(rewards) + self._epsilon / len(allowed)
        return (rewards - self._low) / self._span, chances

    def learn(self, features: Features, column: int, reward: float, awaited: bool) -> None:
        self._inputs.admit(features)
        self._grow(self._inputs.width, self._shape()[1])
        example = np.append(self._inputs.vector(features), (column, self._low + reward * self._span))
        self._regressor = _step(self._regressor, example.astype(np.float32), self._recipe)

    def learned(self) -> Arrays:
        leaves = {str(number): np.asarray(leaf) for number, leaf in enumerate(jax.tree.leaves(self._regressor))}
        return {"keys": self._inputs.keys, **leaves}

    def restore(self, learned: Arrays) -> None:
        structure = jax.tree.structure(self._regressor)
        self._inputs = Inputs(learned["keys"])
        self._regressor = jax.tree.unflatten(structure, [learned[str(number)] for number in range(len(learned) - 1)])

    def _shape(self) -> tuple[int, int]:
        (first, _), (last, _) = self._regressor.network
        return first.shape[0], last.shape[1]

    def _fresh(self, inputs: int, outputs: int) -> Regressor:
        rng = np.random.default_rng([self.setup.seed, inputs, outputs])
        network = initial_network((max(inputs, 1), self._recipe.hidden, outputs), rng)
        return new_regressor([(network[0][0][:inputs], network[0][1]), network[1]], optax.adam(1))

    def _grow(self, inputs: int, outputs: int) -> None:
        def overlay(fresh: Array, old: Array) -> Array:
            return np.where(grown(np.ones(old.shape, bool), fresh.shape), grown(np.asarray(old), fresh.shape), fresh)

        if self._shape() != (inputs, outputs):
            self._regressor = jax.tree.map(overlay, self._fresh(inputs, outputs), self._regressor)


@partial(jax.jit, static_argnames="recipe")
def _step(regressor: Regressor, example: Array, recipe: NeuralRecipe) -> Regressor:
    """The example is the inputs, the action and the reward in one array, since each array costs a transfer."""
    inputs, action, reward = example[None, :-2], example[-2:-1].astype(int), example[-1:]
    return descend(regressor, optax.adam(recipe.learning_rate), inputs, action, reward, rectified=recipe.output_relu)
