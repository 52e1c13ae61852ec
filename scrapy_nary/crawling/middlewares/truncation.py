"""Responses that were cut short in a way that HTTP does not show. Scrapy would read them as whole."""

import json
import re

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, JsonResponse, Response, XmlResponse
from scrapy.utils.httpobj import urlparse_cached

from scrapy_nary.crawling.middlewares import Component
from scrapy_nary.crawling.middlewares.compression import BROKEN_STREAM, STREAM_ERRORS, WHOLE_STREAM
from scrapy_nary.crawling.middlewares.throttle import delay_retry
from scrapy_nary.crawling.requests import CAUSE
from scrapy_nary.flow.web.gzip_files import GZIP_START, gunzip

_HTML_START = re.compile(rb"<html[\s>]", re.IGNORECASE)
_HTML_START_BYTES = 4096  # Room for a doctype and comments.
_OPEN_TAG = re.compile(rb"<(?:[a-zA-Z/!]|\Z)")
_XML_ROOT = re.compile(
    rb"(?:\xef\xbb\xbf)?(?>\s|<\?.*?>|<!--.*?-->|<!.*?>)*+<([\w:.-]+)[^<>]*+(?<!/)>", re.DOTALL
)
# How a file of each kind starts, and what it has near its end.
_FILE_MARKS = {b"%PDF-": b"%%EOF", b"PK\3\4": b"PK\5\6", b"\x89PNG": b"IEND", b"\xff\xd8\xff": b"\xff\xd9"}
_FILE_END_BYTES = 66_000  # A ZIP file's comment may follow its last mark.


class TruncationMiddleware(Component):
    """Retries a response that is cut short, and then fails its request."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._ends_its_pages: dict[str, bool] = {}  # By host: whether all its pages so far had </html>.
        self._doubted_hosts: set[str] = set()

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if not 200 <= response.status < 300:
            return response
        if sign := _broken_stream(response) or (_may_be_cut(response) and _missing_end(response)):
            return self._retry_or_fail(request, sign)
        if isinstance(response, HtmlResponse) and _HTML_START.search(response.body, 0, _HTML_START_BYTES):
            return self._compare_with_host(request, response)
        return response

    def _compare_with_host(self, request: Request, response: Response) -> Request | Response:
        """HTML needs no ``</html>``, so the lack of one counts only on a host that always writes it."""
        host = urlparse_cached(request).netloc
        if _has_html_end(response.body):
            self._ends_its_pages.setdefault(host, True)
            return response
        if _may_be_cut(response) and b"</body>" not in response.body[-64:].lower():
            if self._ends_its_pages.get(host):
                return self._retry_or_fail(request, "it lacks the </html> that its host's other pages have")
            is_first = host not in self._ends_its_pages and host not in self._doubted_hosts
            if is_first and request.method == "GET" and (again := self._retry(request)):
                self._doubted_hosts.add(host)
                return again
        self._ends_its_pages[host] = False
        return response

    def _retry_or_fail(self, request: Request, sign: str) -> Request:
        if again := self._retry(request):
            return again
        request.meta[CAUSE] = f"the reply was cut short: {sign}"
        raise IgnoreRequest(request.meta[CAUSE])

    def _retry(self, request: Request) -> Request | None:
        if request.meta.get("dont_retry") or not self._crawler.settings.getbool("RETRY_ENABLED"):
            return None
        assert self._crawler.spider
        if again := get_retry_request(request, spider=self._crawler.spider, reason="cut short"):
            again.meta["dont_cache"] = True  # The cache has kept the cut response.
            delay_retry(again, again.meta["retry_times"])
        return again


def _broken_stream(response: Response) -> str | None:
    if BROKEN_STREAM in response.flags:
        return "its compressed stream is unfinished or damaged"
    if "dataloss" in response.flags and not _has_html_end(response.body):  # DOWNLOAD_FAIL_ON_DATALOSS is off.
        return "it has less than was announced"
    if response.body.startswith(GZIP_START):
        try:
            gunzip(response.body)
        except STREAM_ERRORS:
            return "the gzip file is unfinished or damaged"
    return None


def _may_be_cut(response: Response) -> bool:
    """Whether only the end of the connection marked the response's end. The cache keeps no such flag."""
    if WHOLE_STREAM in response.flags:
        return False
    return "partial" in response.flags or (
        "cached" in response.flags and "Content-Length" not in response.headers
    )


def _missing_end(response: Response) -> str | None:
    body = response.body
    if isinstance(response, JsonResponse):
        return "its JSON is not closed" if _is_open_json(response.text) else None
    if isinstance(response, XmlResponse):
        root = _XML_ROOT.match(body)
        return "its XML is not closed" if root and b"</" + root[1] not in body else None
    if re.search(rb"csv|tab-separated", response.headers.get("Content-Type") or b""):
        return "it stops inside a row" if _is_open_row(body) else None
    for start, end in _FILE_MARKS.items():
        if body.startswith(start):
            return None if end in body[-_FILE_END_BYTES:] else "the file lacks its format's last mark"
    if isinstance(response, HtmlResponse) and b">" in body and _OPEN_TAG.search(body, body.rfind(b">")):
        return None if _has_html_end(body) else "it stops inside a tag"
    return None


def _is_open_row(body: bytes) -> bool:
    """Whether the last line has no end, and fewer separators than each of the others."""
    *lines, last = re.sub(rb'"[^"]*"', b"", body).split(b"\n")
    return any(last and last.count(it) < min((line.count(it) for line in lines), default=0) for it in b",;\t")


def _is_open_json(text: str) -> bool:
    text = text.strip()
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        is_at_the_end = error.pos == len(text) or error.msg.startswith("Unterminated")
        return text.startswith(("{", "[")) and (is_at_the_end or not text.endswith(("}", "]")))
    except (ValueError, RecursionError):  # Past a limit, which the step that reads it reports.
        pass
    return False


def _has_html_end(body: bytes) -> bool:
    return body.rfind(b"</html") >= 0 or b"</html" in body.lower()
