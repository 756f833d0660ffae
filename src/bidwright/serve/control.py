"""What an operator reads and changes: each campaign's state, and its limits."""

import asyncio
import math
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType, structs

from bidwright.errors import BidwrightError, SettingsError
from bidwright.market.budgeting import TARGETS
from bidwright.serve.bidding.campaign import LiveCampaign
from bidwright.serve.bidding.desk import Desk
from bidwright.serve.config import Money, Positive
from bidwright.serve.ledger.accounts import NANOS, Account, Day, account_key, open_account
from bidwright.serve.ledger.clerk import HEAD, TICK, Head
from bidwright.serve.ledger.store import Transaction


class Patch(Struct, forbid_unknown_fields=True):
    budget: Money | UnsetType | None = UNSET
    lifetime_budget: Money | UnsetType | None = UNSET
    target_cpa: Positive | UnsetType | None = UNSET
    target_cpc: Positive | UnsetType | None = UNSET
    target_roas: Positive | UnsetType | None = UNSET
    paused: bool | UnsetType = UNSET


async def campaign_states(desk: Desk, campaigns: Sequence[LiveCampaign], settled: bool = True) -> list[dict[str, Any]]:
    """`settled` first gives back this worker's unused slices, so that `reserved` is only what was bid."""
    if (now := desk.clock()) >= desk.next_turn:
        desk.turn(now)
    for _ in range(2 * settled):  # a round that was under way may bring a slice
        for campaign in campaigns:
            campaign.purse.empty()
        desk.pending.update(each for each in campaigns if each.purse or each.has_news)
        await desk.clerk.round()
        if not any(each.purse for each in campaigns):
            break

    def read(transaction: Transaction) -> list[dict[str, Any]]:
        return [_state(each, _account(transaction, each), now) for each in campaigns]

    return await desk.clerk.do(read, [account_key(campaign.id) for campaign in campaigns])


def _account(transaction: Transaction, campaign: LiveCampaign) -> Account:
    """One that is damaged has stopped its campaign, and must not hide the others."""
    try:
        return transaction.get(account_key(campaign.id), Account) or Account()
    except msgspec.DecodeError:
        return Account()


def _state(campaign: LiveCampaign, account: Account, now: float) -> dict[str, Any]:
    account.advance(now)
    today, limits = campaign.today, account.limits(campaign.plan.settings.limits)
    day = account.days.get(today.date) or Day()
    budget = account.budget(today.date, limits, today.days_left)
    why_not = _why_not_bidding(campaign, account, day, budget)
    return {
        "id": campaign.id,
        "date": today.date,
        "bidder": campaign.plan.bidder.name,
        "bidding": why_not is None,
        "why_not": why_not,
        **structs.asdict(limits),
        "budget": budget / NANOS,
        "spent": day.spent / NANOS,
        "reserved": (day.committed - day.spent) / NANOS,
        "lifetime_spent": account.lifetime_spent / NANOS,
        **{name: getattr(day, name) for name in ("auctions", "wins", "clicks", "conversions", "value")},
        **dict(zip(("expected_clicks", "expected_conversions", "expected_revenue"), day.events, strict=True)),
        "late_bills": day.late_bills,
        "refused_bills": day.refused_bills,
        "earlier_days": {
            date: {"spent": each.spent / NANOS, "reserved": (each.committed - each.spent) / NANOS, "wins": each.wins}
            for date, each in sorted(account.days.items())
            if date < today.date and (each.committed or each.wins)
        },
    }


def _why_not_bidding(campaign: LiveCampaign, account: Account, day: Day, budget: int) -> str | None:
    allowance = campaign.pacer.allowance(account.now).total if campaign.pacer else math.inf
    reasons = (
        (campaign.fault, f"stopped: {campaign.fault}"),
        (campaign.limits.paused, "paused"),
        (not campaign.today.in_flight, "outside its dates"),
        (not campaign.is_open, "outside its hours"),
        (not campaign.is_bidding, "opening its day"),
        (day.spent >= budget, "its budget is spent"),
        (day.committed >= budget and not campaign.purse.total, "the rest of its budget is reserved"),
        (day.committed < budget and not account.free(day, budget), "the rest of its budget is kept for late bills"),
        (
            day.committed + account.late_spend >= allowance,
            "it is ahead of the pace allowed while it doesn't know the traffic",
        ),
    )
    return next((reason for holds, reason in reasons if holds), None)


async def patch_campaign(desk: Desk, campaign: LiveCampaign, patch: Patch) -> None:
    """Returns once every worker that can reach the ledger has had time to see the change."""
    given: dict[str, Any] = msgspec.to_builtins(patch)
    if any(given.get(target) for target in TARGETS):
        given = dict.fromkeys(TARGETS) | given
    plan, now = campaign.plan, desk.clock()

    def change(transaction: Transaction) -> str | None:
        account, in_file = open_account(transaction, campaign.id, now), plan.settings.limits
        try:
            plan.check(structs.replace(account.limits(in_file), **given))
        except BidwrightError as error:
            return str(error)
        account.changes = account.standing_changes(in_file)
        account.changes |= {name: (getattr(in_file, name), setting) for name, setting in given.items()}
        if head := transaction.get(HEAD, Head):
            head.changes += 1
            transaction.put(HEAD, head)
        return None

    desk.pending.add(campaign)
    if fault := await desk.clerk.do(change, [account_key(campaign.id)]):
        raise SettingsError(fault)
    await asyncio.sleep(2 * TICK * desk.has_peers)
    await desk.catch_up()
