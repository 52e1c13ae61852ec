"""Whether the texts in an element are one value or several, and how that value is read."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice

from scrapy_nary.alignment.aligner import Role
from scrapy_nary.alignment.site import DATE, DURATION, Site
from scrapy_nary.page.document import Element
from scrapy_nary.page.labels import as_label
from scrapy_nary.page.readings import WITHOUT, flat_reader
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import BLOCK_TAGS, squeeze
from scrapy_nary.page.vocabulary import AMOUNT, CURRENCY, HEADING_TAGS, has_currency, is_price, strikes

NEARLY_ALL = 0.9

_FIGURE_TEXTS = 5
_LINE = 80  # Characters.
_LEAST_SENTENCE = 20  # Letters.
_MARKING_TAGS = frozenset({"a", "b", "br", "code", "em", "i", "mark", "strong", "sub", "sup"})
_MEASURE = re.compile(rf"{AMOUNT}|(?:\d[\d.,' ]*(?:[^\W\d_]{{1,4}}[.²2]?|%) ?)+")
_FIGURE = re.compile(r"\D{0,6}\d[\d.,' ]*\D{0,10}")
_HAS_COMMA = re.compile(rf"\d\.\d{{3}}|\d ?{CURRENCY}")


def whole_reading(site: Site, elements: Collection[Element]) -> str:
    """Raised cents get their point, as in ``$12<sup>99</sup>``, and the marks of footnotes are left out."""
    if max(map(site.text_count, elements)) > _FIGURE_TEXTS:
        return "text"
    several = [it for it in elements if site.text_count(it) > 1]
    raised = [sup for it in several for sup in it.findall("sup")]
    if raised and all(site.text(it).startswith("[") or it.find("a") is not None for it in raised):
        return f"{WITHOUT}sup"
    split = [it for it in several if squeeze(flat_reader("cents.")(it)) != squeeze(site.text(it))]
    texts = list(map(site.text, split))
    if not split or not all(map(_FIGURE.fullmatch, texts)) or any(map(_has_old_price, split)):
        return "text"
    if not (raised or all(map(has_currency, texts)) or "price" in split[0].get("class", "").lower()):
        return "text"
    return "cents," if any(map(_HAS_COMMA.search, texts)) else "cents."


def _has_old_price(element: Element) -> bool:
    return any(map(strikes, element.iterdescendants("*")))


def has_two_prices(site: Site, parts: Sequence[Role]) -> bool:
    """Whether a former price is among the parts, which are then no one value."""
    return any(strikes(it.first) and is_price(site.text(it.first)) for it in parts)


def has_lines(site: Site, role: Role, below: Sequence[Role]) -> bool:
    """Whether labels, or line breaks in a short text, part the element's own words in most records."""
    labels = (it for it in below if it.label and as_label(site.text(it.first)) == it.label)
    marked = (it for it in labels if not is_amid_words(it.first) or site.text(it.first)[-1] in ":：")
    if max(Counter(number for it in marked for number in it.elements).values(), default=0) > 1:
        return True
    broken = {number for it in below if it.first.tag in BLOCK_TAGS for number in it.elements}
    texts = [text for it in role.elements.values() for text in own_texts(it)]
    return 2 * len(broken) > len(role.elements) < len(texts) and len("".join(texts)) < _LINE * len(texts)


def is_one_value(site: Site, role: Role, parts: Sequence[Role]) -> bool:
    """One text in varying markup, a list of short items, a figure with its unit, or a date."""
    records = len(role.elements)
    counts = Counter(map(site.text_count, role.elements.values()))
    if counts[1] > NEARLY_ALL * (records - counts[0]):
        # Where one child always has the text, what a few records have beside it is another value.
        is_added = len(parts) > 1 and not any(map(own_texts, role.elements.values()))
        mains = [it for it in parts if len(it.elements) >= records - counts[0] and not it.others]
        return not (is_added and mains and sum(step(it.first) == step(mains[0].first) for it in parts) == 1)
    varying = [it for it in parts if it.others or not _is_constant(site, it, records)]
    items = [element for it in varying for element in (*it.elements.values(), *it.others)]
    if len(items) > records and len(set(map(step, items))) == 1:
        is_uneven = items[0].tag == "a" and any(len(it.elements) < NEARLY_ALL * records for it in varying)
        are_short = sum(map(site.text_count, items)) < 1.5 * len(items)
        if (len(varying) == len(parts) if items[0].tag == "p" else are_short) and (
            is_uneven or any(it.others for it in varying)
        ):
            return True
    texts = [site.text(it) for it in role.elements.values() if site.text_count(it) < _FIGURE_TEXTS]
    if 2 * len(texts) <= records or any(it.first.tag in HEADING_TAGS for it in parts):
        return False
    if all(map(_MEASURE.fullmatch, texts)):
        units = {"".join(filter(str.isalpha, it)) for it in texts}
        return len(units) > 1 or not (unit := units.pop()) or bool(DURATION.match(unit))
    return all(re.fullmatch(DATE, it) for it in texts)


def is_prose(site: Site, role: Role, parts: Sequence[Role]) -> bool:
    """For an element with words of its own: whether its children only mark some of a running text."""
    records = len(role.elements)
    varying = [it for it in parts if it.others or not _is_constant(site, it, records)]
    items = [element for it in varying for element in (*it.elements.values(), *it.others)]
    if all(it.tag in ("sup", "sub") for it in items):
        return True  # With no child that varies, the whole is safer: other pages may mark words in it.
    worded = {number for number, it in role.elements.items() if own_texts(it)}
    if any(it.first.tag == "a" and it.elements.keys() == role.elements.keys() - worded for it in parts):
        return len(parts) == 1  # Its words are those of a name that is no link.
    is_uneven = any(it.others or len(it.elements) < NEARLY_ALL * records for it in varying)
    is_marked = all(it.tag in _MARKING_TAGS or not it.get("class") for it in items)
    is_long = sum(len(site.text(it)) for it in role.elements.values()) > 2 * _LINE * records
    is_inline = all(it.tag not in BLOCK_TAGS or it.tag == "p" for it in items)
    if is_inline and any(map(is_amid_words, items)):
        return True
    return is_uneven and is_inline + is_marked + is_long > 1


def has_words_on_both_sides(elements: Collection[Element]) -> bool:
    """Whether most have several texts of their own, or some have one before their children and some after."""
    if 2 * sum(len(own_texts(it)) > 1 for it in elements) > len(elements):
        return True
    leads = [it for it in elements if has_words(it.text)]
    tails = sum(has_words(child.tail) for it in elements for child in it)
    return min(len(leads), tails) > 1 and all(map(len, leads))


def story_among(site: Site, role: Role, parts: Sequence[Role]) -> list[Role]:
    """The paragraphs that are most of an element's text, and the headings, lists or quotes between them.

    Empty if nothing stands between.
    """
    size = sum(len(site.text(it)) for it in role.elements.values())
    for paragraphs in (it for it in parts if it.others and it.first.tag == "p"):
        every = [*paragraphs.elements.values(), *paragraphs.others]
        if 2 * sum(len(site.text(it)) for it in every) > size > 2 * _LINE * len(role.elements):
            ends = {it.getparent(): site.page_of[it].number[it] for it in every}
            between = [
                it
                for it in parts
                for number, part in islice(it.elements.items(), 1)
                if number in paragraphs.elements
                if (at := site.page_of[part].number)[paragraphs.elements[number]]
                < at[part]
                < ends[part.getparent()]
            ]
            return [paragraphs, *between] if between else []
    return []


def _is_constant(site: Site, role: Role, records: int) -> bool:
    first = site.texts(role.first)
    are_same = (site.texts(it) == first for it in role.elements.values())
    return len(role.elements) > max(records / 2, 1) and all(are_same)


def is_amid_words(element: Element) -> bool:
    """Whether it marks a few words of a longer text."""
    around = [flat_reader(it)(element) for it in ("lead", "tail")]
    return all(around) and sum(map(str.isalpha, "".join(around))) > _LEAST_SENTENCE


def has_words(text: str | None) -> bool:
    return any(map(str.isalnum, text or ""))


def own_texts(element: Element) -> list[str]:
    return list(filter(has_words, (element.text, *(it.tail for it in element))))
