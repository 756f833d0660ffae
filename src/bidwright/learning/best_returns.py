"""The table behind RewardNet: the best episode return seen after each state and action, in bounded memory."""

import numpy as np
from numpy.typing import NDArray

from bidwright.learning.mlp import Array


class BestReturns:
    """M[s, a] of Wu et al. (2018), with LRFU eviction (Lee et al., 2001).

    Each use of an entry adds 1 to its score, and scores halve every `half_life` calls of `record`. The lowest scores
    leave first: a short half-life evicts the least recently used, and a long one the least frequently used.
    """

    def __init__(self, capacity: int, state_size: int, half_life: float) -> None:
        self._places: dict[int, int] = {}
        self._decay = 0.5 ** (1 / half_life)
        self._keys = np.zeros(capacity, np.int64)
        self._scores = np.zeros(capacity)
        self._states = np.zeros((capacity, state_size), np.float32)
        self._actions = np.zeros(capacity, np.int32)
        self._returns = np.zeros(capacity, np.float32)

    def __len__(self) -> int:
        return len(self._places)

    def record(self, keys: NDArray[np.int64], states: Array, actions: Array, returns: Array) -> None:
        """Note that each state and action, known by its key, was part of an episode with the given return."""
        keys, first, group, uses = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        best = np.full(len(keys), -np.inf, np.float32)
        np.maximum.at(best, group, returns)
        places = np.array([self._places.get(key, -1) for key in keys.tolist()])
        known = places >= 0

        self._scores *= self._decay
        self._scores[places[known]] += uses[known]
        self._returns[places[known]] = np.maximum(self._returns[places[known]], best[known])

        new = np.flatnonzero(~known)[: len(self._keys)]
        places = self._make_room(len(new))
        self._places.update(zip(keys[new].tolist(), places.tolist(), strict=True))
        self._keys[places], self._scores[places], self._returns[places] = keys[new], uses[new], best[new]
        self._states[places], self._actions[places] = states[first[new]], actions[first[new]]

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """States, actions and best returns of entries drawn uniformly."""
        places = rng.integers(len(self), size=shape)
        return self._states[places], self._actions[places], self._returns[places]

    def _make_room(self, wanted: int) -> NDArray[np.intp]:
        used = len(self)
        free = np.arange(used, min(used + wanted, len(self._keys)))
        if not (short := wanted - len(free)):
            return free
        evicted = np.argpartition(self._scores[:used], short - 1)[:short]
        for key in self._keys[evicted].tolist():
            del self._places[key]
        return np.concatenate([free, evicted])
