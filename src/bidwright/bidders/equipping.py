"""Giving a bidder the skills that its terms call for."""

from bidwright.bidders.shaded import Shaded
from bidwright.bidders.targets import Capped
from bidwright.market.protocol import Bidder
from bidwright.market.terms import Terms


def equip(bidder: Bidder, terms: Terms) -> Bidder:
    """The bidder, capped for a cost target and shaded for first price where it needs that. It is not copied.

    Raises:
        SettingsError: The bidder can't honour the terms.
    """
    if terms.target and bidder.takes_target_cap and not bidder.holds_targets:
        bidder = Capped(bidder)
    if terms.auction == "first" and not bidder.knows_first_price:
        bidder = Shaded(bidder)
    bidder.check(terms)
    return bidder
