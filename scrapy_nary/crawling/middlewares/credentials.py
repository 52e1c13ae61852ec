"""The last look at a request before it is sent, for secrets that Scrapy or a browser has put into it."""

from scrapy import Request
from scrapy.crawler import Crawler

from scrapy_nary.crawling.errors import HostRefused
from scrapy_nary.crawling.middlewares import Component
from scrapy_nary.crawling.requests import TASK
from scrapy_nary.flow.web.headers import follows
from scrapy_nary.flow.web.urls import origin_of, referrer, stays_at


class CredentialsMiddleware(Component):
    """A downloader middleware that comes after Scrapy's cookies middleware."""

    def __init__(self, crawler: Crawler) -> None:
        self._has_secret = crawler.spider.secrets.is_in  # type: ignore[union-attr]
        self._cookies: dict[bytes, dict[str, bytes]] = {}  # Those that the flow wrote, by name and origin.

    def process_request(self, request: Request) -> None:
        self._check_body(request)
        self._bind_cookies(request)
        if TASK not in request.meta and (page := request.headers.get("Referer")):  # As a script's request.
            del request.headers["Referer"]
            if allowed := referrer(page.decode(errors="replace"), request.url, self._has_secret):
                request.headers["Referer"] = allowed

    def _check_body(self, request: Request) -> None:
        """A 307 or 308 has the body sent again, wherever it points."""
        earlier = request.meta.get("redirect_urls")
        if not (earlier and request.body) or stays_at(earlier[-1], request.url):
            return
        encoding = request.meta[TASK].request.encoding if TASK in request.meta else "utf-8"
        if self._has_secret(request.body.decode(encoding, "replace")):
            raise HostRefused(
                f"the redirect to {origin_of(request.url)} is refused: it would take a secret in the "
                "request's body to another origin; if that is meant, send the request there"
            )

    def _bind_cookies(self, request: Request) -> None:
        """A Cookie header goes into Scrapy's jar, which would send it to any port and any subdomain."""
        for cookie in request.cookies if isinstance(request.cookies, list) else ():
            name, value = cookie["name"], cookie["value"]
            if isinstance(name, bytes) and isinstance(value, bytes):
                self._cookies.setdefault(name, {})[origin_of(request.url) or ""] = value.strip()
        if self._cookies and (header := request.headers.get("Cookie")):
            del request.headers["Cookie"]
            if allowed := [cookie for cookie in header.split(b"; ") if self._may_send(cookie, request.url)]:
                request.headers["Cookie"] = b"; ".join(allowed)

    def _may_send(self, cookie: bytes, url: str) -> bool:
        name, _, value = cookie.partition(b"=")
        written = self._cookies.get(name, {})
        if written.get(origin_of(url) or "") == value:
            return True
        origins = [origin for origin, other in written.items() if other == value]
        is_secret = self._has_secret(value.decode(errors="replace"))
        return not origins or any(follows("Cookie", origin, url, is_secret=is_secret) for origin in origins)
