"""One set of cookies for Scrapy and the browser, so that both are logged in."""

import asyncio
import json
from http.cookiejar import Cookie
from typing import Any

from playwright.async_api import BrowserContext, Error
from scrapy.crawler import Crawler

from scrapy_nary.crawling._scrapy_internals import cookie_jar
from scrapy_nary.crawling.session.cookie_file import as_cookie, read_cookie_file

Key = tuple[str, str, str]

# A page can read none of it but its own origin's.
_FILL_STORAGE = """for (const [name, value] of Object.entries((%s)[location.origin] ?? {}))
    if (localStorage.getItem(name) === null) localStorage.setItem(name, value)"""


class CookieBridge:
    """Copies what has changed since the last call, in either direction. Scrapy's jar wins a tie."""

    def __init__(self, crawler: Crawler) -> None:
        self._jar = cookie_jar(crawler)
        path = crawler.settings["NARY_COOKIES"]
        self._storage = read_cookie_file(str(path)).storage if path else {}
        self._in_jar: dict[Key, str] = {}
        self._in_browser: dict[Key, str] = {}
        self._turn = asyncio.Lock()

    async def synchronize(self, context: BrowserContext) -> None:
        async with self._turn:
            if self._storage:
                await context.add_init_script(_FILL_STORAGE % json.dumps(self._storage))
                self._storage = {}
            theirs: dict[Key, Any] = {
                (it["name"], it["domain"], it["path"]): it for it in await context.cookies()
            }
            ours = {_key(cookie): cookie for cookie in self._jar}
            for key in {*theirs, *ours, *self._in_jar}:
                our_value = (ours[key].value or "") if key in ours else None
                their_value = theirs[key]["value"] if key in theirs else None
                if our_value != self._in_jar.get(key):
                    value = our_value
                    their_value = await _put_in_browser(context, key, ours.get(key))
                elif their_value != self._in_browser.get(key):
                    value = their_value
                    self._put_in_jar(ours.get(key), theirs.get(key))
                else:
                    continue
                _remember(self._in_jar, key, value)
                _remember(self._in_browser, key, their_value)

    def _put_in_jar(self, old: Cookie | None, new: Any) -> None:
        if old:
            self._jar.clear(old.domain, old.path, old.name)
        if new:
            self._jar.set_cookie(as_cookie({**new, "expires": None}))


def _key(cookie: Cookie) -> Key:
    """The standard library adds ``.local`` to a host's name that has no dot."""
    host = cookie.domain.removesuffix(".local")
    return cookie.name, cookie.domain if "." in host else host, cookie.path


def _remember(values: dict[Key, str], key: Key, value: str | None) -> None:
    if value is None:
        values.pop(key, None)
    else:
        values[key] = value


async def _put_in_browser(context: BrowserContext, key: Key, cookie: Cookie | None) -> str | None:
    """Gives the value that the browser now has."""
    name, domain, path = key
    await context.clear_cookies(name=name, domain=domain, path=path)
    if cookie is None:
        return None
    value = cookie.value or ""
    try:
        await context.add_cookies(
            [{"name": name, "value": value, "domain": domain, "path": path, "secure": cookie.secure}]
        )
    except Error:  # Scripts cannot read it, but Scrapy still sends it.
        return None
    return value
