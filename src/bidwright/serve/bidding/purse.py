"""The slices of one campaign's budget that this worker has reserved, and may bid from without asking."""

import time

from bidwright.serve.ledger.visits import Slice

IDLE = 1.0  # seconds after which money that isn't bid goes back
BIDS_AHEAD = 16


class Purse:
    def __init__(self) -> None:
        self._date = ""
        self._slices: dict[float, Slice] = {}
        """By expiry."""
        self._needs: dict[float, int] = {}
        self._taken: dict[float, int] = {}
        """Since the slice was last filled."""
        self._returns: list[tuple[str, int, int]] = []
        self._last_taken = 0.0

    def __bool__(self) -> bool:
        return bool(self._slices or self._returns)

    def take(self, amount: int, expiry: float, now: float) -> tuple[int, bool]:
        """Reserve a bid. Gives its time of release, or 0 if there isn't that much here; and whether to get more."""
        held = self._slices.get(expiry)
        if held is None or held.left < amount or now >= held.usable_until:
            return 0, False
        held.left -= amount
        self._taken[expiry] = taken = self._taken[expiry] + amount
        self._last_taken = time.monotonic()
        return held.release_at, held.left < taken

    def left(self, expiry: float, now: float) -> int:
        held = self._slices.get(expiry)
        return held.left if held and now < held.usable_until else 0

    @property
    def total(self) -> int:
        return sum(held.left for held in self._slices.values())

    def ask_for(self, amount: int, expiry: float) -> None:
        self._needs[expiry] = self._needs.get(expiry, 0) + amount
        self._last_taken = time.monotonic()

    def settle(self, now: float) -> tuple[list[tuple[str, int, int]], dict[float, tuple[int, int]]]:
        """What to give back and what to ask for. Nothing is given back twice, even if the ledger never answers."""
        is_idle, requests = time.monotonic() - self._last_taken > IDLE, {}
        for expiry in {*self._slices, *self._needs}:
            need, taken, held = self._needs.get(expiry, 0), self._taken.get(expiry, 0), self._slices.get(expiry)
            if need or (held and not is_idle and (held.left < taken or now + IDLE / 2 >= held.usable_until) and taken):
                requests[expiry] = max(need - self.left(expiry, now), 0), max(BIDS_AHEAD * need, 4 * taken)
            if held and (is_idle or now >= held.usable_until):
                self._give_back(expiry)
        returns, self._returns, self._needs = self._returns, [], {}
        return returns, requests

    def fill(self, date: str, slices: dict[float, Slice]) -> None:
        if date != self._date:
            self.empty()
            self._date = date
        for expiry, new in slices.items():
            if (held := self._slices.get(expiry)) and held.release_at == new.release_at:
                held.left += new.left
            elif new.left:  # a slice of another release time can't be added to
                self._give_back(expiry)
                self._slices[expiry] = new
            self._taken[expiry] = 0

    def empty(self) -> None:
        for expiry in list(self._slices):
            self._give_back(expiry)

    def _give_back(self, expiry: float) -> None:
        if (held := self._slices.pop(expiry, None)) and held.left:
            self._returns.append((self._date, held.release_at, held.left))
