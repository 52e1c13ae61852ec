"""Following a ``Refresh`` header or ``<meta>``, by the HTML Standard's declarative refresh steps."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urldefrag

from scrapy import Request, Spider
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.http import HtmlResponse, Response, TextResponse

from scrapy_nary.crawling.requests import PART, TASK, is_for_robots
from scrapy_nary.errors import PageError
from scrapy_nary.page.document import parse_as_written
from scrapy_nary.page.urls import base_of, resolve

_HAS_RELOADED = "nary_has_reloaded"
_LOGIN_STATUSES = (401, 403)  # What other error pages lead to is not the page that was asked for.
_MAY_REFRESH = re.compile(rb"""-(?i:equiv\s*=\s*["']?refresh)""")
_CONTENT = re.compile(
    r"""\s*(?=[\d.])(?P<seconds>\d*+)[\d.]*+(?![^;,\s])\s*[;,]?\s*(?:url\s*=\s*)?"""
    r"""(?:'(?P<single>[^']*)|"(?P<double>[^"]*)|(?P<bare>.*))""",
    re.ASCII | re.DOTALL | re.IGNORECASE,
)


class RefreshMiddleware(RedirectMiddleware):
    """Scrapy's reads no header, and never reloads a page that came only to set a cookie.

    A refresh is a GET that keeps nothing of the request's body, so Scrapy follows it as it does a 303.
    """

    enabled_setting = "METAREFRESH_ENABLED"

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        if not _is_page(request, response) or not (refresh := next(self._refreshes(response), None)):
            return response
        seconds, url = refresh
        if not url.startswith(("http://", "https://")):
            return response
        if seconds >= self.crawler.settings.getfloat("METAREFRESH_MAXDELAY"):
            return response
        if request.method == "GET" and urldefrag(url).url == urldefrag(resolve(None, response.url)).url:
            # A page that reloads itself is there to be read, unless it only came to set a cookie.
            if "Set-Cookie" not in response.headers or _HAS_RELOADED in request.meta:
                return response
            request.meta[_HAS_RELOADED] = True
        moved = Response(response.url, status=303, headers=response.headers, request=request)
        moved.headers["Location"] = url
        onward = super().process_response(request, moved)
        return onward if isinstance(onward, Request) else response

    def _refreshes(self, response: Response) -> Iterator[tuple[float, str]]:
        """The delay and the URL, if any, of each that is valid. A browser obeys the first."""
        if header := response.headers.get("Refresh"):
            yield from _read(header.decode(errors="replace"), response.url, "utf-8")
        if not isinstance(response, HtmlResponse):
            return
        if not (_MAY_REFRESH.search(response.body) or response.encoding.startswith(("utf-16", "utf-32"))):
            return
        settings = self.crawler.settings
        unshown = settings.getlist("METAREFRESH_IGNORE_TAGS") * settings.getbool("METAREFRESH_SCRIPTING")
        inert = "template", *unshown
        with suppress(PageError):  # The step that reads the page reports it.
            document = parse_as_written(response)
            for meta in document.root.iter("meta"):
                if meta.get("http-equiv", "").lower() == "refresh" and not list(meta.iterancestors(*inert)):
                    base = base_of(document, response.url)
                    yield from _read(meta.get("content", ""), base, document.encoding)


def _is_page(request: Request, response: Response) -> bool:
    """Not a file, data or robots.txt. The browser sees to the pages that it asks for."""
    if type(response) not in (HtmlResponse, TextResponse) or PART in request.meta:
        return False
    if response.status >= 400 and response.status not in _LOGIN_STATUSES:
        return False
    if TASK in request.meta:
        return request.method != "HEAD" and not request.meta[TASK].request.is_file
    return not is_for_robots(request)


def _read(content: str, base: str, encoding: str) -> Iterator[tuple[float, str]]:
    if match := _CONTENT.match(content):
        link = (match["single"] or match["double"] or match["bare"] or "").strip()
        yield float(match["seconds"] or 0), link and resolve(base, link, encoding)
