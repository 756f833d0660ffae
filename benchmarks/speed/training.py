"""DRLB's training against Stable-Baselines3's DQN, with the same network and batch."""

from collections.abc import Iterator

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN

import bidwright
from benchmarks.speed.timing import Comparison, seconds
from bidwright.bidders.drlb.policy import BETAS, STATE_SIZE
from bidwright.bidders.drlb.training import count_rounds

PEER_STEPS = 3000


class Idle(gymnasium.Env):
    """An environment that costs nothing, so that the peer's time is all its own."""

    observation_space = gymnasium.spaces.Box(-1, 1, (STATE_SIZE,))
    action_space = gymnasium.spaces.Discrete(len(BETAS))
    state = np.linspace(-1, 1, STATE_SIZE, dtype=np.float32)

    def reset(self, *, seed=None, options=None):
        return self.state, {}

    def step(self, action):
        return self.state, float(action), True, False, {}


def peer_updates_per_second(settings: bidwright.DRLBSettings, threads: int) -> float:
    torch.set_num_threads(threads)
    peer = DQN(
        "MlpPolicy",
        Idle(),
        batch_size=settings.batch_size,
        buffer_size=settings.buffer_size,
        target_update_interval=settings.target_period,
        train_freq=1,
        learning_starts=0,
        policy_kwargs={"net_arch": list(settings.hidden)},
        device="cpu",
    )
    return PEER_STEPS / seconds(lambda: peer.learn(PEER_STEPS), repeats=3)


def comparisons() -> Iterator[Comparison]:
    settings = bidwright.DRLBSettings()
    theirs = max(peer_updates_per_second(settings, threads) for threads in (1, 2))
    steps = count_rounds(settings, 96) * 95
    for per_slot in (100, 20_000):
        log = bidwright.read_log(bidwright.simulate(7, 96 * per_slot, seed=7))
        took = seconds(
            lambda log=log: bidwright.train(log, "drlb", budget_fraction="1/16", train_episodes=7), repeats=1
        )
        work = f"DRLB's training, both networks, {per_slot:,} auctions a slot ({took:.1f} s in all)"
        yield Comparison(work, steps / took, "Stable-Baselines3 DQN, one network", theirs, "updates/s")
