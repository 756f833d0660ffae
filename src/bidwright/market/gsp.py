"""The generalised second-price auction: ads are ranked by eCPM, and each pays the eCPM of the one below it."""

import numpy as np
from numpy.typing import NDArray

from bidwright.compiling import compiler, helper
from bidwright.logs.auction_log import Floats
from bidwright.market.audience import EXPOSURE, Audience, luck, rates, response, user_rates
from bidwright.market.audience import SOURCES as AUDIENCE_SOURCES
from bidwright.market.bids import SOURCES as BID_SOURCES
from bidwright.market.bids import linear_bid

# Rows of the book, which has a column for each advertiser. First its terms and orders: an event is counted as
# PER_IMPRESSION + PER_CLICK x the chance of a click + PER_CONVERSION x the chance of a conversion.
REVENUE, PAYS_CLICKS, MAX_BID, BUDGET, LAMBDA, RATE, PER_IMPRESSION, PER_CLICK, PER_CONVERSION, PAUSE_AT = range(10)
# Then its totals.
SPENT, IMPRESSIONS, VALUE, EVENTS, CLICKS, CONVERSIONS, ROWS = range(10, 17)
NOBODY = -1
TURNS = 2**14 - 1  # an offer's lowest bits, which number its advertiser. So offers that agree to 11 digits are tied.

compiled = compiler(*BID_SOURCES, *AUDIENCE_SOURCES)


@helper
def _make_offers(audience: Audience, auction: int, book: Floats, offers: Floats) -> None:
    quality, taste = audience.quality[auction], audience.taste[auction]
    for who in range(np.uint64(len(offers))):
        pctr, pcvr = user_rates(audience, quality, taste, who)
        events = book[PER_IMPRESSION, who] + (book[PER_CLICK, who] + book[PER_CONVERSION, who] * pcvr) * pctr
        bid = linear_bid(pctr * pcvr * book[REVENUE, who], book[LAMBDA, who], events, book[RATE, who])
        # A click costs the price over its chance, and the budget must cover that.
        affordable = (book[BUDGET, who] - book[SPENT, who]) * max(pctr, 1 - book[PAYS_CLICKS, who])
        offers[who] = min(bid, book[MAX_BID, who], affordable)


@helper
def _rank(
    offers: Floats, reserve: float, favourite: int, keys: NDArray[np.int64], top: Floats, ranked: NDArray[np.int64]
) -> None:
    """The best offers, none below the reserve, and whose they are. Ties go round in turn from the `favourite`.

    A float's bits sort as it does. With the lowest ones replaced by the turn, each place is one pass of vector maxima.
    """
    count = len(offers)
    for who in range(count):
        turn = who - favourite + count * (who < favourite)
        offer = offers[np.uint64(who)]
        key = (np.float64(offer).view(np.int64) | TURNS) - turn
        keys[np.uint64(who)] = key * ((offer >= reserve) & (offer > 0))
    above, limit = np.inf, np.iinfo(np.int64).max
    for place in range(len(top)):
        best = 0
        for who in range(np.uint64(count)):
            best = max(best, keys[who] if keys[who] < limit else 0)
        who = favourite + TURNS - (best & TURNS)
        ranked[place] = who - count * (who >= count) if best else NOBODY
        top[place] = min(offers[ranked[place]], above) if best else reserve
        above, limit = top[place], best


@compiled
def play_rounds(
    audience: Audience,
    book: Floats,
    exposure: Floats,
    reserve: float,
    start: int,
    due: NDArray[np.int64],
    winners: NDArray[np.int16],
    lowest_bids: Floats,
) -> tuple[int, int]:
    """Play auctions from `start` until someone's orders run out, by its spend or at the auction that is its `due`.

    Gives the next auction, and whose orders ran out. For each auction it notes the `winners`, and in `lowest_bids` the
    last slot's bid and the best that got no slot.
    """
    slots, advertisers = len(exposure), book.shape[1]
    offers, keys = np.empty(advertisers), np.empty(advertisers, np.int64)
    top, ranked = np.empty(slots + 1), np.empty(slots + 1, np.int64)
    first = due.argmin()
    for i in range(start, due[first]):
        _make_offers(audience, i, book, offers)
        _rank(offers, reserve, i % advertisers, keys, top, ranked)
        lowest_bids[0, i], lowest_bids[1, i] = top[slots - 1], top[slots]
        paused = False
        for slot in range(slots):
            winners[slot, i] = who = ranked[slot]
            if who == NOBODY or luck(audience, i, who, EXPOSURE) >= exposure[slot]:
                continue
            pctr, pcvr = rates(audience, i, who)
            clicks, converts = response(audience, i, who)
            price = top[slot + 1]
            charge = (price / pctr if clicks else 0.0) if book[PAYS_CLICKS, who] else price
            book[SPENT, who] = min(book[SPENT, who] + charge, book[BUDGET, who])  # above it only by rounding
            book[IMPRESSIONS, who] += 1
            book[VALUE, who] += pctr * pcvr * book[REVENUE, who]
            book[EVENTS, who] += (book[PER_CLICK, who] + book[PER_CONVERSION, who] * pcvr) * pctr
            book[CLICKS, who] += clicks
            book[CONVERSIONS, who] += converts
            if book[SPENT, who] >= book[PAUSE_AT, who]:
                due[who], first, paused = i + 1, who, True
        if paused:
            break
    return due[first], int(first)


@compiled
def least_winning_prices(advertiser: int, winners: NDArray[np.int16], lowest_bids: Floats) -> Floats:
    """What the advertiser had to bid for the last slot, against its rivals' bids alone."""
    auctions = winners.shape[1]
    won, price = np.zeros(auctions, np.bool_), np.empty(auctions)
    for slot in range(len(winners)):
        for i in range(np.uint64(auctions)):
            won[i] |= winners[slot, i] == advertiser
    for i in range(np.uint64(auctions)):
        last, beaten = lowest_bids[0, i], lowest_bids[1, i]  # both are loaded, so that the loop vectorises
        price[i] = beaten if won[i] else last
    return price
