"""A response's selector, which a wrapper shares with the spider."""

import re
from codecs import BOM_UTF8
from typing import Any

from scrapy.http import TextResponse

MAX_LOGGED_ERRORS = 100

_FIRST_TAG = re.compile(rb"\s*<")


def utf8_source(response: TextResponse) -> bytes | None:
    """The body, if it is UTF-8 with a tag at each end: text and bytes are trimmed differently."""
    body = response.body.removeprefix(BOM_UTF8)
    is_bounded = _FIRST_TAG.match(body) and body[-200:].rstrip().endswith(b">")
    return body if is_bounded and response.encoding == "utf-8" else None


def tree_of(response: TextResponse) -> Any:
    """Scrapy parses UTF-8 undecoded, and tells bad bytes by the parser's log, which may be full."""
    root = _root(response)
    if len(root.getroottree().parser.error_log) >= MAX_LOGGED_ERRORS and "\ufffd" in response.text:
        forget_selector(response)  # The next is made from the text, now that there is one.
        return _root(response)
    return root


def _root(response: TextResponse) -> Any:
    """Scrapy would read the page once more for its ``<base>``, in a fifth of the time. The tree has that."""
    if has_selector(response) or response._base_url is not None:
        return response.selector.root
    response.base_url = response.url
    try:
        root = response.selector.root
    finally:
        response._base_url = None
    if next(root.iter("base"), None) is not None:
        root.getroottree().docinfo.URL = response.base_url
    return root


def has_selector(response: TextResponse) -> bool:
    return response._cached_selector is not None


def forget_selector(response: TextResponse) -> None:
    """Its tree may then be changed. A spider that asks later gets a new one."""
    response._cached_selector = None
