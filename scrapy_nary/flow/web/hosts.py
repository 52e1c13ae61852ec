"""Which hosts a flow may send requests to, and which origins its author wrote."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from cachetools import FIFOCache

from scrapy_nary.errors import TableError
from scrapy_nary.flow.expressions.watch_list import WatchList
from scrapy_nary.flow.memory import Memory
from scrapy_nary.flow.web.urls import host_of, is_downgrade, origin_of, stays_at, www_twin

ANY = "*"


class Hosts:
    """Those named before the crawl, and those that `memory` learns during it, with their subdomains."""

    def __init__(self, named: Iterable[str], watch_lists: Sequence[WatchList], memory: Memory) -> None:
        self._named = frozenset(named)
        self._watch_lists = watch_lists
        self._memory = memory
        self._recent: FIFOCache[str, None] = FIFOCache(10_000)
        self._written: set[str] = set()

    def name(self, url: str, *, is_written: bool = False) -> None:
        """`is_written`: the flow's author gave its origin, and no page or redirect had a say."""
        for key in _keys_of_written(url) if is_written else ():
            if key not in self._recent and key not in self._written:
                self._memory.claim(key, "flow")
                self._recent[key] = None
        if (host := host_of(url)) and host not in self._recent and host not in self._named:
            self._memory.claim(f"host:{host}", "flow")
            self._recent[host] = None

    def add_written(self, url: str) -> None:
        """For an address that is known before the crawl, and so to every process."""
        self._written.update(_keys_of_written(url))

    def is_written(self, url: str) -> bool:
        """Whether the author gave the origin of `url`, or one that it is the upgrade of."""
        if (origin := origin_of(url)) is None:
            return False
        keys = [f"origin:{origin}", *([f"upgrade:{host_of(url)}"] if origin.startswith("https:") else [])]
        if any(key in self._written or key in self._recent for key in keys):
            return True
        if found := next(filter(self._memory.claimed, keys), None):
            self._recent[found] = None
        return found is not None

    def refusal(self, url: str) -> str | None:
        """Why `url` may not be requested, or None."""
        if (host := host_of(url)) is None:
            return "refused: it is not an http(s) URL; only those are fetched, whatever allowed-domains says"
        if ANY in self._named or self.is_named(url):
            return None
        return f'refused: the flow does not name {host}; to allow it, write <flow allowed-domains="{host}">'

    def secret_refusal(self, page: str, url: str, *, is_form: bool) -> str | None:
        """Why a secret may not go to `url`, whose origin `page` gave, or None."""
        if is_downgrade(page, url):
            return "refused: the page would have a secret sent from https to http"
        if self.is_written(url) or self.is_written(www_twin(url)):
            return None
        # Single sign-on leads to another host, by a redirect or by the action of the form.
        may_sign_on = stays_at(page, url) or (is_form and host_of(page) != host_of(url))
        if may_sign_on and url[:6].lower() == "https:" and self.is_named(url):
            return None
        return (
            f"refused: it would take a secret to {origin_of(url)}, which the flow does not write; "
            "if that is meant, write that address in a <param>"
        )

    def is_named(self, url: str) -> bool:
        """Whether the host is named, rather than let through by ``*``."""
        host = host_of(url) or ""
        if host in self._named or host in self._recent:
            return True
        domains = list(_with_parents(host))
        if (
            self._named.isdisjoint(domains)
            and not any(self._memory.claimed(f"host:{domain}") for domain in domains)
            and self._listed.isdisjoint(domains)
        ):
            return False
        self._recent[host] = None
        return True

    @cached_property
    def _listed(self) -> set[str]:
        """The hosts in watch lists. These are read through only when no other rule names a host."""
        hosts: set[str] = set()
        for watch_list in self._watch_lists:
            try:
                for row in watch_list.rows():
                    hosts.update(host for cell in row.values() if (host := host_of(str(cell))))
            except TableError:  # The loop over the list reports it.
                continue
        return hosts


def _keys_of_written(url: str) -> Iterator[str]:
    if origin := origin_of(url):
        yield f"origin:{origin}"
        if origin.startswith("http:"):
            yield f"upgrade:{host_of(url)}"


def _with_parents(host: str) -> Iterator[str]:
    yield host
    while "." in host and not host[-1].isdigit():
        host = host.partition(".")[2]
        yield host
