"""The log of bids: JSON Lines, with a line for each auction and each outcome. Lines of one `bid_id` are one auction."""

import logging
import secrets
import time
from collections import Counter
from pathlib import Path

import msgspec

from bidwright.logs.served import FORMAT_FIELD, FORMAT_VERSION

FLUSH_AT = 1 << 18  # bytes


class Offer(msgspec.Struct, gc=False, tag_field=FORMAT_FIELD, tag=FORMAT_VERSION):
    """Prices are per thousand impressions, in the ledger's currency. Nothing here names a person or a device."""

    exchange: str | None = None
    domain: str | None = None
    width: int | None = None
    height: int | None = None
    tagid: str | None = None
    position: str | None = None
    country: str | None = None
    region: str | None = None
    city: str | None = None
    os: str | None = None
    device_type: str | None = None
    weekday: int | None = None
    hour: int | None = None
    time: float = 0.0
    floor: float | None = None
    bid_id: str = ""
    campaign: str = ""
    creative: str | None = None
    value: float = 0.0
    pctr: float | None = None
    pcvr: float | None = None
    revenue: float | None = None
    bid: float = 0.0
    """0 where none was placed."""
    won: bool | None = False
    """None in a shadow run."""
    price: float | None = None
    """The market's, which only a second-price win shows."""
    cost: float | None = None
    click: int = 0
    conversion: int = 0

    def predict(self, value: float, clicks: float, conversions: float, revenue: float) -> None:
        """Set the columns whose products are these expectations."""
        self.value, self.pctr = value, clicks or None
        self.pcvr = conversions / (clicks or 1) if conversions else None
        self.revenue = revenue / (conversions or clicks or 1) if revenue else None


FEATURES = Offer.__struct_fields__[: Offer.__struct_fields__.index("time")]
_encode_into = msgspec.json.Encoder().encode_into


class BidLog:
    """Each worker has its own file for each UTC day on which it writes."""

    def __init__(self, folder: Path, tally: Counter[str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._name, self._lines = folder, secrets.token_hex(4), bytearray()
        self._tally, self._is_failing = tally, False

    def add(self, offer: Offer) -> None:
        _encode_into(offer, self._lines, -1)
        self._lines.append(10)
        if len(self._lines) > FLUSH_AT:
            self.flush()

    def flush(self) -> None:
        if not self._lines:
            return
        try:
            with (self._folder / f"{time.strftime('%Y-%m-%d', time.gmtime())}.{self._name}.jsonl").open("ab") as file:
                file.write(self._lines)
            self._is_failing = False
        except OSError as error:  # the ledger holds the money, so bidding goes on
            if not self._is_failing:
                logging.getLogger("bidwright").error("Lines of the bid log are being lost: %s", error)
            self._tally["log_lost"] += self._lines.count(10)
            self._is_failing = True
            self._name = secrets.token_hex(4)  # a torn line may only be a file's last
        self._lines.clear()
