"""The amounts of money that a page shows."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from scrapy_nary.alignment.field import FieldValue
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.readings import CENTS, flat_reader
from scrapy_nary.page.vocabulary import CURRENCY, has_currency, has_price_word

_FIGURE = (
    r"(?:\d{1,3}(?:[.,'’ ]\d{3})+|\d{1,2}(?:,\d\d)+,\d{3}|\d+)(?: ?[.,] ?\d\d?|[.,]\d{4,}|[.,:][-–])?(?!\d)"
)
_SIGN = rf"(?:\b[A-Z]{{1,3}} ?)?{CURRENCY}"
_AMOUNT = re.compile(rf"{_SIGN}\.? ?{_FIGURE}|(?<![\w.,]){_FIGURE} ?{CURRENCY}(?:\d\d\b(?![.,]\d| ?%))?")
_WHOLE = re.compile(rf"(?:{_AMOUNT.pattern})(?: ?(?=[A-Z]){CURRENCY})?\.?")
_LONE_SIGN = re.compile(rf"{_SIGN}\.?")
# A figure, in a currency that may be unknown or only drawn.
_BARE = re.compile(rf"(?:[^\d\s:]{{1,4}} ?)?{_FIGURE}(?: ?[^\d\s%]{{1,5}})?")
_NOT_SHOWN = ("title", "option", "textarea", "noscript", "svg", "template")
_MAX_TEXT = 100
_MAX_PIECES = 5  # Such as a sign, the units, a point and the cents.
_REACH = 4  # An element and three around it.


class Amount(NamedTuple):
    """`before` and `after` are the rest of its element's text."""

    cell: FieldValue
    before: str
    after: str

    @property
    def number(self) -> float:
        return number_in(self.cell.value)


@lru_cache(maxsize=1024)
def number_in(text: str) -> float:
    """The first. Three digits after a point or a comma are thousands. 0 if there is none."""
    if not (match := re.search(rf"{_FIGURE}(?:{CURRENCY} ?\d\d$)?", text)):
        return 0
    *groups, last = re.findall(r"\d+", match[0])
    has_point = bool(groups) and (len(last) != 3 or groups == ["0"])
    return float("".join(groups) + "." * has_point + last)


def amounts_on(page: PageIndex) -> list[Amount]:
    """In page order. A figure with no currency counts if the markup calls it a price."""
    found: dict[tuple[Element, str], Amount] = {}
    for number, (text, _, _) in enumerate(page.nodes[: page.spans[page.view.document.root][1]]):
        if len(text) <= _MAX_TEXT and any(map(str.isdigit, text)):
            for amount in _amounts_at(page, number):
                found.setdefault((amount.cell.element, amount.cell.value), amount)
    shown = (it for it in found.values() if it.cell.element.tag not in _NOT_SHOWN)
    return [
        it for it in shown if it.number and next(it.cell.element.iterancestors(*_NOT_SHOWN), None) is None
    ]


def _amounts_at(page: PageIndex, number: int) -> Iterator[Amount]:
    """The element that is just the amount, with its sign and its cents; or else each one in the text."""
    text, holder, _ = page.nodes[number]
    line = [holder, *islice(holder.iterancestors(), _REACH - 1)]
    cells = [_read(page, it) for it in line if page.spans[it][1] - page.spans[it][0] <= _MAX_PIECES]
    whole = [it for it in cells if (_WHOLE if has_currency(it.value) else _BARE).fullmatch(it.value)]
    best = max(whole, key=lambda it: (sum(map(str.isdigit, it.value)), has_currency(it.value)), default=None)
    is_named = any(has_price_word("price", " ".join(it.values())) for it in line[:-1])
    has_sign = any(_LONE_SIGN.fullmatch(it.text) for it in page.nodes[max(number - 1, 0) : number + 2])
    if best and (is_named or has_sign or has_currency(best.value)):
        yield Amount(best, "", "")
        return
    has_cents = bool(cells) and cells[0].reading != "text"
    own = cells[0] if has_cents else FieldValue(page, holder, "text", text)
    for match in _AMOUNT.finditer(own.value):
        yield Amount(own._replace(value=match[0]), own.value[: match.start()], own.value[match.end() :])


def _read(page: PageIndex, element: Element) -> FieldValue:
    texts = [it.text for it in page.nodes[slice(*page.spans[element])]]
    if not any(one[-1].isdecimal() and CENTS.match(other) for one, other in pairwise(texts)):
        return FieldValue(page, element, "text", page.view.text(element))
    reading = "cents," if "." in "".join(texts) else "cents."
    return FieldValue(page, element, reading, flat_reader(reading)(element))
