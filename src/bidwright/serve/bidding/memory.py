"""What a bidder learns from the days that it served. The first worker to start a new day works it out for all."""

import asyncio
import copy
from datetime import date
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from msgspec import Struct

from bidwright.logs.auction_log import Episode, Event, Floats
from bidwright.market.estimation import with_estimated_prices
from bidwright.market.optimum import latest_lambda
from bidwright.market.protocol import Bidder
from bidwright.market.terms import Auction
from bidwright.serve.bidding.calendar import Today
from bidwright.serve.bidding.plan import Plan
from bidwright.serve.ledger.accounts import Limits, account_key, open_account
from bidwright.serve.ledger.clerk import Clerk, logger
from bidwright.serve.ledger.store import Transaction
from bidwright.serve.ledger.visits import Entry, whole_journal

FEWEST_SAMPLES = 100


class Learned(Struct):
    identity: str
    last_date: str
    lambda_0: float
    arrays: bytes
    busiest_slot: float = 0.0


class Memory(NamedTuple):
    bidder: Bidder
    lambda_0: float
    busiest_slot: float


async def recall(clerk: Clerk, plan: Plan, today: Today, now: float) -> Memory:
    """The bidder as it should open today."""
    campaign, key = plan.settings.id, f"learned/{plan.settings.id}"

    def current(transaction: Transaction) -> Learned | None:
        learned = transaction.get(key, Learned)
        return learned if learned and learned.identity == plan.identity else None

    def look_back(transaction: Transaction) -> tuple[Learned | None, Limits, dict[str, list[Entry]]]:
        account, learned = open_account(transaction, campaign, now), current(transaction)
        journals = {
            name: whole_journal(transaction, campaign, name, day, now)
            for name, day in sorted(account.days.items())
            if (learned.last_date if learned else "") < name < today.date and day.steered_by == plan.identity
        }
        return learned, account.limits(plan.settings.limits), journals

    def keep(transaction: Transaction) -> Learned:
        if (stored := current(transaction)) and stored.last_date >= newer.last_date:
            return stored
        transaction.put(key, newer)
        return newer

    learned, limits, journals = await clerk.do(look_back, [key, account_key(campaign)])
    if journals:
        newer = await asyncio.to_thread(_study, plan, limits, _restored(plan, learned), journals)
        learned = await clerk.do(keep, [key])
    return _restored(plan, learned)


def _restored(plan: Plan, learned: Learned | None) -> Memory:
    bidder = copy.deepcopy(plan.bidder)
    if learned is None:
        return Memory(bidder, plan.lambda_0, plan.busiest_slot)
    bidder.restore(safetensors.numpy.load(learned.arrays))
    return Memory(bidder, learned.lambda_0, learned.busiest_slot)


def _study(plan: Plan, limits: Limits, memory: Memory, journals: dict[str, list[Entry]]) -> Learned:
    bidder, lambda_0, busiest = memory
    for name, entries in journals.items():
        try:
            if found := episode_of(plan, Today(plan, date.fromisoformat(name)), entries):
                episode, budget, auction = found
                terms = plan.terms(limits, budget / episode.weight, auction)
                (wiser := copy.deepcopy(bidder)).finish(episode, terms)
                if not wiser.starts_cold:
                    lambda_0 = latest_lambda([episode], terms) or lambda_0
                if wiser.starts_cold:  # the others keep their model's idea of the traffic
                    busiest = max(busiest, episode.busiest_slot)
                bidder = wiser
        except Exception:  # or the same day would keep the campaign from opening each of the next
            logger.exception("Campaign %r learns nothing from %s.", plan.settings.id, name)
    arrays = {name: np.asarray(array, order="C") for name, array in bidder.learned().items()}
    return Learned(plan.identity, max(journals), float(lambda_0), safetensors.numpy.save(arrays), busiest)


def episode_of(plan: Plan, day: Today, entries: list[Entry]) -> tuple[Episode, int, Auction] | None:
    """The day's sample with its unknown prices estimated, spread as the traffic was; its budget; its usual auction."""
    samples = sorted((sample for entry in entries for sample in entry.samples), key=lambda sample: sample.time)
    questions = [entry.question for entry in entries if entry.question]
    if len(samples) < FEWEST_SAMPLES or len(questions) < 2:
        return None
    wins = dict(win for entry in entries for win in entry.wins)
    bounds = [
        (max(each.bid, each.floor), np.inf)
        if each.bid_id not in wins
        else (each.floor, each.bid)
        if (price := wins[each.bid_id]) is None
        else (price, price)
        for each in samples
    ]
    least, most = np.array(bounds, np.float64).T / plan.nanos_per_price
    floor = np.minimum(np.array([each.floor for each in samples]) / plan.nanos_per_price, least)
    value, *events = np.array([each.predictions for each in samples]).T
    whole_day = np.array([0, len(samples)])
    (seen,) = with_estimated_prices(
        [Episode(day.date, least, value, whole_day, floor=floor, price_range=(least, most))]
    )

    auctions, times = np.array([(each.auctions, day.clock(each.time)) for each in questions]).T
    total = max(auctions[-1], len(samples))
    count = int(min(total, 2 * len(samples)))
    clock = np.interp((np.arange(count) + 0.5) * auctions[-1] / count, auctions, np.maximum.accumulate(times))
    rows = np.searchsorted([day.clock(each.time) for each in samples], clock).clip(max=len(samples) - 1)
    names: tuple[Event, ...] = "click", "conversion", "revenue"
    predictions: dict[Event, Floats | str] = {name: each[rows] for name, each in zip(names, events, strict=True)}
    episode = Episode(
        day.date,
        seen.price[rows],
        value[rows],
        clock.searchsorted(np.arange(plan.slots + 1.0)),
        clock=clock,
        floor=floor[rows],
        predictions=predictions,
        weight=total / count,
    )
    is_first = sum(each.pays_bid for each in samples) > len(samples) / 2
    return episode, questions[-2].budget, "first" if is_first else "second"
