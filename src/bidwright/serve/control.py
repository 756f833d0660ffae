"""What an operator reads and changes: each campaign's state, and its limits."""

import asyncio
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
    if settled:
        for campaign in campaigns:
            campaign.purse.empty()
        desk.pending.update(each for each in campaigns if each.purse or each.has_news)
        await desk.clerk.round()

    def read(transaction: Transaction) -> list[dict[str, Any]]:
        return [_state(each, transaction.get(account_key(each.id), Account) or Account(), now) for each in campaigns]

    return await desk.clerk.do(read, [account_key(campaign.id) for campaign in campaigns])


def _state(campaign: LiveCampaign, account: Account, now: float) -> dict[str, Any]:
    account.advance(now)
    today, limits = campaign.today, account.limits(campaign.plan.settings.limits)
    day = account.days.get(today.date) or Day()
    return {
        "id": campaign.id,
        "date": today.date,
        "bidder": campaign.plan.bidder.name,
        "bidding": campaign.is_bidding,
        **structs.asdict(limits),
        "budget": account.budget(today.date, limits, today.days_left) / NANOS,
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
