"""The best purchase under a budget and a cost target, by Lagrange's method.

A `Buyer` solves the problem with prices in place of the limits. Each limit's price is then found by cutting planes,
which end with the exact optimum of the linear programme.
"""

from collections.abc import Callable
from typing import NamedTuple

from bidwright.compiling import compiler
from bidwright.logs.auction_log import Episode, Floats
from bidwright.market.terms import Terms

TOLERANCE, MOST_CUTS = 1e-10, 200


class Purchase(NamedTuple):
    value: float = 0.0
    allowed: float = 0.0
    """The cost that the target allows for it."""
    cost: float = 0.0
    budget_price: float = 0.0
    """The value that one more unit of budget would bring."""
    target_price: float = 0.0

    @property
    def lambda_(self) -> float:
        """That of a bid by value alone which is as high on average. 0 where no limit binds."""
        if not self.value:
            return 0.0
        return (self.budget_price + self.target_price) / (1 + self.target_price * self.allowed / self.value)


Buyer = Callable[[float, float], tuple[float, float, float]]
"""Given a bonus and a charge, the totals of the purchase with the most value + bonus x allowed - charge x cost."""


def best_purchase(buy: Buyer, terms: Terms, tolerance: float = TOLERANCE) -> Purchase:
    def within_budget(target_price: float) -> Purchase:
        purchase, price = _meet_limit(
            lambda budget_price: Purchase(*buy(target_price, budget_price + target_price)),
            lambda each: each.value + target_price * (each.allowed - each.cost),
            lambda each: each.cost - terms.budget,
            tolerance,
        )
        return purchase._replace(budget_price=price)

    if not terms.target:
        return within_budget(0.0)
    purchase, price = _meet_limit(
        within_budget, lambda each: each.value, lambda each: each.cost - each.allowed, tolerance
    )
    return purchase._replace(target_price=price)


def _meet_limit(
    best_at: Callable[[float], Purchase],
    gain: Callable[[Purchase], float],
    excess: Callable[[Purchase], float],
    tolerance: float,
) -> tuple[Purchase, float]:
    """The purchase with the most gain and no excess, and the price of excess at which it is the best."""
    over, under, price = best_at(0.0), Purchase(), 0.0
    if excess(over) <= 0:
        return over, price
    for _ in range(MOST_CUTS):
        # At this price both are equally good. If nothing is better, the optimum is a mix of the two.
        price = max((gain(over) - gain(under)) / (excess(over) - excess(under)), 0.0)
        found = best_at(price)
        if gain(found) - gain(under) - price * (excess(found) - excess(under)) <= tolerance * abs(gain(found)):
            break
        over, under = (found, under) if excess(found) > 0 else (over, found)
    share = excess(under) / (excess(under) - excess(over))
    mix = Purchase(*(low + share * (high - low) for low, high in zip(under, over, strict=True)))
    return mix._replace(budget_price=found.budget_price), price


def market_price_buyer(episode: Episode, terms: Terms) -> Buyer:
    events, cost = allowances(episode, terms)
    return lambda bonus, charge: _buy(episode.price, episode.value, events, cost, float(terms.max_bid), bonus, charge)


def allowances(episode: Episode, terms: Terms) -> tuple[Floats, float]:
    """Each auction's events, and the cost that the target allows for one event: 0 where there is no target."""
    return (episode.expected(target.event), float(target.cost)) if (target := terms.target) else (episode.value, 0.0)


@compiler(fastmath={"reassoc"})
def _buy(
    price: Floats, value: Floats, events: Floats, event_cost: float, max_bid: float, bonus: float, charge: float
) -> tuple[float, float, float]:
    total_value = total_events = total_cost = 0.0
    for i in range(len(price)):
        taken = (value[i] + bonus * event_cost * events[i] > charge * price[i]) & (price[i] <= max_bid)
        total_value += taken * value[i]
        total_events += taken * events[i]
        total_cost += taken * price[i]
    return total_value, total_events * event_cost, total_cost
