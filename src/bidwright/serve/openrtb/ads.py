"""A creative, ready to be offered."""

import html
import re
from typing import Any
from urllib.parse import urlsplit

import msgspec

from bidwright.serve.config import Creative

CLICK_URL = "{click_url}"
BANNER, SCRIPT, IFRAME = 2, 3, 4  # OpenRTB's types of banner
_PLAIN_HTTP = re.compile(r"""(src\w*\s*=|url\()\s*["']?http:|<link[^>]*http:""", re.IGNORECASE)


class Ad:
    def __init__(self, campaign: str, creative: Creative) -> None:
        self.creative = creative
        self.domain = host_of(creative.domain or creative.landing)
        size = f'width="{creative.width}" height="{creative.height}"'
        markup = creative.markup or (
            f'<a href="{CLICK_URL}" target="_blank"><img src="{html.escape(creative.image)}" {size} alt=""></a>'
        )
        self.is_secure = not _PLAIN_HTTP.search(markup)
        self.types = [kind for tag, kind in (("<script", SCRIPT), ("<iframe", IFRAME)) if tag in markup.lower()] or [
            BANNER
        ]
        fields: dict[str, Any] = {"cid": campaign, "crid": creative.id, "adomain": [self.domain], "mtype": 1}
        fields |= {"w": creative.width, "h": creative.height, "cat": creative.categories, "attr": creative.attributes}
        self.json_parts = msgspec.json.encode({name: each for name, each in fields.items() if each}).decode()[1:-1]
        """The members of a bid that are the same every time."""
        self.markup_parts = msgspec.json.encode(markup).decode().split(CLICK_URL)
        """The markup as JSON, to be joined by the click's URL."""


def host_of(address: str) -> str:
    """A domain as it is compared. Exchanges send whole URLs where a domain is due."""
    address = address.strip().lower().removeprefix("*").lstrip(".")
    if "/" in address or ":" in address:
        try:
            address = urlsplit(address if "//" in address else f"//{address}").hostname or ""
        except ValueError:
            return ""
    return address.removeprefix("www.").rstrip(".")


def with_parents(domain: str) -> list[str]:
    """A domain, and those that it lies under."""
    parts = domain[-253:].split(".")
    return [".".join(parts[start:]) for start in range(len(parts))]
