"""The formats of public data sets: how each is recognised, and what its columns mean."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from bidwright.files.text_layout import Layout
from bidwright.logs.served import FORMAT_FIELD

_IPINYOU_COLUMNS = (
    *("bidid", "timestamp", "logtype", "ipinyouid", "useragent", "ip", "region", "city", "adexchange", "domain"),
    *("url", "urlid", "slotid", "slotwidth", "slotheight", "slotvisibility", "slotformat", "slotprice", "creative"),
    *("bidprice", "payprice", "keypage", "advertiser", "usertag"),
)
_ADDED_IN_FRONT = ("click", "weekday", "hour")
_ADDED_IN_TESTS = ("nclick", "nconversation")
_BID_FILE_COLUMNS = tuple(name for name in _IPINYOU_COLUMNS if name not in ("logtype", "payprice", "keypage"))
_HEADERS_BY_WIDTH = {
    len(header): header
    for header in (
        _BID_FILE_COLUMNS,
        *((*front, *_IPINYOU_COLUMNS, *end) for front in ((), _ADDED_IN_FRONT) for end in ((), _ADDED_IN_TESTS)),
    )
}
_IPINYOU_ROLES = {
    "price": "payprice",
    "floor": "slotprice",
    "campaign": "advertiser",
    "time": "timestamp",
    "conversion": "nconversation",
}


@dataclass(frozen=True)
class Format:
    name: str
    signature: Collection[str]
    """A table that has all these columns is in this format."""
    roles: Mapping[str, str]
    price_unit: Literal["cpm"] | None = None


MAKE_IPINYOU_DATA = Format("make-ipinyou-data", {*_ADDED_IN_FRONT, *_IPINYOU_COLUMNS}, _IPINYOU_ROLES, "cpm")
IPINYOU = Format("iPinYou", _IPINYOU_COLUMNS, _IPINYOU_ROLES | {"click": "nclick"}, "cpm")
AUCTIONNET = Format(
    "AuctionNet",
    {"deliveryperiodindex", "advertisernumber", "timestepindex", "pvalue", "leastwinningcost"},
    {
        "price": "leastwinningcost",
        "value": "pvalue",
        "campaign": "advertisernumber",
        "episode": "deliveryperiodindex",
        "slot": "timestepindex",
        "budget": "budget",
        "target_cpa": "cpaconstraint",
    },
)
SERVED = Format("Bidwright's log of bids", {FORMAT_FIELD, "bid_id"}, {}, "cpm")


def format_of(columns: Collection[str]) -> Format | None:
    return next((each for each in (MAKE_IPINYOU_DATA, IPINYOU, AUCTIONNET) if {*each.signature} <= {*columns}), None)


def ipinyou_layout(first_line: str) -> Layout | None:
    """Its files have tabs and no quoting, and most have no header."""
    cells = first_line.rstrip("\r\n").split("\t")
    if (header := _HEADERS_BY_WIDTH.get(len(cells))) is None:
        return None
    if tuple(map(str.casefold, cells)) == header:
        return Layout("\t", cells, [first_line], is_raw=True)
    if re.fullmatch(r"20[0-9]{15}", cells[header.index("timestamp")]):
        return Layout("\t", list(header), [], is_raw=True)
    return None
