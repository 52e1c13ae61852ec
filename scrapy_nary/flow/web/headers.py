"""Which of a flow's headers go with a request, and with the redirects that follow it.

A header is bound to the origin (scheme, host and port) that it was written for, and to its upgrade to https.
One that is no credential also goes between a host and its ``www.``, and the likes of Accept go anywhere.
"""

import logging
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise

from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.nodes import NameValue
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.tasks import Pairs, TaskRequest
from scrapy_nary.flow.web.hosts import Hosts
from scrapy_nary.flow.web.requests import header_value, url_credentials
from scrapy_nary.flow.web.secrets import has_mark
from scrapy_nary.flow.web.urls import is_downgrade, origin_of, referrer, stays_at, www_twin

logger = logging.getLogger(__name__)

_HARMLESS = re.compile(
    r"accept(-.+)?|user-agent|from|cache-control|pragma|dnt|priority|x-requested-with|content-type"
    r"|referer|origin|range|if-.+|upgrade-insecure-requests|sec-(ch-.+|fetch-.+|gpc)",
    re.IGNORECASE,
)
LIKE_A_CREDENTIAL = re.compile(r"auth|key|token|secret|pass|session|signature|credential", re.IGNORECASE)
_CREDENTIAL = re.compile(r"authorization|(x-)?api[-_]?key", re.IGNORECASE)


def filled(headers: Iterable[NameValue], scope: Scope) -> Pairs:
    return tuple(
        (name, _cookies(header.value, scope) if name.lower() == "cookie" else header.value.text(scope))
        for header in headers
        if header.value and (name := header.name.source)
    )


def _cookies(template: Template, scope: Scope) -> str:
    """A value cannot end its cookie. Where it stands alone between semicolons, it is a list of cookies."""
    text = ""
    for part, following in pairwise((*template.parts, ";")):
        if isinstance(part, str):
            text += part
            continue
        value = as_text(scope.lookup(part.reference))
        is_alone = not text.rpartition(";")[2].strip() and str(following).lstrip()[:1] in ("", ";")
        text += value if part.raw or is_alone else scope.constants.secrets.escape(value, "c")
    return text


def referer(page_url: str | None, url: str) -> str | None:
    """What a request for `url` says of the page that it comes from."""
    return page_url and referrer(page_url, url, has_mark)


def follows(name: str, start: str, url: str, *, is_secret: bool) -> bool:
    """Whether a header that was sent to `start` may also go to `url`."""
    return _reaches(name, url, partial(stays_at, start), is_secret=is_secret)


def _reaches(name: str, url: str, is_meant: Callable[[str], bool], *, is_secret: bool) -> bool:
    if is_secret or LIKE_A_CREDENTIAL.search(name):
        return is_meant(url)
    return bool(_HARMLESS.fullmatch(name)) or is_meant(url) or is_meant(www_twin(url))


def kept(request: TaskRequest, url: str) -> Pairs:
    """The request's own headers that may also go to `url`, as a redirect or a next page."""
    return tuple(
        (name, value)
        for name, value in request.headers
        if follows(name, request.url, url, is_secret=has_mark(value))
    )


class FlowHeaders:
    """`headers` stand directly inside `<flow>`. `withheld` are those of them that cannot be sent yet."""

    def __init__(self, headers: tuple[NameValue, ...], hosts: Hosts, scope: Scope) -> None:
        self._headers, self._hosts, self._scope = headers, hosts, scope
        self._secrets = scope.constants.secrets
        self._warned: set[str] = set()
        for value in scope.constants.params.values():
            hosts.add_written(self._secrets.reveal(as_text(value)))

    def for_redirect(
        self, request: TaskRequest | None, url: str, withheld: list[NameValue]
    ) -> dict[str, str | None]:
        """The headers to set, or to drop (None). There is no `request` for what a page's script asks for."""
        headers: dict[str, str | None] = {header.name.source.title(): None for header in self._headers}
        if request:
            headers |= {name.title(): None for name, _ in request.headers}
            headers["Referer"] = request.referer and referrer(request.referer, url, self._secrets.is_in)
            if credentials := url_credentials(request, self._secrets):
                headers["Authorization"] = credentials if stays_at(request.url, url) else None
        sent = self.chosen(request, url, withheld) if request else self._shared(url, withheld)
        return headers | {name.title(): header_value(value, self._secrets) for name, value in sent}

    def chosen(self, request: TaskRequest, url: str, withheld: list[NameValue]) -> Pairs:
        """The flow's headers for a request to `url`, followed by the request's own."""
        if not self._headers and not request.headers:
            return ()
        sent = (*self._shared(url, withheld), *self._own(request, url))
        if is_downgrade(request.url, url):
            sent = tuple(pair for pair in sent if _HARMLESS.fullmatch(pair[0]) and not has_mark(pair[1]))
        wanted = [header.name.source for header in self._headers if header.value and header not in withheld]
        for name in {*wanted, *dict(request.headers)} - {*dict(sent), *self._warned}:
            self._warn(name, url)
        return sent

    def _shared(self, url: str, withheld: list[NameValue]) -> Pairs:
        if not self._headers or not self._hosts.is_named(url):
            return ()
        pairs = filled((header for header in self._headers if header not in withheld), self._scope)
        return tuple(
            (name, value)
            for name, value in pairs
            if _reaches(name, url, self._hosts.is_written, is_secret=has_mark(value))
        )

    def _own(self, request: TaskRequest, url: str) -> Pairs:
        """A step's headers are for its URL. But where a page gave that, it has no say over a credential."""
        return tuple(
            (name, value)
            for name, value in kept(request, url)
            if not (has_mark(value) or _CREDENTIAL.fullmatch(name)) or self._hosts.is_written(url)
        )

    def _warn(self, name: str, url: str) -> None:
        if self._hosts.is_named(url):
            self._warned.add(name)
            logger.warning(
                "The header %s is not sent to %s, which it was not written for; if that site needs it, "
                "write its address in the flow, in the place of one that redirects to it or in a <param>",
                name,
                origin_of(url),
            )
