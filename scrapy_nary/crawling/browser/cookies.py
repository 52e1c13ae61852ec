"""One set of cookies for Scrapy and the browser, so that both are logged in."""

import asyncio
from http.cookiejar import Cookie
from typing import Any

from playwright.async_api import BrowserContext, Error
from scrapy.http.cookies import CookieJar

Key = tuple[str, str, str]


class CookieBridge:
    """Copies what has changed since the last call, in either direction. Scrapy's jar wins a tie."""

    def __init__(self, jar: CookieJar) -> None:
        self._jar = jar
        self._in_jar: dict[Key, str] = {}
        self._in_browser: dict[Key, str] = {}
        self._turn = asyncio.Lock()

    async def synchronize(self, context: BrowserContext) -> None:
        async with self._turn:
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
            is_shared = new["domain"].startswith(".")
            domain = new["domain"] if "." in new["domain"] else f"{new['domain']}.local"
            self._jar.set_cookie(
                Cookie(
                    *(0, new["name"], new["value"], None, False, domain, is_shared, is_shared, new["path"]),
                    *(True, new["secure"], None, True, None, None, {}),
                )
            )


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
