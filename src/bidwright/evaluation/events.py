"""Whether a log predicts the events that a cost target, or a bid for clicks, rests on."""

from collections.abc import Sequence

from bidwright.bidders.manual import CPC
from bidwright.errors import DataError
from bidwright.evaluation.splits import place
from bidwright.logs.auction_log import AuctionLog, Episode, Event
from bidwright.market.budgeting import Budgeting
from bidwright.market.protocol import Bidder


def check_events(
    log: AuctionLog, campaign: str, valued: Episode, bidders: Sequence[Bidder], budgeting: Budgeting
) -> list[str]:
    """A note for each event that the log's values have to stand for. `valued` is any episode that is fit to bid on."""
    needed: set[Event] = {"click" for bidder in bidders if isinstance(bidder, CPC)}
    if target := budgeting.typical_terms().target:
        needed.add(target.event)
    notes = []
    for event in sorted(needed):
        valued.expected(event)
        if event in valued.predictions:
            continue
        column = {"click": "pctr", "conversion": "pcvr"}.get(event, "revenue")
        if log.reading.counts_impressions:
            raise DataError(f"{log.name} has no {column!r} column, so no {event} can be expected. Add one.")
        if event != "revenue" and (largest := max(episode.value.max() for episode in log.campaigns[campaign])) > 1:
            raise DataError(
                f"{place(log, campaign)}: there is no {column!r} column, and values of up to {largest:g} "
                f"can't be the chance of a {event}. Add that column."
            )
        notes.append(f"{log.name}: there is no {column!r} column, so each value is taken as the expected {event}.")
    return notes
