"""A response's selector, made from its bytes where that gives the same tree as its text."""

import re

from scrapy import Selector
from scrapy.http import HtmlResponse, TextResponse
from scrapy.utils.response import get_base_url

_FIRST_TAG = re.compile(rb"\s*<")


def selector_of(response: HtmlResponse) -> Selector:
    """Scrapy encodes the text again for the parser, which takes a fifth of the time on a large page.

    The selector is left in the response's private cache, so that a spider does not parse the page again.
    """
    if response._cached_selector is None and _is_sound_utf8(response):
        selector = Selector(body=response.body, type="html", base_url=get_base_url(response))
        selector.response = response
        response._cached_selector = selector
    return response.selector


def has_selector(response: TextResponse) -> bool:
    return response._cached_selector is not None


def forget_selector(response: TextResponse) -> None:
    """Its tree may then be changed. A spider that asks later gets a new one."""
    response._cached_selector = None


def _is_sound_utf8(response: HtmlResponse) -> bool:
    """With a tag at each end, since text and bytes are trimmed of different characters."""
    body = response.body
    is_bounded = bool(_FIRST_TAG.match(body)) and body[-200:].rstrip().endswith(b">")
    return is_bounded and response.encoding == "utf-8" and "\ufffd" not in response.text
