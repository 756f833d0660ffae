"""One worker's copy of a served bandit."""

import random
import secrets
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from bidwright.bandit import Bandit, journal
from bidwright.bandit.actions import Action
from bidwright.errors import BidwrightError, DataError, OutputError
from bidwright.serve.ledger.clerk import Clerk, Job, JobError, logger
from bidwright.serve.ledger.store import LedgerError, Transaction
from bidwright.serve.selection.events import Choice, Event, Head, News, Reward, Snapshot, Stream

SNAPSHOT_EVERY = 20_000  # events, which a restart goes through in about a second


class Selector:
    def __init__(self, name: str, clerk: Clerk, clock: Callable[[], float], logs: Path) -> None:
        self.stream, self._clerk, self._clock = Stream(name), clerk, clock
        self.writer = secrets.token_bytes(6)
        self.bandit: Bandit
        self.head: Head | None = None
        self.is_wanted = False
        """Whether the next round must bring its events."""
        self._heard, self._tried_at, self._id_offset, self._time = 0, 0, 0, 0.0
        self._is_failing = False
        self._counted: dict[int, bool] = {}
        self._path, self._lines = logs / f"{self.writer.hex()}.jsonl", list[journal.Event]()
        self._journal: journal.Journal | None = None

    def pick(self, context: Any, allowed: list[Action] | None) -> Choice:
        assert self.head
        chances = self.bandit.probabilities(context, allowed)
        (action,) = random.choices(list(chances), list(chances.values()))
        return Choice(context, allowed, action, chances[action], self.head.version)

    async def choose(self, context: Any, allowed: list[Action] | None) -> tuple[int, Choice]:
        for _ in range(3):  # again only if the actions changed meanwhile
            if added := await self._add(choice := self.pick(context, allowed)):
                return added[1], choice
        raise LedgerError("The bandit's actions are changing. Try again.")

    async def reward(self, decision: int, reward: float) -> bool:
        """False if the decision had a reward already, or its window is over."""
        self.bandit.settings.checked_rewards([reward])
        if (added := await self._add(Reward(decision, reward), self.writer + b"!")) is None:
            raise DataError(f"There is no decision {decision}. Give an id that /choose gave.")
        if added[0] >= self._heard:
            await self.refresh()
        return self._counted.pop(added[0], False)

    async def refresh(self) -> None:
        self.is_wanted = True
        await self._clerk.round()
        if self._is_failing:
            raise JobError(f"The ledger's {self.stream.key} can't be followed. The server's log says why.")

    async def _add(self, what: Choice | Reward, writer: bytes | None = None) -> tuple[int, int] | None:
        self.is_wanted, event = True, Event(self._clock(), writer or self.writer, what)
        return await self._clerk.do(partial(self.stream.add, event=event), [self.stream.key])

    def round_jobs(self) -> list[Job]:
        self.is_wanted, version = False, self.head.version if self.head else -1
        news = partial(self.stream.news, version=version, heard=self._heard)
        jobs = [Job([self.stream.key], news, self.hear, lambda _: setattr(self, "_is_failing", True))]
        if self.head and self._heard - max(self.head.snapshot_at, self._tried_at) >= SNAPSHOT_EVERY:
            self._tried_at = self._heard
            try:
                jobs.append(Job([], partial(self._save, self.snapshot(self.bandit), version, self._heard)))
            except (OSError, OutputError) as error:  # the events stay in the ledger until a later one is made
                logger.error("No snapshot of %s could be made: %s", self.stream.key, error)
        return jobs

    def _save(self, snapshot: Snapshot, version: int, heard: int, transaction: Transaction) -> None:
        if (head := self.stream.head(transaction)).version == version and heard - head.snapshot_at >= SNAPSHOT_EVERY:
            self.stream.save(transaction, head, snapshot, heard)

    def snapshot(self, bandit: Bandit) -> Snapshot:
        with tempfile.TemporaryDirectory() as folder:
            bandit.save(path := Path(folder, "bandit"))
            return Snapshot(path.read_bytes(), self._id_offset, self._time)

    def _restored(self, snapshot: Snapshot) -> Bandit:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "bandit")).write_bytes(snapshot.model)
            return Bandit.load(path, clock=lambda: self._time)

    def hear(self, news: News) -> None:
        head = news.head
        if news.snapshot:
            self.bandit, self._journal = self._restored(news.snapshot), None
            self._heard, self._id_offset, self._time = head.snapshot_at, news.snapshot.id_offset, news.snapshot.time
        self.head, self._is_failing = head, False
        for event in news.events:
            self._time = max(self._time, event.time)
            if isinstance(event.what, Choice):
                self._hear_choice(event.what, event.writer == self.writer)
            else:
                self._hear_reward(event.what, event.writer)
            self._heard += 1
        if self._lines:
            self._write_lines(head, self.bandit.action_features)

    def _hear_choice(self, choice: Choice, is_own: bool) -> None:
        try:
            decision = self.bandit.choose(choice.context, [choice.action])
        except BidwrightError:  # another worker gave a feature's name the other kind at the same moment
            decision = self.bandit.choose(None, [choice.action])
        if is_own:
            served_id, deadline = decision.id + self._id_offset, self._time + self.bandit.settings.window
            made = choice.context, choice.action, choice.probability, choice.allowed
            self._lines.append(journal.Choice(served_id, self._time, deadline, *made))

    def _hear_reward(self, reward: Reward, writer: bytes) -> None:
        assert self.head
        counted = False
        with suppress(DataError):  # out of a new model's range
            counted = reward.id >= self.head.first_id and self.bandit.learn(reward.id - self._id_offset, reward.reward)
        if writer == self.writer + b"!":  # which marks one whose sender waits to hear
            self._counted[self._heard] = counted
        if counted and writer.startswith(self.writer):
            # Logs of several workers are merged by time, and a reward must come after its decision.
            self._lines.append(journal.Reward(reward.id, self._time + 1e-6, reward.reward))

    def _write_lines(self, head: Head, features: Mapping[Action, Any]) -> None:
        lines, self._lines = self._lines, []
        try:
            if self._journal is None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._journal = journal.Journal(self._path, head.name, self.bandit.settings.reward_range)
                self._journal.offer(features)
            self._journal.write(lines)
        except (OSError, OutputError) as error:  # the ledger has them, so the bandit goes on learning
            logger.error("Lines of a decision log were lost: %s", error)
            self._journal = None
