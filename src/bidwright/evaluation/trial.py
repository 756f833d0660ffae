"""One campaign's test episodes, played by one trained bidder after another."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from bidwright.evaluation.model import History, blamed_on_model
from bidwright.evaluation.results import Row
from bidwright.evaluation.splits import Split
from bidwright.evaluation.training import fitted
from bidwright.logs.auction_log import Episode
from bidwright.market.budgeting import Budgeting
from bidwright.market.estimation import at_bounds
from bidwright.market.optimum import LAMBDA_WITHOUT_HISTORY, Optimum, hindsight_optimum, latest_lambda, monotone_optimum
from bidwright.market.protocol import Bidder, Opening, Training
from bidwright.market.replay import Outcome, replay
from bidwright.market.terms import Terms


class Play(NamedTuple):
    row: Row
    episode: Episode
    outcome: Outcome


class _Replayed(NamedTuple):
    outcome: Outcome
    value_low: float | None = None
    value_high: float | None = None
    estimated_share: float | None = None


@dataclass(frozen=True)
class Trial:
    split: Split
    terms: Terms
    budgeting: Budgeting
    lambda_errors: Sequence[float | None]
    """None stands for the usual start, from the previous episode's lambda*."""
    saved: Bidder | None
    """A model's bidder for this campaign."""
    history: History
    """What the model remembers of the campaign."""
    number: int = 0
    """Its position in the backtest, from 0, as if each earlier campaign had as many trials as its own."""
    seen: int = 0
    """How many of the training episodes the model's bidder knows already."""
    variants: dict[object, "Trial"] = field(default_factory=dict, init=False, repr=False, compare=False)
    """The same under other budgets and lambda errors, which insights ask for once for each bidder."""

    @cached_property
    def _optima(self) -> list[Optimum]:
        return [hindsight_optimum(episode, self.terms) for episode in self.split.test]

    @cached_property
    def _attainable(self) -> list[Optimum]:
        if self.terms.auction == "first":
            return [monotone_optimum(episode, self.terms) for episode in self.split.test]
        return self._optima

    @cached_property
    def _first_lambda(self) -> float:
        return latest_lambda(self.split.training, self.terms) or self.history.last_lambda or LAMBDA_WITHOUT_HISTORY

    def contestants(self, untrained: Sequence[Bidder], seed: int) -> Iterator[Bidder]:
        """The model's bidder, told of the episodes that came after its training; then the others, trained here."""
        if self.saved:
            saved = copy.deepcopy(self.saved)
            with blamed_on_model(saved):
                for episode in self.split.training[self.seen :]:
                    saved.finish(episode, self.terms)
            yield saved
        for bidder in untrained:
            yield fitted(bidder, Training(self.split.training, self.terms, self.split.test[0].slots, seed))

    def plays(self, bidder: Bidder, trace: bool) -> Iterator[Play]:
        """The bidder's results, by test episode and then by lambda error."""
        if bidder.has_lambda:
            runs = [self._run(bidder, error, trace) for error in self.lambda_errors]
        else:
            runs = [self._run(bidder, None, trace)] * len(self.lambda_errors)
        for number, (episode, *replays) in enumerate(zip(self.split.test, *runs, strict=True)):
            for error, replayed in zip(self.lambda_errors, replays, strict=True):
                yield Play(self._row(bidder.name, number, error, replayed), episode, replayed.outcome)

    def _row(self, bidder: str, number: int, error: float | None, replayed: _Replayed) -> Row:
        outcome = replayed.outcome
        episode, optimum, money = self.split.test[number], self._optima[number].value, self.budgeting.money
        target, paid = self.terms.target, (outcome.cost, outcome.events)
        score = outcome.value * target.penalty(*paid) if target else outcome.value
        monotone = self._attainable[number].value if self.terms.auction == "first" else None
        return Row(
            bidder=bidder,
            campaign=self.split.campaign,
            episode=episode.name,
            lambda_error=error,
            budget=money(self.terms.budget),
            auctions=len(episode),
            wins=outcome.wins,
            clicks=None if episode.click is None else outcome.clicks,
            cost=money(outcome.cost),
            value=outcome.value,
            optimum=optimum,
            ratio=score / optimum if optimum > 0 else None,
            conversions=None if episode.conversion is None else outcome.conversions,
            target=target.amount if target else None,
            achieved=target.achieved(*paid) if target else None,
            expected_events=outcome.events if target else None,
            score=score if target else None,
            monotone_optimum=monotone,
            monotone_ratio=score / monotone if monotone else None,
            value_low=replayed.value_low,
            value_high=replayed.value_high,
            estimated_share=replayed.estimated_share,
        )

    def _run(self, trained: Bidder, error: float | None, trace: bool) -> list[_Replayed]:
        # A bidder may learn from each episode that it finishes, so every run needs a copy that has seen none.
        bidder, previous, outcomes = copy.deepcopy(trained), self._first_lambda, []
        for number, (episode, optimum) in enumerate(zip(self.split.test, self._attainable, strict=True)):
            if number:
                bidder.finish(self.split.test[number - 1], self.terms)
            own = optimum.lambda_ or previous
            lambda_0 = previous if error is None else own * (1 + error)
            opening = Opening.of(episode, self.terms, lambda_0, forced=error is not None)
            outcomes.append(_replay(bidder, episode, opening, trace))
            previous = own
        return outcomes


def _replay(bidder: Bidder, episode: Episode, opening: Opening, trace: bool) -> _Replayed:
    if episode.price_range is None:
        return _Replayed(replay(bidder, episode, opening, trace=trace))
    values = [replay(copy.deepcopy(bidder), bound, opening).value for bound in at_bounds(episode)]
    outcome = replay(bidder, episode, opening, trace=True)
    # Cheaper auctions can drain a budget sooner, so neither bound need be the worst or the best case.
    values.append(outcome.value)

    assert outcome.bids is not None
    assert outcome.won is not None
    least, most = episode.price_range
    # Under first price, a bid that is known to be high enough also has a known cost.
    is_unsure = outcome.bids < most if opening.terms.auction == "first" else least < most
    estimated = float(episode.value[outcome.won & is_unsure].sum())
    share = min(estimated / outcome.value, 1.0) if estimated else 0.0
    return _Replayed(outcome if trace else replace(outcome, bids=None, won=None), min(values), max(values), share)
