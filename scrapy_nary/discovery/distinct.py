"""Which fields hold data, and which of them only repeat another."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.records import RecordSet
from scrapy_nary.alignment.site import Site, holds_suggestions
from scrapy_nary.alignment.texts import NEARLY_ALL, has_words
from scrapy_nary.page.kinds import before_ellipsis
from scrapy_nary.page.labels import as_label, own_labels
from scrapy_nary.page.readings import LINK_ATTRIBUTES
from scrapy_nary.page.teasers import is_in_teaser, is_one_of_cards
from scrapy_nary.page.text import BLOCK_TAGS
from scrapy_nary.page.vocabulary import has_currency, is_for_screen_readers, strikes

_START = 40  # Letters and digits, by which hidden data is known to repeat a text.
_NO_LINK = re.compile(
    r"^(?:#|javascript:|data:|about:)"
    r"|(?<![a-z])(?:tracking|pixel|beacon|sharer?|intent|log-?in|sign-?in|sign-?up|cart|hide)(?![a-z])",
    re.IGNORECASE,
)
_NEIGHBOUR = re.compile(r"^(?:Prev|Previous|Next)$|\b(?:prev|previous|next)(?:$| |-(?:link|post|page))")
_FLAG = re.compile(r".*\w.*(?<![:：])$")
_NOT_GIST = re.compile(r"^(?:https?:)?//[^/]*(?=/.)|[.,]0+\b|[\W_]+")
_RANGE = re.compile(r"\d ?(?:[-–]|to) ?\d[\d,.]* (?:[^\W\d]{1,2}|von|van|sur|/) \d|\d of \d")
_PAGE_NUMBER = re.compile(
    r"\W*(?:\b(?:page|seite|p[aá]gina|strona|страница) \d+|\(\d+\)|\d+ ?/ ?\d+).*", re.I
)


def distinct_fields(site: Site, records: RecordSet, fields: Sequence[Field]) -> dict[Field, int]:
    """In their order, with the number of each one's copies. Of copies, the plainest stays."""
    labels = {it.label for it in fields if it.label and not it.first.value.startswith(it.label)}
    data = (
        it
        for it in fields
        if not it.is_spare and (it.has_header or (not _is_label(it, labels) and _is_data(site, records, it)))
    )
    fields = [replace(it, is_aside=_is_aside(site, records, it)) for it in data]
    copies: dict[Field, int] = {}
    seen: dict[tuple[int, str], list[tuple[Field, str]]] = defaultdict(list)
    for field in sorted(fields, key=_plainness):
        gists = {n: _NOT_GIST.sub("", cell.value).casefold() for n, cell in field.cells.items()}
        twins = Counter(
            other
            for number, gist in gists.items()
            for other, its in seen[number, gist[:_START]]
            if gist == its or (is_hidden(field) and len(gist) < len(its))
        )
        same = (it for it, count in twins.items() if count >= NEARLY_ALL * len(gists))
        if original := next((it for it in same if _may_repeat(field, it)), None):
            copies[original] += 1
            continue
        copies[field] = 0
        for number, gist in gists.items():
            seen[number, gist[:_START]].append((field, gist))
    return {it: copies[it] for it in fields if it in copies}


def spare_fields(site: Site, records: RecordSet, field: Field) -> list[Field]:
    """For a field that is not among the distinct ones: itself as a spare one, if some users would want it.

    Such are a list, a line of several texts as one, and what a single record has.
    """
    element, is_detail = field.first.element, records.layout == "detail"
    if field.is_attribute or field.relation == "json" or element is records.records[min(field.cells)].seed:
        return []
    if field.first.parts or field.joins:
        is_wanted = (len(field.values) > 1 or len(records.records) == 1) and _is_one_thing(site, field)
    else:
        is_wanted = len(field.cells) == 1 and not (is_detail or field.is_spare or field.relation == "page")
    if not is_wanted or not any(map(shows_value, field.values)):
        return []
    if is_detail and (site.is_in_margin(element) or _is_about_other_pages(site, field)):
        return []
    return [replace(field, is_spare=True, has_header=False, is_aside=_is_aside(site, records, field))]


def _is_one_thing(site: Site, field: Field) -> bool:
    """Whether a field of several texts is a list, or a line with no label and no former price in it."""
    if field.first.parts:
        return not field.joins
    several = [it for it in field.cells.values() if site.text_count(it.element) > 1]
    if 2 * len(several) < len(field.cells) and any(
        " ".join(site.texts(it.element)) != it.value for it in several
    ):
        return False  # A badge that a few have would run into their text.
    inner = (it for cell in field.cells.values() for it in cell.element.iterdescendants("*"))
    has_label = any(it.endswith((":", "：")) or it == field.label for it in site.texts(field.first.element))
    return not has_label and not any(it.tag in BLOCK_TAGS or strikes(it) for it in inner)


def is_link(field: Field) -> bool:
    return field.is_attribute and field.reading[1:] in (*LINK_ATTRIBUTES, "style")


def is_hidden(field: Field) -> bool:
    return field.is_attribute or field.relation == "json" or is_for_screen_readers(field.first.element)


def counts_pages(text: str) -> bool:
    """Whether it says which part of a list the page has, as "21–40 of 345" does."""
    return bool(_RANGE.search(text))


def shows_value(text: str) -> bool:
    """Signs alone may be one, as a row of stars is."""
    return has_words(text) or has_currency(text) or "★" in text


def _is_label(field: Field, labels: set[str]) -> bool:
    """Whether it is mostly its own label, or only those of others."""
    if field.label:
        return 2 * sum(as_label(it.value) == field.label for it in field.cells.values()) > len(field.cells)
    return labels.issuperset(map(as_label, field.values))


def _plainness(field: Field) -> tuple[int, ...]:
    is_title = field.first.element.tag == "h1"
    return is_hidden(field), field.is_aside, not is_title, -len(field.cells), not field.label


def _may_repeat(field: Field, other: Field) -> bool:
    """Whether a field that mostly agrees with another is its copy. Zeros, say, may agree by chance."""
    if is_link(field):
        return is_link(other) or "://" in other.first.value  # A file's name is not yet its address.
    if is_hidden(field):  # It may have the whole of the few texts that are cut short.
        return not any(map(before_ellipsis, other.values.keys() - field.values.keys()))
    if len({field.label, other.label} - {""}) > 1:
        return False
    return len(field.values) > 2 or 2 * len(field.cells) > len(other.cells)


def _is_data(site: Site, records: RecordSet, field: Field) -> bool:
    count, values, element = len(records.records), field.values, field.first.element
    if not any(map(shows_value, values)) or (is_link(field) and all(map(_NO_LINK.search, values))):
        return False
    if records.layout == "detail" and element.tag != "h1" and _is_about_other_pages(site, field):
        return False
    if field.is_attribute:
        return len(values) > 1 and not (is_link(field) and field.items)
    if records.layout == "detail":
        if len(values) == 1 < count and element.xpath("ancestor::thead"):
            return False  # The headers above the facts.
        is_own = len(values) > 1 or (count > 1 and not all(map(site.is_template, site.texts(element))))
        return (
            is_own
            or bool(field.label)
            or (field.first.value[0].isdigit() if count > 1 else element.tag == "h1")
        )
    if field.relation in ("above", "page") and all(map(counts_pages, values)):
        return False
    if field.relation == "page":  # "Lamps, page 2" says nothing of a lamp.
        return len({_PAGE_NUMBER.sub("", it) for it in values}) > 1
    is_flag = 1 < len(field.cells) < NEARLY_ALL * count and field.relation in ("inside", "after")
    return len(values) > 1 or (is_flag and bool(_FLAG.match(field.first.value)))


def _is_about_other_pages(site: Site, field: Field) -> bool:
    """A menu, a suggestion, the first of a list of other records, or a link to a neighbouring page."""
    cell, items = field.first, () if field.label else field.items
    line = [cell.element, *islice(cell.element.iterancestors(), 2)]
    is_idle = len(field.values) == 1 or items or any(map(holds_suggestions, cell.element.iterancestors()))
    if is_idle and site.is_in_margin(cell.element):
        return True
    if items and (site.text_count(items[0]) > 2 or is_in_teaser(cell.element, cell.page.view)):
        return True
    if cell.element.tag == "title" or any(is_one_of_cards(it) and it.find(".//h1") is None for it in line):
        return site.title(cell.page) is not None
    links = [it for it in (*line, *cell.element[:1]) if it.tag == "a"]
    names = (*map(site.text, links), *(it.get(name, "") for it in line for name in ("rel", "class")))
    return cell.element.tag == "link" or (bool(links) and any(map(_NEIGHBOUR.search, names)))


def _is_aside(site: Site, records: RecordSet, field: Field) -> bool:
    cell = field.first
    if records.layout != "detail" or cell.page.view.document.is_xml or cell.element.tag == "h1":
        return False
    is_constant = len(field.values) == 1 < len(records.records) and not own_labels(
        cell.element, cell.page.view
    )
    is_elsewhere = site.is_in_margin(cell.element) or is_in_teaser(cell.element, cell.page.view)
    return is_constant or is_hidden(field) or is_elsewhere
