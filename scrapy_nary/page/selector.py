"""A response's selector, which a wrapper shares with the spider."""

import re
from codecs import BOM_UTF8

from scrapy import Selector
from scrapy.http import TextResponse

MAX_LOGGED_ERRORS = 100

_FIRST_TAG = re.compile(rb"\s*<")


def utf8_source(response: TextResponse) -> bytes | None:
    """The body, if it is UTF-8 with a tag at each end: text and bytes are trimmed differently."""
    body = response.body.removeprefix(BOM_UTF8)
    is_bounded = _FIRST_TAG.match(body) and body[-200:].rstrip().endswith(b">")
    return body if is_bounded and response.encoding == "utf-8" else None


def selector_of(response: TextResponse) -> Selector:
    """Scrapy parses UTF-8 undecoded, and tells bad bytes by the parser's log, which may be full."""
    log = response.selector.root.getroottree().parser.error_log
    if len(log) >= MAX_LOGGED_ERRORS and "\ufffd" in response.text:
        forget_selector(response)  # The next is made from the text, now that there is one.
    return response.selector


def has_selector(response: TextResponse) -> bool:
    return response._cached_selector is not None


def forget_selector(response: TextResponse) -> None:
    """Its tree may then be changed. A spider that asks later gets a new one."""
    response._cached_selector = None
