"""The pages of `discover`'s crawl, on disk, so that its flow can run again with other rules and no requests.

Scrapy's HTTP cache would not do: it writes cookies and credentials to its files, keeps a page from before its
scripts ran, and has one reply for a request, where a flow may ask again or page by repeating one.
"""

import json
import sqlite3
import zlib
from base64 import urlsafe_b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from functools import cached_property
from hashlib import scrypt
from http.cookiejar import Cookie
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, JsonResponse, Response, TextResponse, XmlResponse
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.request import fingerprint

from scrapy_nary.crawling._scrapy_internals import cookie_jar
from scrapy_nary.crawling.requests import CAUSE, DOUBTS, DRAWN, RENDER, TASK
from scrapy_nary.errors import OutputError
from scrapy_nary.files import locked
from scrapy_nary.flow.steps.statements import PAGING_HEADER
from scrapy_nary.flow.tasks import Problem, digest

_KEY = "nary_kept_as"  # Of a request's meta. It outlives redirects and retries.
_KINDS = {it.__name__: it for it in (HtmlResponse, XmlResponse, JsonResponse, TextResponse)}
_HEADERS = ("Content-Type", "Content-Language", "Content-Disposition", "Link")  # Those that a flow reads.
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS replies (key PRIMARY KEY, status, url, facts, body);
    CREATE TABLE IF NOT EXISTS visits (page PRIMARY KEY, key, url, before, number, is_listing);
"""
_URL = "CAST(decrypted(replies.url) AS TEXT)"
_REPLY = f"SELECT status, {_URL}, decrypted(facts), decrypted(body) FROM replies WHERE key = ?"
_NEW_REPLY = "INSERT INTO replies VALUES (?, ?, encrypted(?), encrypted(?), encrypted(?))"


@dataclass(frozen=True, slots=True)
class Visit:
    """A page that the latest run read: as it was asked for, from which page, and its number in its list."""

    key: str
    url: str
    final_url: str
    before: str | None
    number: int


class KeptPages:
    """It goes from process to process, and with it the site's `cookies`, which are in no file.

    While it `is_gathering`, a crawl notes its visits. While it `is_closed`, nothing more is fetched.
    Pages may repeat any secret, so they are encrypted with the `password`. Those of another go unseen.
    """

    def __init__(self, path: Path, starts: Sequence[str], password: str = "") -> None:
        self.path = path
        salt = digest(starts).encode()
        self._key = scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1) if password else None
        self.cookies: list[Cookie] = []
        self.is_gathering = self.is_closed = False
        self.is_needed = True
        self._starts = frozenset(starts)
        # The site's session may not stand where the kept pages left it.
        self._is_session_unsure = len(starts) > 1 or path.exists()
        self._turns: Counter[str] = Counter()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_database"}

    @cached_property
    def _database(self) -> sqlite3.Connection:
        self.path.touch(0o600)
        database = sqlite3.connect(self.path, isolation_level=None)
        database.executescript(_SCHEMA)
        cipher = self._key and Fernet(urlsafe_b64encode(self._key[:32]))
        database.create_function("encrypted", 1, cipher.encrypt if cipher else bytes)
        database.create_function("decrypted", 1, cipher.decrypt if cipher else lambda it: it)
        return database

    @contextmanager
    def _guard(self) -> Iterator[sqlite3.Connection]:
        try:
            yield self._database
        except (sqlite3.Error, OSError) as error:
            advice = "make room there, or name another folder with -s JOBDIR=DIR"
            raise OutputError(f"{self.path}: the pages cannot be kept: {error}; {advice}") from error

    def _run(self, query: str, *values: Any) -> list[Any]:
        with self._guard() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """For one command at a time. Pages that are no longer needed are then deleted."""
        with locked(str(self.path)):
            try:
                yield
            finally:
                if database := vars(self).pop("_database", None):
                    database.close()
                if not self.is_needed:
                    self.path.unlink(missing_ok=True)

    # In a crawl

    def share_cookies(self, crawler: Crawler) -> None:
        """The crawl goes on in the session of the one before it."""

        def give() -> None:
            for cookie in self.cookies:
                cookie_jar(crawler).set_cookie(cookie)

        def take() -> None:
            self.cookies = list(cookie_jar(crawler))

        crawler.signals.connect(give, signals.spider_opened, weak=False)
        crawler.signals.connect(take, signals.spider_closed, weak=False)

    def reply_to(self, request: Request) -> IgnoreRequest | None:
        """What came before, for the request's errback: an `HttpError` has the response. None if it is new."""
        key = request.meta[_KEY] = self._key_for(request)
        if not (found := self._run(_REPLY, key)):
            return IgnoreRequest("not fetched before the crawl was stopped") if self.is_closed else None
        response = _response(found[0], request)
        if not response.status:
            return IgnoreRequest(request.meta[CAUSE])
        if self._is_session_unsure and "Set-Cookie" in response.headers:
            if TASK not in request.meta:
                return None
            response.flags += ["cached"] * self.is_gathering  # What the session needs is then sent again.
        return HttpError(response)

    def _key_for(self, request: Request) -> str:
        state = task.state if (task := request.meta.get(TASK)) else {}
        render = request.meta.get(RENDER)
        # Of several searches, the site's session may say which one an address is about.
        _, path, needs, _ = (
            state["session"] if "session" in state and len(self._starts) > 1 else (0, [], 0, 0)
        )
        drawn = render and ((render.scrolls, render.click, render.clicks) if render.click else render.scrolls)
        page = digest(
            fingerprint(request, include_headers=["Accept"]).hex(), drawn, state.get("control"), path[:needs]
        )
        page = digest(page, self._key.hex()) if self._key else page
        if task is None or state.get("is_positional"):  # The same request may turn page after page.
            self._turns[page] += 1
        return f"{page} {self._turns[page] or 1}/{state.get('tries', 0)}"

    def add(self, request: Request, reply: Response | str) -> None:
        """`reply` is the response, or why there is none."""
        if (key := request.meta.get(_KEY)) is None:
            return
        task, url = request.meta.get(TASK), request.meta.get("redirect_urls", [request.url])[0]
        if isinstance(reply, str):
            reply, request.meta[CAUSE] = Response(url, status=0, request=request), reply
        # Outside a flow, nothing keeps the sessions of several searches apart.
        is_apart = task or len(self._starts) == 1 or url in self._starts or not _has_session(reply)
        if is_apart and not self._run("SELECT 1 FROM replies WHERE key = ?", key):
            self._run(_NEW_REPLY, key, *_stored(reply))
        if task and self.is_gathering and "control" not in task.state:
            before, number = task.state.get("from", [None])[0], task.state.get("number", 1)
            is_listing = before is None or "chain" in task.state
            visit = key.partition("/")[0], key, task.request.url, before, number, is_listing
            self._run("REPLACE INTO visits VALUES (?, ?, ?, ?, ?, ?)", *visit)

    # After one

    def forget_visits(self) -> None:
        self._run("DELETE FROM visits")

    def count_visits(self) -> int:
        return int(self._run("SELECT coalesce(max(rowid), 0) FROM visits")[0][0])

    def listings(self) -> Iterator[Visit]:
        """The starts, and the pages that paging led to."""
        return self._visits("is_listing")

    def details(self) -> Iterator[Visit]:
        return self._visits("NOT is_listing")

    def last_pages(self) -> Iterator[Visit]:
        """Those of each list. Pages that a form turns may all have one address."""
        return self._visits(
            "is_listing AND (visits.rowid = (SELECT max(rowid) FROM visits WHERE is_listing)"
            f" OR {_URL} NOT IN (SELECT before FROM visits WHERE is_listing AND before IS NOT NULL))"
        )

    def _visits(self, condition: str) -> Iterator[Visit]:
        query = (
            f"SELECT key, visits.url, {_URL}, before, number FROM visits JOIN replies USING (key)"
            f" WHERE status BETWEEN 200 AND 299 AND {condition} ORDER BY visits.rowid"
        )
        with self._guard() as database:
            yield from (Visit(*it) for it in database.execute(query))

    def response(self, visit: Visit) -> Response:
        (found,) = self._run(_REPLY, visit.key)
        return _response(found, Request(visit.final_url))


def _has_session(response: Response) -> bool:
    return "Set-Cookie" in response.headers or bool(response.request and "Cookie" in response.request.headers)


def _stored(response: Response) -> tuple[int, bytes, bytes, bytes]:
    """Of the cookies, it keeps only that there were some."""
    names = [*_HEADERS, *filter(PAGING_HEADER.fullmatch, (it.decode("latin-1") for it in response.headers))]
    headers = {name: [it.decode("latin-1") for it in response.headers.getlist(name)] for name in names}
    headers["Set-Cookie"] = ["kept"] * _has_session(response)
    facts = {
        "kind": type(response).__name__,
        "encoding": response.encoding if isinstance(response, TextResponse) else None,
        "headers": {name: values for name, values in headers.items() if values},
        "meta": {
            name: response.meta[name] for name in (CAUSE, DRAWN, "redirect_reasons") if name in response.meta
        },
        "doubts": list(map(astuple, response.meta.get(DOUBTS, ()))),
    }
    return response.status, response.url.encode(), json.dumps(facts).encode(), zlib.compress(response.body, 1)


def _response(stored: tuple[int, str, bytes, bytes], request: Request) -> Response:
    status, url, text, body = stored
    facts = json.loads(text)
    request.meta.update(facts["meta"], **{DOUBTS: [Problem(*it) for it in facts["doubts"]]})
    headers = {name: [it.encode("latin-1") for it in values] for name, values in facts["headers"].items()}
    options: dict[str, Any] = {"status": status, "headers": headers, "request": request}
    if facts["encoding"] is None:
        return Response(url, body=zlib.decompress(body), **options)
    return _KINDS.get(facts["kind"], TextResponse)(
        url, body=zlib.decompress(body), encoding=facts["encoding"], **options
    )
