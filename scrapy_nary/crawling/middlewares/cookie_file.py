"""The downloader middleware that goes on in the session of ``NARY_COOKIES``."""

import logging
import re
from functools import cached_property
from http.cookiejar import Cookie, DefaultCookiePolicy

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.utils.httpobj import urlparse_cached

from scrapy_nary.crawling._scrapy_internals import cookie_jar
from scrapy_nary.crawling.middlewares import Component
from scrapy_nary.crawling.requests import CAUSE, PART, TASK, is_for_robots
from scrapy_nary.crawling.session.cookie_file import read_cookie_file
from scrapy_nary.flow.session.login_page import is_login_page
from scrapy_nary.flow.web.headers import LIKE_A_CREDENTIAL

logger = logging.getLogger(__name__)

_ADVICE = "log in with your browser, and save them again"
_TOKEN = re.compile(r"\S{16}|\d\S{11}")


class CookieFileMiddleware(Component):
    """A browser's file may have thousands, so a host's cookies enter the jar with its first request."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._path = str(crawler.settings["NARY_COOKIES"])
        self._file = read_cookie_file(self._path)
        self._hosts: dict[str, list[Cookie]] = {}
        self._given: set[Cookie] = set()

    @cached_property
    def _jar(self) -> CookieJar:
        jar = cookie_jar(self._crawler)  # As in a browser, a host's own cookie is not for its subdomains.
        jar.policy.strict_ns_domain = DefaultCookiePolicy.DomainStrictNonDomain  # type: ignore[attr-defined]
        return jar

    def process_request(self, request: Request) -> None:
        request.meta["dont_cache"] = True  # The cache would write them to disk.
        url = urlparse_cached(request)
        if (host := url.hostname or "") not in self._hosts:
            self._begin(host, self._file.storage.get(f"{url.scheme}://{url.netloc}", {}))
        if not len(self._jar):  # It was emptied for a new search.
            self._given.clear()
        self._give(cookies := self._hosts[host])
        if cookies and self._is_page(request) and all(it.is_expired() for it in cookies):
            raise IgnoreRequest(f"the cookies of {self._path} for {host} have expired; {_ADVICE}")

    def _begin(self, host: str, stored: dict[str, str]) -> None:
        own = host if "." in host else f"{host}.local"
        cookies = self._hosts[host] = [
            it
            for it in self._file.cookies
            if it.domain == own or (it.domain_specified and f".{own}".endswith(it.domain))
        ]
        if len(self._hosts) == 1 and not (cookies or stored):
            logger.warning("%s has no cookie for %s", self._path, host)
        self._crawler.spider.secrets.hide(  # type: ignore[union-attr]
            *(it.value or "" for it in cookies if _is_secret(it.name, it.value or "", it)),
            *(value for name, value in stored.items() if _is_secret(name, value)),
        )

    def _give(self, cookies: list[Cookie]) -> None:
        """What the site has set since is newer than the file."""
        if new := [it for it in cookies if it not in self._given]:
            self._given.update(new)
            known = {(it.domain, it.path, it.name) for it in self._jar}
            for cookie in new:
                if (cookie.domain, cookie.path, cookie.name) not in known and not cookie.is_expired():
                    self._jar.set_cookie(cookie)

    def process_response(self, request: Request, response: Response) -> Response:
        asked = request.meta.get("redirect_urls", [request.url])[0]
        is_refused = response.status == 401 and TASK not in request.meta  # A flow has `ignore-status`.
        if self._is_page(request) and (is_refused or is_login_page(response, asked)):
            host = urlparse_cached(Request(asked)).hostname or ""
            why = "no longer log in" if self._hosts.get(host) else f"are not for {host}"
            request.meta[CAUSE] = f"the site asks for a login: the cookies of {self._path} {why}; {_ADVICE}"
        return response

    def _is_page(self, request: Request) -> bool:
        """One that nothing but the cookies can open. A flow with a `<login>` gets a new session itself."""
        job = getattr(self._crawler.spider, "job", None)
        return not (PART in request.meta or is_for_robots(request) or (job and job.flow.login))


def _is_secret(name: str, value: str, cookie: Cookie | None = None) -> bool:
    """A preference such as ``view=list-view`` is a word of the site's pages too, where it must stay."""
    is_marked = LIKE_A_CREDENTIAL.search(name) or (cookie and cookie.has_nonstandard_attr("HttpOnly"))
    return len(value) >= 6 and bool(is_marked or _TOKEN.search(value))
