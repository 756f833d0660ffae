"""Train Stable-Baselines3's PPO on each environment, and score it. All the data is simulated.

pip install stable-baselines3
python examples/stable_baselines.py [SEED]
"""

import sys

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

import bidwright
from bidwright.bandit import Bandit
from bidwright.envs import PolicyBidder

LANES = 32


def trained_policy(name, steps, gamma, seed, **options):
    envs = DummyVecEnv([lambda: gymnasium.make(name, **options)] * LANES)
    agent = PPO("MlpPolicy", envs, 1e-3, n_steps=95, batch_size=380, n_epochs=5, gamma=gamma, seed=seed, device="cpu")
    agent.learn(steps)
    return lambda observation: agent.predict(observation, deterministic=True)[0]


def bid(seed):
    """The environment draws from the first 28 days, and the backtest scores the last 12."""
    log, bidders = bidwright.read_log(bidwright.simulate(days=40, auctions_per_day=20_000)), ["bslb", "auto"]
    for name, continuous in (("ppo-seven", False), ("ppo-continuous", True)):
        options = {"log": log, "budget_fraction": "1/16", "continuous": continuous}
        policy = trained_policy("bidwright/Bidding-v0", 300_000, gamma=1, seed=seed, **options)
        bidders.append(PolicyBidder(policy, continuous=continuous, name=name))
    print(
        bidwright.backtest(log, bidders, budget_fraction="1/16").summary().select("bidder", "ratio", "cost", "budget")
    )


def show_ads(seed):
    """An ad changes nothing about the next customer, so gamma is 0."""
    policy = trained_policy("bidwright/Shop-v0", 60_000, gamma=0, seed=seed)
    env = gymnasium.make("bidwright/Shop-v0")
    (state, _), over = env.reset(seed=seed + LANES), False
    while not over:
        state, _, _, over, info = env.step(policy(state))
    print(f"Shop regret of PPO, after training on 60,000 customers: {info['regret']:.3f}")
    _, regret = env.unwrapped.shop.play(Bandit(range(10), reward_range=(0, 10), seed=seed))
    print(f"Shop regret of Bandit, over its first 3,000 customers: {regret:.3f}")


if __name__ == "__main__":
    torch.set_num_threads(1)  # more only slow down networks this small
    seed = int(sys.argv[1]) if sys.argv[1:] else 0
    bid(seed)
    show_ads(seed)
