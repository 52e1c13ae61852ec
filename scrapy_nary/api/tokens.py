"""Where a page has got the tokens of a request from, so that a flow can get its own in the same way."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from lxml import etree
from w3lib.url import url_query_cleaner

from scrapy_nary.api.flow_writer import JsonFlow, TokenSource
from scrapy_nary.api.requests import is_credential, only_reads, tokens_in
from scrapy_nary.api.tables import JsonTable
from scrapy_nary.crawling.replies import is_json
from scrapy_nary.flow.web.requests import parameters
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.labeller.pages import SavedPage

# Those that the browser adds, or Scrapy.
_NOT_WRITTEN = re.compile(
    r"sec-.*|user-agent|cookie|host|content-.*|accept-encoding|connection|if-.*|priority|pragma|cache-control"
    r"|trace(?:parent|state)|sentry-trace|baggage",
    re.IGNORECASE,
)
_NAME_BEFORE = re.compile(r"""[\w$-]+["']?\s*[:=(,]\s*["'`](?:\w+ )?\Z""")
_TOKEN = r"""([^\s"'`]+)"""
_MOST_HIDDEN = 20


def watched_secrets(watched: list[FetchedPage]) -> Secrets:
    """While they are held, no log shows the credentials of the page's requests for JSON."""
    found = (one for it in watched if it.kind == "JSON" for one in tokens_in(it.request, is_credential))
    (secrets := Secrets((), "")).hide(*list(dict.fromkeys(found))[:_MOST_HIDDEN])
    return secrets


def without_tokens(flow: JsonFlow, page: SavedPage, watched: list[FetchedPage]) -> JsonFlow | None:
    """A header or a query's parameter whose token has no source is left out. None if another would be."""
    (request,), address = flow.starts, page.source.url if page.source else ""
    has_cookies = any(name.lower() == "cookie" for name, _ in request.headers)
    request = replace(
        request, headers=tuple(it for it in request.headers if not _NOT_WRITTEN.fullmatch(it[0]))
    )
    tokens = {it for it in tokens_in(request) if it not in unquote(address)}
    found = {it: next(_sources(it, page, watched), None) for it in sorted(tokens) if not flow.login}
    sources = {token: it for token, it in found.items() if it}
    if lost := tokens - sources.keys():
        names = [name for name, it in parameters(request).items() if it in lost]
        headers = tuple(it for it in request.headers if it[1].rpartition(" ")[2] not in lost)
        url = url_query_cleaner(request.url, names, remove=True, unique=False)
        request = replace(request, url=url, headers=headers)
    flow = replace(
        flow, starts=[request], tokens=sources, page=address if has_cookies and not flow.login else None
    )
    written = unquote(flow.as_xml().decode())
    return None if any(it in written for it in tokens) else flow


def _sources(token: str, page: SavedPage, replies: list[FetchedPage]) -> Iterator[TokenSource]:
    """An attribute or a script of the page, a script's file, or the reply to a request with no token."""
    address = page.source.url if page.source else ""
    for element in page.document.root.iter(etree.Element):
        key = next((it for it in ("name", "id") if re.fullmatch(r"[\w.:-]+", element.get(it, ""))), None)
        for name in (name for name, value in element.items() if value == token and name != key):
            test = f"[@{key}='{element.get(key)}']" if key else ""
            yield TokenSource(address, "xpath", {}, f"//{element.tag}{test}/@{name}")
        if element.tag == "script" and (pattern := _pattern(token, element.text or "")):
            yield TokenSource(address, "regexp", {"source": "//script"}, pattern)
    for reply in replies:
        if reply.request.method != "GET" or not only_reads(reply.request):
            continue
        if is_json(reply) and not tokens_in(replace(reply.request, headers=())):
            for field in JsonTable((), [reply.data]).fields:
                if field.value(reply.data) == token:
                    yield TokenSource(reply.request.url, "jmespath", {}, field.query)
        elif reply.kind == "text" and (pattern := _pattern(token, reply.text)):
            yield TokenSource(reply.request.url, "regexp", {}, pattern)


def _pattern(token: str, code: str) -> str | None:
    """By the name that the code gives it."""
    at = code.find(token)
    if at < 0 or not (name := _NAME_BEFORE.search(code, max(at - 60, 0), at)):
        return None
    pattern = re.sub(r"(?:\\\s)+", r"\\s*", re.escape(name[0])) + _TOKEN
    return pattern if (match := re.search(pattern, code)) and match[1] == token else None
