"""The element that shows the name of what a page is about. It may be no ``h1``, or one of several."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from scrapy_nary.alignment.site import Site, likeness
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.teasers import is_in_teaser
from scrapy_nary.page.vocabulary import HEADING_TAGS

_ALIKE = 0.6
_MAX_LENGTH = 300


@lru_cache(maxsize=4096)
def gist(text: str) -> str:
    """The letters and digits of its start, in lower case."""
    return "".join(filter(str.isalnum, text[:_MAX_LENGTH].casefold()))


def _pairs(text: str) -> frozenset[object]:
    return frozenset(pairwise(gist(text)))


def says_the_same(one: str, other: str) -> bool:
    """Whether two names are much alike, or one has the other in it, as with a brand or a site's name."""
    short, long = sorted((gist(one), gist(other)), key=len)
    return bool(short) and (short in long or likeness(_pairs(one), _pairs(other)) > _ALIKE)


def heading_of(site: Site, page: PageIndex, titles: Sequence[str]) -> Element | None:
    """The text that is most like one of the `titles` which the page states. An ``h1`` needs no likeness."""
    root, wanted, whole = page.view.document.root, list(map(_pairs, titles)), " ".join(map(gist, titles))
    nodes = page.nodes[: page.spans[root][1]]
    repeating = (it.holder for it in nodes if len(it.text) <= _MAX_LENGTH and gist(it.text) in whole)

    def worth(element: Element) -> float:
        text = site.text(element)
        if not gist(text) or len(text) > _MAX_LENGTH or element.tag in ("title", "option"):
            return 0
        likest = max((likeness(_pairs(text), it) for it in wanted), default=0)
        if element.tag != "h1" and likest < _ALIKE:
            return 0
        is_elsewhere = site.is_in_margin(element) or is_in_teaser(element, page.view)
        faults = is_elsewhere + site.is_template(text) + bool(PROPERTIES["hidden"](element, page.view))
        return (likest + (element.tag == "h1") / 2 + (element.tag in HEADING_TAGS) / 4) / (1 + faults)

    worths = {it: worth(it) for it in (*root.iter("h1", "h2"), *repeating)}
    return max(filter(worths.get, worths), key=worths.__getitem__, default=None)
