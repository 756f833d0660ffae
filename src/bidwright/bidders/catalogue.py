"""The bidders that can be asked for by name."""

from collections.abc import Sequence

from bidwright.bidders.auto import Auto
from bidwright.bidders.bslb import BSLB
from bidwright.bidders.drlb import DRLB, DRLBSettings
from bidwright.bidders.flb import FLB
from bidwright.bidders.lp import LP
from bidwright.bidders.pid import PID
from bidwright.bidders.rlb import RLB
from bidwright.errors import SettingsError
from bidwright.market.protocol import Bidder

DEFAULT_BIDDER = "auto"

BidderChoice = str | Bidder | Sequence[str | Bidder]
"""A bidder, a name, names between commas, or a list of these."""


def built_in_bidders() -> dict[str, Bidder]:
    """A new, untrained bidder for each name."""
    ablations = [
        DRLB(DRLBSettings(reward_net=reward_net, adaptive_epsilon=adaptive_epsilon))
        for reward_net in (True, False)
        for adaptive_epsilon in (True, False)
    ]
    return {bidder.name: bidder for bidder in (Auto(), FLB(), BSLB(), RLB(), PID(), LP(), *ablations)}


def choose_bidders(choice: BidderChoice) -> list[Bidder]:
    known = built_in_bidders()
    bidders = []
    for item in choice if isinstance(choice, list | tuple) else [choice]:
        if isinstance(item, Bidder):
            bidders.append(item)
        elif isinstance(item, str):
            for name in filter(None, map(str.strip, item.lower().split(","))):
                if name not in known:
                    raise SettingsError(f"There is no bidder {name!r}. Give --bidder one of: {', '.join(known)}.")
                bidders.append(known[name])
        else:
            raise SettingsError(f"{item!r} is not a bidder. Give a name, or an instance of a subclass of Bidder.")
    if not bidders:
        raise SettingsError(f"No bidder was named. Give --bidder one of: {', '.join(known)}.")
    return bidders
