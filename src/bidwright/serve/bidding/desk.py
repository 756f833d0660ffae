"""Keeps a worker's campaigns in step with the calendar and with the ledger."""

import asyncio
import time
from collections.abc import Callable, Sequence

import numpy as np

from bidwright.serve.bidding import board
from bidwright.serve.bidding.calendar import QUARTER
from bidwright.serve.bidding.campaign import LiveCampaign
from bidwright.serve.bidding.memory import recall
from bidwright.serve.bidding.plan import Plan
from bidwright.serve.bidding.roster import Roster
from bidwright.serve.config import Config
from bidwright.serve.ledger.clerk import HEAD, TICK, Clerk, Head, Job, JobError
from bidwright.serve.ledger.store import LedgerError
from bidwright.serve.openrtb.matching import Catalogue

ROUTINE_VISITS = 16  # in a round, beside those that something waits for. More would delay requests.
OPENED_AT_ONCE = 16


class Desk:
    def __init__(self, clerk: Clerk, clock: Callable[[], float], shadow: bool, workers: int, has_peers: bool) -> None:
        self.clerk, self.clock, self.shadow, self._workers, self.has_peers = clerk, clock, shadow, workers, has_peers
        self.roster: Roster
        self.pending: set[LiveCampaign] = set()
        """To be visited in the next round."""
        self.next_turn = 0.0
        self._changes, self._routine_at, self._next_routine = -1, 0.0, 0
        self._opening: asyncio.Task[None] | None = None

    def configure(self, config: Config, catalogue: Catalogue, plans: Sequence[Plan]) -> None:
        known, now, campaigns = self.roster.by_id if hasattr(self, "roster") else {}, self.clock(), []
        for plan in plans:
            if campaign := known.get(plan.settings.id):
                campaign.adopt(plan, now)
            campaigns.append(campaign or LiveCampaign(plan, now, self.shadow, self._workers))
        self.roster, self.pending = Roster(config, catalogue, campaigns, self._workers), set(campaigns)
        self.turn(now)
        self.clerk.hurry()

    def turn(self, now: float) -> None:
        self.next_turn = (now // QUARTER + 1) * QUARTER
        for campaign in self.roster.campaigns:
            campaign.turn(now)
            self.roster.note_state(campaign)
        if self._opening is None or self._opening.done():
            self._opening = asyncio.create_task(self._open_days())

    async def catch_up(self, most_rounds: float = 8) -> None:
        """Wait until every campaign has opened its day and has fresh orders."""
        if self._opening and not self._opening.done():
            await asyncio.shield(self._opening)
        while most_rounds and self._due().any():
            most_rounds -= 1
            await self.clerk.round()

    async def _open_days(self) -> None:
        async def open_day(campaign: LiveCampaign) -> None:
            plan, today = campaign.plan, campaign.today
            try:
                memory = await recall(self.clerk, plan, today, self.clock())
                if campaign.plan is plan and campaign.today is today:
                    campaign.open(memory)
                    self.clerk.hurry()
            except Exception as error:
                if isinstance(error, JobError) or not isinstance(error, LedgerError):  # an outage is waited out
                    campaign.stop(error)

        while closed := [each for each in self.roster.campaigns if each.needs_opening][:OPENED_AT_ONCE]:
            await asyncio.gather(*map(open_day, closed))

    def _due(self) -> np.ndarray:
        rows = self.roster.board
        has_outrun = (rows[:, board.OFFERED] >= rows[:, board.DUE_OFFERED]) & (rows[:, board.OFFERED] > 0)
        return (rows[:, board.DUE_TIME] <= self.clock()) | has_outrun

    def round_jobs(self) -> list[Job]:
        if (now := self.clock()) >= self.next_turn:
            self.turn(now)
        campaigns, visited, self.pending = self.roster.campaigns, self.pending, set()
        due = np.flatnonzero(self._due()).tolist()
        visited.update(campaigns[number] for number in due[:ROUTINE_VISITS])
        if len(due) > ROUTINE_VISITS:
            self.clerk.hurry()
        if time.monotonic() >= self._routine_at:
            self._routine_at = time.monotonic() + TICK * 0.9
            offered = self.roster.board[:, board.OFFERED].tolist()
            busy = [
                each for each, count in zip(campaigns, offered, strict=True) if count or each.purse or not each.free
            ]
            visited.update(
                busy[(self._next_routine + step) % len(busy)] for step in range(min(ROUTINE_VISITS, len(busy)))
            )
            self._next_routine += ROUTINE_VISITS
        after = Job([], lambda transaction: transaction.get(HEAD, Head), lambda head: self._after_round(visited, head))
        return [*(campaign.visit(now) for campaign in visited), after]

    def _after_round(self, visited: set[LiveCampaign], head: Head) -> None:
        for campaign in visited:
            self.roster.note_state(campaign)
        if head.changes != self._changes:
            self._changes = head.changes
            self.pending.update(self.roster.campaigns)
            self.clerk.hurry()

    def ledger_lost(self) -> None:
        """Nothing is bid until each campaign has seen its account again."""
        self.roster.bidding, self._changes = 0, -1
