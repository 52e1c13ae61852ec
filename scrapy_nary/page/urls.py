"""Where a link leads, as a browser reads it (URL Standard), for flows, wrappers and the labeller."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

from ada_url import join_url, normalize_url

from scrapy_nary.page.document import Document

# A link that the parser would only put after the start of the base: nothing to escape, and no dot segment.
_PLAIN = re.compile(
    r"(?:(?P<absolute>https?://(?:[a-z0-9-]++\.)*+[a-z]++(?=/))|(?P<relative>[\w~-][\w%~.,+=-]*+)|(?!//)(?=/))"
    r"(?:/(?!\.|%2[eE])[\w%~.,+=&;:@!$()*-]*+)*+"
    r"(?:[?#][\w%~.,+=&;:@!$()*/?#-]*+)?",
    re.ASCII,
)
_FOLDER = re.compile(r"(https?://[^/]*)[^?#]*/")
_QUERY = re.compile(r"([^?#]*\?)([^#]*)(.*)", re.DOTALL)
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")


def resolve(base: str | None, link: str, encoding: str = "utf-8") -> str:
    """`link` made absolute and escaped, with its query in its page's `encoding`. What is no URL stays."""
    if plain := _PLAIN.fullmatch(link):  # Parsing takes longer than a wrapper needs to find the link.
        if plain.lastgroup == "absolute":
            return link
        if starts := _origin_and_folder(base):
            return starts[plain.lastgroup == "relative"] + link
    url = _parsed(base, link)
    if url and encoding != "utf-8" and url.startswith("http") and (parts := _QUERY.match(link)):
        query = _NOT_ASCII.sub(lambda match: quote(match[0], "", encoding, "xmlcharrefreplace"), parts[2])
        url = _parsed(base, parts[1] + query + parts[3])
    return url or link.strip()


def base_of(document: Document, url: str) -> str:
    """What the links of the page at `url` start from: its first ``<base href>``, wherever that stands."""
    for element in () if document.is_xml else document.root.iter("base"):
        if "href" in element.attrib and next(element.iterancestors("template", "svg"), None) is None:
            base = resolve(url, element.get("href"), document.encoding)
            return base if _parsed(base, ".") else url
    return url


def _parsed(base: str | None, link: str) -> str | None:
    with suppress(ValueError):
        return join_url(base, link) if base else normalize_url(link)
    return None


@lru_cache(maxsize=64)
def _origin_and_folder(base: str | None) -> tuple[str, str] | None:
    parts = _FOLDER.match(_parsed(None, base or "") or "")
    return (parts[1], parts[0]) if parts else None
