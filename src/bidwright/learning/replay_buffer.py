"""A ring of the latest transitions, which a compiled loop updates in place."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from bidwright.learning.mlp import Array


class Transitions(NamedTuple):
    state: Array
    action: Array
    reward: Array
    next_state: Array
    done: Array


class ReplayBuffer(NamedTuple):
    rows: Array
    """A transition a row, so that a sample is one gather."""
    added: Array


def empty_buffer(capacity: int, state_size: int) -> ReplayBuffer:
    return ReplayBuffer(np.zeros((capacity, 2 * state_size + 3), np.float32), np.int32(0))


def add(buffer: ReplayBuffer, new: Transitions) -> ReplayBuffer:
    rows = jnp.column_stack([new.state, new.next_state, new.action, new.reward, new.done]).astype(jnp.float32)
    places = (buffer.added + jnp.arange(len(rows))) % len(buffer.rows)
    return ReplayBuffer(jnp.asarray(buffer.rows).at[places].set(rows), buffer.added + len(rows))


def sample(buffer: ReplayBuffer, luck: Array) -> Transitions:
    """One stored transition for each uniform draw from [0, 1)."""
    stored = jnp.minimum(buffer.added, len(buffer.rows))
    rows = buffer.rows[jnp.minimum((luck * stored).astype(jnp.int32), stored - 1)]
    state, next_state = jnp.split(rows[:, :-3], 2, axis=1)
    return Transitions(state, rows[:, -3].astype(jnp.int32), rows[:, -2], next_state, rows[:, -1] > 0)
