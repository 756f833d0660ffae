"""A simulated shop that shows one ad after each purchase, and a comparison of policies in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from bidwright.bandit.bandit import Bandit
from bidwright.bandit.contexts import Numbers
from bidwright.bandit.policies.catalogue import NEURAL
from bidwright.bandit.policies.recipes import NeuralRecipe
from bidwright.bandit.settings import DEFAULT_EXPLORE
from bidwright.errors import SettingsError
from bidwright.progress import progress_bar

TRIALS = 10  # chances to click on an ad, so rewards run from 0 to 10
DEFAULT_POLICIES = "auto,linucb,thompson,context-free," + ",".join(NEURAL)
MOST_ENTRIES, MOST_RUNS = 100_000_000, 100_000

Integers = NDArray[np.int64]


class Shop:
    """At step t the customer is in state `visits[t]`, and action a earns `rewards[t, a]` clicks."""

    def __init__(self, seed: int, states: int = 10, actions: int = 10, steps: int = 3000) -> None:
        if min(states, actions, steps) < 1 or seed < 0 or max(states, steps) * actions > MOST_ENTRIES:
            raise SettingsError(
                f"Give --states, --actions and --steps above 0, and a --seed from 0. Actions times steps, and times "
                f"states, may be up to {MOST_ENTRIES:,}."
            )
        rng = np.random.default_rng(seed)
        self.click_rates = rng.random((states, actions))
        self.visits, self.rewards = self.customers(rng, steps)
        self.contexts = [{"state": str(state)} for state in range(states)]

    def customers(self, rng: np.random.Generator, steps: int) -> tuple[Integers, Integers]:
        """A fresh draw of `visits` and `rewards`."""
        visits = rng.integers(0, len(self.click_rates), steps)
        return visits, rng.binomial(TRIALS, self.click_rates[visits])

    def regret(self, visits: Integers, chosen: Integers | list[int]) -> float:
        """The mean of the best expected reward less the chosen one's."""
        shortfall = self.click_rates.max(axis=1)[visits] - self.click_rates[visits, chosen]
        return TRIALS * float(shortfall.mean())

    def play(self, bandit: Bandit) -> tuple[Numbers, float]:
        """Each step's reward, and the regret."""
        chosen = []
        for state, rewards in zip(self.visits.tolist(), self.rewards, strict=True):
            decision = bandit.choose(self.contexts[state])
            bandit.learn(decision, rewards.item(int(decision.action)))
            chosen.append(int(decision.action))
        return self.rewards[np.arange(len(chosen)), chosen].astype(np.float64), self.regret(self.visits, chosen)


class PolicyResult(NamedTuple):
    policy: str
    regret: float
    low: float | None
    high: float | None
    """With `low`, a 95% interval over the runs."""
    reward: float
    running_reward: Numbers
    """The mean reward so far at each step, averaged over the runs."""
    predicted: Numbers
    """[state, action]: the rewards expected at the end of the first run."""


@dataclass(frozen=True)
class Simulation:
    results: Sequence[PolicyResult]
    """The lowest regret first."""
    runs: int
    first_shop: Shop

    def to_json(self) -> str:
        rows = [dict(zip(result._fields, result[:5], strict=False)) for result in self.results]
        return msgspec.json.encode({"results": rows, "runs": self.runs, "steps": len(self.first_shop.visits)}).decode()


def simulate(
    policies: str = DEFAULT_POLICIES,
    runs: int = 20,
    steps: int = 3000,
    states: int = 10,
    actions: int = 10,
    *,
    explore: float | None = None,
    recipe: NeuralRecipe | None = None,
    seed: int = 0,
) -> Simulation:
    """Play each policy in the shops of seeds `seed`, `seed` + 1 and so on.

    By default the neural policies explore only by their own rule, and the others as a `Bandit` does.
    """
    names = list(dict.fromkeys(name.strip().lower() for name in policies.split(",")))
    if not 1 <= runs <= MOST_RUNS:
        raise SettingsError(f"--runs is {runs}. Give a whole number from 1 to {MOST_RUNS:,}.")
    if recipe and not set(names) & set(NEURAL):
        raise SettingsError("The recipe's options are for the neural policies, and --policy names none. Drop them.")
    first_shop = Shop(seed, states, actions, steps)

    def new_bandit(name: str, run_seed: int) -> Bandit:
        share = (0.0 if name in NEURAL else DEFAULT_EXPLORE) if explore is None else explore
        return Bandit(range(actions), name, (0, TRIALS), share, run_seed, recipe=recipe if name in NEURAL else None)

    first_bandits = [new_bandit(name, seed) for name in names]
    totals, regrets = np.zeros((len(names), steps)), np.zeros((len(names), runs))
    with progress_bar("Simulating", runs * len(names)) as advance:
        for run in range(runs):
            shop = Shop(seed + run, states, actions, steps) if run else first_shop
            for number, name in enumerate(names):
                rewards, regrets[number, run] = shop.play(
                    new_bandit(name, seed + run) if run else first_bandits[number]
                )
                totals[number] += rewards
                advance()

    results = []
    for name, bandit, regret, total in zip(names, first_bandits, regrets, totals / runs, strict=True):
        mean, running = float(regret.mean()), total.cumsum() / np.arange(1, steps + 1)
        margin = float(stdtrit(runs - 1, 0.975) * regret.std(ddof=1) / runs**0.5) if runs > 1 else None
        low, high = (None, None) if margin is None else (max(mean - margin, 0), mean + margin)
        results.append(
            PolicyResult(name, mean, low, high, float(running[-1]), running, bandit.assess(first_shop.contexts)[0])
        )
    return Simulation(sorted(results, key=lambda result: result.regret), runs, first_shop)
