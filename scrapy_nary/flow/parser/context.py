"""One element as the parser sees it: its attributes, and what is known at its place in the flow."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from scrapy_nary.errors import NaryError, suggestion
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.function import Functions
from scrapy_nary.flow.expressions.query import Query
from scrapy_nary.flow.expressions.template import Attribute, Template
from scrapy_nary.flow.expressions.variables import Names, Variable
from scrapy_nary.flow.expressions.xpath import XPath
from scrapy_nary.flow.params import Arguments
from scrapy_nary.flow.parser.includes import FlowTree
from scrapy_nary.page.document import Element

_T = TypeVar("_T")

MAX_FAULTS = 20  # The reader gives up after these.

BUILT_IN: Names = {
    "page": Variable("row", ("url", "number", "status", "headers")),
    "run": Variable("row", ("started",), own=True),
}
RESERVED = ("page", "run", "login")


@dataclass
class ParserState:
    """What gathers while one flow is read. In a check, params that have no value stay out of `arguments`."""

    tree: FlowTree
    functions: Functions
    now: datetime
    addresses: dict[Element, int]
    arguments: Arguments = field(default_factory=Arguments)
    secret_params: set[str] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    hosts: set[str] = field(default_factory=set)
    once_steps: int = 0


@dataclass(frozen=True)
class Context:
    """`in_loop` is anywhere below a `<for-each>`; `in_record` is below one over the current page.

    `in_column` is anywhere inside an `<item>` or `<extract>`.
    """

    state: ParserState
    element: Element
    names: Names
    depth: int = 0
    has_page: bool = False
    in_loop: bool = False
    in_record: bool = False
    in_login: bool = False
    in_column: bool = False
    render: bool = False

    @property
    def place(self) -> str:
        return self.state.tree.place(self.element)

    @property
    def folder(self) -> Path:
        """That of the file in which the element is written."""
        return self.state.tree.path_of(self.element).parent

    @property
    def common(self) -> dict[str, Any]:
        """The fields that every step has."""
        address = self.state.addresses[self.element]
        return {"tag": self.element.tag, "address": address, "place": self.place, "depth": self.depth}

    @property
    def content(self) -> str:
        """Text that is set on lines of its own loses the white space around it."""
        text = self.element.text or ""
        if "\n" in text[: len(text) - len(text.lstrip())]:
            text = text.lstrip()
        return text.rstrip() if "\n" in text[len(text.rstrip()) :] else text

    def at(self, child: Element) -> "Context":
        return replace(self, element=child, depth=self.depth + 1)

    def each(self, tag: str) -> Iterator["Context"]:
        return (self.at(child) for child in self.element.iterchildren(tag))

    def with_variable(self, name: str, variable: Variable) -> "Context":
        return replace(self, names={**self.names, name: variable})

    def has(self, attribute: str) -> bool:
        return attribute in self.element.attrib

    def warn(self, message: str) -> None:
        self.state.warnings.append(f"{self.place}: {message}")

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """Note a fault and go on, so that one check finds them all."""
        try:
            yield
        except NaryError as error:
            self.state.faults.append(f"{self.place}: {error}")

    def read(self, attribute: str, reader: Callable[[str], _T]) -> _T | None:
        """An attribute in which nothing is substituted."""
        if (text := self.element.get(attribute)) is None:
            return None
        try:
            return reader(text)
        except StepError as error:
            raise StepError(f"in {attribute}=: {error}") from error

    def template(self, attribute: str) -> Template | None:
        return self.read(attribute, lambda text: Template.parse(text, self.names))

    def required_template(self, attribute: str) -> Template:
        return Template.parse(self.element.get(attribute, "").strip(), self.names)

    def known(self, *templates: Template | None) -> bool:
        """Whether these can be filled in before the crawl."""
        references = (ref for template in templates if template for ref in template.references)
        return all(ref.is_param and ref.name in self.state.arguments.values for ref in references)

    def attribute(self, attribute: str, reader: Callable[[str], _T]) -> Attribute[_T] | None:
        """An attribute that is filled in as the step runs. It is tried now if it can be."""
        if (template := self.template(attribute)) is None:
            return None
        if self.known(template):
            self.read(attribute, lambda _: reader(template.text(self.state.arguments).strip()))
        return Attribute(template, reader)

    def fixed(self, attribute: str, reader: Callable[[str], _T]) -> _T | None:
        """An attribute that is needed before the crawl, and so may use params only."""
        return self.read(attribute, lambda text: self.fixed_text(text, reader))

    def fixed_text(self, text: str, reader: Callable[[str], _T]) -> _T | None:
        template = Template.parse(text, self.names)
        for reference in template.references:
            if not reference.is_param or reference.name in self.state.secret_params:
                raise StepError(
                    f"this is needed before the crawl, so it can use params that are not secret, "
                    f"but not {str(reference)!r}"
                )
        return reader(template.text(self.state.arguments).strip()) if self.known(template) else None

    def file(self, attribute: str, *, folders: tuple[Path, ...] = ()) -> Path | None:
        """A file in `folder`, unless other `folders` are given. The flow's fingerprint covers it."""
        if (name := self.fixed(attribute, str)) is None:
            return None
        paths = [folder / name.replace("\\", "/") for folder in folders or (self.folder,)]
        try:
            if path := next(filter(Path.is_file, paths), None):
                self.state.files.append(path)
                return path
            beside = [other.name for other in paths[0].parent.glob("*") if other.suffix == paths[0].suffix]
        except (OSError, ValueError):
            beside = []
        advice = suggestion(paths[0].name, beside[:20]) if beside else "paths start at the flow's own folder"
        raise StepError(f"in {attribute}=: there is no file {shown(paths[0])}; {advice}")

    def xpath(self, attribute: str) -> XPath | None:
        return self.read(attribute, lambda text: self.vetted(XPath(text, self.names)))

    def query(self, attribute: str) -> Query | None:
        query = self.read(attribute, lambda text: Query.parse(text, self.names))
        if query and query.xpath:
            self.vetted(query.xpath)
        return query

    def vetted(self, xpath: XPath) -> XPath:
        """Warn of what is allowed but is seldom meant."""
        if self.in_record and xpath.ignores_context:
            self.warn(
                f"{shown(xpath.source)} starts at the top of the page, so inside <for-each> it gives every "
                "row the same value; start it with .// to look inside the match"
            )
        if "${" in xpath.source:
            self.warn("nothing is substituted into an XPath; write $name, without quotes or braces")
        return xpath

    def column_binds(self, name: str) -> bool:
        """Whether a column is a variable too. It may hide only a column of an item further out."""
        if (other := self.names.get(name)) is None:
            return is_variable_name(name)
        return other.column_depth is not None and other.column_depth < self.depth

    def variable_name(self, attribute: str) -> str | None:
        name = self.element.get(attribute)
        if name is not None and (name := name.strip()) in RESERVED:
            raise StepError(f"{name!r} is a built-in variable; choose another name")
        if name is not None and not is_variable_name(name):
            raise StepError(f"{shown(name)} cannot name a variable; use letters, digits, _ and -")
        return name


def is_variable_name(name: str) -> bool:
    return name not in RESERVED and bool(re.fullmatch(r"[^\W\d](?:[\w -]*\w)?", name))
