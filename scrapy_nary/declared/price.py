"""Which of a page's amounts is the price of its item, by a model that is fitted to shops' pages."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice, takewhile
from math import log, log1p

from scrapy_nary.alignment.field import FieldValue
from scrapy_nary.declared.amounts import Amount, amounts_on, number_in
from scrapy_nary.declared.items import PageItem
from scrapy_nary.models import load_model
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.labels import own_labels
from scrapy_nary.page.signature import signature
from scrapy_nary.page.teasers import is_in_teaser, leads_away
from scrapy_nary.page.vocabulary import has_currency, has_hiding_class, has_price_word, is_price, is_struck

_MAX_AMOUNTS = 300
_NEAR = 4  # Ancestors, and texts.
_MAX_NOTE = 60
_CARD_TEXTS = 12
_UNLIKELY = ("is_in_card", "is_elsewhere", "is_above", "other_words", "other_class")
_IN_SCRIPT = re.compile(r"""[Pp]rice\w{0,12}\\?["']?\s*[:=]\s*\\?["']?(\d+(?:\.\d+)?)""")


def stated_prices(item: PageItem) -> list[FieldValue]:
    """The first of each source. A price of 0 says that there is none."""
    return [it[0] for it in item.stated("price") or item.loose("price") if number_in(it[0].value)]


class PriceFeatures:
    """Of the amounts that could be the item's price. A struck one never is, nor a related item's.

    `stated` is the price in the markup, unless the page shows that as a former one.
    """

    def __init__(self, item: PageItem, stated: Collection[FieldValue]) -> None:
        self.item, self.page, self.site = item, item.page, item.site
        root = self.page.view.document.root
        self._title = root if item.heading is None else item.heading
        every = sorted(amounts_on(self.page), key=lambda it: abs(self._offset(it)))[:_MAX_AMOUNTS]
        self._every = sorted(every, key=self._offset)
        self._struck = {it for it in every if is_struck(it.cell.element)}
        self._amounts = [it for it in self._every if it not in self._struck]
        self._stated = {number_in(it.value) for it in stated}
        former = {it.number for it in self._struck if any(one.number < it.number for one in self._beside(it))}
        self.stated = next((it for it in stated if number_in(it.value) not in former), None)
        self._is_stated_shown = any(it.number in self._stated for it in self._amounts)
        self._numbers = Counter(it.number for it in self._amounts)
        self._alike = Counter(signature(it.cell.element) for it in self._amounts)
        code = " ".join(
            it.text or "" for it in root.iter("script") if it.get("type") != "application/ld+json"
        )
        self._in_scripts = set(map(float, _IN_SCRIPT.findall(code)))

    def of_each(self) -> Iterator[tuple[Amount, dict[str, float]]]:
        passed: set[float] = set()  # The likely figures so far, from the heading on.
        for amount in self._amounts:
            features = self._of_figure(amount) | self._of_words(amount) | self._of_place(amount)
            if features["is_in_card"] and features["is_elsewhere"]:
                continue
            yield amount, features | {"prices_before": log1p(len(passed - {amount.number}))}
            if not any(features[it] for it in _UNLIKELY):
                passed.add(amount.number)

    def _offset(self, amount: Amount) -> int:
        return self.page.spans[amount.cell.element][0] - self.page.spans[self._title][0]

    def _beside(self, amount: Amount) -> list[Amount]:
        at, place = self._offset(amount), partial(bisect_left, self._every, key=self._offset)
        return self._every[place(at - _NEAR) : place(at + _NEAR + 1)]

    def _of_figure(self, amount: Amount) -> dict[str, float]:
        number, beside = amount.number, self._beside(amount)
        rivals = [it.number for it in beside if it not in self._struck]
        return {
            "is_stated": number in self._stated,
            "other_is_stated": self._is_stated_shown and number not in self._stated,
            "is_in_script": number in self._in_scripts,
            "has_currency": has_currency(amount.cell.value),
            "copies": log1p(min(self._numbers[number] - 1, _NEAR)),
            "is_below_struck": any(
                it in self._struck and number < it.number < _NEAR * number for it in beside
            ),
            # Style sheets are not read, so a former price may show only by being a little higher.
            "is_above_neighbour": any(number / 2 < it < number for it in rivals),
            "is_part_of_neighbour": any(it.number > 2 * number for it in beside),
        }

    def _of_words(self, amount: Amount) -> dict[str, float]:
        element = amount.cell.element
        start, end = self.page.spans[element]
        line = [
            element,
            *takewhile(partial(self._has_one_figure, amount), islice(element.iterancestors(), _NEAR)),
        ]
        first, last = self.page.spans[line[-1]]
        lead = amount.before or self._note(start - 1)
        is_own_lead = bool(amount.before) or start > first or lead.endswith(":")
        says_other = has_price_word("other_before", f"{lead} {amount.cell.value}")
        trail = amount.after or (self._note(end) if end < last else "")
        names = " ".join(
            it.get(name, "") for it in line for name in ("class", "id", "itemprop", "data-testid")
        )
        return {
            "price_class": has_price_word("price", names),
            "current_class": has_price_word("current_classes", names),
            "other_class": has_price_word("other_classes", names),
            "price_words": has_price_word("price", lead),
            "other_label": any(own_labels(it, self.page.view) for it in line)
            and not has_price_word("price", lead),
            "other_words": max(has_price_word("other_after", trail), says_other * (1 + is_own_lead) / 2),
            "is_amid_words": log1p(len((amount.before + amount.after).split())),
            "is_in_brackets": is_own_lead and lead.rstrip().endswith(("(", "+", "-", "−")),
        }

    def _has_one_figure(self, amount: Amount, box: Element) -> bool:
        return (
            self.site.text_count(box) <= 2 * _NEAR
            and sum(self.page.holds(box, it.cell.element) for it in self._beside(amount)) < 2
        )

    def _note(self, number: int) -> str:
        """The text of this number, if it may say what the amount beside it is."""
        text = self.page.nodes[number].text if number >= 0 else ""
        is_title = self.item.heading is not None and number in range(*self.page.spans[self._title])
        return "" if is_title or len(text) > _MAX_NOTE or is_price(text) else text

    def _of_place(self, amount: Amount) -> dict[str, float]:
        element, page, offset = amount.cell.element, self.page, self._offset(amount)
        line = [element, *islice(element.iterancestors(), _NEAR)]
        around = (element, *element.iterancestors())
        distances = (abs(page.spans[it][0] - page.spans[element][0]) for it in self.item.buy_buttons)
        return {
            "is_above": offset < 0,
            "distance": log1p(abs(offset)),
            "distance_to_button": log1p(min([*distances, _MAX_AMOUNTS])),
            "is_hidden": bool(PROPERTIES["hidden"](element, page.view))
            or any(map(has_hiding_class, line[1:])),
            "is_elsewhere": self.site.is_in_margin(element) or is_in_teaser(element, page.view),
            "is_in_card": any(map(_links_picture, takewhile(self._may_be_card, around))),
            "like_amounts": log1p(self._alike[signature(element)] - 1),
        }

    def _may_be_card(self, box: Element) -> bool:
        return self.site.text_count(box) <= _CARD_TEXTS and not self.page.holds(box, self._title)


def _links_picture(box: Element) -> bool:
    return any(leads_away(it) and it.find(".//img") is not None for it in box.iter("a"))


def least_score(*, is_product: bool, is_stated: bool) -> float:
    """In log odds. A product's page is likely to have a price, and a stated one is a good second choice."""
    return 0 if is_stated else -1 if is_product else 1


def main_prices(items: Sequence[PageItem]) -> tuple[list[FieldValue | None], list[FieldValue | None]]:
    """The price that each page shows, and the one that it states.

    A place that is the likeliest on other pages gains from that.
    """
    pages = [PriceFeatures(it, stated_prices(it)) for it in items]
    scores = [{it.cell: load_model("price").score(values) for it, values in page.of_each()} for page in pages]
    places = Counter(signature(max(it, key=it.__getitem__).element) for it in scores if it)
    shown = []
    for page, some in zip(pages, scores, strict=True):
        totals = {it: score + log(max(places[signature(it.element)], 1)) for it, score in some.items()}
        least = least_score(is_product=page.item.is_product, is_stated=bool(page.stated))
        shown.append(max((it for it in totals if totals[it] > least), key=totals.__getitem__, default=None))
    return shown, [it.stated for it in pages]
