"""A bid's URLs. Each holds the bid's ticket, encrypted, and a signature that is good for one kind of notice only.

A browser sees the click's URL, so that must tell neither what the impression was worth nor how to bill for it.
"""

import hashlib
import hmac
import itertools
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import get_args

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from bidwright.serve.ledger.notices import Kind, Ticket

KINDS: tuple[Kind, ...] = get_args(Kind)
ID_BYTES, SIGNATURE = 12, 16  # the signature in letters, of 6 bits each

_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Ticket).decode


class Notary:
    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(key[:32])
        self._signer = hashlib.blake2b(key=key[32:], digest_size=len(KINDS) * SIGNATURE * 3 // 4)
        # An id is also the cipher's nonce. Runs that start at random among 2^96 don't meet.
        self._numbers = itertools.count(secrets.randbelow(2 ** (8 * ID_BYTES) - 2**56))

    def new_id(self) -> bytes:
        return next(self._numbers).to_bytes(ID_BYTES)

    def seal(self, bid_id: bytes, ticket: Ticket) -> tuple[str, str]:
        """The sealed ticket, and the signatures of all `KINDS` in a row."""
        sealed = urlsafe_b64encode(bid_id + self._cipher.encrypt(bid_id, _encode(ticket), None))
        return sealed.rstrip(b"=").decode(), self._signatures(bid_id)

    def token(self, kind: Kind, bid_id: bytes, sealed: str) -> str:
        start = KINDS.index(kind) * SIGNATURE
        return self._signatures(bid_id)[start : start + SIGNATURE] + sealed

    def open(self, kind: Kind, token: str) -> tuple[bytes, Ticket] | None:
        """The bid's id and ticket, or None for a forgery."""
        try:
            content = urlsafe_b64decode((sealed := token[SIGNATURE:]) + "==")
            bid_id = content[:ID_BYTES]
            genuine = hmac.compare_digest(token.encode(), self.token(kind, bid_id, sealed).encode())
            if genuine and urlsafe_b64encode(content).rstrip(b"=").decode() == sealed:
                return bid_id, _decode(self._cipher.decrypt(bid_id, content[ID_BYTES:], None))
        except (ValueError, InvalidTag):
            pass
        return None

    def _signatures(self, bid_id: bytes) -> str:
        signer = self._signer.copy()
        signer.update(bid_id)
        return urlsafe_b64encode(signer.digest()).decode()
