"""Writing a bid response. Text from outside goes through the JSON encoder; URLs have only safe letters."""

import msgspec

from bidwright.serve.openrtb.ads import Ad
from bidwright.serve.openrtb.lots import MICROS
from bidwright.serve.openrtb.request import Impression, Request

PRICE_MACRO = "${AUCTION_PRICE}"
PRICE = f"?price={PRICE_MACRO}"
_encode = msgspec.json.Encoder().encode


def bid_json(
    bid_id: bytes, impression: Impression, price: int, ad: Ad, deal: str | None, address: str, sealed: str, signed: str
) -> str:
    """`signed` has the signatures for win, bill, loss and click, in that order."""
    markup = f"{address}/click/{signed[48:64]}{sealed}".join(ad.markup_parts)
    dealid = "" if deal is None else f'"dealid":{_encode(deal).decode()},'
    return (
        f'{{"id":"{bid_id.hex()}","impid":{_encode(str(impression.id)).decode()},'
        f'"price":{price // MICROS}.{price % MICROS:06},{dealid}'
        f'"nurl":"{address}/win/{signed[:16]}{sealed}{PRICE}",'
        f'"burl":"{address}/bill/{signed[16:32]}{sealed}{PRICE}",'
        f'"lurl":"{address}/loss/{signed[32:48]}{sealed}{PRICE}",'
        f'"adm":{markup},{ad.json_parts}}}'
    )


def response_json(request: Request, currency: str, seat: str, bids: list[str]) -> bytes:
    named = f'"seat":{_encode(seat).decode()},' if seat else ""
    return (
        f'{{"id":{_encode(str(request.id)).decode()},"cur":"{currency}","seatbid":[{{{named}"bid":[{",".join(bids)}]}}]}}'
    ).encode()
