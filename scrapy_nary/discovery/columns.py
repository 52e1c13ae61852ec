"""Which fields a person would keep as columns, and in which order."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from urllib.parse import unquote_plus

from scrapy_nary.alignment.fields import Field, FieldValue
from scrapy_nary.alignment.labels import is_marked_label
from scrapy_nary.alignment.records import RecordSet
from scrapy_nary.alignment.site import Site, is_struck
from scrapy_nary.alignment.texts import is_amid_words
from scrapy_nary.page.document import Element
from scrapy_nary.page.kinds import LINK, kind_of
from scrapy_nary.page.labels import HEADING_TAGS, as_label, own_labels
from scrapy_nary.page.readings import LINK_ATTRIBUTES
from scrapy_nary.page.signature import step
from scrapy_nary.page.teasers import is_in_teaser, is_one_of_cards
from scrapy_nary.page.text import squeeze

LIST_COLUMNS = 15
MAX_COLUMNS = 40

_SAME = 0.9  # The share of a field's values that another must have, to stand for it.
_LEAST_WORTH = 0.12  # Of a column of a detail page.
_LEAST_ECHO = 8  # Characters.
_NEAR = 0.8
_BOX_TEXTS = 40
_MANY_ITEMS = 5
_SHOWN_FACTS = 4
_MOST_HIDDEN = {"json": 8, "@href": 4, "@content": 4}
_FIGURE = re.compile(r"[^\w]{0,2}(\d[\d.,']*)\D{0,3}")
_PAGE_NUMBER = re.compile(
    r"\W*(?:\b(?:page|seite|p[aá]gina|strona|страница) \d+|\(\d+\)|\d+ ?/ ?\d+).*", re.I
)
_TITLE_CLASS = re.compile(r"(?<!sub)(?<!sub[-_])title", re.IGNORECASE)
_COMMENTS = re.compile(r"comment|(?<!p)review", re.IGNORECASE)
_NEIGHBOUR = re.compile(
    r"(?:^|[ _-])(?:prev|previous|next|newer|older)(?:$| |[_-](?:url|link|post|page|article|item|btn))"
)
_NO_LINK = re.compile(r"#|javascript:|data:|about:", re.IGNORECASE)
_TRACKING = re.compile(
    r"(?<![a-z])(?:tracking|pixel|beacon|sharer?|intent|log-?in|sign-?in|sign-?up|cart|hide)(?![a-z])",
    re.IGNORECASE,
)


def choose_columns(site: Site, records: RecordSet, fields: Sequence[Field]) -> list[Field]:
    """Each value once, the most useful first. `limit` says how many of them a table should have."""
    worth = {it: _worth(site, records, it) for it in fields if _is_data(site, records, it)}
    labels = {it.label for it in worth if _has_label(it)} - {""}
    worth = {
        it: worth[it]
        for it in worth
        if not labels.issuperset(map(as_label, it.values))
        or not (is_marked_label(it.first.element) or records.layout == "detail")
    }
    if records.layout == "detail":
        worth |= {it: _worth(site, records, it) for it in _constant_facts(site, fields, worth)}
    texts = _without_overlaps([it for it in worth if it.reading[0] != "@"])
    kept: list[Field] = []
    seen: dict[tuple[int, str], list[Field]] = {}
    stray = _links_in_prose(records, texts, worth)
    others = sorted(
        (it for it in worth if it.reading[0] == "@" and it not in stray), key=lambda it: -worth[it]
    )
    for field in [
        *sorted(texts, key=lambda it: (it.relation == "json", -len(it.cells), -worth[it])),
        *others,
    ]:
        keys = [(number, squeeze(cell.value).casefold().rstrip(".")) for number, cell in field.cells.items()]
        figures = [(number, _figure(text)) for number, text in keys]
        is_hidden = field.relation == "json" or field.reading[0] == "@"
        twins = Counter(other for key in (figures if is_hidden else keys) for other in seen.get(key, ()))
        if not any(count >= _SAME * len(keys) and _may_repeat(field, it) for it, count in twins.items()):
            kept.append(field)
            for key in {*keys, *figures}:
                seen.setdefault(key, []).append(field)
    if records.layout == "detail":
        names = [it for it in kept if it.reading[0] != "@" and len(it.values) == len(records.records)]
        names = sorted(names, key=lambda it: -worth[it])[:MAX_COLUMNS]
        kept = [it for it in kept if worth[it] > _LEAST_WORTH and not _is_quote(it, names)]
        return _with_few_hidden(_without_echoes(sorted(kept, key=lambda it: -worth[it])))
    return sorted(kept, key=lambda it: -worth[it])


def _links_in_prose(records: RecordSet, texts: Sequence[Field], fields: Iterable[Field]) -> set[Field]:
    """The links that only some records have in a text or among their tags. Their place means nothing."""
    prose = {cell.element for it in texts if it.is_prose for cell in it.cells.values()}
    shown = {it.first.element for it in texts}
    return {
        it
        for it in fields
        if is_link(it) and len(it.cells) < len(records.records) and not it.label
        if it.first.element.getparent() in prose and it.first.element not in shown
    }


def _figure(text: str) -> str:
    """A price or measure as a script would have it: "£1,221.00" is "1221"."""
    match = _FIGURE.fullmatch(text)
    return re.sub(r"[.,]0+$|\D", "", match[1]) if match else text


def _constant_facts(site: Site, fields: Sequence[Field], data: Collection[Field]) -> Iterator[Field]:
    """Facts that these pages happen to share: labelled values or figures, in a box with some that vary."""

    def boxes(field: Field) -> Iterator[Element]:
        line = islice(field.first.element.iterancestors(), 4)
        return (it for it in line if site.text_count(it) <= _BOX_TEXTS)

    def place(field: Field) -> tuple[str, ...]:
        return tuple(map(step, islice(field.first.element.iterancestors(), 3)))

    shown = [it for it in fields if it.relation == "page" and it.reading[0] != "@" and not it.items]
    places = {place(it) for it in shown if it in data and len(it.values) > 1 and _has_label(it)}
    varying = {box for it in shown if it in data and len(it.values) > 1 for box in boxes(it)}
    labels = {it.label for it in fields if _has_label(it) and not it.joins}
    for field in shown:
        element, value = field.first.element, field.first.value
        if field in data or field.joins or len(field.values) > 1 or len(field.cells) < 2:
            continue
        is_named = _has_label(field) and (
            place(field) in places or own_labels(element, field.first.page.view)
        )
        is_fact = (is_named or value[0].isdigit()) and any(map(str.isalnum, value))
        is_fact = is_fact and as_label(value) not in {*labels, ""}
        is_control = any(it.tag in ("button", "th", "label") for it in (element, *element.iterancestors()))
        if is_fact and not (is_control or site.is_in_margin(element) or varying.isdisjoint(boxes(field))):
            yield field


def _without_echoes(columns: Sequence[Field]) -> list[Field]:
    """Hidden data often repeats the start of a text, or an address in another spelling."""
    kept = []
    starts: dict[tuple[int, str], set[Field]] = {}
    for field in sorted(columns, key=lambda it: it.relation == "json" or it.reading[0] == "@"):
        keys = [(number, _start(cell.value)) for number, cell in field.cells.items()]
        twins = Counter(other for key in keys for other in starts.get(key, ()))
        is_hidden = field.relation == "json" or field.reading[0] == "@"
        if not is_hidden or 3 * max(twins.values(), default=0) < 2 * len(keys):
            kept.append(field)
            for key in keys:
                starts.setdefault(key, set()).update([field] * (len(key[1]) > _LEAST_ECHO))
    return sorted(kept, key=columns.index)


def _start(value: str) -> str:
    if kind_of(value) == LINK:
        return re.sub(r"^(?:https?:)?//[^/]*(?=/.{9})|/?#.*|/$", "", value)
    return "".join(filter(str.isalnum, value[:80])).casefold()[:40]


def _with_few_hidden(columns: Sequence[Field]) -> list[Field]:
    """A page that shows its facts needs only the best of its links, images and hidden data."""
    if sum(it.relation == "page" and it.reading[0] != "@" for it in columns) < _SHOWN_FACTS:
        return list(columns)
    counts = Counter[str]()
    kept = []
    for field in columns:
        sort = "json" if field.relation == "json" else field.reading
        counts[sort] += 1
        if counts[sort] <= _MOST_HIDDEN.get(sort, 2 if sort[0] == "@" else len(columns)):
            kept.append(field)
    return kept


def _is_quote(field: Field, names: Sequence[Field]) -> bool:
    """Whether a field is the title, or a heading that is another value, among the template's words."""
    is_heading = field.first.element.tag in HEADING_TAGS[1:]
    return any(_only_quotes(field, it) for it in names if is_heading or it.first.element.tag == "h1")


def _only_quotes(field: Field, title: Field) -> bool:
    pairs = [(cell.value, title.cells[n].value) for n, cell in field.cells.items() if n in title.cells]
    rests = {value.replace(name, "") if name in value else None for value, name in pairs}
    return field is not title and len(pairs) > 1 and len(rests) == 1 and rests not in ({None}, {""})


def limit(records: RecordSet, columns: Sequence[Field]) -> int:
    """A list has more than the usual number only for texts that most of its records have."""
    if records.layout == "detail":
        return MAX_COLUMNS
    full = sum(it.reading[0] != "@" and 3 * len(it.cells) > len(records.records) for it in columns)
    return min(max(LIST_COLUMNS, full + 2), MAX_COLUMNS)


def in_order(records: RecordSet, fields: Sequence[Field], columns: Sequence[Field]) -> list[Field]:
    """The title, the other texts as the page has them, then the links; and last what few records have."""
    title = title_of(columns)
    numbers = {field: number for number, field in enumerate(fields)}
    best = set(columns[:LIST_COLUMNS])

    def key(field: Field) -> tuple[bool, ...]:
        is_rare = 4 * len(field.cells) < len(records.records)
        is_first = field is title and records.layout != "cross" and records.records[0].seed.tag != "tr"
        return (
            not is_first,
            is_rare,
            records.layout == "detail" and field not in best,
            field.reading[0] == "@",
        )

    return sorted(columns, key=lambda it: (key(it.whole or it), numbers[it.whole or it]))


def title_of(columns: Sequence[Field]) -> Field | None:
    """The text that names a record: its own words, in a heading or a link."""

    def mark(field: Field) -> float:
        line = [field.first.element, *field.first.element.iterancestors()][:4]
        line = line[field.reading in ("tail", "lead") :]
        tags = {
            it.tag
            for it in (*line, *(field.first.element if field.reading not in ("own", "tail", "lead") else ()))
        }
        size = sum(min(len(it), 40) for it in field.values if any(map(str.isalpha, it)))
        is_heading = not tags.isdisjoint((*HEADING_TAGS, "summary"))
        is_named = bool(_TITLE_CLASS.search(field.first.element.get("class", "")))
        return size * (100 * ("h1" in tags) + 3 * is_heading + 2 * is_named + ("a" in tags))

    own = [it for it in columns if it.reading[0] != "@" and it.relation != "above" and not it.items]
    own = [it for it in own if not (it.whole or (it.line and not it.line.nth))]
    own = [it for it in own if not (it.is_prose and it.label and it.first.element.findall("a"))]
    own = [it for it in own if len({cell.element for cell in it.cells.values()}) == len(it.cells)]
    most = max((len(it.cells) for it in own), default=0)
    best = max((it for it in own if len(it.cells) > 0.7 * most), key=mark, default=None)
    return best if best is not None and mark(best) else None


def is_link(field: Field) -> bool:
    return field.reading[1:] in LINK_ATTRIBUTES and field.reading[0] == "@"


def _may_repeat(field: Field, other: Field) -> bool:
    """Whether a field that mostly agrees with another is its copy. Zeros, say, may agree by chance."""
    if field.reading == "@href" and other.reading[0] != "@" and "://" not in field.first.value:
        return False  # A file's name is not yet its address.
    if field.first.element in other.first.element.iterancestors() or field.reading[0] == "@":
        return True
    if field.label and other.label and field.label != other.label:
        pairs = [(cell.value, other.cells[n].value) for n, cell in field.cells.items() if n in other.cells]
        return len(field.values) > 3 and all(one == another for one, another in pairs)
    return 3 * len(field.cells) > len(other.cells) or len(field.values) > 2


def _is_data(site: Site, records: RecordSet, field: Field) -> bool:
    count, values = len(records.records), field.values
    if field.joins and not field.is_prose:
        return False
    if not any(character.isalnum() for value in values for character in value):
        return False
    if 2 * len(field.cells) < count and not field.label and is_in_sentence(field.first):
        return False
    if records.layout == "detail" and _is_about_other_pages(site, field):
        return False
    if field.reading[0] == "@":
        if 2 * sum(bool(_NO_LINK.match(it)) for it in values) > len(values):
            return False
        if field.reading == "@href" and all(map(_TRACKING.search, values)):
            return False
        if records.layout == "detail" and field.reading == "@href" and _is_navigation(site, field):
            return False
        if is_link(field):
            return len(values) > 1 and not field.items
        return len(values) > 1 and not _repeats_text(site, records, field)
    if field.label and sum(values[it] for it in values if as_label(it) == field.label) > len(field.cells) / 2:
        return (
            len(field.cells) < 0.8 * count
            and records.layout != "detail"
            and len(values) == 1
            and len({cell.element.get("href") for cell in field.cells.values()}) == 1
            and field.first.value[-1] not in ":："
        )
    if field.relation == "page" and records.layout != "detail":  # "Lamps, page 2" says nothing of a lamp.
        return len({_PAGE_NUMBER.sub("", it) for it in values}) > 1 and len(field.cells) > 1
    if records.layout == "detail" and count == 1:
        return _has_label(field) or field.first.element.tag == "h1"
    if records.layout == "detail":
        is_named = _has_label(field) or is_struck(field.first.element)
        is_chance = len(field.cells) == 1 and count > 3 and not is_named
        return len(values) > 1 or (
            len(field.cells) < count and not (is_chance or site.is_template(field.first.value))
        )
    if _is_table_column(records, field) and (len(field.cells) < count / 2 or field.first.value.isdecimal()):
        return True  # Later rows may have more of it, or other figures.
    if len(field.cells) < min(2, count) or len(field.cells) < 0.02 * count:
        return False
    is_flag = len(field.cells) < 0.8 * count and field.first.value[-1] not in ":："
    return len(values) > 1 or (is_flag and field.relation in ("inside", "after"))


def _is_table_column(records: RecordSet, field: Field) -> bool:
    cell = field.first.element
    is_own = field.reading == "text" and cell.getparent() is records.records[min(field.cells)].seed
    return is_own and cell.tag == "td" and bool(field.label) and cell.get("colspan", "1") == "1"


def _is_about_other_pages(site: Site, field: Field) -> bool:
    cell = field.first
    if field.relation != "page" or cell.element.tag == "h1":
        return False
    line = [cell.element, *islice(cell.element.iterancestors(), 2)]
    names = [field.label.lower(), *(f"{it.get('rel', '')} {it.get('class', '')}" for it in line)]
    names += [site.text(it).lower() for it in line if it.tag == "a" and " " not in site.text(it)]
    if any(it.tag in ("a", "link") for it in (*line, *cell.element[:1])) and any(
        map(_NEIGHBOUR.search, names)
    ):
        return True
    if cell.element.tag in ("title", "head"):
        return site.title(cell.page) is not None
    if field.items and (
        site.is_in_margin(cell.element)
        or are_comments(field.items[0])
        or is_in_teaser(cell.element, cell.page.view)
    ):
        return True
    if field.items and not field.label and field.items[0].tag != "p" and site.text_count(field.items[0]) > 2:
        return True  # The first of a list of other records.
    boxes = (it for it in islice(cell.element.iterancestors(), 5) if it.tag != "div" or it.get("class"))
    return site.is_suggestion(cell.element) or any(
        is_one_of_cards(it) and it.find(".//h1") is None for it in boxes
    )


def are_comments(item: Element) -> bool:
    """Whether the markup around an item of a list, or the heading before the list, says so."""
    line = [item, *islice(item.iterancestors(), 3)]
    names = [f"{it.get('class', '')} {it.get('id', '')}" for it in line]
    headings = islice(item.itersiblings(*HEADING_TAGS, preceding=True), 1)
    return any(map(_COMMENTS.search, [*names, *(it.text or "" for it in headings)]))


def _is_navigation(site: Site, field: Field) -> bool:
    """Whether links lead to the page itself or a part of it, or to a search for the value that they show."""
    cells = field.cells.values()
    searches = (
        bool(text := site.text(it.element)) and text in unquote_plus(it.value.partition("?")[2])
        for it in cells
    )
    is_format = field.first.value.startswith("?") or re.search(r"[?&]format=", field.first.value)
    own = ((it, site.path(it.page)) for it in cells)
    is_own = all(path and path in unquote_plus(it.value) for it, path in own)
    return all(searches) or bool(is_format) or is_own or field.first.element.tag == "link"


def is_in_sentence(cell: FieldValue) -> bool:
    """Whether the value is a few marked words of a longer text, or a link among them."""
    return cell.reading not in ("tail", "lead") and is_amid_words(cell.element)


def _has_label(field: Field) -> bool:
    return bool(field.label) and not field.first.value.startswith(field.label)


def _repeats_text(site: Site, records: RecordSet, field: Field) -> bool:
    """Whether an attribute says again what its element or record does, as a tool tip may."""
    if field.reading == "@datetime" or site.pages[0].view.document.is_xml:
        return False
    cells = list(field.cells.items())[:20]
    around = [cell.element if records.layout == "detail" else records.records[n].seed for n, cell in cells]
    texts = [site.texts(it)[:100] for it in around]
    repeats = (
        any(cell.value == it or (len(it) > len(cell.value) / 3 > 2 and it in cell.value) for it in some)
        for (_, cell), some in zip(cells, texts, strict=True)
    )
    return 2 * sum(repeats) > len(cells)


def _without_overlaps(fields: Sequence[Field]) -> list[Field]:
    """Prose stands for its parts. Of an element and its only child, the inner one stays if it is as full."""
    prose = {cell.element: it for it in reversed(fields) if it.is_prose for cell in it.cells.values()}

    def is_in_prose(field: Field, cell: FieldValue) -> bool:
        line = [cell.element, *cell.element.iterancestors()][cell.reading in ("tail", "lead") : 6]
        around = [prose[it] for it in line if prose.get(it, field) is not field]
        if field.is_prose:  # The same text in more markup is not more prose.
            around = [it for it in around if not it.values.keys() <= field.values.keys()]
        is_marked = cell.element.tag in ("a", "time") or bool(cell.element.get("class"))
        is_item = field.items or any(step(it) == step(cell.element) for it in cell.element.itersiblings("a"))
        is_own_fact = is_marked and not is_item and cell.element not in prose and len(field.values) > 1
        return any(
            not is_own_fact or len(field.cells) < 0.9 * len(it.cells) or _is_figure(it) for it in around
        )

    inner = {
        (id(it.first.page), it.first.element.getparent(), len(it.cells), it.first.value): it for it in fields
    }

    def is_said_inside(field: Field) -> bool:
        """A list whose first record has one item is more than that item."""
        child = inner.get((id(field.first.page), field.first.element, len(field.cells), field.first.value))
        is_cell = (
            field.first.element.tag in ("td", "dd") and field.label
        )  # It may lack that markup elsewhere.
        return child is not None and not (is_cell or (field.is_prose and child.items))

    return [it for it in fields if not (prose and is_in_prose(it, it.first)) and not is_said_inside(it)]


def _is_figure(field: Field) -> bool:
    return len(field.first.value) < 16


def _worth(site: Site, records: RecordSet, field: Field) -> float:
    count = len(records.records)
    worth = (len(field.cells) / count) ** 0.5 * (0.6 + 0.4 * len(field.values) / len(field.cells))
    worth *= 0.5 if field.items and not _has_label(field) else 1
    if field.reading[0] == "@":
        is_title_link = field.reading == "@href" and len(field.values) > 0.8 * count
        worth *= 0.8 if is_title_link and records.layout != "detail" else 0.5 if is_link(field) else 0.3
    if records.layout != "detail":
        return worth
    worth *= 0.5 if len(field.values) == 1 else 1
    if field.relation == "json":
        return worth * (0.35 if _is_linked_data(field.first.element) else 0.2)
    nearness = _nearness(site, field.first)
    is_aside = nearness < _NEAR and is_in_teaser(field.first.element, field.first.page.view)
    worth *= 0.3 if is_aside or site.is_in_margin(field.first.element) else 1
    if field.first.element.tag == "h1":
        return worth * 3 * nearness
    if _has_label(field) and field.reading[0] != "@" and field.first.element.tag not in HEADING_TAGS:
        return worth * (0.6 + 1.4 * nearness)
    return worth * nearness * (0.3 if _is_one_of_many(field.first.element) else 1)


def _is_one_of_many(element: Element) -> bool:
    """Whether it is an item of a long list, where its place means nothing."""
    return element.tag in ("li", "a") and len(element.getparent().findall(element.tag)) > _MANY_ITEMS


def _is_linked_data(element: Element) -> bool:
    return any("type" in it.attrib for it in islice(element.iterancestors(), 1))


def _nearness(site: Site, cell: FieldValue) -> float:
    """A detail page has its own facts near its heading."""
    if cell.element.tag in ("meta", "title"):
        return 0.2 if cell.element.tag == "title" else 0.5
    if (title := site.title(cell.page)) is None:
        return 1.0
    distance = cell.page.spans[cell.element][0] - cell.page.spans[title][0]
    return 0.2 + 1 / (1 + max(distance, -3 * distance) / 60)
