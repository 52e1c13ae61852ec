"""The parts of a URL by which requests are checked and compared."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from ada_url import URL
from w3lib.url import canonicalize_url

ORIGIN = re.compile(r"https?://[^/?#\\]*", re.IGNORECASE)

_HOST = re.compile(r"[a-z0-9_.:-]+")


def host_of(url: str) -> str | None:
    """The host of an http(s) URL, in lower case, or None for anything else."""
    origin = ORIGIN.match(url)
    if origin is None or url[origin.end() : origin.end() + 1] == "\\":
        return None
    return _host_of_origin(origin[0])


@lru_cache(maxsize=1024)
def _host_of_origin(origin: str) -> str | None:
    try:
        parts = urlsplit(origin)
        host = (parts.hostname or "").rstrip(".").encode("idna").decode()
        return host if parts.port != 0 and _HOST.fullmatch(host) else None
    except ValueError:
        return None


def origin_of(url: str) -> str | None:
    """The scheme, host and port of an http(s) URL, in one spelling, or None for anything else."""
    start = ORIGIN.match(url)
    return _normal_origin(start[0]) if start and host_of(url) else None


@lru_cache(maxsize=1024)
def _normal_origin(start: str) -> str | None:
    try:
        return URL(start).origin
    except ValueError:
        return None


def is_downgrade(start: str, url: str) -> bool:
    return start[:6].lower() == "https:" and url[:6].lower() != "https:"


def stays_at(start: str, url: str) -> bool:
    """Whether `url` has the origin of `start`, or is its upgrade from http to https on the same host."""
    origin = origin_of(url)
    is_upgrade = is_downgrade(url, start) and host_of(start) == host_of(url)
    return origin is not None and (origin == origin_of(start) or is_upgrade)


def is_same_site(url: str, other: str) -> bool:
    """Whether two hosts are under one registered domain."""
    hosts = {host_of(it) or "" for it in (url, other)}
    return len(hosts) == 1 or len({(it.domain, it.suffix) for it in map(_suffixes(), hosts)}) == 1


@lru_cache
def _suffixes() -> Any:
    from tldextract import TLDExtract  # Scrapy's cookies need it too. It is slow to import.

    return TLDExtract(cache_dir=None, suffix_list_urls=(), include_psl_private_domains=True)


def www_twin(url: str) -> str:
    """The origin of `url` with ``www.`` put before its host, or taken from it."""
    scheme, _, host = (origin_of(url) or "").partition("://")
    return f"{scheme}://{host[4:] if host.startswith('www.') else f'www.{host}'}"


def referrer(page: str, url: str, has_secret: Callable[[str], bool]) -> str | None:
    """The Fetch Standard's default: the page, or only its origin for another, and nothing from https to http.

    A page with a secret in its address is also cut to its origin.
    """
    origin = origin_of(page)
    if origin is None or is_downgrade(page, url):
        return None
    rest = ORIGIN.sub("", page, count=1).partition("#")[0]
    return origin + (rest if rest and origin == origin_of(url) and not has_secret(rest) else "/")


@lru_cache(maxsize=4096)
def page_key(url: str) -> str:
    """The same text for all spellings of a page's URL: any fragment, escapes or order of parameters."""
    try:
        return canonicalize_url(url)
    except ValueError:
        return url
