"""A checked flow, as frozen data. Each class is named for its element."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy_nary.flow.expressions.function import Function
from scrapy_nary.flow.expressions.jmespath import JmesPath
from scrapy_nary.flow.expressions.query import Query
from scrapy_nary.flow.expressions.range import Range
from scrapy_nary.flow.expressions.regexp import Pattern
from scrapy_nary.flow.expressions.template import Attribute, Template
from scrapy_nary.flow.expressions.variables import Reference
from scrapy_nary.flow.expressions.watch_list import WatchList
from scrapy_nary.flow.expressions.xpath import XPath
from scrapy_nary.flow.expressions.xquery import XQuery
from scrapy_nary.flow.expressions.xslt import Stylesheet
from scrapy_nary.flow.types.conversion import Conversion

if TYPE_CHECKING:
    from scrapy_nary.model import Wrapper


@dataclass(frozen=True, eq=False, kw_only=True)
class Step:
    """`address` is the element's number in the file, `place` its ``file:line``, `depth` its nesting."""

    tag: str
    address: int
    place: str
    depth: int
    children: tuple["Step", ...] = ()

    def walk(self) -> Iterator["Step"]:
        """This step and all below it, in the file's order."""
        yield self
        for child in self.children:
            yield from child.walk()

    @cached_property
    def gives_rows(self) -> bool:
        return any(isinstance(step, Item) for step in self.walk())

    def parts(self) -> Iterator[Any]:
        """Its own templates, queries and so on."""
        for field in fields(self):
            value = getattr(self, field.name)
            yield from (
                part
                for part in (value if isinstance(value, tuple) else [value])
                if hasattr(part, "references")
            )


@dataclass(frozen=True)
class NameValue:
    """An `<http-param>` or `<http-header>`. A form leaves out a field that has no `value`."""

    name: Template
    value: Template | None

    @property
    def references(self) -> tuple[Reference, ...]:
        return self.name.references + (self.value.references if self.value else ())


@dataclass(frozen=True, eq=False, kw_only=True)
class Fetch(Step):
    """A step that runs its children on a response. `in_loop`: a failure still gives a row."""

    in_loop: bool = False
    ignore_status: frozenset[int] = frozenset()
    headers: tuple[NameValue, ...] = ()
    render: bool = False
    wait_for: str | None = None
    scroll: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Http(Fetch):
    url: Template
    method: Attribute[str] | None
    params: tuple[NameValue, ...]
    body: Template | None
    body_type: str | None
    encoding: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Form(Fetch):
    xpath: XPath | None
    method: Attribute[str] | None
    submit: XPath | None
    params: tuple[NameValue, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Paginate(Fetch):
    next: Query | None
    next_text: Template | None
    next_rel: Template | None
    param: Template | None
    start: Attribute[int] | None
    step: Attribute[int] | None
    condition: Query | None
    max_pages: Attribute[int | None] | None
    total: Query | None
    click: XPath | None = None
    distinct: bool = False

    @property
    def counts(self) -> bool:
        return not (self.next or self.next_text or self.next_rel or self.click)


@dataclass(frozen=True, eq=False, kw_only=True)
class Sitemap(Fetch):
    url: Template
    match: Pattern | None
    since: Template | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Follow(Fetch):
    links: Query | None
    match: Pattern | None
    repeat: bool
    max_depth: int | None


@dataclass(frozen=True, eq=False, kw_only=True)
class File(Fetch):
    """With no `url`, it stores the current response."""

    url: Template | None
    path: Template
    name: str | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Save(Step):
    path: Template
    raw: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Choose(Step):
    """Its children are branches."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Branch(Step):
    """An `<if>`, or with no condition an `<else>`."""

    condition: Query | None
    id: str | None


@dataclass(frozen=True)
class WrapperFile:
    """A wrapper, as a part of a step."""

    path: Path
    wrapper: "Wrapper"
    references = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Loop(Step):
    """Either kind of `<for-each>`.

    A Template stands for `values`. `over` is None only in a check, where a param names its file.
    """

    over: XPath | JmesPath | WrapperFile | Template | Range | WatchList | None
    source: Query | None
    alias: str | None


@dataclass(frozen=True, eq=False, kw_only=True)
class ForEach(Loop):
    @cached_property
    def items_from_alias(self) -> tuple["Item", ...]:
        items = (step for step in self.walk() if isinstance(step, Item))
        return tuple(item for item in items if item.outer and item.outer.name == self.alias)


@dataclass(frozen=True, eq=False, kw_only=True)
class NestedList(Loop):
    """A `<for-each name>`: a column for the list of the items below it, or with none, its wrapper's rows."""

    name: str
    binds: bool

    @cached_property
    def items(self) -> tuple["NestedItem", ...]:
        def among(step: Step) -> Iterator[NestedItem]:
            for child in step.children:
                yield from [child] if isinstance(child, NestedItem) else among(child)

        return tuple(among(self))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        if isinstance(self.over, WrapperFile) and not self.children:
            return tuple(self.over.wrapper.columns)
        return tuple(dict.fromkeys(column for item in self.items for column in item.columns))


@dataclass(frozen=True, eq=False, kw_only=True)
class Row(Step):
    """Any `<item>` or `<extract>`. `outer` is the row that `from` names. The children are its columns."""

    outer: Reference | None
    columns: tuple[str, ...]
    has_known_columns: bool

    @cached_property
    def reused(self) -> frozenset[str]:
        """The variables that its columns use."""
        steps = list(self.walk())
        outers = (step.outer.name for step in steps if isinstance(step, Row) and step.outer)
        uses = (use.name for step in steps for part in step.parts() for use in part.references)
        return frozenset((*outers, *uses))


@dataclass(frozen=True, eq=False, kw_only=True)
class Item(Row):
    """A row of the output."""


@dataclass(frozen=True, eq=False, kw_only=True)
class NestedItem(Row):
    """An object in a row: the column `name`, or with an empty name, a member of a `NestedList`."""

    name: str
    binds: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Extract(Item):
    wrapper_file: WrapperFile | None
    source: Query | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Value(Step):
    """Any value step. A column `binds` its name too, unless that would hide a variable.

    The children of a `<call>` are its arguments. `read` is "raw" or "html", or None for collapsed text.
    """

    name: str
    binds: bool
    reader: Template | XPath | Pattern | JmesPath | XQuery | Stylesheet | Function | None
    source: Query | None
    read: str | None
    replace: Template | None
    join: Template | None
    all: bool
    conversion: Conversion | None
    default: Template | None
    reads_page: bool


Column = Value | NestedItem | NestedList


@dataclass(frozen=True, eq=False, kw_only=True)
class Log(Step):
    level: int
    message: Template


@dataclass(frozen=True, eq=False, kw_only=True)
class Once(Step):
    """`ordinal` keeps the keys of a flow's several `<once>` steps apart."""

    key: Template
    ordinal: int


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpectPage(Step):
    """An `<expect condition>`."""

    condition: Query
    message: Template


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpectRows(Step):
    """An `<expect>` directly in the flow. Each column of `filled` has a value in `percentage` of the rows."""

    min_rows: int | None
    filled: tuple[str, ...]
    percentage: Decimal
    unique: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Login(Step):
    success: Query | None
    expired: Query | None


@dataclass(frozen=True)
class Param:
    """`text` is the value as it was given. It is None only in a check."""

    name: str
    place: str
    text: str | None
    secret: bool
    conversion: Conversion | None

    def __repr__(self) -> str:
        return f"Param({self.name!r})"


@dataclass(frozen=True)
class Tolerance:
    """How many lost pages are expected: a number of them, or a percentage."""

    amount: Decimal = Decimal(0)
    is_percentage: bool = False

    def allows(self, lost: int, pages: int) -> bool:
        return lost * 100 <= self.amount * pages if self.is_percentage else lost <= self.amount


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Flow(Step):
    """`hosts` are those named before the crawl. `fingerprint` changes when the crawl's meaning may."""

    name: str
    path: Path
    params: tuple[Param, ...]
    headers: tuple[NameValue, ...]
    login: Login | None
    settings: Mapping[str, Any]
    proxy: str | None
    hosts: frozenset[str]
    tolerance: Tolerance
    fingerprint: str
    warnings: tuple[str, ...]

    def steps(self) -> Iterator[Step]:
        """Every step, with those of the login."""
        yield from self.walk()
        if self.login:
            yield from self.login.walk()

    @property
    def columns(self) -> tuple[str, ...]:
        items = (step for step in self.walk() if isinstance(step, Item))
        return tuple(dict.fromkeys(column for item in items for column in item.columns))

    @property
    def samples(self) -> dict[str, Any]:
        """For each column of numbers or dates, a value of its type."""
        of_type = {"number": 0.5, "date": date(2000, 1, 31), "datetime": datetime(2000, 1, 31, tzinfo=UTC)}
        children = (child for step in self.walk() if isinstance(step, Item) for child in step.children)
        typed = (it for it in children if isinstance(it, Value) and not (it.all and it.join is None))
        return {it.name: of_type.get(it.conversion.type) for it in typed if it.conversion}

    @property
    def nested_lists(self) -> tuple[str, ...]:
        """The columns that hold lists of objects."""
        children = (child for step in self.walk() if isinstance(step, Item) for child in step.children)
        return tuple(child.name for child in children if isinstance(child, NestedList))

    @property
    def expectations(self) -> list[ExpectRows]:
        return [step for step in self.children if isinstance(step, ExpectRows)]

    @property
    def renders(self) -> bool:
        return any(isinstance(step, Fetch) and step.render for step in self.steps())

    @property
    def has_once(self) -> bool:
        return any(isinstance(step, Once) for step in self.walk())
