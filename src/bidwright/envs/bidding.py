"""Bidding within a budget as Gymnasium environments. A step is a slot, and an episode's return is R / R*."""

from itertools import chain
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.error import ResetNeeded

from bidwright.envs.actions import action_rule
from bidwright.envs.checks import RESET_NEEDED
from bidwright.envs.observations import Observation, observation_space, observe, observe_one
from bidwright.envs.run import Run
from bidwright.envs.starts import Starts
from bidwright.envs.vector import Flags, Info, Lanes, Rewards
from bidwright.logs.auction_log import AuctionLog
from bidwright.logs.reading import LogSource


class BiddingEnv(Env[Observation, Any]):
    """The agent moves lambda by one of DRLB's seven steps or, if `continuous`, by any. `Starts` has the options."""

    def __init__(self, log: AuctionLog | LogSource | None = None, *, continuous: bool = False, **options: Any) -> None:
        self._starts, self._rule = Starts(log, **options), action_rule(continuous)
        self.observation_space, self.action_space = observation_space(), self._rule.space()
        self._run: Run | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        start = self._starts.draw(self.np_random, options)
        self._run = Run(start)
        return observe_one(self._run.facts, self._starts.slots), start.info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        if (run := self._run) is None or not run.steps_left:
            raise ResetNeeded(RESET_NEEDED)
        reward = run.step(self._rule.beta(action))
        ended = not run.steps_left
        return observe_one(run.facts, self._starts.slots), reward, ended, False, run.summary() if ended else {}


class BiddingVectorEnv(Lanes):
    """`num_envs` of `BiddingEnv` on one copy of the log, with actions read and observations made for all at once."""

    def __init__(
        self, num_envs: int = 1, log: AuctionLog | LogSource | None = None, *, continuous: bool = False, **options: Any
    ) -> None:
        self._rule = action_rule(continuous)
        super().__init__(num_envs, observation_space(), self._rule.space())
        self._starts = Starts(log, **options)
        self._runs: dict[int, Run] = {}

    def _begin(self, lane: int, rng: np.random.Generator, options: Info) -> Info:
        start = self._starts.draw(rng, options)
        self._runs[lane] = Run(start)
        return start.info()

    def _advance(self, actions: Any, idle: Flags) -> tuple[Rewards, Flags]:
        runs, betas = self._runs.values(), self._rule.betas(actions, self.num_envs)
        rewards = [run.step(beta) if run.steps_left else 0.0 for run, beta in zip(runs, betas, strict=True)]
        return np.array(rewards), np.array([not run.steps_left for run in runs]) & ~idle

    def _observe(self) -> Observation:
        facts = np.fromiter(chain.from_iterable([run.facts for run in self._runs.values()]), np.float64)
        return observe(facts.reshape(self.num_envs, -1), self._starts.slots)

    def _summary(self, lane: int) -> Info:
        return self._runs[lane].summary()
