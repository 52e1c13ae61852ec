"""Prices whose cents only markup parts from the rest, as in ``$12<sup>99</sup>``."""

import re
from collections.abc import Collection

from scrapy_nary.alignment.site import Site, is_struck
from scrapy_nary.page.document import Element
from scrapy_nary.page.readings import flat_reader
from scrapy_nary.page.text import squeeze

_MAX_TEXTS = 5
_FIGURE = re.compile(r"\D{0,6}\d[\d.,' ]*\D{0,10}")
_CURRENCY = re.compile(r"[$€£¥₹₽₺]|\b(?:kr|zł|Kč|lei|EUR|USD|CHF)")
_HAS_COMMA = re.compile(r"\d\.\d{3}|\d ?(?:€|kr|zł|Kč|lei)")


def cents_reading(site: Site, elements: Collection[Element]) -> str:
    """The reading that puts the point in. Empty if the elements hold no such prices."""
    if max(map(site.text_count, elements)) > _MAX_TEXTS:
        return ""
    read = flat_reader("cents.")
    split = [it for it in elements if site.text_count(it) > 1 and squeeze(read(it)) != squeeze(site.text(it))]
    texts = list(map(site.text, split))
    if not split or not all(map(_FIGURE.fullmatch, texts)) or any(map(_has_other_figure, split)):
        return ""
    is_raised = 2 * sum(it.find(".//sup") is not None for it in split) > len(elements)
    if not (is_raised or all(map(_CURRENCY.search, texts)) or "price" in split[0].get("class", "").lower()):
        return ""
    return "cents," if any(map(_HAS_COMMA.search, texts)) else "cents."


def _has_other_figure(element: Element) -> bool:
    """Such as a former price, or the number of a footnote."""
    return any(it.tag == "a" or is_struck(it) != is_struck(element) for it in element.iterdescendants("*"))
