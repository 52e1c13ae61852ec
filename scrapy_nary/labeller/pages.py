"""A saved page whose elements have numbers, by which the browser and the server speak of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ada_url import check_url

from scrapy_nary.alignment.records import RecordFinder
from scrapy_nary.flow.web.response import WRITTEN_LANGUAGE
from scrapy_nary.labeller.work import ActionError
from scrapy_nary.learning.value_index import ValueIndex
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.urls import base_of, resolve
from scrapy_nary.page.view import View


@dataclass(frozen=True)
class PageOrigin:
    """Where a page was fetched from. `is_start` if it was given as a place for the crawl to start.

    A rendered page was read once it matched `wait_for`, used these `hosts`, and `grows` as it is scrolled.
    """

    url: str
    final_url: str
    is_start: bool
    is_rendered: bool
    wait_for: str | None = None
    hosts: str = ""
    grows: bool = False


@dataclass(frozen=True, eq=False)
class SavedPage:
    path: Path
    document: Document
    source: PageOrigin | None

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def is_rendered(self) -> bool:
        return self.source is not None and self.source.is_rendered

    @property
    def caption(self) -> str:
        """What the user knows the page by."""
        if self.source is None:
            return self.name
        return unquote(urlsplit(self.source.url)._replace(scheme="", netloc="").geturl()) or "/"

    @cached_property
    def as_fetched(self) -> Document:
        """The document with its address, if that is known, so that its links are absolute."""
        return replace(self.document, url=self.source.final_url) if self.source else self.document

    @cached_property
    def language(self) -> str | None:
        return str(WRITTEN_LANGUAGE(self.document.root)).strip() or None

    @cached_property
    def index(self) -> PageIndex:
        return PageIndex(View(self.document))

    @cached_property
    def value_index(self) -> ValueIndex:
        return ValueIndex(self.document, self.index.view.json)

    @cached_property
    def finder(self) -> RecordFinder:
        return RecordFinder([self.index])

    @cached_property
    def elements(self) -> list[Element]:
        """Those that the browser shows, which the JSON in scripts is not."""
        return self.index.elements[: self.index.number[self.index.view.json]]

    def element(self, number: int) -> Element:
        if not 0 <= number < len(self.elements):
            raise ActionError("That is no part of the saved page. Reload the labeller.")
        return self.elements[number]

    def absolute(self, address: str) -> str | None:
        """Where a link leads, if the page's own address is known."""
        if self.source is None:
            return None
        url = resolve(base_of(self.document, self.source.final_url), address, self.document.encoding)
        return url if check_url(url) else None

    def web_address(self, link: str) -> str | None:
        """The page that a link leads to, if it is one that can be fetched."""
        url = (self.absolute(link) or link).partition("#")[0]
        return url if url.startswith(("http://", "https://")) and "@" not in url.split("/")[2] else None
