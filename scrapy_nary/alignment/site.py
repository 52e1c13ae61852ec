"""The pages of one template, and how much each of their texts says."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, islice
from math import sqrt

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.signature import stem
from scrapy_nary.page.text import CODE_TAGS
from scrapy_nary.page.unpacking import DATA_PREFIX

NAMING_ATTRIBUTES = ("itemprop", "property", "data-testid", "data-test", "data-qa", "data-label", "name")
DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|(?:\d\d?\S{0,2} [^\W\d]{3,}|[^\W\d]{3,}\.? \d\d?\w{0,2})\.?,? \d{4}\b"
DURATION = re.compile(r"min|hour|sec|day|week|month|year|мин|час", re.IGNORECASE)
RATING_CLASS = re.compile(r"(?:[Ss]tars?|[Rr]ating)[ _-]+(\d[\d._-]*|(?i:one|two|three|four|five))(?!\S)")

_MARKING = frozenset({"id", *NAMING_ATTRIBUTES})
_NO_CONTENT = CODE_TAGS | {"svg", "noscript", "select", "textarea", "iframe"}
_EMPTY_CONTENT = frozenset({"a", "img", "meta", "time", "td", "th", "br"})
_MARGIN_TAGS = frozenset({"nav", "aside", "footer", "header", "dialog"})
_MARGIN_ROLES = frozenset(
    {"navigation", "banner", "contentinfo", "complementary", "menu", "menubar", "dialog"}
)
_MARGIN_NAME = re.compile(
    r"(?<![a-z])(?:nav(?:bar|igation|header|footer)?|menu|footer|sidebar|cookies?|modal|dropdown|pagination|pager|paging"
    r"|breadcrumbs?|related|similar|recommend[a-z]*|filters?|facets?)(?![a-z])"
)
_MARGIN_HEADING = re.compile(
    r"\s*(?:similar|related|recommended|more (?:like|from)|you (?:may|might)|(?:see|read) also"
    r"|most read|(?:customers|people) (?:who|also)|ähnliche|похожие|читайте также)\b",
    re.IGNORECASE,
)
_MARGIN_WEIGHT = 0.15
_TEMPLATE_WEIGHT = 0.05
_LONGEST_TEXT = 150
_MAX_TITLES = 3
_MAX_SUGGESTIONS = 12
_CACHED_NAMES = 8192
_SHAPE_DEPTH = 4
_SHAPE_WIDTH = 40  # The children of an element that count.

Shape = frozenset[tuple[int, str, str]]


class Site:
    """Pages that were made from one template. Any element of theirs, or of their JSON, can be asked about."""

    def __init__(self, pages: Sequence[PageIndex], *, everything: bool = False) -> None:
        """With `everything`, any element may hold a value, as a label may be in an attribute or in code."""
        self.pages, self._everything = list(pages), everything
        self.page_of = {element: page for page in pages for element in page.spans}
        self._children: dict[Element, list[Element]] = {}
        self._marks: dict[Element, frozenset[str]] = {}
        self._titles: dict[PageIndex, Element | None] = {}
        self._shapes: dict[tuple[Element, int], Shape] = {}

    def children(self, element: Element) -> list[Element]:
        """Those that may hold a value. ``tbody`` is no level."""
        if (found := self._children.get(element)) is None:
            found = self._children[element] = []
            page = self.page_of[element]
            for child in element.iterchildren(etree.Element):
                if child.tag == "tbody":
                    found += self.children(child)
                elif child in self._filled[page]:
                    found.append(child)
        return found

    def with_blanks(self, element: Element) -> list[Element]:
        """The children, with the empty ones that hold the place of a value among their like."""
        filled = self.children(element)
        if len(filled) >= len(element) or element.tag == "table":
            return filled
        steps = {(it.tag, it.get("class")) for it in filled}
        return [it for it in element.iterchildren(etree.Element) if (it.tag, it.get("class")) in steps]

    @cached_property
    def _filled(self) -> dict[PageIndex, set[Element]]:
        return {page: set(page.spans) if self._everything else _filled(page) for page in self.pages}

    def shape(self, element: Element, depth: int = _SHAPE_DEPTH) -> Shape:
        """The tags and first classes of the levels below an element."""
        if (shape := self._shapes.get((element, depth))) is None:
            steps, level = set(), [element]
            for number in range(depth):
                level = [child for node in level for child in self.children(node)[:_SHAPE_WIDTH]]
                steps.update([(number, it.tag, _first_class(it.get("class", ""))) for it in level])
            shape = self._shapes[element, depth] = frozenset(steps)
        return shape

    def marks(self, element: Element) -> frozenset[str]:
        """An element's classes, and the other attributes that name its part. One record's own id does not."""
        if (marks := self._marks.get(element)) is None:
            classes = _class_stems(element.get("class", ""))
            names = [it for it in _names(element) if self._name_counts[it] > 1]
            marks = self._marks[element] = classes.union(names) if names else classes
        return marks

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(name for element in self.page_of for name in _names(element))

    def text_count(self, element: Element) -> int:
        start, end = self.page_of[element].spans[element]
        return end - start

    def texts(self, element: Element) -> list[str]:
        page = self.page_of[element]
        return [node.text for node in page.nodes[slice(*page.spans[element])]]

    def text(self, element: Element) -> str:
        return self.page_of[element].view.text(element)

    def weight(self, element: Element) -> float:
        """How much the element's texts say that the template does not."""
        page = self.page_of[element]
        start, end = page.spans[element]
        return self._sums[page][end] - self._sums[page][start]

    def weight_between(self, page: PageIndex, start: int, end: int) -> float:
        return self._sums[page][end] - self._sums[page][start]

    def title(self, page: PageIndex) -> Element | None:
        """The page's own heading. Where it has many, they are those of its records or sections."""
        if page not in self._titles:
            own = [it for it in page.view.document.root.iter("h1") if self.text_count(it)]
            own = [it for it in own if not all(map(self.is_template, self.texts(it)))]
            self._titles[page] = own[0] if 0 < len(own) <= _MAX_TITLES else None
        return self._titles[page]

    def is_data(self, element: Element) -> bool:
        """Whether it stands for a member of an object or an array in a script."""
        return element.tag.startswith(DATA_PREFIX) or self.page_of[element].tree_of(element) == "json"

    def is_in_margin(self, element: Element) -> bool:
        """Whether the markup calls its place a menu, a footer, a side bar or the like."""
        return element in self._margins

    def is_template(self, text: str) -> bool:
        """Whether most pages have this text. One page alone cannot tell."""
        return self._pages_with[text] > max(1, len(self.pages) / 2)

    def pages_with(self, text: str) -> int:
        return self._pages_with[text]

    @cached_property
    def _pages_with(self) -> Counter[str]:
        return Counter(text for page in self.pages for text in {node.text for node in page.nodes})

    @cached_property
    def _sums(self) -> dict[PageIndex, list[float]]:
        return {page: list(accumulate(self._weights(page), initial=0.0)) for page in self.pages}

    def _weights(self, page: PageIndex) -> list[float]:
        in_page = page.spans[page.view.document.root][1]
        weights = []
        for nodes in page.nodes[:in_page], page.nodes[in_page:]:
            counts = Counter(node.text for node in nodes)
            for text, holder, _ in nodes:
                weight = sqrt(min(len(text), _LONGEST_TEXT) / counts[text])
                weight *= _TEMPLATE_WEIGHT if self.is_template(text) else 1
                weights.append(weight * _MARGIN_WEIGHT if holder in self._margins else weight)
        return weights

    @cached_property
    def _margins(self) -> set[Element]:
        found: set[Element] = set()
        for page in self.pages:
            root = page.view.document.root
            content = {it for top in root.iter("h1", "main") for it in (top, *top.iterancestors())}
            most = 0.7 * page.spans[root][1]
            for element in () if page.view.document.is_xml else root.iter(etree.Element):
                if element in found or element in content or not _is_margin(element):
                    continue
                if self.text_count(element) < most or element.tag in _MARGIN_TAGS:
                    found.update(element.iter())
        return found


def likeness(one: frozenset[object], other: frozenset[object]) -> float:
    """From 0, for nothing in common, to 1."""
    return 1.0 if one == other else 2 * len(one & other) / (len(one) + len(other))


def without_ids(marks: frozenset[str]) -> frozenset[str]:
    """The ids of a few records may start alike by chance."""
    return frozenset(it for it in marks if not it.startswith("id="))


def _names(element: Element) -> list[str]:
    return [f"{name}={stem(value)}" for name, value in element.items() if name in _MARKING]


@lru_cache(maxsize=_CACHED_NAMES)
def _class_stems(classes: str) -> frozenset[str]:
    return frozenset(map(stem, classes.split()))


@lru_cache(maxsize=_CACHED_NAMES)
def _first_class(classes: str) -> str:
    return "".join(map(stem, classes.split()[:1]))


def _filled(page: PageIndex) -> set[Element]:
    found: set[Element] = set()
    is_xml = page.view.document.is_xml
    for element, (start, end) in reversed(page.spans.items()):
        tag = element.tag
        if tag in _NO_CONTENT and not is_xml:
            found.discard(element)
        elif element in found or end > start or tag in _EMPTY_CONTENT or is_xml or _shows_value(element):
            found.update((element, element.getparent()))
    return found


def _shows_value(element: Element) -> bool:
    """Whether an element with no text has a value all the same, as a row of stars does."""
    is_described = "title" in element.attrib or element.get("role") == "img"
    return (
        is_described
        or "url(" in element.get("style", "")
        or bool(RATING_CLASS.search(element.get("class", "")))
    )


def holds_suggestions(element: Element) -> bool:
    """Whether it follows a heading such as "You may also like", alone or with its like."""
    for before in islice(element.itersiblings(preceding=True), _MAX_SUGGESTIONS):
        if before.tag != element.tag or before.get("class") != element.get("class"):
            return before.tag in ("h2", "h3", "h4") and bool(_MARGIN_HEADING.match(before.text or ""))
    return False


def _is_margin(element: Element) -> bool:
    if element.tag in ("header", "footer"):
        return next(element.iterancestors("article", "li", "main", "section"), None) is None
    if element.tag in _MARGIN_TAGS or element.get("role") in _MARGIN_ROLES or holds_suggestions(element):
        return True
    return _names_margin(element.get("class", "")) or _names_margin(element.get("id", ""))


@lru_cache(maxsize=_CACHED_NAMES)
def _names_margin(name: str) -> bool:
    return bool(_MARGIN_NAME.search(name.lower()))
