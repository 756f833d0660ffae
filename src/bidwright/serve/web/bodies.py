"""Reading a request's body, within a limit."""

import zlib

from starlette.types import Receive

MOST_BYTES = 256 * 1024  # as sent, and as inflated. A usual bid request has 2,000.


class Refused(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


async def read_body(receive: Receive, headers: dict[bytes, bytes]) -> bytes:
    if int(headers.get(b"content-length", 0)) > MOST_BYTES:
        raise Refused(413)
    message = await receive()
    body: bytes = message.get("body", b"")
    while message.get("more_body") and len(body) <= MOST_BYTES:
        message = await receive()
        body += message.get("body", b"")
    if len(body) > MOST_BYTES:
        raise Refused(413)
    encoding = headers.get(b"content-encoding")
    return body if encoding is None or encoding.lower() == b"identity" else _inflated(body, encoding)


def _inflated(body: bytes, encoding: bytes) -> bytes:
    if encoding.lower() != b"gzip":
        raise Refused(415)
    inflater = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    try:
        body = inflater.decompress(body, MOST_BYTES + 1)
    except zlib.error:
        raise Refused(400) from None
    if not inflater.eof or len(body) > MOST_BYTES:
        raise Refused(413 if len(body) > MOST_BYTES else 400)
    return body
