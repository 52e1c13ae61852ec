"""A response's selector, made from its bytes where that gives the same tree as its text."""

import re
from codecs import BOM_UTF8

from scrapy import Selector
from scrapy.http import TextResponse
from w3lib.html import get_base_url

MAX_LOGGED_ERRORS = 100

_FIRST_TAG = re.compile(rb"\s*<")
_HEAD = 4096  # How far Scrapy looks for a <base>.


def utf8_source(response: TextResponse) -> bytes | None:
    """The body, if it is UTF-8 with a tag at each end: text and bytes are trimmed differently."""
    body = response.body.removeprefix(BOM_UTF8)
    is_bounded = _FIRST_TAG.match(body) and body[-200:].rstrip().endswith(b">")
    return body if is_bounded and response.encoding == "utf-8" else None


def selector_of(response: TextResponse, source: bytes | None) -> Selector:
    """Scrapy decodes the body and encodes it again, which takes a fifth of the time on a large page.

    The selector is left in the response's private cache, so that a spider does not parse the page again.
    """
    if response._cached_selector is None and source:
        head = source[:_HEAD]
        base = get_base_url(head, response.url) if b"<base" in head.lower() else response.url
        selector = Selector(body=source, type="html", base_url=base)
        # parsel tells bad bytes by the parser's log, which may be full.
        if (
            len(selector.root.getroottree().parser.error_log) < MAX_LOGGED_ERRORS
            or "\ufffd" not in response.text
        ):
            selector.response, response._cached_selector = response, selector
    return response.selector


def has_selector(response: TextResponse) -> bool:
    return response._cached_selector is not None


def forget_selector(response: TextResponse) -> None:
    """Its tree may then be changed. A spider that asks later gets a new one."""
    response._cached_selector = None
