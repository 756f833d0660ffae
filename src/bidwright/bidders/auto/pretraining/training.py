"""Gradient ascent on R / R*, straight through simulated episodes."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, PartitionSpec

from bidwright.bidders.auto import outlook as o
from bidwright.bidders.auto.policy import INPUTS, OUTPUTS, TRUSTED_AT_FIRST
from bidwright.bidders.auto.pretraining.markets import Example, campaign_examples
from bidwright.bidders.auto.pretraining.rollout import DECISIONS, play
from bidwright.learning.mlp import Array, Network, initial_network
from bidwright.progress import progress_bar

HIDDEN = (128, 128)
BATCH = 256
LEARNING_RATE = 5e-3
# Beyond value, advertisers want a budget to be spent, and to last.
UNSPENT_ALLOWED, UNSPENT_PENALTY, DRY_PENALTY = 0.004, 0.4, 8
COUNTED_WEIGHT = 3  # episodes cut by count have small regrets, which the others' would drown
CAMPAIGNS_PER_TASK = 100


def simulate_examples(campaigns: int, seed: int) -> Example:
    """All the campaigns' examples, stacked along a first axis."""
    tasks = [(seed, range(campaigns)[first:][:CAMPAIGNS_PER_TASK]) for first in range(0, campaigns, CAMPAIGNS_PER_TASK)]
    parts = []
    with (
        ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as processes,
        progress_bar("Simulating campaigns", len(tasks)) as advance,
    ):
        for part in processes.map(_stacked_examples, tasks):
            parts.append(part)
            advance()
    examples: Example = jax.tree.map(lambda *arrays: np.concatenate(arrays), *parts)
    return examples


def _stacked_examples(task: tuple[int, range]) -> Example:
    seed, campaigns = task
    examples = [example for number in campaigns for example in campaign_examples(np.random.default_rng([seed, number]))]
    stacked: Example = jax.tree.map(lambda *arrays: np.array(arrays, np.float32), *examples)
    return stacked


def pretrain(examples: Example, updates: int, seed: int) -> Network:
    """Each of JAX's devices takes an equal part of every batch."""
    rng = np.random.default_rng(seed)
    network = initial_network((INPUTS, *HIDDEN, OUTPUTS), rng)
    network[-1][1][TRUSTED_AT_FIRST] = 0.3
    rate = optax.warmup_cosine_decay_schedule(0, LEARNING_RATE, updates // 50, updates, LEARNING_RATE / 100)
    optimiser = optax.chain(
        optax.clip_by_global_norm(0.05 * BATCH), optax.contrib.muon(rate, weight_decay=0.01, adam_learning_rate=rate)
    )

    def gradient(network: Network, batch: tuple[Example, Array, Array]) -> Network:
        whole: Network = jax.lax.psum(jax.grad(_loss)(network, *batch), "parts")
        return whole

    shared, split = PartitionSpec(), PartitionSpec("parts")
    mesh = Mesh(jax.devices(), ("parts",))
    on_all_devices = jax.shard_map(gradient, mesh=mesh, in_specs=(shared, split), out_specs=shared, check_vma=False)

    @jax.jit
    def update(network: Network, state: optax.OptState, batch: Array) -> tuple[Network, optax.OptState]:
        changes, state = optimiser.update(jax.tree.map(jnp.nan_to_num, on_all_devices(network, batch)), state, network)
        return optax.apply_updates(network, changes), state

    state, batches = optimiser.init(network), _batches(examples, rng)
    with progress_bar("Pre-training", updates) as advance:
        for _ in range(updates):
            batch = next(batches)
            jax.block_until_ready(network)  # or batches would queue up faster than they are used
            network, state = update(network, state, batch)
            advance()
    trained: Network = jax.device_get(network)
    return trained


def _loss(network: Network, examples: Example, budgets: Array, luck: Array) -> Array:
    played = jax.vmap(play, (None, 0, 0, 0))(network, examples, budgets, luck)
    regret = (
        1 - played.ratio + UNSPENT_PENALTY * jax.nn.relu(played.unspent - UNSPENT_ALLOWED) + DRY_PENALTY * played.dry
    )
    return jnp.sum(regret * played.finished * jnp.where(examples.outlook.traits[:, o.COUNTED] > 0, COUNTED_WEIGHT, 1))


def _batches(examples: Example, rng: np.random.Generator) -> Iterator[tuple[Example, Array, Array]]:
    """Examples with fresh budgets and luck. A budget is a share of what past episodes cost, as users set it."""
    first = examples.outlook.timetable[:, 0]
    usual = first[:, o.COST_AFTER] + first[:, o.BUSY_TRAFFIC] * first[:, o.ACTIVITY] * first[:, o.PRICE]
    actual = (examples.day.auctions * np.exp(examples.day.price_level)).sum(axis=1)
    cost = np.where(examples.outlook.traits[:, o.GUESSED] > 0, actual, usual)
    while True:
        chosen = rng.integers(len(cost), size=BATCH)
        ranges = np.log(np.where(rng.random((BATCH, 1)) < 0.9, [1 / 50, 0.6], [1 / 300, 1.5]))
        budgets = np.maximum(np.exp(rng.uniform(*ranges.T)) * cost[chosen], 15 * first[chosen, o.PRICE])
        luck = rng.standard_normal((BATCH, DECISIONS, 2), np.float32)
        yield jax.tree.map(lambda array: array[chosen], examples), budgets.astype(np.float32), luck  # noqa: B023
