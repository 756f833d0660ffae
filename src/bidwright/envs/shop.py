"""The simulated shop as Gymnasium environments: see a customer's state, show an ad, and earn its clicks."""

from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete

from bidwright.bandit.shop import MOST_ENTRIES, Integers, Shop
from bidwright.envs.checks import RESET_NEEDED, check_options, chosen_actions, whole_number
from bidwright.envs.vector import Flags, Info, Lanes, Rewards
from bidwright.errors import SettingsError


class ShopEnv(Env[Any, Any]):
    """`shop_seed` fixes the click rates. Each episode is `steps` new customers, and ends by truncation."""

    def __init__(self, states: int = 10, actions: int = 10, steps: int = 3000, shop_seed: int = 0) -> None:
        for name, count in (("states", states), ("actions", actions), ("steps", steps)):
            whole_number(name, count, 1, MOST_ENTRIES)
        self.shop = Shop(whole_number("shop_seed", shop_seed, 0, 2**64), states, actions, steps)
        self.observation_space, self.action_space = Discrete(states), Discrete(actions)
        self._steps, self._last_action = steps, actions - 1
        self._chosen: list[int] | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        super().reset(seed=seed)
        check_options(options, ())
        self._visits, self._rewards = _customers(self.shop, self.np_random)
        self._chosen = []
        return self._visits.item(0), {}

    def step(self, action: int) -> tuple[int, float, bool, bool, Info]:
        if (chosen := self._chosen) is None:
            raise ResetNeeded(RESET_NEEDED)
        step, action = len(chosen), whole_number("The action", action, 0, self._last_action)
        chosen.append(action)
        info = {}
        if ended := step + 1 == self._steps:
            info, self._chosen = {"regret": self.shop.regret(self._visits[:-1], chosen)}, None
        return self._visits.item(step + 1), float(self._rewards.item(step, action)), False, ended, info


class ShopVectorEnv(Lanes):
    """`num_envs` streams of customers in one shop. It takes `ShopEnv`'s options."""

    ends_by_truncation = True

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        single = ShopEnv(**options)
        super().__init__(num_envs, single.observation_space, single.action_space)
        self.shop = single.shop
        self._steps, self._actions = self.shop.rewards.shape
        if self.num_envs * self.shop.rewards.size > MOST_ENTRIES:
            raise SettingsError(f"num_envs x steps x actions may be up to {MOST_ENTRIES:,}. Lower one of them.")
        self._lanes, self._step = np.arange(num_envs), np.zeros(num_envs, np.int64)
        self._visits, self._chosen = np.zeros((2, num_envs, self._steps + 1), np.int64)
        self._rewards = np.zeros((num_envs, self._steps + 1, self._actions), np.uint8)

    def _begin(self, lane: int, rng: np.random.Generator, options: Info) -> Info:
        check_options(options, ())
        self._visits[lane], self._rewards[lane] = _customers(self.shop, rng)
        self._step[lane] = 0
        return {}

    def _advance(self, actions: Any, idle: Flags) -> tuple[Rewards, Flags]:
        actions, playing = chosen_actions(actions, self.num_envs, self._actions), ~idle
        self._chosen[self._lanes, self._step] = actions
        rewards = self._rewards[self._lanes, self._step, actions] * playing
        self._step += playing
        return rewards.astype(np.float64), playing & (self._step == self._steps)

    def _observe(self) -> Integers:
        states: Integers = self._visits[self._lanes, self._step]
        return states

    def _summary(self, lane: int) -> Info:
        return {"regret": self.shop.regret(self._visits[lane, :-1], self._chosen[lane, :-1])}


def _customers(shop: Shop, rng: np.random.Generator) -> tuple[Integers, Integers]:
    """An episode's customers, and one more to be its last observation."""
    return shop.customers(rng, len(shop.visits) + 1)
