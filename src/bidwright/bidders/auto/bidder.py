"""The `auto` bidder: keeps the digests of past episodes, and puts the policy's decisions into orders."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from bidwright.bidders.auto.brake import Brake
from bidwright.bidders.auto.compiled import compiled_decide
from bidwright.bidders.auto.digest import Digest, count_periods, digest_episode, value_level
from bidwright.bidders.auto.evidence import Seen, blank_memory
from bidwright.bidders.auto.outlook import EPISODES_KEPT, Outlook, forecast
from bidwright.bidders.auto.probe import Probe
from bidwright.files.models import Arrays, read_model, require
from bidwright.learning.mlp import Network, network_from_arrays
from bidwright.logs.auction_log import Episode, frozen
from bidwright.market.protocol import Bidder, Opening, Orders, Progress, Training
from bidwright.market.terms import Terms

WEIGHTS, WEIGHTS_KIND = Path(__file__).with_name("weights.safetensors"), "auto-network"
LOG_LAMBDA_LIMIT = 600.0  # keeps lambda a positive, finite float


@cache
def shipped_network() -> Network:
    return tuple(network_from_arrays(read_model(WEIGHTS, WEIGHTS_KIND, dict)[1]))


@dataclass
class Auto(Bidder):
    """Bids value / lambda, and sets lambda anew whenever enough time, traffic or spend has passed."""

    starts_cold = takes_target_cap = True

    def __post_init__(self) -> None:
        self._digests: list[Digest] = []

    def fit(self, training: Training) -> None:
        self._digests = []
        for episode in training.episodes[-EPISODES_KEPT:]:
            self.finish(episode, training.terms)

    def finish(self, episode: Episode, terms: Terms) -> None:
        if digest := digest_episode(episode, self._count_periods(episode.slots, episode.whole_slots), terms.max_bid):
            self._digests = [*self._digests, digest][-EPISODES_KEPT:]

    def learned(self) -> Arrays:
        return {name: np.array([getattr(digest, name) for digest in self._digests]) for name in Digest._fields}

    def restore(self, learned: Arrays) -> None:
        require(**{name: learned[name] >= 0 for name in ("auctions", "cost", "remainders", "ratios")})
        self._digests = [Digest(*parts) for parts in zip(*(learned[name] for name in Digest._fields), strict=True)]

    def start(self, opening: Opening) -> None:
        super().start(opening)
        self._periods = self._count_periods(opening.slots, opening.whole_slots)
        self._outlook: Outlook | None = forecast(self._digests, size=opening.size) if self._digests else None
        self._probe = None if self._digests else Probe(opening, self._periods)
        self._brake = Brake(opening.slots)
        self._network, self._memory = shipped_network(), blank_memory()
        self._period, self._period_end = 0, opening.slots / self._periods
        self._spent, self._auctions, self._log_lambda = 0.0, 0, 0.0

    def decide(self, now: Progress) -> Orders:
        opening, ended = self.opening, now.clock >= self._period_end
        while now.clock >= self._period_end and self._period + 1 < self._periods:  # a live bidder may start late
            self._period += 1
            self._period_end = (self._period + 1) * opening.slots / self._periods
        guess = self._probe.watch(now, ended) if self._probe else None
        if guess:
            self._outlook, self._memory = forecast([guess], size=opening.size, guessed=True), blank_memory()

        if self._outlook:
            seen = self._seen(now, ended, fresh=guess is not None)
            log_lambda, auctions, spend, self._memory = compiled_decide(
                self._network, self._outlook, self._memory, seen
            )
            if self._probe:
                log_lambda = self._brake.hold(now, log_lambda, self._probe.guessed_traffic * self._periods)
        elif self._probe:
            log_lambda, auctions, spend = self._probe.plan(now)

        lambda_ = math.exp(min(max(log_lambda, -LOG_LAMBDA_LIMIT), LOG_LAMBDA_LIMIT))
        if opening.forced and not now.auctions:
            lambda_, spend = opening.lambda_0, min(spend, now.budget / 50)
        self._spent, self._auctions, self._log_lambda = now.spent, now.auctions, math.log(lambda_)
        return Orders(lambda_, until=self._period_end, after_auctions=int(auctions), after_spend=spend or math.inf)

    def overruled(self, lambda_: float) -> None:
        self._log_lambda = math.log(lambda_)

    def _seen(self, now: Progress, ended: bool, fresh: bool) -> Seen:
        """After a fresh guess, the auctions before it are left out: they were bid on by another rule."""
        opening, values = self.opening, now.values[:0] if fresh else now.values
        coarse = opening.whole_slots and opening.slots <= self._periods
        level, count = value_level(frozen(values))
        return Seen(
            float(self._period),
            -1.0 if coarse else max(now.clock * self._periods / opening.slots - self._period, 0.0),
            float(ended and not fresh),
            now.budget or 1.0,
            now.budget_left,
            float(now.auctions),
            self._log_lambda,
            0.0 if fresh else float(now.auctions - self._auctions),
            0.0 if fresh else now.spent - self._spent,
            level,
            float(count),
        )

    def _count_periods(self, slots: int, whole_slots: bool) -> int:
        return len(self._digests[0].auctions) if self._digests else count_periods(slots, whole_slots)
