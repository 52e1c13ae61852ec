"""The parts of a URL by which requests are checked and compared."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from w3lib.url import canonicalize_url

from scrapy_nary.page.urls import resolve as joined  # noqa: F401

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


@lru_cache(maxsize=4096)
def page_key(url: str) -> str:
    """The same text for all spellings of a page's URL: any fragment, escapes or order of parameters."""
    try:
        return canonicalize_url(url)
    except ValueError:
        return url
