"""The parts of a detail page that speak of other pages: related items, "read also" cards and menus."""

import re
from functools import lru_cache
from itertools import islice

from scrapy_nary.page.document import Element
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import is_small
from scrapy_nary.page.tree import is_or_is_in
from scrapy_nary.page.view import View

_TEASER_NAME = re.compile(
    r"breadcrumb|related|recommend(?:ed|ations)|similar|teaser|up-?sell|cross-?sell|(?:see|read|seen)[-_]?also",
    re.IGNORECASE,
)
_TITLES = ("h2", "h3", "h4", "h5", "h6")


def is_in_teaser(element: Element, view: View) -> bool:
    if (known := view.memo.get("teasers")) is None:
        titles = islice(view.document.root.iter("h1"), 1)  # Nothing around one is a teaser.
        known = view.memo["teasers"] = {node: False for it in titles for node in it.iterancestors()}
        known[None] = False
    return is_or_is_in(element.getparent(), _is_teaser, known)


def _is_teaser(node: Element) -> bool:
    if (tag := node.tag) == "a":  # A link around a whole card, unlike one around a name.
        is_teaser = leads_away(node) and _has_block(node) and _has_texts(node)
    else:
        names = node.get(b"class")
        is_teaser = (
            tag in ("aside", "nav")
            or _is_teaser_name(names)
            or _is_teaser_name(node.get(b"id"))
            or ((names is not None or tag in ("li", "article")) and is_one_of_cards(node))
        )
    return is_teaser and tag not in ("html", "body", "main") and next(node.iter("h1"), None) is None


@lru_cache(maxsize=4096)
def _is_teaser_name(names: str | None) -> bool:
    return names is not None and any(
        _TEASER_NAME.search(name) and not name.startswith(("has", "with", "no-")) for name in names.split()
    )


def leads_away(link: Element) -> bool:
    return not link.get("href", "#").startswith(("#", "javascript:", "mailto:", "tel:"))


def _has_block(link: Element) -> bool:
    return next(link.iter("img", "div", "p", *_TITLES), None) is not None


def _has_texts(link: Element) -> bool:
    return len(list(islice((text for text in link.itertext() if text.strip()), 2))) == 2


def is_one_of_cards(node: Element) -> bool:
    for other in node.getnext(), node.getprevious():
        if other is not None and other.tag == node.tag and step(other) == step(node):
            return _is_card(node) and _is_card(other)
    return False


def _is_card(node: Element) -> bool:
    """A small box whose heading is a link, or whose picture is, beside a text that links to the same page."""
    if next(node.iter("a"), None) is None or not is_small(node):
        return False
    links = list(filter(leads_away, node.iter("a")))
    if any(link.getparent().tag in _TITLES or next(link.iter(*_TITLES), None) is not None for link in links):
        return True
    pictured = [link.get("href") for link in links if next(link.iter("img"), None) is not None]
    return any(link.get("href") in pictured and "".join(link.itertext()).strip() for link in links)
