"""What a sitemap, a sitemap index or a robots.txt lists."""

import re
import zlib
from dataclasses import dataclass, field
from datetime import date
from io import BytesIO

from lxml import etree
from protego import Protego
from scrapy.http import Response

from scrapy_nary.flow.web.gzip_files import GZIP_START, gunzip
from scrapy_nary.flow.web.urls import ORIGIN
from scrapy_nary.page.document import MAX_PAGE_BYTES, Element
from scrapy_nary.page.urls import resolve

_LASTMOD = re.compile(r"\d{4}(?:-\d\d){0,2}(?![\d/.])")
_END = re.compile(rb"</(?:\w+:)?(?:urlset|sitemapindex)\s*>|<(?:\w+:)?(?:urlset|sitemapindex)[^<>]*/>")
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w+;)", re.DOTALL)


@dataclass(frozen=True)
class Listing:
    """`fault` says why the lists may not be whole."""

    sitemaps: list[str] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)
    fault: str | None = None


def read_sitemap(response: Response, since: date | None) -> Listing:
    """An entry is left out only if it has a `lastmod` that is surely before `since`."""
    body = response.body
    if body.startswith(GZIP_START):
        try:
            body = gunzip(body)
        except (OSError, EOFError, zlib.error):
            return Listing(fault="the gzip file is damaged")
        if len(body) > MAX_PAGE_BYTES:
            return Listing(
                fault=f"the gzip file unpacks to more than the limit of {MAX_PAGE_BYTES >> 20} MiB"
            )
    body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
    if body.startswith(b"<"):
        return _from_xml(body, response.url, since)
    text = body.decode(errors="replace")
    if (lines := text.split()) and all(map(ORIGIN.match, lines)):
        return Listing(pages=lines)
    if sitemaps := [resolve(response.url, link) for link in Protego.parse(text).sitemaps]:
        return Listing(sitemaps=sitemaps)
    return Listing(fault="it lists no sitemap and no page; give the URL of a sitemap, such as /sitemap.xml")


def _from_xml(body: bytes, base: str, since: date | None) -> Listing:
    # The forgiving parser would drop a bare & and the parameter after it.
    body = _BARE_AMPERSAND.sub(lambda match: match[1] or b"&amp;", body)
    urls = []
    try:
        entries = etree.iterparse(
            BytesIO(body),
            tag=("{*}url", "{*}sitemap"),
            recover=True,
            remove_comments=True,
            resolve_entities=False,
        )
        for _, entry in entries:
            texts = {_name(child): (child.text or "").strip() for child in reversed(entry)}
            if texts.get("loc") and _is_recent(texts.get("lastmod", ""), since):
                urls.append(resolve(base, texts["loc"]))
            entry.clear()
    except (etree.XMLSyntaxError, ValueError) as error:
        return Listing(fault=f"the sitemap is not XML: {error}")
    if entries.root is None:
        return Listing(fault="the sitemap is not XML")
    if (kind := _name(entries.root)) not in ("urlset", "sitemapindex"):
        return Listing(fault=f"it starts with <{kind}>, so it is no sitemap; try /sitemap.xml or /robots.txt")
    fault = None if _END.search(body, max(len(body) - 65536, 0)) else "the sitemap is cut short"
    return Listing(sitemaps=urls, fault=fault) if kind == "sitemapindex" else Listing([], urls, fault)


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _is_recent(lastmod: str, since: date | None) -> bool:
    day = _LASTMOD.match(lastmod)
    return since is None or day is None or day[0] >= since.isoformat()[: len(day[0])]
