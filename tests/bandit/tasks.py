"""The reference tasks, written from their definitions and apart from the package's own shop."""

import numpy as np
from sklearn.datasets import load_digits

from bidwright.bandit import Bandit


def play(bandit, contexts, rewards):
    """The action taken at each step. Actions are numbers, and rewards[t, a] is what each would earn."""
    chosen = []
    for context, row in zip(contexts, rewards, strict=True):
        decision = bandit.choose(context)
        bandit.learn(decision, row.item(decision.action))
        chosen.append(decision.action)
    return np.array(chosen)


def shop(seed, scale=1.0, trials=10, steps=3000):
    rng = np.random.default_rng(seed)
    rates = rng.random((10, 10)) * scale
    states = rng.integers(0, 10, steps)
    return rates, states, rng.binomial(trials, rates[states])


def regret(rates, states, chosen):
    return float(np.mean(rates.max(axis=1)[states] - rates[states, chosen]))


def shop_regret(seed, describe=lambda state: {"state": str(state)}, **settings):
    rates, states, rewards = shop(seed)
    bandit = Bandit(range(10), reward_range=(0, 10), seed=seed, **settings)
    return 10 * regret(rates, states, play(bandit, map(describe, states.tolist()), rewards))


def digits(seed):
    pixels, labels = load_digits(return_X_y=True)
    order = np.random.default_rng(seed).permutation(1797)
    return pixels[order] / 16, labels[order]


def digits_reward(seed, **settings):
    pixels, labels = digits(seed)
    return float(np.mean(play(Bandit(range(10), seed=seed, **settings), pixels, np.eye(10)[labels]) == labels))


def rare_clicks(seed):
    return shop(seed, scale=0.05, trials=1, steps=200_000)


def rare_clicks_regret(seed, **settings):
    rates, states, rewards = rare_clicks(seed)
    contexts = [{"state": str(state)} for state in range(10)]
    return regret(rates, states, play(Bandit(range(10), seed=seed, **settings), (contexts[s] for s in states), rewards))


def beta_thompson_regret(seed, explore=0.01):
    """On rare clicks. States don't affect each other, so all ten take their n-th step together."""
    (rates, states, rewards), rng = rare_clicks(seed), np.random.default_rng([seed, 1])
    steps_of = [np.flatnonzero(states == state) for state in range(10)]
    counts, chosen = np.ones((2, 10, 10)), np.zeros(len(states), int)
    for turn in range(max(map(len, steps_of))):
        live = np.array([state for state in range(10) if turn < len(steps_of[state])])
        steps = np.array([steps_of[state][turn] for state in live])
        best = rng.beta(counts[1, live], counts[0, live]).argmax(axis=1)
        chosen[steps] = actions = np.where(rng.random(len(live)) < explore, rng.integers(10, size=len(live)), best)
        counts[rewards[steps, actions], live, actions] += 1
    return regret(rates, states, chosen)
