"""One episode of bidding in play, on the exact replay."""

from typing import NamedTuple

from bidwright.bidders.drlb.policy import Typical, adjusted
from bidwright.envs.observations import facts
from bidwright.envs.vector import Info
from bidwright.logs.auction_log import Episode
from bidwright.market.protocol import Orders
from bidwright.market.replay import LoggedMarket
from bidwright.market.terms import Terms


class Start(NamedTuple):
    campaign: str
    number: int
    episode: Episode
    terms: Terms
    typical: Typical
    optimum: float
    lambda_0: float

    def info(self) -> Info:
        # Not "episode": the wrappers that record statistics claim that key.
        return {"campaign": self.campaign, "episode_number": self.number, "lambda_0": self.lambda_0}


class Run:
    """As in DRLB, the first slot is played at lambda_0 before the agent is asked. The first reward includes it."""

    def __init__(self, start: Start) -> None:
        self._market = market = LoggedMarket(start.episode, start.terms)
        self._typical, self._optimum, self._lambda = start.typical, start.optimum, start.lambda_0
        before = market.now
        market.play(Orders(self._lambda))
        self.facts = facts(before, market.now, self._typical)
        # Every slot is a step, for an early end would tell that no more auctions are to come.
        self.steps_left = start.episode.slots - 1
        self._score = 0.0

    def step(self, beta: float) -> float:
        """Play a slot, and give what it adds to R / R*."""
        market, score = self._market, self._score
        before = market.now
        self._lambda = adjusted(self._lambda, beta)
        market.play(Orders(self._lambda))
        self.facts = facts(before, market.now, self._typical)
        self.steps_left -= 1
        self._score = market.now.value_won / self._optimum
        return self._score - score

    def summary(self) -> Info:
        now = self._market.now
        return {
            "wins": now.wins,
            "value": now.value_won,
            "optimum": self._optimum,
            "ratio": self._score,
            "budget_spent": now.spent / now.budget,
        }
