"""From a click or a selection in the browser to a value of the saved page."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count, islice

from scrapy_nary.alignment.fields import fields_of
from scrapy_nary.discovery.columns import title_of
from scrapy_nary.discovery.names import name_columns
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import ActionError, Mark
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import spans_of
from scrapy_nary.page.readings import LAZY_ATTRIBUTES
from scrapy_nary.page.text import collapse, text_of
from scrapy_nary.tables.cells import Cell

_NEARBY_ANCESTORS = 3


def read(page: SavedPage, element: Element, kind: str, text: str | None = None) -> Mark:
    """The value for a column of this kind. `text` is the part of the element that was meant, if not all."""
    if kind == "link":
        link = _nearest(element, "a", "area", attribute="href")
        return Mark(collapse(link.get("href")), page.index.number[link])
    if kind == "image":
        image = _nearest(element, "img")
        if address := image_address(image):
            return Mark(collapse(address), page.index.number[image])
        raise ActionError("That image has no address in the page.")
    if kind == "list" and (items := [it for it in _series(element) if text_of(it)]):
        return Mark(tuple(map(text_of, items)), page.index.number[items[0]])
    if kind == "list":
        raise ActionError("There is no text there to make a list of.")
    if text:
        # The browser mends broken HTML in its own way, so the text may belong to an element further out.
        for holder in (element, *element.iterancestors()):
            if value := spelling_in(holder, text):
                return Mark(value, page.index.number[holder])
        raise ActionError("That selection is not one piece of text in the page. Select less.")
    for value in (text_of(element), *(collapse(element.get(it, "")) for it in ("alt", "title", "value"))):
        if value:
            return Mark(value, page.index.number[element])
    raise ActionError(
        "There is no text there. To say that a value is absent, click its cell and choose Missing."
    )


def spelling_in(element: Element, text: str) -> str | None:
    """The text as the element or one of its attributes writes it, white space aside."""
    wanted = "".join(text.split())
    for whole in (text_of(element), *map(collapse, element.values())):
        for start, end in spans_of(wanted, whole):
            return whole[start:end]
    return None


def holds(page: SavedPage, mark: Mark) -> bool:
    """Whether the element that was clicked still has the value, in it or beside it."""
    if mark.node is None or not mark.value or not 0 <= mark.node < len(page.elements):
        return False
    element = page.elements[mark.node]
    value = mark.value if isinstance(mark.value, str) else mark.value[0]
    return any(spelling_in(it, value) for it in (element, *islice(element.iterancestors(), 1)))


def kind_of(page: SavedPage, cells: Sequence[Cell]) -> str:
    """The kind of a column that came from a label file."""
    first = next(filter(None, cells), "")
    if isinstance(first, tuple):
        return "list"
    for kind, addresses in {"link": "//a/@href", "image": "//img/@src"}.items():
        if first and first in page.document.root.xpath(addresses):
            return kind
    return "text"


def find_typed(page: SavedPage, text: str) -> str:
    """A typed value in the page's own spelling."""
    root = page.document.root
    holders = [root, *root.xpath("//*[@*[contains(., $text)]] | //script[contains(., $text)]", text=text)]
    for holder in holders:
        if value := spelling_in(holder, text):
            return value
    raise ActionError(f"“{text[:80]}” is not on this page. Type it as the page writes it.")


def image_address(image: Element) -> str | None:
    return next((it for name in (*LAZY_ATTRIBUTES, "src") if (it := image.get(name, "").strip())), None)


def _nearest(element: Element, *tags: str, attribute: str | None = None) -> Element:
    """The element of this sort that holds the click, or the only one close to it."""

    def fitting(elements: Iterator[Element]) -> list[Element]:
        return [it for it in elements if it.tag in tags and (not attribute or it.get(attribute, "").strip())]

    if around := fitting(iter([element, *element.iterancestors()])):
        return around[0]
    for holder in (element, *islice(element.iterancestors(), _NEARBY_ANCESTORS)):
        inside = fitting(holder.iter(*tags))
        if len({it.get(attribute or "src") for it in inside}) == 1:
            return inside[0]
    raise ActionError(f"There is no {'link' if attribute else 'image'} there.")


def _series(element: Element) -> list[Element]:
    """The element and its like: siblings of the same tag, looking through wrappers that add nothing."""
    while (parent := element.getparent()) is not None:
        alike = list(parent.iterchildren(element.tag))
        if len(alike) > 1 or text_of(parent) != text_of(element):
            return alike
        element = parent
    return [element]


def suggest_name(page: SavedPage, element: Element, kind: str, taken: Collection[str]) -> str:
    """A name for a new column: the one that `discover` gives the field."""
    names = (it for it in _field_names(page, element) if it not in ("text", "number"))  # These say little.
    name = kind if kind in ("link", "image") else next(names, "column")
    return next(it for number in count(1) if (it := f"{name}_{number}".removesuffix("_1")) not in taken)


def _field_names(page: SavedPage, element: Element) -> Iterator[str]:
    """As a field of each list that it lies in, the main one first, and then of the whole page."""
    finder = page.finder
    around = sorted(dict(finder.around(element)), key=finder.weight, reverse=True)
    for records in (*around, finder.detail):
        fields = [it for it in fields_of(finder, records) if not it.is_attribute]
        for field in fields:
            if any(cell.element is element for cell in field.cells.values()):
                title = title_of([it for it in fields if not it.joins or it is field])
                yield name_columns(
                    finder.site,
                    records,
                    [title, field] if title and title.values != field.values else [field],
                )[-1]
