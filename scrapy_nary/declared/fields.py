"""The fields of pages that are each about one item, under the names that schema.org has for them.

What a page shows wins over what it states, so a field is read from the markup only if no reader sees it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from scrapy_nary.alignment.field import Field, FieldValue
from scrapy_nary.declared.amounts import number_in
from scrapy_nary.declared.heading import gist
from scrapy_nary.declared.items import COLUMNS, PageItem
from scrapy_nary.declared.price import main_prices
from scrapy_nary.declared.sku import shown_sku
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.teasers import is_in_teaser
from scrapy_nary.page.vocabulary import has_price_word, is_struck

_LISTS = ("ingredients", "instructions", "author", "performer")
_NEVER_SHOWN = ("currency", "image")
_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d))?.*")
_DURATION = re.compile(r"P(?:0[YMD])*T(?:(\d{1,5})H)?(?:(\d{1,5})M)?(?:0S)?")
_TERM = re.compile(r"^https?://schema\.org/")
_TAG = re.compile(r"</?[a-z][^<>]*>")
_SHORT = 40  # The most characters of a date or a duration, and the least of a text that was cut short.

Cells = Sequence[FieldValue | None]  # One for each page.


def declared_fields(items: Sequence[PageItem], aligned: Sequence[Field]) -> list[Field]:
    """`aligned` are all the fields of the items' pages, some of which these are copies of."""
    shown = [it for it in aligned if _is_shown(items[min(it.cells)], it)]
    is_product = any(it.is_product for it in items)
    found: list[Field] = []
    for column in COLUMNS:
        if field := next(filter(None, _options(column, items, shown)), None):
            names = [column]
            if column == "name":
                is_titled = any(it.kind in ("", "article", "job") for it in items)
                names = ["title", "name"] if is_titled else ["name", "title"]
            elif column in ("price", "sku") and not is_product:
                # Off a shop's pages, such a value may be a fee or a file number, and its label says which.
                label = next((it.label for it in shown if _is_copy(it, field)), "")
                names[:0] = [label] * (bool(label) and not has_price_word("price", label))
            if not any(_is_copy(field, it) for it in found):
                found.append(replace(field, declared=tuple(names), is_spare=False))
    # With no more than a heading, a page has declared nothing.
    return found if is_product or found[1:] or any(it.kind for it in items) else []


def with_declared(offers: Sequence[Field], declared: Sequence[Field]) -> list[Field]:
    """The offers, which get the names of the declared fields that they equal, and then the other ones.

    An offer that is a declared field on some of its pages, as the price is on those with a sale, is dropped.
    """
    others = []
    for field in declared:
        if same := next((it for it in offers if _is_copy(it, field)), None):
            same.declared, same.fallback = field.declared, field.fallback
        else:
            others.append(field)
    kept = (it for it in offers if it.declared or it.label or not any(_is_copy(one, it) for one in others))
    return [*kept, *others]


def _is_copy(one: Field, other: Field) -> bool:
    """Whether the first has each value of the other, in its place. It may fill gaps, if not struck."""

    def are_same(cell: FieldValue, its: FieldValue) -> bool:
        is_near = cell.element in (its.element, its.element.getparent(), *its.element)
        return cell.value == its.value and is_near

    return one.cells.keys() >= other.cells.keys() and all(
        are_same(it, other.cells[number]) if number in other.cells else not is_struck(it.element)
        for number, it in one.cells.items()
    )


def _options(column: str, items: Sequence[PageItem], shown: Sequence[Field]) -> Iterator[Field | None]:
    """Best first."""
    if column == "name":
        headings = _field(list(map(_heading, items)))
        yield None if headings and len(headings.values) == 1 < len(headings.cells) else headings
    elif column == "price":
        yield _price(items)
        return
    elif column == "sku":
        yield _field(list(map(shown_sku, items)))
    stated = [it.stated(column) for it in items]
    if not any(stated):
        return
    firsts = [it[0] if it else [] for it in stated]
    if (
        column in _LISTS
        and any(it[1:] for it in firsts)
        and all(one.reading == "text" for it in firsts for one in it)
    ):
        yield _field([_as_list(it) if it else None for it in firsts])
    if column not in _NEVER_SHOWN:
        yield _shown_copy(items, [[it[0] for it in sources] for sources in stated], shown)
        yield next((it for it in shown if gist(it.label) == gist(column) != gist(it.first.value)), None)
    yield _field([it[0]._replace(value=_TERM.sub("", it[0].value)) if it else None for it in firsts])


def _heading(item: PageItem) -> FieldValue | None:
    element = item.heading
    return None if element is None else FieldValue(item.page, element, "text", item.site.text(element))


def _price(items: Sequence[PageItem]) -> Field | None:
    """One page cannot tell where others show theirs, as in a sale. So right markup stands in."""
    shown, stated = map(_field, main_prices(items))
    if shown and stated and len(items) == 1 and (stated.is_attribute or stated.relation == "json"):
        is_right = number_in(shown.first.value) == number_in(stated.first.value)
        shown.fallback = stated if is_right else None
    return shown or stated


def _as_list(values: Sequence[FieldValue]) -> FieldValue:
    return values[0]._replace(
        value=" ".join(it.value for it in values), parts=tuple(it.element for it in values)
    )


def _field(cells: Cells) -> Field | None:
    """If at least half of the pages have a value."""
    found = {number: it for number, it in enumerate(cells) if it}
    if 2 * len(found) < len(cells):
        return None
    first = next(iter(found.values()))
    return Field(found, "json" if first.page.tree_of(first.element) == "json" else "page")


def _is_shown(item: PageItem, field: Field) -> bool:
    element, view = field.first.element, item.page.view
    if field.is_attribute or field.relation == "json" or element.tag == "title":
        return False
    return not (
        item.site.is_in_margin(element) or is_in_teaser(element, view) or PROPERTIES["hidden"](element, view)
    )


def _shown_copy(
    items: Sequence[PageItem], stated: Sequence[Sequence[FieldValue]], shown: Sequence[Field]
) -> Field | None:
    """The field that shows the stated value on most pages. A small number may be there by chance."""

    def agreement(field: Field) -> int:
        agreeing = [it.value for n, it in field.cells.items() if any(_shows(it, one) for one in stated[n])]
        is_marked = any(it.element is field.first.element for it in stated[min(field.cells)])
        is_telling = len(set(agreeing)) > 2 or any(len(it) > 2 for it in agreeing)
        return len(agreeing) * (is_marked or is_telling)

    counts = {it: count for it in shown if 2 * (count := agreement(it)) >= sum(map(bool, stated))}
    return max(counts, key=lambda it: (counts[it], not it.is_spare), default=None)


def _shows(cell: FieldValue, stated: FieldValue) -> bool:
    """Whether a text is the stated value, as a page would write it for its readers."""
    text, value = cell.value, _TAG.sub("", _TERM.sub("", stated.value))
    if cell.element is stated.element or cell.element.get("datetime") == value:
        return cell.reading == "text"
    if len(text) <= _SHORT and (numbers := list(map(int, re.findall(r"\d+", text)))):
        if date := _DATE.fullmatch(value):
            year, month, day, hour, minute = (int(it or 0) for it in date.groups())
            known = {year, year % 100, month, day, hour, hour % 12, minute}
            return day in numbers and (year in numbers or (len(numbers) > 1 and known.issuperset(numbers)))
        if duration := _DURATION.fullmatch(value):
            hours, minutes = divmod(60 * int(duration[1] or 0) + int(duration[2] or 0), 60)
            spellings = [60 * hours + minutes], list(filter(None, (hours, minutes)))
            return numbers in spellings and any(map(str.isalpha, text))
        if re.fullmatch(r"[\d.]+", value):
            return bool(re.fullmatch(r"[\d.,' ]+", text)) and number_in(text) == number_in(value)
    start = gist(value)
    return gist(text).startswith(start) if len(start) > _SHORT else gist(text) == start != ""
