"""URLs, read as a browser reads them."""

import re
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

from w3lib.url import canonicalize_url, safe_url_string

ORIGIN = re.compile(r"https?://[^/?#\\]*", re.IGNORECASE)

_UNSEEN = re.compile(r"[\t\r\n]")
_PLAIN_PATH = re.compile(r"(?!.*/\.)/(?!/)[!-\[\]-~]*")
_HOST = re.compile(r"[a-z0-9_.:-]+")


def joined(base: str | None, link: str, encoding: str = "utf-8") -> str:
    """`link` made absolute, as far as that is possible. `encoding` is that of its page."""
    if base and _PLAIN_PATH.fullmatch(link) and (origin := ORIGIN.match(base)):
        return origin[0] + link
    path, mark, query = _UNSEEN.sub("", link.strip()).partition("?")
    link = path.replace("\\", "/") + mark + query
    try:
        url = urljoin(base, link) if base and not ORIGIN.match(link) else link
        return url if url.isascii() else safe_url_string(url, encoding)
    except ValueError:
        return link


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
