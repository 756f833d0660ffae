"""Tabular Markov decision processes: exact answers against which a learner can be checked.

The algorithms are those of Sutton and Barto, Reinforcement Learning: An Introduction, chapters 3, 4 and 6.
A policy is an array [state, action] of probabilities.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bidwright.errors import SettingsError

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Outcome = tuple[float, str | Mapping[str, float]]
"""An action's reward, and its next state or the probability of each next state."""

PROBABILITY_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class MDP:
    """A finite MDP. A state with no allowed action is terminal, and worth 0."""

    transitions: Floats  # [state, action, next state]
    rewards: Floats  # [state, action]
    allowed: Mask  # [state, action]
    discount: float
    state_names: tuple[str, ...] = ()  # Messages fall back on indices.
    action_names: tuple[tuple[str, ...], ...] = ()  # Each state names its own actions.

    def __post_init__(self) -> None:
        self._check_shapes()
        if not 0 <= self.discount <= 1:
            raise SettingsError(f"The discount is {self.discount}; use a number from 0 to 1.")
        _refuse(self, ~np.isfinite(self.rewards), "the reward must be a finite number")
        _refuse(
            self,
            ~np.isfinite(self.transitions).all(axis=-1) | (self.allowed & ~_is_distribution(self.transitions)),
            "the probabilities of the next states must be 0 or more and sum to 1",
        )

    @classmethod
    def from_mapping(cls, states: Mapping[str, Mapping[str, Outcome]], discount: float) -> Self:
        """Builds an MDP from {state: {action: (reward, next state or {next state: probability})}}.

        States, and each state's actions, are numbered in the order given. A terminal state maps to {}.
        """
        index = {name: state for state, name in enumerate(states)}
        shape = (len(states), max(map(len, states.values()), default=0))
        transitions, rewards, allowed = np.zeros((*shape, len(states))), np.zeros(shape), np.zeros(shape, bool)
        for state_name, state in index.items():
            for action, (action_name, (reward, leads_to)) in enumerate(states[state_name].items()):
                rewards[state, action], allowed[state, action] = reward, True
                for next_name, probability in ({leads_to: 1.0} if isinstance(leads_to, str) else leads_to).items():
                    if next_name not in index:
                        raise SettingsError(
                            f"State {state_name!r}, action {action_name!r}: the next state {next_name!r} is unknown; "
                            "list it, with {} for its actions if it is terminal."
                        )
                    transitions[state, action, index[next_name]] = probability
        return cls(transitions, rewards, allowed, discount, tuple(states), tuple(map(tuple, states.values())))

    @property
    def terminal(self) -> Mask:
        return np.logical_not(self.allowed.any(axis=1))

    def _check_shapes(self) -> None:
        shape = self.allowed.shape
        if len(shape) != 2 or self.rewards.shape != shape or self.transitions.shape != (*shape, shape[0]):
            raise SettingsError(
                f"The shapes of transitions, rewards and allowed are {self.transitions.shape}, {self.rewards.shape} "
                f"and {shape}; they must be (states, actions, states), (states, actions) and (states, actions)."
            )
        if self.allowed.dtype != bool or not self.allowed.any():
            raise SettingsError("The allowed actions must be a boolean array that allows at least one action.")


def uniform_policy(mdp: MDP) -> Floats:
    """Takes each allowed action with the same probability."""
    return np.where(mdp.allowed, 1 / np.maximum(mdp.allowed.sum(axis=1, keepdims=True), 1), 0.0)


def greedy_policy(mdp: MDP, q: Floats) -> Floats:
    """Takes the allowed action of highest Q, and the first of them in a tie."""
    best = np.where(mdp.allowed, q, -np.inf).argmax(axis=1)
    return np.where(mdp.allowed, np.eye(q.shape[1])[best], 0.0)


def reward_process(mdp: MDP, policy: Floats) -> tuple[Floats, Floats]:
    """The Markov reward process that a policy induces: transitions[state, next state] and rewards[state]."""
    _check_policy(mdp, policy)
    return np.einsum("sa,san->sn", policy, mdp.transitions), np.einsum("sa,sa->s", policy, mdp.rewards)


def evaluate_policy(mdp: MDP, policy: Floats) -> Floats:
    """A policy's exact V: the solution of Bellman's equation V = r + discount P V."""
    transitions, rewards = reward_process(mdp, policy)
    # Rounding can hide a singular matrix from the solver, so find the cause instead of waiting for its error.
    if mdp.discount == 1:
        _refuse(
            mdp,
            ~_can_reach(transitions, mdp.terminal),
            "the policy never leads from here to a terminal state, which makes Bellman's equation singular; "
            "use a discount below 1, or a policy that ends",
        )
    return np.asarray(np.linalg.solve(np.eye(len(rewards)) - mdp.discount * transitions, rewards), np.float64)


def q_from_v(mdp: MDP, v: Floats) -> Floats:
    """One step of look-ahead. An action that isn't allowed has a Q of minus infinity."""
    return np.where(mdp.allowed, mdp.rewards + mdp.discount * (mdp.transitions @ v), -np.inf)


def value_iteration(mdp: MDP, tolerance: float = 1e-12, max_sweeps: int = 100_000) -> Floats:
    """The optimal V, by sweeps of Bellman's optimality equation until no value moves by more than the tolerance."""
    v = np.zeros(len(mdp.rewards))
    for _ in range(max_sweeps):
        previous, v = v, np.where(mdp.terminal, 0.0, q_from_v(mdp, v).max(axis=1))
        if np.allclose(v, previous, rtol=tolerance, atol=tolerance):
            return v
    raise SettingsError(
        f"Value iteration did not settle in {max_sweeps:,} sweeps; lower the discount ({mdp.discount}), or raise "
        "max_sweeps. With a discount of 1, a loop that never ends can have no finite value."
    )


def q_learning(mdp: MDP, steps: int, epsilon: float = 0.3, episode_steps: int = 100, seed: int = 0) -> Floats:
    """The optimal Q, estimated from sampled steps of an epsilon-greedy policy.

    An episode starts in a random state, and is cut after `episode_steps` so that a loop can't hide the other states.
    """
    rng = np.random.default_rng(seed)
    q, visits = np.where(mdp.allowed, 0.0, -np.inf), np.zeros(mdp.allowed.shape)
    terminal, exploring = mdp.terminal, uniform_policy(mdp)
    state = steps_left = 0
    for _ in range(steps):
        if terminal[state] or steps_left == 0:
            state, steps_left = int(rng.choice(np.flatnonzero(~terminal))), episode_steps
        action = _draw(rng, exploring[state]) if rng.random() < epsilon else int(q[state].argmax())
        next_state = _draw(rng, mdp.transitions[state, action])
        target = mdp.rewards[state, action] + (0.0 if terminal[next_state] else mdp.discount * q[next_state].max())
        visits[state, action] += 1
        # Any power in (0.5, 1] converges; 1 is slow to forget the first, poor targets.
        q[state, action] += (target - q[state, action]) / visits[state, action] ** 0.7
        state, steps_left = next_state, steps_left - 1
    return q


def _draw(rng: np.random.Generator, probabilities: Floats) -> int:
    return int(rng.choice(len(probabilities), p=probabilities))


def _is_distribution(probabilities: Floats) -> Mask:
    """Whether each row along the last axis is a probability distribution."""
    total = np.where(probabilities >= 0, probabilities, np.nan).sum(axis=-1)
    return np.asarray(np.abs(total - 1) <= PROBABILITY_TOLERANCE)


def _check_policy(mdp: MDP, policy: Floats) -> None:
    if policy.shape != mdp.allowed.shape:
        raise SettingsError(f"The policy's shape is {policy.shape}; it must be (states, actions), {mdp.allowed.shape}.")
    _refuse(mdp, ~mdp.allowed & (policy != 0), "the action isn't allowed, so the policy must give it probability 0")
    _refuse(mdp, ~mdp.terminal & ~_is_distribution(policy), "the policy's probabilities must be 0 or more and sum to 1")


def _refuse(mdp: MDP, faulty: Mask, rule: str) -> None:
    """Raises an error that names the first faulty [state] or [state, action], if there is one."""
    if not faulty.any():
        return
    state, *actions = np.argwhere(faulty)[0].tolist()
    action_names = mdp.action_names[state] if state < len(mdp.action_names) else ()
    place = [f"State {_name(mdp.state_names, state)}", *(f"action {_name(action_names, a)}" for a in actions)]
    raise SettingsError(f"{', '.join(place)}: {rule}.")


def _name(names: tuple[str, ...], index: int) -> str:
    return repr(names[index] if index < len(names) else index)


def _can_reach(transitions: Floats, goals: Mask) -> Mask:
    """The states from which a Markov chain has some chance of arriving at a goal."""
    reaches = goals
    while (newly_found := ~reaches & (transitions @ reaches > 0)).any():
        reaches = reaches | newly_found
    return reaches
