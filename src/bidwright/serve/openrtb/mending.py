"""The slow way to read a bid request, for one whose types are bent further than the decoder allows.

What only describes the impression is dropped if it can't be read. What limits or prices the bid is left for the decoder
to refuse, since a guess could cost money.
"""

import re
from collections.abc import Callable
from typing import Any

Mend = Callable[[Any], Any]
_SIZE = re.compile(r"\s*(\d{1,6})\s*[x×*]\s*(\d{1,6})\s*", re.IGNORECASE)  # noqa: RUF001
_NUMBER = re.compile(r"\s*(-?\d{1,18}(?:\.\d*)?)\s*(?:px)?\s*")
_OWN_AUCTION, _NO_SIZE = 500, -1


def _object(**members: Mend) -> Mend:
    """Empty text, lists and objects stand for null, as some languages write it."""

    def mend(found: Any) -> Any:
        if not isinstance(found, dict):
            return found
        return {name: members.get(name, _same)(each) for name, each in found.items() if not _is_empty(name, each)}

    return mend


def _is_empty(name: str, found: Any) -> bool:
    return found is None or (found in ("", [], {}) and name not in ("id", "banner"))


def _list(mend: Mend) -> Mend:
    return lambda found: [
        mend(each) for each in (found if isinstance(found, list) else [found]) if each not in (None, "")
    ]


def _described(**members: Mend) -> Mend:
    mend = _object(**members)
    return lambda found: mend(found) if isinstance(found, dict) else None


def _same(found: Any) -> Any:
    return found


def _text(found: Any) -> Any:
    return str(found) if isinstance(found, int | float) and not isinstance(found, bool) else found


def _description(found: Any) -> str | None:
    return text if isinstance(text := _text(found), str) else None


def _number(found: Any) -> Any:
    return float(match[1]) if isinstance(found, str) and (match := _NUMBER.fullmatch(found)) else found


def _amount(found: Any) -> Any:
    """A negative one is an exchange's way to say that there is none."""
    return max(number, 0) if isinstance(number := _number(found), int | float) else number


def _whole(otherwise: int | None) -> Mend:
    return lambda found: round(number) if isinstance(number := _number(found), int | float) else otherwise


def _flag(found: Any) -> Any:
    return {"true": True, "false": False}.get(found.lower(), found) if isinstance(found, str) else found


def _codes(found: Any) -> Any:
    """A name that stands for no number can't be one that a creative has."""
    codes = _list(_whole(None))(found.split(",") if isinstance(found, str) else found)
    return [code for code in codes if code is not None]


def _names(found: Any) -> Any:
    return found if isinstance(found, str) else _list(_text)(found)


def _size(**members: Mend) -> Mend:
    mend = _object(w=_whole(_NO_SIZE), h=_whole(_NO_SIZE), **members)

    def read(found: Any) -> Any:
        fields = found if isinstance(found, dict) else {}
        for text in (found, fields.get("w"), fields.get("h")):
            if isinstance(text, str) and (match := _SIZE.fullmatch(text)):
                return mend(fields | {"w": match[1], "h": match[2]})
        return None if found == "" else mend(found or {})

    return read


_place = _described(domain=_description, bundle=_description, page=_description)
_deal = _object(id=_text, bidfloor=_amount, at=_whole(_OWN_AUCTION), wseat=_names, wadomain=_names)
_impression = _object(
    id=_text,
    banner=_size(format=_list(_size()), battr=_codes, btype=_codes),
    bidfloor=_amount,
    secure=_flag,
    exp=lambda found: max(_whole(0)(found), 0),
    pmp=_object(private_auction=_flag, deals=_list(_deal)),
)
mended = _object(
    id=_text,
    imp=_list(_impression),
    site=_place,
    app=_place,
    device=_described(os=_description, geo=_described(country=_description)),
    at=_whole(_OWN_AUCTION),
    test=_flag,
    **dict.fromkeys(("cur", "bcat", "badv", "wseat", "bseat"), _names),
)
