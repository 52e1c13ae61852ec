"""The words by which a page tells what a field is: its label, its markup, its units and more."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice

from scrapy_nary.alignment.field import Field, FieldValue
from scrapy_nary.alignment.site import Site
from scrapy_nary.discovery.meanings.glossary import words_in
from scrapy_nary.discovery.names import STYLE_WORDS
from scrapy_nary.page.document import Element
from scrapy_nary.page.icons import icons_of
from scrapy_nary.page.labels import as_label, column_headers, own_labels, row_headers

_SAMPLE = 3  # Records.
_NEAR = 4  # Ancestors.
_BOX_TEXTS = 12
_SHORT = 40  # Characters.
_TIPS = ("title", "aria-label", "alt", "data-title", "data-original-title", "data-label", "data-th")
_NAMING = re.compile(
    r"class|id|name|rel|itemprop|property|key|headers|data-.*(?:test|qa|cy|stat|name|field|type|id|source|col|role|ref).*"
)
_TAG_WORDS = {"h1": "title", "time": "date", "address": "address", "del": "old price", "s": "old price"}


def words_about(site: Site, field: Field) -> dict[str, set[str]]:
    """Phrases, by where they stand. Only those that most records have count."""
    cells = list(field.cells.values())
    cells = cells[:: len(cells) // _SAMPLE or 1][:_SAMPLE]

    def steady(find: Callable[[Site, FieldValue], Iterable[str]]) -> set[str]:
        counts = Counter(text for it in cells for text in set(find(site, it)))
        return {text for text, count in counts.items() if text and 2 * count > len(cells)}

    labels = {field.label, (field.whole or field).label} - {"", *field.values}
    return {
        "label": labels | steady(_labels),
        "markup": steady(_markup),
        "box": steady(_box),
        "before": steady(_before),
        "beside": steady(_beside),
        "value": steady(_value),
        "path": steady(_path),
    }


def _labels(site: Site, cell: FieldValue) -> Iterator[str]:
    element, view = cell.element, cell.page.view
    if cell.page.tree_of(element) == "page":
        yield from own_labels(element, view) if cell.reading != "tail" else ()
        if cell.page.is_in_data_cell(element):
            yield from column_headers(element, view)
            yield from row_headers(element, view)


def _line(site: Site, element: Element) -> tuple[list[Element], list[Element]]:
    """The elements that hold just the value, and the small boxes around those."""
    size = max(site.text_count(element), 1)
    around = [it for it in islice(element.iterancestors(), _NEAR) if it in site.page_of]
    inside = islice(element.iterdescendants("*"), _NEAR) if site.text_count(element) <= 2 else ()
    inner = [it for it in inside if site.text_count(it) in (0, size)]
    own = [it for it in around if site.text_count(it) <= size]
    return [element, *inner, *own], [
        it for it in around[len(own) :] if site.text_count(it) <= size + _BOX_TEXTS
    ]


def _markup(site: Site, cell: FieldValue) -> Iterator[str]:
    for element in _line(site, cell.element)[0]:
        yield from _names(cell, element)
    if cell.page.view.document.is_xml:
        yield cell.reading[1:] * (cell.reading[0] == "@")


def _box(site: Site, cell: FieldValue) -> Iterator[str]:
    return (name for it in _line(site, cell.element)[1][:2] for name in _names(cell, it))


def _names(cell: FieldValue, element: Element) -> Iterator[str]:
    if cell.page.view.document.is_xml or cell.page.tree_of(element) == "json":
        yield element.tag
    yield _TAG_WORDS.get(element.tag, "")
    for name, value in element.items():
        if _NAMING.fullmatch(name):
            yield from map(_plain, islice(value.split(), _BOX_TEXTS))
        elif name.startswith("data-") and value in ("", cell.value):
            yield _plain(name)


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """The words of a class or an id, unless they only tell how a thing looks."""
    words = (
        [it for it in words_in(name) if len(it) > 2 and not it.isdigit()] if len(name) < 2 * _SHORT else []
    )
    is_style = STYLE_WORDS.issuperset(words) and ("-" in name or name in ("data", "text", "item", "label"))
    return "" if is_style else " ".join([it for it in words if it not in ("text", "data")][-3:])


def _before(site: Site, cell: FieldValue) -> Iterator[str]:
    place = cell.place
    if place.prefix.strip():
        yield place.prefix[-_SHORT:]
    elif place.start and not place.attribute:
        texts = (it.text for it in reversed(cell.page.nodes[max(place.start - 2, 0) : place.start]))
        yield as_label(next((it for it in texts if any(map(str.isalpha, it))), ""))


def _beside(site: Site, cell: FieldValue) -> Iterator[str]:
    """Tool tips, icons, and the words that follow it in a small box."""
    own, boxes = _line(site, cell.element)
    near = (*own, *boxes[:1], *islice(cell.element.itersiblings("*", preceding=True), 1))
    for element in (it for it in near if site.text_count(it) <= 2):
        yield from (re.sub(r"\d", "", as_label(element.get(it, ""))) for it in _TIPS)
    yield from (_plain(it) for it in icons_of(cell.element, cell.page.view) if not it.startswith("svg "))
    for header in _header_cells(cell):
        yield from (as_label(it.get("title", "")) for it in islice(header.iter("*"), _NEAR))
    place, (_, end) = cell.place, cell.page.spans[boxes[0] if boxes else cell.element]
    if place.suffix.strip():
        yield from place.suffix.split()[:2]
    elif place.end == end - 1:
        yield as_label(cell.page.nodes[place.end].text)


def _header_cells(cell: FieldValue) -> list[Element]:
    """A short header, such as W, may have its words in a tool tip."""
    at = cell.page.view.slot(cell.element)
    rows = at.grid.rows[: min(at.grid.header_rows, at.row)] if at else []
    return [it for row in rows for it in row[at.column : at.column + 1] if it is not None] if at else []


def _value(site: Site, cell: FieldValue) -> Iterable[str]:
    """Units, and words such as "in stock". Of a link, its text."""
    text = site.text(cell.element) if cell.reading == "@href" else cell.value
    return [text, *words_in(text)] if len(text) <= _SHORT else ()


def _path(site: Site, cell: FieldValue) -> Iterator[str]:
    """What the addresses of its links share, such as /author/."""
    element = cell.element
    for link in islice((*element.iterancestors("a"), *islice(element.iter("a"), 1)), 1):
        path = re.sub(r"^(?:https?:)?//[^/]*", "", link.get("href", ""))
        yield from (it for it in words_in(path[: 2 * _SHORT]) if len(it) > 2)
