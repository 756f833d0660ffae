"""The names that a log's columns go by."""

import re
from collections.abc import Iterable

from bidwright.errors import SettingsError
from bidwright.files.table import Kind

FACTORS = ("pctr", "pcvr", "revenue")
LABELS = ("click", "conversion")
EACH_WORTH_ONE = "1"
"""Given as the value's column, it makes every impression worth the same."""

KINDS = {
    **dict.fromkeys(["price", "value", *FACTORS, *LABELS, "floor", "bid", "won"], Kind.NUMBER),
    "campaign": Kind.LABEL,
    "episode": Kind.LABEL,
    "slot": Kind.NUMBER,
    "time": Kind.TIME,
}
"""A log's own columns. A table's column that serves as one of them has that role."""

# `cost`, `ctr` and `date` are left out on purpose: as often as not they are totals, or would put a day into one slot.
_USUAL_NAMES = {
    "price": "pay_price paying_price market_price win_price winning_price clearing_price clear_price auction_price "
    "least_winning_cost min_bid_to_win minimum_bid_to_win",
    "value": "p_value predicted_value expected_value",
    "pctr": "p_ctr predicted_ctr pred_ctr ctr_pred p_click click_probability",
    "pcvr": "p_cvr predicted_cvr pred_cvr cvr_pred conversion_probability",
    "click": "clicks clicked is_click is_clicked",
    "conversion": "conversions converted is_conversion",
    "floor": "bid_floor floor_price slot_price reserve_price",
    "bid": "bid_price bidding_price",
    "won": "win is_won is_win",
    "campaign": "campaign_id campaign_name advertiser advertiser_id",
    "time": "timestamp ts date_time event_time request_time auction_time impression_time",
}


def squashed(name: str) -> str:
    """What win_price, winprice and `win price` have in common."""
    return re.sub(r"[\W_]", "", name)


_ROLE_OF = {role: role for role in KINDS} | {
    squashed(name): role for role, names in _USUAL_NAMES.items() for name in names.split()
}
KNOWN = {
    *KINDS,
    *(name.replace("_", gap) for names in _USUAL_NAMES.values() for name in names.split() for gap in ("", *"_ -")),
}
"""By which a header is told from a title."""


def usual_role(name: str) -> str | None:
    return _ROLE_OF.get(squashed(name))


def parse_columns(pairs: Iterable[str]) -> dict[str, str]:
    """Options such as "price=win_price", as `read_log` takes them. "floor=" says that the log has no floor."""
    columns: dict[str, str] = {}
    for pair in pairs:
        role, sign, name = (piece.strip() for piece in pair.partition("="))
        if not sign:
            raise SettingsError(f"--column {pair!r} has no '='. Write it like --column price=win_price.")
        if columns.setdefault(role.casefold(), name) != name:
            raise SettingsError(f"--column gives {role!r} twice. Give it once.")
    return columns
