"""Names for columns, from the page: headers, labels, ``itemprop`` and class words, else the kind of value."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count, islice, takewhile

from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.grids import column_of
from scrapy_nary.alignment.records import RecordSet
from scrapy_nary.alignment.site import NAMING_ATTRIBUTES, Site
from scrapy_nary.alignment.table_rows import wide_cell
from scrapy_nary.discovery.columns import title_of
from scrapy_nary.discovery.distinct import is_link
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.json_tree import as_tag
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.labels import as_label, own_labels
from scrapy_nary.page.readings import IMAGE
from scrapy_nary.page.signature import stem
from scrapy_nary.page.text import is_small, text_of
from scrapy_nary.page.vocabulary import AMOUNT, CURRENCY, HEADING_TAGS, is_struck

_MAX_WORDS = 4
_SAMPLE = 30
_MOST = 0.7
_NEAR = 3  # Ancestors.
_PLAIN = ("text", "number")  # These say nothing.
_GENERAL_KEYS = frozenset({"name", "value", "url", "id", "text", "type", "count"})
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~\u00a0-\u00bf\u2000-\u2bff\u3000-\u303f\uff00-\uff0f\uff1a-\uff20]+")
_GENERATED = re.compile(
    r".*(?:[:[]|--).*|(?:(?:css|sc|jsx|svelte)-|Mui).*|(?=.*\d)e[a-z\d]{7,9}|(?=(?:.*[A-Z]){2})[a-zA-Z]{5,7}"
)
_KEY = re.compile(r'("(?:[^"\\\x00-\x1f]|\\u[0-9a-fA-F]{4}|\\/){1,80}")\s*:')
_CODE = re.compile(r"_[0-9a-f]{2}")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Class words that tell how a thing looks, and not what it is.
STYLE_WORDS = frozenset(
    """absolute accent active align amber auto background badge base basic basis bg black block blue body
    bold border bottom box break bright btn button cap capitalize caps caption card cell center chip
    clamp clearfix col color column container content css cursor cyan danger dark data default desktop
    display div ellipse ellipsis emerald end even extrabold fade field first flex float fluid font
    foreground full gap gray green grey grid grow has header heading headline heavy hidden hide highlight
    holder hover icon indigo info inline inner italic item items justify label large last lazy lead
    leading left light lime line link list lowercase main margin max medium middle min mobile mod module
    mono muted neutral none normal nowrap nums odd offscreen only opacity orange outer overflow padding
    pill pink pointer primary prose pull pure purple red regular relative right ring root rose rounded
    row sans secondary self semibold serif shadow show shrink size sky slate small space spacing span
    start stone strong style styled styles success table tabular teal text through tight top tracking
    transition truncate txt typography underline uppercase value violet visible warning weight white
    whitespace wide widget width wrap wrapper yellow zinc""".split()
)
_WITH_UNIT = re.compile(r"\d[\d.,' ]* ?([^\W\d_]{2,}[²³]?)\.?")
_KINDS = {
    "price": re.compile(rf"\D{{0,5}}{AMOUNT}(?: ?[-–] ?{AMOUNT})?\D{{0,5}}"),
    "date": re.compile(
        r"(?=.{6,32}$)(?:.*\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|(?=.*\b\d\d?\b).*\b(?:19|20)\d\d\b).*"
    ),
    "time": re.compile(r"(?:\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?(?: ?[-–] ?)?){1,2}"),
    "posted": re.compile(r".{1,12} ago|yesterday|today", re.IGNORECASE),
    "rating": re.compile(r"\D{0,8}\d[\d.,]* ?(?:/|out of) ?(?:5|10)\b\D*|[★☆ ]+[\d.,]*"),
    "email": re.compile(r"\S+@\S+\.\w+"),
    "phone": re.compile(r"[+0]\d[\d ()-]{7,}|\(?\d{3}\)?[ -]\d{3}-\d{4}"),
    "address": re.compile(r"\d+\w?,? .*\b(?:St|Street|Rd|Road|Ave|Avenue|Lane|Drive|Blvd|Way)\b.*"),
    "year": re.compile(r"(?:19|20)\d\d"),
    "percent": re.compile(r"[-+−]?[\d.,]+ ?%"),
    "number": re.compile(r"[-+−#(]?\d[\d.,' ]*[kKM)]?"),
    "description": re.compile(r".{80,}"),
}


def name_columns(
    site: Site, records: RecordSet, columns: Sequence[Field], others: Sequence[Field] = ()
) -> list[str]:
    """A different name for each column, and then for each of the `others`, which change none of those."""
    namer, names = _Namer(site, records, columns), dict[Field, str]()
    ranks = {it: (not it.declared, it.is_spare, namer.is_other_link(it)) for it in columns}
    for field in (*sorted(columns, key=ranks.__getitem__), *others):
        offers = [name for it in namer.offers(field) if (name := _as_name(it))]
        if offers[0] in (*_PLAIN, *names.values()):
            offers = [*_after_other(field, names), *offers]
        offers = [offers[0], *(it for it in offers[1:2] if it not in _PLAIN)]
        numbered = (f"{offers[0]}_{number}" for number in count(2))
        names[field] = next(it for it in chain(offers, numbered) if it not in names.values())
    return [names[it] for it in (*columns, *others)]


def _after_other(field: Field, names: Mapping[Field, str]) -> Iterator[str]:
    """A name from the column whose part, link or tool tip this is."""
    for other, name in names.items():
        if other is field.whole and not name.startswith(_PLAIN):
            yield name
        elif field.is_attribute and not other.is_attribute and _is_beside(field, other):
            yield f"{name}_{_link_kind(field) or 'full'}"


def _is_beside(attribute: Field, text: Field) -> bool:
    """Whether the attribute is that of the text's element, or of a link to the same place."""
    own, cell = attribute.first.element, text.cells.get(min(attribute.cells))
    near = (cell.element, *cell.element.iterancestors("a"), *cell.element) if cell else ()
    return any(it is own or it.get("href") == own.get("href", "") for it in near)


class _Namer:
    def __init__(self, site: Site, records: RecordSet, columns: Sequence[Field]) -> None:
        self.site, self.records, self.title = site, records, title_of(columns)
        texts = (it.first.element for it in columns if not (it.is_attribute or it.whole))
        uses = Counter(name for it in texts for name in set(it.get("class", "").split()))
        self.styles = {name for name in uses if uses[name] > 2}  # Not about one field.

    def offers(self, field: Field) -> Iterator[str]:
        """The best first. Some are empty."""
        cell, kind, is_title = field.first, _kind(field), field is self.title
        yield from field.declared
        if field.whole:
            yield from (field.label, _unit(field), kind)
            return
        yield field.label * (field.has_header and field.is_attribute)
        yield from _keys(field)
        labels = (
            [] if field.relation == "above" and not field.regexp else [*_labels(field), *self._header(field)]
        )
        given = [*labels, *self._marked_names(field)]
        if link := _link_kind(field):
            yield link * (not self.is_other_link(field))
            yield from (it if link in it.lower() else f"{it} {link}" for it in given[:1])
            yield link
            return
        if self.records.layout == "cross" and not given:
            name = {"row": "row", "up": "column"}.get(field.relation, "value")
            yield kind if name != "value" and kind in ("time", "date", "year") else name
        is_heading = is_title and any(it.tag in HEADING_TAGS for it in self._line(field))
        yield from () if is_heading and cell.page.view.slot(cell.element) is None else labels
        yield "old price" * (kind == "price" and is_struck(cell.element))
        yield "title" * (is_title or (field.relation == "column" and cell.element is self._seed(field)))
        yield "date" * (cell.reading == "@datetime")
        yield "rating" * (cell.reading == "@class")
        yield from given
        yield from _tips(field)
        yield _unit(field)
        yield "tags" * field.is_list
        if self.records.layout != "detail":
            yield {"above": "group", "page": "page title"}.get(field.relation, "")
        yield kind

    def is_other_link(self, field: Field) -> bool:
        """Whether it leads elsewhere than the title does."""
        is_own = _is_beside(field, self.title) if self.title else not field.label
        return _link_kind(field) == "link" and not is_own

    def _seed(self, field: Field) -> Element:
        return self.records.records[min(field.cells)].seed

    def _header(self, field: Field) -> Iterator[str]:
        """The text at the top of its column. One that differs from block to block is a group's heading."""
        numbers = list(field.cells)
        sample = (*numbers[:_SAMPLE], numbers[-1])
        tops = {
            it
            for number in sample
            for it in self._top(self.records.records[number].seed, field.cells[number].element)
        }
        yield from tops if len(tops) == 1 else ()

    def _top(self, row: Element, element: Element) -> Iterator[str]:
        """In a row that is like the records and is none."""
        cells = (it for it in (element, *element.iterancestors()) if it.getparent() is row)
        if self.records.layout == "list" and (cell := next(cells, None)) is not None:
            for top in column_of(self.site, cell, 1):
                head = top.getparent()
                is_record = any(it.seed is head for it in self.records.records)
                if (
                    not is_record
                    and wide_cell(self.site, head) is None
                    and len(head) == len(row)
                    and is_small(head)
                    and head.find(".//time") is None
                ):
                    yield as_label(text_of(top))

    def _line(self, field: Field) -> list[Element]:
        """The element and the few around it that hold little else."""
        element, seed = field.first.element, self._seed(field)
        most = self.site.text_count(element) + 1
        around = islice(element.iterancestors(), _NEAR)
        return [element, *takewhile(lambda it: it is not seed and self.site.text_count(it) <= most, around)]

    def _marked_names(self, field: Field) -> Iterator[str]:
        line = self._line(field)
        yield from (
            name for node in line for it in NAMING_ATTRIBUTES if (name := node.get(it)) and stem(name) == name
        )
        idle = {*_words(stem(self._seed(field).get("class", ""))), *STYLE_WORDS}
        idle.update(() if field.is_attribute else ("image", "img"))
        for name in (it for node in line for it in (*node.get("class", "").split(), node.get("id", ""))):
            if name not in self.styles and not _GENERATED.fullmatch(name):
                last = stem(name).rstrip("_*#").rpartition("__")[2]
                yield from filter(
                    None, [" ".join([it for it in _words(last) if len(it) > 2 and it not in idle][-2:])]
                )


def _link_kind(field: Field) -> str:
    if field.reading in ("@src", "@style", IMAGE):
        return "image"
    return "link" * is_link(field)


def _as_key(tag: str, page: Document) -> str:
    """The key as the page spells it. Its tag has codes for spaces, signs and letters outside ASCII."""
    keys = map(json.loads, dict.fromkeys(_KEY.findall(page.text))) if _CODE.search(tag) else ()
    return next((it for it in keys if as_tag(it) == tag), tag)


def _keys(field: Field) -> Iterator[str]:
    """The names that a script or XML gives."""
    cell, element = field.first, field.first.element
    if element.tag.startswith("js-") and (key := element.get("key")):
        yield from (key, f"{element.getparent().get('key', '')} {key}")
    if cell.page.view.document.is_xml or cell.page.tree_of(element) == "json":
        if field.is_attribute:
            yield from (cell.reading[1:], f"{element.tag} {cell.reading[1:]}")
        steady = set.intersection(*(set(it.element.values()) for it in field.cells.values()))
        yield from (f"{it} {element.tag}" for it in sorted(steady) if it.isalpha())
        tags = [it.tag for it in (element, *islice(element.iterancestors(), 1))]
        own, *outer = (_as_key(it, cell.page.view.document) for it in tags)
        names = [own, *(f"{it} {own}" for it in outer)]
        is_nested = field.relation == "json" and len(list(element.iterancestors())) > 2
        yield from reversed(names) if is_nested and element.tag in _GENERAL_KEYS else names


def _labels(field: Field) -> Iterator[str]:
    if field.label and field.label not in field.values:
        yield field.label
    cells = list(islice(field.cells.values(), _SAMPLE))
    labels = Counter(it for cell in cells for it in own_labels(cell.element, cell.page.view))
    if field.reading == "text" and len(labels) == 1 and labels.total() > max(len(cells) / 2, 1):
        yield from labels


def _tips(field: Field) -> set[str]:
    tips = {_tip(it.element) for it in islice(field.cells.values(), _SAMPLE)}
    return tips if len(tips) == 1 < len(field.values) else set()


def _tip(element: Element) -> str:
    """The tool tip of a value, or the words of the picture that opens or precedes it."""
    near = (*element[:1], *islice(element.itersiblings(preceding=True), 1))
    pictures = (it for it in near if it.tag in ("img", "svg", "i"))
    texts = (it.get(name) for it in (element, *pictures) for name in ("title", "alt", "aria-label"))
    return next(filter(None, texts), "")


def _unit(field: Field) -> str:
    """The one word after all the figures, as in "3 beds"."""
    units = Counter(match[1].lower() for it in field.values if (match := _WITH_UNIT.fullmatch(it)))
    is_steady = units.total() > _MOST * len(field.values) and len({it[:2] for it in units}) == 1
    return max(units, key=len) if is_steady and _kind(field) != "price" else ""


def _kind(field: Field) -> str:
    values = list(islice(field.values, _SAMPLE))
    for name, pattern in _KINDS.items():
        if sum(bool(pattern.fullmatch(it)) for it in values) > _MOST * len(values):
            return name
    return "link" if all(kind_of(it) == "/" for it in values) else "text"


def _words(text: str) -> list[str]:
    return _WORD.findall(_HUMP.sub(" ", text).lower())


def _as_name(text: str) -> str:
    name = "_".join(_words(text.lower() if text[:1].isupper() else text)[:_MAX_WORDS])
    return "price" if re.fullmatch(rf"[A-Z]{{0,2}}{CURRENCY}", text) else name
