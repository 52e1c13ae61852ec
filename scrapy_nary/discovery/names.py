"""Names for columns, from the page: headers, labels, ``itemprop`` and class words, else the kind of value."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from scrapy_nary.discovery.columns import title_of
from scrapy_nary.discovery.fields import Field
from scrapy_nary.discovery.pages import NAMING_ATTRIBUTES
from scrapy_nary.discovery.records import RecordSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.labels import as_label, labels_of
from scrapy_nary.page.readings import IMAGE
from scrapy_nary.page.signature import stem
from scrapy_nary.page.text import is_small, text_of

_MAX_WORDS = 4
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~\u00a0-\u00bf\u2000-\u2bff\u3000-\u303f\uff00-\uff0f\uff1a-\uff20]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Class words that tell how a thing looks, and not what it is.
_STYLE_WORDS = frozenset(
    """absolute active align auto background badge base basis black block blue body bold border bottom
    box break btn button capitalize card cell center clamp clearfix col color column container
    content css cursor dark data default desktop display div ellipsis end even fade field first flex
    float fluid font full gap gray green grey grid grow has heavy hidden hide holder hover icon info
    inline inner item items justify label large last lazy leading left light line link list main
    margin max medium middle min mobile mod module muted none normal nowrap odd offscreen only
    opacity outer overflow padding pointer primary pull red regular relative right root rounded row
    secondary self semibold shadow show shrink size small space span spacing start strong style
    styled styles text top tracking transition truncate txt typography underline uppercase value
    visible weight white whitespace wide widget width wrap wrapper""".split()
)
_ATTRIBUTE_NAMES = {"@href": "link", "@src": "image", IMAGE: "image", "@datetime": "date"}
_KINDS = {
    "price": re.compile(r"\D{0,4}[$€£¥₹₽₩₺₴] ?\d[\d.,' ]*\D{0,4}|\d[\d.,' ]*(?:[$€£¥₹₽₩₺₴]|zł|Kč|kr)\.?"),
    "date": re.compile(
        r"(?=.{6,32}$)(?:.*\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|(?=.*\b\d\d?\b).*\b(?:19|20)\d\d\b).*"
    ),
    "time": re.compile(r"\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?"),
    "year": re.compile(r"(?:19|20)\d\d"),
    "percent": re.compile(r"[-+−]?[\d.,]+ ?%"),
    "number": re.compile(r"[-+−#(]?\d[\d.,' ]*[kKM)]?"),
    "description": re.compile(r".{80,}"),
}


def name_columns(records: RecordSet, columns: Sequence[Field]) -> list[str]:
    """A different name for each column."""
    title = title_of(columns)
    names: list[str] = []
    for field in columns:
        offers = [name for it in _offers(records, field, title) if (name := _as_name(it))]
        free = next((it for it in offers[:2] if it not in names), None)
        numbered = (f"{offers[0]}_{number}" for number in range(2, len(columns) + 2))
        names.append(free or next(it for it in numbered if it not in names))
    return names


def _offers(records: RecordSet, field: Field, title: Field | None) -> Iterator[str]:
    cell = field.first
    if cell.element.tag.startswith("js-") and (key := cell.element.get("key")):
        yield from (key, f"{cell.element.getparent().get('key', '')} {key}")
    if cell.page.view.document.is_xml or cell.page.tree_of(cell.element) == "json":
        element = cell.element
        if cell.reading[0] == "@":
            yield from (cell.reading[1:], f"{element.tag} {cell.reading[1:]}")
        steady = (
            it for name, it in element.items() if all(c.element.get(name) == it for c in field.cells.values())
        )
        yield from (f"{it} {element.tag}" for it in steady if it.isalpha())
        yield from (element.tag, *(f"{it.tag} {element.tag}" for it in islice(element.iterancestors(), 1)))
    labels = (
        []
        if field.relation == "above" and not field.regexp
        else [*_labels(field), *_unmarked_header(records, field)]
    )
    given = [*labels, *_marked_names(records, field)]
    if kind := _ATTRIBUTE_NAMES.get(cell.reading):
        is_main = (
            title is None or kind != "link" or _is_beside(cell.element, title.cells.get(min(field.cells)))
        )
        yield from [kind] * is_main
        yield from (it if kind in it.lower() else f"{it} {kind}" for it in given[:1])
        yield kind
        return
    if records.layout == "cross" and not given:
        yield {"row": "row", "up": "column"}.get(field.relation, "value")
    yield from () if cell.element.tag == "h1" else labels
    yield from ["title"] * (field is title)
    yield from given
    if records.layout != "detail" and field.relation in ("above", "page"):
        yield "group" if field.relation == "above" else "page title"
    yield _kind(field)


def _is_beside(link: Element, cell: object) -> bool:
    element = getattr(cell, "element", None)
    return element is not None and (link is element or link in element.iterancestors() or link in element)


def _labels(field: Field) -> Iterator[str]:
    cell = field.first
    if field.label and field.label not in field.values:
        yield field.label
    labels = Counter(
        it for cell in list(field.cells.values())[:9] for it in labels_of(cell.element, cell.page.view)
    )
    if cell.reading == "text" and len(labels) == 1 and labels.total() > max(min(len(field.cells), 9) / 2, 1):
        yield from labels


def _unmarked_header(records: RecordSet, field: Field) -> Iterator[str]:
    """The text in the same place of a row that stands above the records, and is like them."""
    first, cell = records.records[0].seed, field.first
    row = records.records[min(field.cells)].seed
    if records.layout != "list" or len(row) < 2 or row not in cell.element.iterancestors():
        return
    head = first.getprevious() if first.getprevious() is not None else first.getparent().getprevious()
    while head is not None and len(head) == 1:
        head = head[0]
    if head is not None and head.tag == row.tag and len(head) == len(row) and is_small(head):
        column = next(it for it in (cell.element, *cell.element.iterancestors()) if it.getparent() is row)
        if (top := head[row.index(column)]).tag in (column.tag, "th"):
            yield as_label(text_of(top))


def _marked_names(records: RecordSet, field: Field) -> Iterator[str]:
    """From the element and the few around it that hold little else."""
    cell, seed = field.first, records.records[min(field.cells)].seed
    size = cell.page.spans[cell.element][1] - cell.page.spans[cell.element][0]
    line: list[Element] = []
    for node in [cell.element, *cell.element.iterancestors()][:4]:
        start, end = cell.page.spans[node]
        if line and (node is seed or end - start > size + 1):
            break
        line.append(node)
    yield from (
        name for node in line for it in NAMING_ATTRIBUTES if (name := node.get(it)) and stem(name) == name
    )
    around = set(_words(stem(seed.get("class", "")).lower()))
    for node in line:
        for name in [*node.get("class", "").split(), node.get("id", "")]:
            if ":" in name or "[" in name or "--" in name:
                continue
            parts = [it for it in stem(name).split("__") if any(map(str.isalpha, it))]
            words = [
                it for it in _words(parts[-1] if parts else "") if len(it) > 2 and it not in _STYLE_WORDS
            ]
            if words := [it for it in words if it not in around][-2:]:
                yield " ".join(words)


def _kind(field: Field) -> str:
    values = list(field.values)[:30]
    for name, pattern in _KINDS.items():
        if sum(bool(pattern.fullmatch(it)) for it in values) > 0.7 * len(values):
            return name
    return "link" if all(kind_of(it) == "/" for it in values) else "text"


def _words(text: str) -> list[str]:
    return _WORD.findall(_HUMP.sub(" ", text).lower())


def _as_name(text: str) -> str:
    return "_".join(_words(text.lower() if text[:1].isupper() else text)[:_MAX_WORDS])
