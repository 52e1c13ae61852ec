"""Filling in templates so that a value stays a value: in a URL, a body or a file's path."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote

from scrapy_nary.flow.expressions.template import Slot, Template
from scrapy_nary.flow.expressions.variables import Reference, Values, as_json, as_text
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.web.file_storage import MAX_NAME_BYTES, safe_name, shortened
from scrapy_nary.flow.web.requests import URL_ENCODED
from scrapy_nary.flow.web.response import PageInfo
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.flow.web.urls import ORIGIN
from scrapy_nary.page.urls import resolve

_JSON_LITERAL = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|true|false")
_JSON_QUOTES = re.compile(r'\\.|"', re.DOTALL)
_WHOLE_HOST = re.compile(r"(?:\.\w+|localhost|\]|:\d+):?$")
_USER_FOLLOWS = re.compile("[^/?#]*@")
_HOST_AND_PORT = re.compile(r"(?:https?:)?//(?:[^/?#]*@)?[^/?#:]*", re.IGNORECASE)


def fill_url(
    template: Template, values: Values, page: PageInfo, secrets: Secrets, encoding: str = "utf-8"
) -> str | None:
    """The URL, resolved against `page`, or the page that its start was found on.

    None if a value in it is null, or if it is empty.
    """
    if not (url := _filled_link(template, values, secrets, encoding)):
        return None
    if isinstance(values, Scope) and isinstance(first := template.parts[0], Slot):
        page = values.page_of(first.reference)
    return page.resolve(url) if encoding == "utf-8" else resolve(page.base, url, encoding)


def _filled_link(template: Template, values: Values, secrets: Secrets, encoding: str) -> str | None:
    url = ""
    for index, part in enumerate(template.parts):
        if isinstance(part, str):
            url += part[1:] if index == 1 and url.endswith("/") and part.startswith("/") else part
            continue
        if (value := values.lookup(part.reference)) is None:
            return None
        text = as_text(value)
        if index == 0:
            if (text := text.strip()) in ("", "#"):  # Pages write href="#" where there is no link.
                return None
            # Requests are checked and queued by their hosts, so a host cannot wait to be filled in.
            url = secrets.reveal(text) if secrets.starts(text) else text
        elif part.raw:
            url += text
        elif _HOST_AND_PORT.fullmatch(url) and not _USER_FOLLOWS.match(_literals(template.parts[index:])):
            url += re.sub(
                r"[^\w.:-]", lambda match: quote(match[0], "", errors="replace"), secrets.reveal(text)
            )
        elif text in (".", "..") and "?" not in url and url.endswith(("/", "/.")):
            url += text.replace(".", "%252E")  # Even as %2E, these would be read as a move up the path.
        else:
            url += secrets.escape(text, "q", encoding)
    return url


def _literals(parts: tuple[str | Slot, ...]) -> str:
    return "".join(part for part in parts if isinstance(part, str))


def named_by(
    template: Template, values: Values, secrets: Secrets, trusts: Callable[[Slot], bool]
) -> str | None:
    """The start of the URL, as far as its host, if no value that is not trusted has a say in that."""
    trusted = []
    for part in template.parts:
        if isinstance(part, Slot) and not trusts(part):
            break
        trusted.append(part)
    start = (_filled_link(Template("", tuple(trusted)), values, secrets, "utf-8") or "").strip()
    origin = ORIGIN.match(start)
    if origin is None:
        return None
    # In https://www.${name}.com, the trusted part stops in the middle of the host.
    is_cut = len(trusted) < len(template.parts) and origin[0] == start and not _WHOLE_HOST.search(origin[0])
    return None if is_cut else resolve(None, origin[0])


def fill_proxy(template: Template, values: Values) -> str:
    """Values before the @ are a user and a password, so they are percent-encoded."""
    parts = template.parts
    at = max((index for index, part in enumerate(parts) if isinstance(part, str) and "@" in part), default=0)
    user = Template("", parts[:at]).text(values, partial(quote, safe=""))
    proxy = (user + Template("", parts[at:]).text(values)).strip()
    return proxy if "://" in proxy or not proxy else f"http://{proxy}"


def fill_body(template: Template, content_type: str, values: Values, secrets: Secrets, encoding: str) -> str:
    if "json" in content_type:
        return fill_json(template, values.lookup, secrets)
    code = "x" if "xml" in content_type else "f" if content_type == URL_ENCODED else ""
    return template.text(values, lambda text: secrets.escape(text, code, encoding) if code else text)


def fill_json(template: Template, lookup: Callable[[Reference], Any], secrets: Secrets) -> str:
    """Inside quotes a value is escaped. Outside them it is written as one JSON value."""
    body, quoted = "", False
    for part in template.parts:
        if isinstance(part, str):
            body += part
            quoted ^= _JSON_QUOTES.findall(part).count('"') % 2 == 1
            continue
        value = lookup(part.reference)
        if part.raw:
            body += as_text(value)
        elif quoted:
            body += secrets.escape(as_text(value), "j")
        elif isinstance(value, str):
            body += value if _JSON_LITERAL.fullmatch(value) else f'"{secrets.escape(value, "j")}"'
        else:
            body += as_json(value)
    return body


def fill_path(template: Template, values: Values, secrets: Secrets) -> str:
    """Each value is one safe name. With ``|raw`` it is safe names with / between, or a param as it is."""
    path = ""
    for part in template.parts:
        if isinstance(part, str):
            path += part.replace("\\", "/")
        elif (value := values.lookup(part.reference)) is None:
            path += safe_name(None)
        else:
            text = secrets.redact(as_text(value), "secret")
            if not part.raw:
                path += safe_name(text)
            elif part.reference.is_param:
                path += text or "."
            else:
                path += "/".join(map(safe_name, text.strip("/").split("/")))
    return "/".join(shortened(name, MAX_NAME_BYTES) for name in path.split("/"))
