"""Telling a site's login page from the page that was asked for, where no `expired` condition does."""

import re
from urllib.parse import urlsplit

from lxml import etree
from scrapy.http import HtmlResponse, Response

from scrapy_nary.errors import PageError
from scrapy_nary.page.document import parse_as_written
from scrapy_nary.page.text import text_of
from scrapy_nary.page.vocabulary import hides

_LOGIN_TITLE = re.compile(r"\b(?:log|sign)[- ]?[io]n\b", re.IGNORECASE)
_LOGIN_PATH = re.compile(r"/(?:(?:log|sign)[-_]?[io]n|sso|authorize)(?:[/.;]|$)", re.IGNORECASE)
_HAS_PASSWORD = re.compile(rb"""type\s*=\s*["']?password""", re.IGNORECASE)
_PASSWORDS = etree.XPath(
    "//input[translate(@type, 'PASWORD', 'pasword') = 'password']"
    "[not(ancestor::header | ancestor::nav | ancestor::aside | ancestor::footer | ancestor::dialog)]"
)
_MOST_TEXT = 500  # Outside links, on a page that has nothing but its form.


def is_login_page(response: Response, asked: str) -> bool:
    """A box for logging in beside the page's content does not make it one."""
    own, there = (urlsplit(it).path.rstrip("/") for it in (asked, response.url))
    if _LOGIN_PATH.search(own):
        return False
    if _LOGIN_PATH.search(there):
        return True
    if not (isinstance(response, HtmlResponse) and _HAS_PASSWORD.search(response.body)):
        return False
    try:
        root = parse_as_written(response).root
    except PageError:
        return False
    fields = [it for it in _PASSWORDS(root) if not any(map(hides, (it, *it.iterancestors())))]
    if len(fields) != 1 and own == there:  # Those are for choosing a new one.
        return False
    text = len(text_of(root)) - sum(len(text_of(it)) for it in root.iter("a"))
    is_titled = any(_LOGIN_TITLE.search(text_of(it)) for it in root.iter("title", "h1"))
    return bool(fields) and (own not in there or is_titled or text < _MOST_TEXT)
