"""Whether a record that a later cascade finds is one that an earlier cascade has read."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from scrapy_nary.page.document import Element
from scrapy_nary.wrapper.routes import Hit

_MAX_WRAPPING = 3  # How many elements around a value may have just its text.

_Hits = Sequence[Hit | None]  # Of one record.
_Readers = dict[tuple[int, str, Element], list[_Hits]]


class ReadValues:
    """The values that some records have read, whether from an element or from one around or inside it.

    `elements` are their seeds, and the elements of their values.
    """

    def __init__(self, records: Sequence[_Hits], elements: set[Element]) -> None:
        self._records, self._elements = records, elements

    def is_new(self, hits: _Hits, own: Sequence[int]) -> bool:
        """Whether it has a value that none of them has, and at least half of its `own` values are unread."""
        mine = [(n, hit) for n in own if (hit := hits[n])]
        unsure = [(n, hit) for n, hit in mine if hit.element not in self._elements]
        if 2 * len(unsure) < len(mine) or 2 * sum(not self._readers(*it) for it in unsure) < len(mine):
            return False
        fewest = min((self._readers(n, hit) for n, hit in enumerate(hits) if hit), key=len, default=[])
        return not any(_has_values_of(other, hits) for other in fewest)

    def _readers(self, column: int, hit: Hit) -> list[_Hits]:
        (holders, inner), value = self._by_place, str(hit.value)
        for node in hit.element, *islice(hit.element.iterancestors(), _MAX_WRAPPING):
            if found := holders.get((column, value, node)):
                return found
        return inner.get((column, value, hit.element), [])

    @cached_property
    def _by_place(self) -> tuple[_Readers, _Readers]:
        """The records by the element of each value, and by the elements around that."""
        holders: _Readers = {}
        inner: _Readers = {}
        for hits in self._records:
            for column, hit in enumerate(hits):
                if hit:
                    holders.setdefault((column, value := str(hit.value), hit.element), []).append(hits)
                    for node in islice(hit.element.iterancestors(), _MAX_WRAPPING):
                        inner.setdefault((column, value, node), []).append(hits)
        return holders, inner


def _has_values_of(hits: _Hits, other: _Hits) -> bool:
    pairs = zip(hits, other, strict=True)
    return all(its is None or (hit is not None and hit.value == its.value) for hit, its in pairs)
