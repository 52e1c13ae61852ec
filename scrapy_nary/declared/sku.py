"""A product's code, where its label says that it is one."""

import re
from collections.abc import Iterator

from scrapy_nary.alignment.field import FieldValue
from scrapy_nary.declared.items import PageItem
from scrapy_nary.page.teasers import is_in_teaser
from scrapy_nary.page.vocabulary import is_sku_label

_CODE = r"(?=[\w./-]*\d)[A-Za-z\d](?:[\w./-]{1,38}[A-Za-z\d])"
_LABELLED = re.compile(rf"(.{{2,30}}?)[\s:：#]+({_CODE})\W?")
_ALONE = re.compile(rf"\W*({_CODE})\W?")


def shown_sku(item: PageItem) -> FieldValue | None:
    """One that the page also states, or has in its address; or else the nearest to the heading."""
    page, stated = item.page, [it.value for values in item.stated("sku") for it in values]
    stated += page.view.document.root.xpath("//link[@rel='canonical']/@href")
    start = 0 if item.heading is None else page.spans[item.heading][0]
    own = (it for it in _codes(item) if not is_in_teaser(it.element, page.view))
    return min(
        own,
        key=lambda it: (it.value not in " ".join(stated), abs(page.spans[it.element][0] - start)),
        default=None,
    )


def _codes(item: PageItem) -> Iterator[FieldValue]:
    page, label = item.page, ""
    for text, holder, _ in page.nodes[: page.spans[page.view.document.root][1]]:
        if is_sku_label(label) and (match := _ALONE.fullmatch(text)):
            yield FieldValue(page, holder, "text", match[1])
        elif (match := _LABELLED.fullmatch(text)) and is_sku_label(match[1]):
            yield FieldValue(page, holder, "text", match[2])
        label = text if any(map(str.isalnum, text)) else label
