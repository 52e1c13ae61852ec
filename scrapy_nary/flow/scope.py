"""Where a step runs: its variables, its page, and its place on that page."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from lxml.etree import iselement

from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.jmespath import JmesPath, decoded_json, find_json, find_other_json
from scrapy_nary.flow.expressions.query import Query
from scrapy_nary.flow.expressions.variables import Reference, as_text, field_of
from scrapy_nary.flow.expressions.xpath import Css, Node, XPath
from scrapy_nary.flow.web.response import FetchedPage, PageInfo
from scrapy_nary.flow.web.secrets import Secrets, each_text
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import collapse, text_of

NO_DATA: Any = object()


@dataclass(frozen=True, slots=True)
class Constants:
    """What is the same for every step of a crawl. A secret param is its mark."""

    params: Mapping[str, Any]
    started: datetime
    secrets: Secrets


class Records(NamedTuple):
    """The parts of each record that a wrapper found, by its main one, and the steps that read outside those.

    `listed` are all the elements from the first record to the last.
    """

    parts: dict[Element, list[Element]]
    listed: list[Element]
    is_about_page: dict[object, bool]


class Scope(NamedTuple):
    """The context is `data` if a loop set it, else `node` if a loop set that, else the whole page."""

    constants: Constants
    variables: Mapping[str, Any]
    page: PageInfo
    number: int = 1
    once: tuple[str, ...] = ()
    node: Node | None = None
    data: Any = NO_DATA
    records: Records | None = None

    def bind(self, name: str | None, value: Any) -> "Scope":
        if name is None:
            return self
        constants, variables, *rest = self
        return Scope(constants, {**variables, name: value}, *rest)  # type: ignore[arg-type]

    def leaving(self) -> "Scope":
        """The scope for a request. Its variables remember the page that they were found on."""
        if self.page.url is None or not self.variables:
            return self
        variables = {
            name: value if _unpacked(value)[1] else carried(value, self.page)
            for name, value in self.variables.items()
        }
        return Scope(self.constants, variables, *self[2:])

    def page_of(self, reference: Reference) -> PageInfo:
        """The page that a variable was found on. The author's own values are meant for the current one."""
        if reference.own or not (found := _unpacked(self.variables.get(reference.name))[1]):
            return self.page
        page = PageInfo(base=found[0], language=found[1])
        page.encoding = found[2]
        return page

    def at(self, node: Node) -> "Scope":
        return Scope(self.constants, self.variables, self.page, self.number, self.once, node)

    def lookup(self, reference: Reference) -> Any:
        name, field = reference.name, reference.field
        if reference.is_param:
            return self.constants.params[name]
        if name in self.variables:
            if isinstance(value := self.variables[name], dict):
                value = _unpacked(value)[0]
            return value if field is None else field_of(value, field)
        if name == "page":
            if header := reference.header:
                return self.page.header(header)
            return self.number if field == "number" else getattr(self.page, field or "")
        if name == "login":
            return self.constants.secrets.mark(str(reference))
        return self.constants.started if name == "run" else None

    def lookup_revealed(self, reference: Reference) -> Any:
        secrets = self.constants.secrets
        return each_text(self.lookup(reference), secrets.reveal) if secrets else self.lookup(reference)

    @property
    def fetched(self) -> FetchedPage:
        if not isinstance(self.page, FetchedPage):
            raise StepError("there is no page to read here; put this step inside <http>")
        return self.page

    @property
    def is_whole_page(self) -> bool:
        return self.node is None and self.data is NO_DATA

    @property
    def is_json(self) -> bool:
        return self.data is not NO_DATA or (
            self.node is None and (self.page.kind == "JSON" or self.page.is_csv)
        )

    @property
    def element(self) -> Element:
        """The element that is the context, or that holds it."""
        if isinstance(self.node, str):
            parent = getattr(self.node, "getparent", lambda: None)()
            return self.fetched.document.root if parent is None else parent
        return self.fetched.document.root if self.node is None else self.node

    @property
    def text(self) -> str:
        if self.data is not NO_DATA:
            return as_text(self.data)
        if self.node is None and self.page.kind in ("JSON", "text"):
            return self.fetched.text
        if is_script(self.node):
            return raw_text(self.node)
        return collapse(self.node) if isinstance(self.node, str) else text_of(self.element)

    @property
    def json(self) -> list[Any]:
        """The JSON of the context. A script may hold several values."""
        if self.data is not NO_DATA:
            return [self.data]
        if self.node is not None:
            return find_json(raw_text(self.node))
        if self.page.kind in ("HTML", "XML"):
            advice = 'for JSON in a script, add source="//script"'
            raise StepError(f"the reply is {self.page.kind}, not JSON; {advice}")
        if self.page.is_csv:
            return [self.fetched.table.rows]
        return [self.fetched.data] if self.page.kind == "JSON" else find_json(self.fetched.text)

    @property
    def other_json(self) -> list[Any]:
        """For a query that `json` does not answer."""
        if self.data is not NO_DATA or self.page.is_csv:
            return []
        if self.node is None and self.page.kind == "JSON":
            return decoded_json(self.fetched.data)
        return find_other_json(self.fetched.text if self.node is None else raw_text(self.node))

    def xpath(self, xpath: XPath, *, placed: bool = False) -> Any:
        if not xpath.reads_page:
            return xpath.evaluate(None, self)
        if isinstance(xpath, Css) and self.page.kind == "XML":
            xpath = xpath.for_xml
        node = self.node
        return xpath.evaluate(self.fetched.document.root if node is None else node, self, placed=placed)

    def language(self, query: Query) -> XPath | JmesPath | None:
        """The query as it is meant here. None if it is not written in the language of this context."""
        if self.is_json and (query.jmespath or (self.page.kind == "JSON" and query.reads_page)):
            return query.jmespath
        return query.xpath

    def select(self, query: Query, *, placed: bool = False) -> list[Any]:
        found = self._evaluate(query, placed=placed)
        return [match for match in (found if isinstance(found, list) else [found]) if match is not None]

    def holds(self, query: Query) -> bool:
        found = self._evaluate(query)
        if isinstance(self.language(query), JmesPath):
            return found is not False and found not in (None, "", [], {})
        return bool(found) and found == found  # NaN is false.

    def _evaluate(self, query: Query, *, placed: bool = False) -> Any:
        meant = self.language(query)
        if meant is None:
            wanted = "JSON, so it must be JMESPath" if self.is_json else "not JSON, so it must be XPath"
            raise StepError(f"{shown(query.source)} is asked of a reply that is {wanted}: {query.fault}")
        if not isinstance(meant, JmesPath):
            return self.xpath(meant, placed=placed)
        found = meant.evaluate(self.json[0])
        return next(map(meant.evaluate, self.other_json), None) if found is None else found


def carried(value: Any, page: PageInfo) -> Any:
    """A variable's value, with the `page` that it was found on, as plain data that a task can store."""
    return {"\0": [value, page.base or "", page.language, page.encoding]}


def _unpacked(variable: Any) -> tuple[Any, tuple[str, str | None, str] | None]:
    match variable:
        case {"\0": [value, str(base), str() | None as language, str(encoding)]}:
            return value, (base, language, encoding)
    return variable, None


def is_script(match: Any) -> bool:
    """Whether it is a script, or a placed string that is the text of one."""
    if getattr(match, "is_text", False):
        match = match.getparent()
    return iselement(match) and match.tag == "script"


def raw_text(match: Any) -> str:
    """Text with its white space and scripts, as JSON or markup inside a page needs it."""
    if not iselement(match):
        return as_text(match)
    return "".join(match.itertext()) if isinstance(match.tag, str) else match.text or ""
