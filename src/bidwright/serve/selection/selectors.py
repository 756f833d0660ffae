"""The bandits that the settings call for, brought into being in the ledger and changed there."""

import hashlib
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from bidwright.bandit import Bandit
from bidwright.errors import BidwrightError, SettingsError
from bidwright.serve.config import Config, Selection
from bidwright.serve.ledger.clerk import TICK, Clerk, Job
from bidwright.serve.ledger.store import Transaction
from bidwright.serve.selection.events import Head
from bidwright.serve.selection.selector import Selector

CREATIVES = "creatives/"  # no id in the settings has a slash
CLICK_WINDOW = 3600.0
POLLED_AT_ONCE = 32


class Blueprint(NamedTuple):
    bandit: Bandit
    origin: str
    has_model: bool
    actions: Mapping[Any, Mapping[str, Any]]


def blueprints(config: Config, folder: Path) -> dict[str, Blueprint]:
    selections = {each.id: each for each in config.bandits}
    for campaign in config.campaigns:
        if campaign.choose_creatives:
            ids: list[str | int] = [creative.id for creative in campaign.creatives]
            selections[CREATIVES + campaign.id] = Selection(campaign.id, ids, window=CLICK_WINDOW)
    return {name: _blueprint(each, folder) for name, each in selections.items()}


def _blueprint(wanted: Selection, folder: Path) -> Blueprint:
    try:
        if wanted.model:
            bandit = Bandit.load(folder / wanted.model)
            origin = hashlib.sha256((folder / wanted.model).read_bytes()).hexdigest()
        else:
            settings = wanted.policy, wanted.reward_range, wanted.explore
            bandit = Bandit(wanted.actions or (), *settings, window=wanted.window, half_life=wanted.half_life)
            origin = msgspec.json.encode([*settings, wanted.window, wanted.half_life]).decode()
        actions = (Bandit(wanted.actions) if wanted.model and wanted.actions else bandit).action_features
        _offer(bandit, actions)
    except BidwrightError as error:
        raise SettingsError(f"Bandit {wanted.id!r}: {error}") from error
    return Blueprint(bandit, origin, bool(wanted.model), actions)


def _offer(bandit: Bandit, actions: Mapping[Any, Mapping[str, Any]]) -> None:
    present = bandit.action_features
    if changed := [action for action in actions if action in present and present[action] != actions[action]]:
        raise SettingsError(f"The features of {changed[0]!r} are not those that it has learned with. Rename it.")
    if new := {action: features for action, features in actions.items() if action not in present}:
        bandit.add_actions(new)
    for action in present.keys() - actions.keys():
        bandit.retire_action(action)


class Selectors:
    def __init__(self, clerk: Clerk, clock: Callable[[], float], logs: Path) -> None:
        self._clerk, self._clock, self._logs = clerk, clock, logs
        self.ready: dict[str, Selector] = {}
        self._polled: dict[str, Selector] = {}
        self._poll_at, self._next_polled = 0.0, 0

    def of_creatives(self, campaign: str) -> Selector | None:
        return self.ready.get(CREATIVES + campaign)

    async def configure(self, wanted: Mapping[str, Blueprint]) -> None:
        ready = {name: await self._bring_about(name, blueprint) for name, blueprint in wanted.items()}
        self.ready, self._polled = ready, dict(ready)

    async def _bring_about(self, name: str, blueprint: Blueprint) -> Selector:
        kind, own = ("creatives", name.removeprefix(CREATIVES)) if name.startswith(CREATIVES) else ("decisions", name)
        folder = self._logs / kind / quote(own, safe="").replace(".", "%2E")
        selector = self._polled.get(name) or Selector(name, self._clerk, self._clock, folder)
        stream, offer = selector.stream, hashlib.sha256(msgspec.msgpack.encode(blueprint.actions)).hexdigest()

        def begin(transaction: Transaction) -> Head:
            """Found the bandit, or let a new model take over."""
            head = transaction.get(stream.key, Head)
            if head is None or (head.origin != blueprint.origin and blueprint.has_model):
                head = head or Head(uuid.uuid4().hex, "", "")
                head.origin, head.offer, head.version, head.first_id = (
                    blueprint.origin,
                    offer,
                    head.version + 1,
                    head.next_id,
                )
                first = msgspec.structs.replace(fresh, id_offset=head.next_id - blueprint.bandit.decisions_made)
                stream.save(transaction, head, first, head.events)
            return head

        fresh = selector.snapshot(blueprint.bandit)
        head = await self._clerk.do(begin, [stream.key])
        if head.origin != blueprint.origin:
            raise SettingsError(
                f"Bandit {own!r} has learned under other settings. Put them back, or give it a new id to start afresh."
            )
        self._polled[name] = selector
        await selector.refresh()
        while selector.head and selector.head.offer != offer:
            await self._change_actions(selector, blueprint, offer)
        return selector

    async def _change_actions(self, selector: Selector, blueprint: Blueprint, offer: str) -> None:
        """Choices that come meanwhile must still be fit to replay, so the new snapshot is made within the round."""

        def change(transaction: Transaction) -> str | None:
            if (head := selector.stream.head(transaction)).offer == offer:
                return None
            copy = Selector("", self._clerk, self._clock, self._logs)
            copy.hear(selector.stream.news(transaction, -1, 0))
            try:
                _offer(copy.bandit, blueprint.actions)
            except BidwrightError as error:
                return str(error)
            head.offer, head.version = offer, head.version + 1
            selector.stream.save(transaction, head, copy.snapshot(copy.bandit), head.events)
            return None

        selector.is_wanted = True
        if fault := await self._clerk.do(change):
            raise SettingsError(f"{selector.stream.key}: {fault}")
        await selector.refresh()

    def round_jobs(self) -> list[Job]:
        selectors = list(self._polled.values())
        if selectors and time.monotonic() >= self._poll_at:
            self._poll_at, self._next_polled = time.monotonic() + TICK * 0.9, self._next_polled + POLLED_AT_ONCE
            for step in range(min(POLLED_AT_ONCE, len(selectors))):
                selectors[(self._next_polled + step) % len(selectors)].is_wanted = True
        return [job for selector in selectors if selector.is_wanted for job in selector.round_jobs()]

    def ledger_lost(self) -> None:
        """Copies hold nothing that the ledger lacks."""
