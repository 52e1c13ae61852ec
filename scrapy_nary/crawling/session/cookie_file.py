"""``NARY_COOKIES``: a browser's cookies.txt, Playwright's storage state, or a JSON list of cookies."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from http.cookiejar import Cookie
from pathlib import Path
from typing import Any

from w3lib.encoding import html_to_unicode

from scrapy_nary.errors import FlowError

MAX_COOKIE_FILE_BYTES = 16 * 1024 * 1024

_ADVICE = "give a browser's cookies.txt (Netscape format), or Playwright's storage state"
_FIELDS = "domain", "is_shared", "path", "secure", "expires", "name", "value"
_FLAGS = {"true": True, "false": False}
_HTTP_ONLY = re.compile("^#HttpOnly_", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class CookieFile:
    """`storage` has what each origin keeps in the browser's local storage."""

    cookies: list[Cookie]
    storage: dict[str, dict[str, str]]


def read_cookie_file(path: str) -> CookieFile:
    """No message quotes the file, which is full of secrets."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_COOKIE_FILE_BYTES + 1)
    except OSError as error:
        raise FlowError(f"{path}: cannot be read: {error.strerror}; {_ADVICE}") from None
    if len(data) > MAX_COOKIE_FILE_BYTES:
        raise FlowError(f"{path}: is larger than the limit of {MAX_COOKIE_FILE_BYTES >> 20} MiB for cookies")
    text = html_to_unicode("charset=utf-8", data)[1].rstrip("\x1a")
    found = (
        _from_json(path, text)
        if text.lstrip().startswith(("[", "{"))
        else CookieFile([*_from_lines(path, text)], {})
    )
    if not (found.cookies or found.storage):
        raise FlowError(f"{path}: has no cookies; log in with your browser, and save them again")
    return found


def _from_lines(path: str, text: str) -> Iterator[Cookie]:
    """The standard library's reader needs a header, drops session cookies, and quotes a bad line."""
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        line, is_http_only = _HTTP_ONLY.subn("", line)
        if not line or line[0] == "#":
            continue
        # An editor or a terminal may have made spaces of the tabs.
        cells = line.split("\t" if line.count("\t") >= 5 else None, len(_FIELDS) - 1)
        entry = {"value": "", **dict(zip(_FIELDS, map(str.strip, cells), strict=False))}
        try:
            is_shared, is_secure = (_FLAGS[entry[it].lower()] for it in ("is_shared", "secure"))
            yield as_cookie(
                {**entry, "hostOnly": not is_shared, "secure": is_secure, "httpOnly": is_http_only}
            )
        except (KeyError, ValueError, OverflowError):
            raise FlowError(f"{path}:{number}: is not a cookie of seven fields; {_ADVICE}") from None


def _from_json(path: str, text: str) -> CookieFile:
    try:
        state = json.loads((text.strip() and text) or "[]")
        state = {"cookies": state} if isinstance(state, list) else state
        storage = {
            it["origin"]: {entry["name"]: str(entry["value"]) for entry in it["localStorage"]}
            for it in state.get("origins") or ()
        }
        return CookieFile(list(map(as_cookie, state["cookies"])), storage)
    except json.JSONDecodeError as error:
        raise FlowError(f"{path}:{error.lineno}: is not valid JSON ({error.msg}); {_ADVICE}") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise FlowError(f"{path}: needs cookies, each with a name, a value and a domain; {_ADVICE}") from None


def as_cookie(entry: Any) -> Cookie:
    """From the keys that browsers use. The standard library adds ``.local`` to a host that has no dot."""
    host = re.sub(r":\d+$", "", entry["domain"].lower())
    is_shared = host.startswith(".") or entry.get("hostOnly") is False
    if "." not in (host := host.lstrip(".")):
        host, is_shared = f"{host}.local", False
    elif host[-1].isdigit():
        is_shared = False
    expires = int(float(entry.get("expires") or entry.get("expirationDate") or 0))
    return Cookie(
        *(
            0,
            str(entry["name"]),
            str(entry["value"]),
            None,
            False,
            "." * is_shared + host,
            is_shared,
            is_shared,
        ),
        *(entry.get("path") or "/", True, bool(entry.get("secure")), expires if expires > 0 else None),
        *(True, None, None, {"HttpOnly": ""} if entry.get("httpOnly") else {}),
    )
