"""The bidders that can be asked for by name."""

from collections.abc import Sequence

from bidwright.bidders.auto import Auto
from bidwright.bidders.bslb import BSLB
from bidwright.bidders.drlb import DRLB, DRLBSettings
from bidwright.bidders.flb import FLB
from bidwright.bidders.lp import LP
from bidwright.bidders.manual import CPC, CPM
from bidwright.bidders.pid import PID
from bidwright.bidders.rlb import RLB
from bidwright.bidders.targets import OCPC, OCPM
from bidwright.errors import SettingsError
from bidwright.market.protocol import Bidder

DEFAULT_BIDDER = "auto"
MANUAL = {"cpm": CPM, "cpc": CPC}
KINDS: dict[str, type[Bidder]] = {
    kind.__name__.lower(): kind for kind in (Auto, FLB, BSLB, RLB, PID, LP, DRLB, OCPM, OCPC, CPM, CPC)
}
"""The classes that a model file may name."""

BidderChoice = str | Bidder | Sequence[str | Bidder]
"""A bidder, a name, names between commas, or a list of these."""


def built_in_bidders() -> dict[str, Bidder]:
    """A new, untrained bidder for each name that needs no bid."""
    ablations = [
        DRLB(DRLBSettings(reward_net=reward_net, adaptive_epsilon=adaptive_epsilon))
        for reward_net in (True, False)
        for adaptive_epsilon in (True, False)
    ]
    return {bidder.name: bidder for bidder in (Auto(), FLB(), BSLB(), RLB(), PID(), LP(), OCPM(), OCPC(), *ablations)}


def choose_bidders(choice: BidderChoice) -> list[Bidder]:
    bidders = []
    for item in choice if isinstance(choice, list | tuple) else [choice]:
        if isinstance(item, Bidder):
            bidders.append(item)
        elif isinstance(item, str):
            bidders.extend(map(_named, filter(None, map(str.strip, item.lower().split(",")))))
        else:
            raise SettingsError(f"{item!r} is not a bidder. Give a name, or an instance of a subclass of Bidder.")
    if not bidders:
        raise SettingsError(f"No bidder was named. {_names()}")
    return bidders


def _named(name: str) -> Bidder:
    kind, _, bid = map(str.strip, name.partition("="))
    if kind in MANUAL:
        try:
            amount = float(bid)
        except ValueError:
            raise SettingsError(f"{name!r} needs its bid, with a decimal point: --bidder {kind}=2.5.") from None
        return MANUAL[kind](amount)
    if (bidder := built_in_bidders().get(name)) is None:
        raise SettingsError(f"There is no bidder {name!r}. {_names()}")
    return bidder


def _names() -> str:
    return f"Give --bidder one of: {', '.join(built_in_bidders())}, cpm=BID, cpc=BID."
