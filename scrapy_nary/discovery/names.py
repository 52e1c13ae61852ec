"""Names for columns, from the page: headers, labels, ``itemprop`` and class words, else the kind of value."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from scrapy_nary.alignment.fields import Field
from scrapy_nary.alignment.records import RecordSet
from scrapy_nary.alignment.site import NAMING_ATTRIBUTES, PRICE, icon_of
from scrapy_nary.discovery.columns import title_of
from scrapy_nary.discovery.prices import is_old_price
from scrapy_nary.page.document import Element
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.labels import HEADING_TAGS, as_label, own_labels
from scrapy_nary.page.readings import IMAGE
from scrapy_nary.page.signature import stem
from scrapy_nary.page.text import is_small, text_of

_MAX_WORDS = 4
_PLAIN = ("text", "number")  # These say nothing.
_GENERAL_KEYS = frozenset({"name", "value", "url", "id", "text", "type", "count"})
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~\u00a0-\u00bf\u2000-\u2bff\u3000-\u303f\uff00-\uff0f\uff1a-\uff20]+")
_CURRENCY = re.compile(r"[A-Z]{1,2}\$|EUR|USD|GBP|CHF")
_GENERATED = re.compile(r"(?:css|sc|jsx|svelte)-.*|(?=.*\d)e[a-z\d]{7,9}|(?=(?:.*[A-Z]){2})[a-zA-Z]{5,7}")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Class words that tell how a thing looks, and not what it is.
_STYLE_WORDS = frozenset(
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
_PREFIX_USES = 12
_SHORT_NOUNS = frozenset({"date", "name", "tag", "tags", "time", "user"})
_ICON_WORDS = frozenset("alt fab far fas feather fill glyphicon lucide mdi octicon outline solid svg".split())
_ICON_MEANINGS = {
    **dict.fromkeys(("map", "pin", "marker", "geo"), "location"),
    "calendar": "date",
    "clock": "time",
    "eye": "views",
    "envelope": "email",
    "heart": "likes",
}
_WITH_UNIT = re.compile(r"\d[\d.,' ]* ?([^\W\d_]{2,}[²³]?)\.?")
_ATTRIBUTE_NAMES = {
    "@href": "link",
    "@data-href": "link",
    "@style": "image",
    "@src": "image",
    IMAGE: "image",
    "@datetime": "date",
}
_KINDS = {
    "price": re.compile(rf"(?:{PRICE.pattern})(?: ?[-–] ?(?:{PRICE.pattern}))?"),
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


def name_columns(records: RecordSet, columns: Sequence[Field]) -> list[str]:
    """A different name for each column."""
    title = title_of(columns)
    names: list[str] = []
    texts = [it for it in columns if it.reading[0] != "@" and not it.whole]
    uses = Counter(name for it in texts for name in set(it.first.element.get("class", "").split()))
    styles = {name for name, count in uses.items() if count > 2} | _prefixes(records)
    for field in columns:
        offers = [name for it in _offers(records, field, title, styles) if (name := _as_name(it))]
        if offers[0] in _PLAIN or offers[0] in names:
            offers = [*_after_other(field, offers[0], dict(zip(columns, names, strict=False))), *offers]
        free = next(
            (it for it in offers[:2] if it not in names and (it == offers[0] or it not in _PLAIN)), None
        )
        numbered = (f"{offers[0]}_{number}" for number in range(2, len(columns) + 2))
        names.append(free or next(it for it in numbered if it not in names))
    return names


def _after_other(field: Field, name: str, named: Mapping[Field, str]) -> Iterator[str]:
    """A name from the column whose part, link or tool tip this is."""
    if field.whole in named and field.whole:
        yield from [named[field.whole]] * (not named[field.whole].startswith(_PLAIN))
    elif field.reading[0] == "@":
        number, cell = next(iter(field.cells.items()))
        for other, stem_ in named.items():
            text = other.cells.get(number) if other.reading[0] != "@" else None
            if text and cell.element in (text.element, text.element.getparent(), *text.element):
                kind = _ATTRIBUTE_NAMES.get(field.reading, stem_)
                yield f"{stem_}_{'full' if kind == stem_ else kind}"
                return


def _prefixes(records: RecordSet) -> set[str]:
    """The words that start many classes, as a framework's name does."""
    names = {name for it in records.records[0].page.spans for name in it.get("class", "").split()}
    starts = Counter(words[0] for name in names if len(words := _words(name)) > 1)
    return {word for word, count in starts.items() if count >= _PREFIX_USES and len(word) < 5} - _SHORT_NOUNS


def _offers(records: RecordSet, field: Field, title: Field | None, styles: set[str]) -> Iterator[str]:
    """`styles` are classes and words that are not about one field."""
    cell = field.first
    if field.whole:
        yield from (field.label, _unit(field), _kind(field))
        return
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
        inner = [f"{it.tag} {element.tag}" for it in islice(element.iterancestors(), 1)]
        is_nested = field.relation == "json" and len(list(islice(element.iterancestors(), 3))) > 2
        yield from (
            (*inner, element.tag) if is_nested and element.tag in _GENERAL_KEYS else (element.tag, *inner)
        )
    labels = (
        []
        if field.relation == "above" and not field.regexp
        else [*_labels(field), *_unmarked_header(records, field)]
    )
    given = [*labels, *_marked_names(records, field, styles)]
    if kind := _ATTRIBUTE_NAMES.get(cell.reading):
        if kind != "link":
            is_main = True
        elif title:
            is_main = _is_beside(cell.element, title.cells.get(min(field.cells)))
        else:
            is_main = field.label != cell.element.text or len(field.cells) == len(records.records)
        yield from [kind] * is_main
        yield from (it if kind in it.lower() else f"{it} {kind}" for it in given[:1])
        yield kind
        return
    if records.layout == "cross" and not given:
        name = {"row": "row", "up": "column"}.get(field.relation, "value")
        yield name if name == "value" or _kind(field) not in ("time", "date", "year") else _kind(field)
    is_heading = field is title and any(it.tag in HEADING_TAGS for it in _line(records, field))
    yield from () if is_heading and cell.page.view.slot(cell.element) is None else labels
    yield from ["old price"] * is_old_price(field)
    is_head = records.layout == "rotated" and cell.element is records.records[0].seed
    yield from ["title"] * (field is title or is_head)
    if title and cell.reading[0] == "@" and _completes(field, title):
        yield "full title"
    if cell.element.tag == "time" and not cell.element.get("class") and _kind(field) != "text":
        yield _kind(field)
    yield from given
    yield from _icon_names(records, field)
    yield _unit(field)
    yield "tags" * bool(
        field.is_prose and len(cell.element) > 1 and _kind(field) == "text" and not cell.element.text
    )
    if records.layout != "detail" and field.relation in ("above", "page"):
        yield "group" if field.relation == "above" else "page title"
    is_bold = cell.element.tag in ("b", "strong") or "bold" in cell.element.get("class", "")
    yield "title" * (title is None and is_bold and _kind(field) == "text")
    is_badge = re.search("badge|chip|pill", cell.element.get("class", ""))
    yield "badge" * bool(is_badge and _kind(field) == "text")
    yield _kind(field)


def _completes(field: Field, title: Field) -> bool:
    """Whether an attribute has the whole of a title that the page cuts short."""
    pairs = [(cell.value, title.cells[n].value) for n, cell in field.cells.items() if n in title.cells]
    return bool(pairs) and all(whole.startswith(start.rstrip(".… ")) for whole, start in pairs)


def _is_beside(link: Element, cell: object) -> bool:
    element = getattr(cell, "element", None)
    near = () if element is None else (element, *element.iterancestors("a"), *element)
    return any(it.get("href") == link.get("href") for it in near)


def _labels(field: Field) -> Iterator[str]:
    cell = field.first
    if field.label and field.label not in field.values:
        yield field.label
    labels = Counter(
        it for cell in list(field.cells.values())[:9] for it in own_labels(cell.element, cell.page.view)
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
    if head is None or next(head.iter("time", *HEADING_TAGS[1:4]), None) is not None:
        return  # A record of another sort.
    if head.tag == row.tag and len(head) == len(row) and is_small(head):
        column = next(it for it in (cell.element, *cell.element.iterancestors()) if it.getparent() is row)
        if (top := head[row.index(column)]).tag in (column.tag, "th"):
            yield as_label(text_of(top))


def _line(records: RecordSet, field: Field) -> list[Element]:
    """The element and the few around it that hold little else."""
    cell, seed = field.first, records.records[min(field.cells)].seed
    size = cell.page.spans[cell.element][1] - cell.page.spans[cell.element][0]
    line: list[Element] = []
    for node in [cell.element, *cell.element.iterancestors()][:4]:
        start, end = cell.page.spans[node]
        if line and (node is seed or end - start > size + 1):
            break
        line.append(node)
    return line


def _icon_names(records: RecordSet, field: Field) -> Iterator[str]:
    cells = list(field.cells.values())[:9]
    tips = {_tip(it.element) for it in cells}
    yield from tips if len(tips) == 1 < len(cells) and len(field.values) > 1 else ()
    for icon in filter(None, map(icon_of, _line(records, field)[:2])):
        words = [it for it in _words(stem(icon)) if len(it) > 2 and it not in _STYLE_WORDS | _ICON_WORDS]
        yield from (_ICON_MEANINGS[it] for it in words if it in _ICON_MEANINGS)
        yield from words[-1:]


def _tip(element: Element) -> str:
    """The tool tip of a value, or the words of the picture that opens or precedes it."""
    pictures = (
        it for it in (*element[:1], element.getprevious()) if it is not None and it.tag in ("img", "svg", "i")
    )
    texts = (it.get(name) for it in (element, *pictures) for name in ("title", "alt", "aria-label"))
    return next(filter(None, texts), "")


def _unit(field: Field) -> str:
    """The one word after all the figures, as in "3 beds"."""
    units = Counter(match[1].lower() for it in field.values if (match := _WITH_UNIT.fullmatch(it)))
    is_steady = units.total() > 0.7 * len(field.values) and len({it[:4] for it in units}) == 1
    return max(units, key=len) if is_steady and _kind(field) != "price" else ""


def _marked_names(records: RecordSet, field: Field, styles: set[str]) -> Iterator[str]:
    line, seed = _line(records, field), records.records[min(field.cells)].seed
    yield from (
        name for node in line for it in NAMING_ATTRIBUTES if (name := node.get(it)) and stem(name) == name
    )
    around = set(_words(stem(seed.get("class", "")).lower()))
    for node in line:
        for name in [*node.get("class", "").split(), node.get("id", "")]:
            if ":" in name or "[" in name or "--" in name or name in styles:
                continue
            if _GENERATED.fullmatch(name):
                continue
            parts = [it for it in stem(name).split("__") if any(map(str.isalpha, it))]
            words = [
                it for it in _words(parts[-1] if parts else "") if len(it) > 2 and it not in _STYLE_WORDS
            ]
            words = [it for it in words if it not in ("image", "img") or field.reading[0] == "@"]
            if words := [it for it in words if it not in around and it not in styles][-2:]:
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
    name = "_".join(_words(text.lower() if text[:1].isupper() else text)[:_MAX_WORDS])
    return "price" if _CURRENCY.fullmatch(text) else name
