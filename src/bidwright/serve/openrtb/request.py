"""The parts of an OpenRTB 2.5 or 2.6 bid request that bear on a banner bid. All else is skipped.

Exchanges bend types, so a list may come as its one item, a flag as a boolean, and a number or an id as either.
"""

from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from bidwright.serve.openrtb.mending import mended

MOST_IMPRESSIONS = 100
Item = TypeVar("Item")

Text = str | int | None
Texts = list[str | int] | str | int | None
Whole = int | bool | None
Wholes = list[int | bool] | int | bool | None
Amount = Annotated[float, Meta(ge=0, le=1e15)]  # which NaN is not


class Size(Struct, gc=False):
    w: Whole = None
    h: Whole = None


class Banner(Size):
    format: list[Size] | Size | None = None
    battr: Wholes = None
    btype: Wholes = None
    pos: Any = None


class Deal(Struct, gc=False):
    id: Text = None
    bidfloor: Amount | None = None
    bidfloorcur: str | None = None
    at: Whole = None
    wseat: Texts = None
    wadomain: Texts = None


class Marketplace(Struct, gc=False):
    private_auction: Whole = None
    deals: list[Deal] | Deal | None = None


class Impression(Struct, gc=False):
    id: str | int
    banner: Banner | None = None
    bidfloor: Amount | None = None
    bidfloorcur: str | None = None
    secure: Whole = None
    exp: Amount | None = None
    tagid: Any = None
    pmp: Marketplace | None = None
    ext: Raw = Raw()


class Place(Struct, gc=False):
    """A site or an app."""

    domain: Text = None
    bundle: Text = None
    page: Text = None


class Geo(Struct, gc=False):
    country: Text = None
    region: Any = None
    city: Any = None


class Device(Struct, gc=False):
    os: Text = None
    devicetype: Any = None
    geo: Geo | None = None


class Request(Struct, gc=False):
    id: str | int
    imp: Annotated[list[Impression], Meta(min_length=1, max_length=MOST_IMPRESSIONS)] | Impression
    site: Place | None = None
    app: Place | None = None
    device: Device | None = None
    at: Whole = None
    test: Whole = None
    cur: Texts = None
    bcat: Texts = None
    badv: Texts = None
    wseat: Texts = None
    bseat: Texts = None


class Given(Struct, gc=False):
    """`imp.ext.bidwright`: what a rehearsal, or an exchange that is trusted to, says of an auction."""

    value: Amount | None = None
    clicks: Amount | None = None
    conversions: Amount | None = None
    revenue: Amount | None = None
    features: dict[str, str | float | bool | None] | None = None
    campaign: str | None = None
    """In a rehearsal, whose auction it is, whatever the sizes and the targeting. Empty for every campaign's."""
    has_outcomes: bool = True


class _Extension(Struct, gc=False):
    bidwright: Given | None = None


MALFORMED = msgspec.DecodeError, UnicodeDecodeError, RecursionError
_decode_request = msgspec.json.Decoder(Request, strict=False).decode
_decode_extension = msgspec.json.Decoder(_Extension | list[Any] | str | float | bool | None, strict=False).decode


def decode_request(body: bytes) -> Request:
    try:
        return _decode_request(body)
    except msgspec.ValidationError:
        return _decode_request(msgspec.json.encode(mended(msgspec.json.decode(body))))


def given_with(impression: Impression) -> Given | None:
    extension = _decode_extension(impression.ext) if impression.ext else None
    return extension.bidwright if isinstance(extension, _Extension) else None


def listed(items: list[Item] | Item | None) -> list[Item]:
    return items if isinstance(items, list) else [] if items is None else [items]


def names(texts: Texts) -> list[str]:
    """Text that stands for a list may hold several names between commas."""
    if isinstance(texts, str):
        return [name for part in texts.split(",") if (name := part.strip())]
    return [str(text) for text in (texts if isinstance(texts, list) else listed(texts))]
