"""Which of a flow's headers go with a request, and with the redirects that follow it."""

from collections.abc import Iterable

from scrapy_nary.flow.nodes import NameValue
from scrapy_nary.flow.running.scope import Scope
from scrapy_nary.flow.tasks import Pairs, Request
from scrapy_nary.flow.web.hosts import Hosts
from scrapy_nary.flow.web.requests import header_value
from scrapy_nary.flow.web.urls import host_of


def filled(headers: Iterable[NameValue], scope: Scope) -> Pairs:
    return tuple((header.name.source, header.value.text(scope)) for header in headers if header.value)


def referer(page_url: str | None, url: str) -> str | None:
    """What a request for `url` says of the page that it comes from."""
    return page_url.partition("#")[0] if page_url and host_of(page_url) == host_of(url) else None


def kept(request: Request, url: str) -> Pairs:
    """The request's own headers that may also go to `url`, as a redirect or a next page."""
    return request.headers if host_of(url) == host_of(request.url) else ()


class FlowHeaders:
    """The `<http-header>` elements directly inside `<flow>`. `withheld` are those that cannot be sent yet."""

    def __init__(self, headers: tuple[NameValue, ...], hosts: Hosts, scope: Scope) -> None:
        self._headers, self._hosts, self._scope = headers, hosts, scope

    def for_url(self, url: str, withheld: list[NameValue]) -> Pairs:
        if not self._headers or not self._hosts.is_named(url):
            return ()
        return filled((header for header in self._headers if header not in withheld), self._scope)

    def for_redirect(
        self, request: Request | None, url: str, withheld: list[NameValue]
    ) -> dict[str, str | None]:
        """The headers to set, or to drop (None). There is no `request` for what a page's script asks for."""
        every = [*(header.name.source for header in self._headers), *dict(request.headers if request else ())]
        sent = (*self.for_url(url, withheld), *(kept(request, url) if request else ()))
        secrets = self._scope.constants.secrets
        return dict.fromkeys(every) | {name: header_value(value, secrets) for name, value in sent}
