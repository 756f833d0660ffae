"""From a policy that was trained on the bidding environment to a bidder."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bidwright.bidders.drlb.policy import Typical, adjusted
from bidwright.envs.actions import action_rule
from bidwright.envs.observations import Observation, facts, observe_one, scale_of
from bidwright.files.models import Arrays
from bidwright.market.protocol import Bidder, Opening, Orders, Progress, Training


class PolicyBidder(Bidder):
    """Bids as `policy`, a function from observation to action, would in `BiddingEnv` with the same `continuous`."""

    needs_training = True

    def __init__(self, policy: Callable[[Observation], Any], *, continuous: bool = False, name: str = "policy") -> None:
        rule = action_rule(continuous)
        # A backtest deep-copies its bidders. It leaves functions alone, so this keeps it from copying the agent.
        self._beta: Callable[[Observation], float] = lambda observation: rule.beta(policy(observation))
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    def fit(self, training: Training) -> None:
        """Learns only the scale of the observations, as the environment does."""
        self._typical = scale_of(training)

    def learned(self) -> Arrays:
        return {"typical": np.array(self._typical)}

    def restore(self, learned: Arrays) -> None:
        self._typical = Typical(*learned["typical"].tolist())

    def start(self, opening: Opening) -> None:
        super().start(opening)
        self._lambda = opening.lambda_0
        self._before: Progress | None = None

    def decide(self, now: Progress) -> Orders:
        if self._before is not None:
            observation = observe_one(facts(self._before, now, self._typical), self.opening.slots)
            self._lambda = adjusted(self._lambda, self._beta(observation))
        self._before = now
        return Orders(self._lambda)
