"""The hindsight optimum of an episode, under its terms."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bidwright.logs.auction_log import Episode
from bidwright.market.knapsack import knapsack
from bidwright.market.lagrange import best_purchase, market_price_buyer
from bidwright.market.monotone import monotone_buyer
from bidwright.market.terms import Terms

# For a campaign whose past had nothing worth buying: one unit of value is worth one unit of money.
LAMBDA_WITHOUT_HISTORY = 1.0


class Optimum(NamedTuple):
    value: float
    """R*."""
    lambda_: float | None
    """lambda*: value / price of the marginal auction. None where no auction has both a value and a price."""


def hindsight_optimum(episode: Episode, terms: Terms) -> Optimum:
    """The most value within the terms, paying exactly the market price. Under either auction, no bidder gets more."""
    value, lambda_ = knapsack(episode.price, episode.value, float(terms.budget), float(terms.max_bid))
    if terms.target and (purchase := best_purchase(market_price_buyer(episode, terms), terms)).target_price:
        return Optimum(min(purchase.value, value), purchase.lambda_ or None)
    return Optimum(value, lambda_ if lambda_ < math.inf else None)


def monotone_optimum(episode: Episode, terms: Terms) -> Optimum:
    """The most value within the terms under first price, from a bid that never falls as value rises."""
    purchase = best_purchase(monotone_buyer(episode, terms), terms)
    if purchase.lambda_:
        return Optimum(purchase.value, purchase.lambda_)
    # The budget buys everything, so any lambda that is low enough will do, even once the bid is shaded.
    lambda_ = hindsight_optimum(episode, terms).lambda_
    return Optimum(purchase.value, lambda_ and lambda_ / 100)


def attainable_optimum(episode: Episode, terms: Terms) -> Optimum:
    """The optimum whose lambda suits a bidder under these terms."""
    return (monotone_optimum if terms.auction == "first" else hindsight_optimum)(episode, terms)


def latest_lambda(episodes: Sequence[Episode], terms: Terms) -> float | None:
    """lambda* of the last episode that has one."""
    lambdas = (attainable_optimum(episode, terms).lambda_ for episode in reversed(episodes))
    return next((lambda_ for lambda_ in lambdas if lambda_ is not None), None)
